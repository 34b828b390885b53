"""The chance of reaching the profit target, in words for the report and the printed summary."""

from collections.abc import Iterator

from offline.judge.verdict import FEWEST_DAYS, Challenge, Chance, Judgement

COLUMNS = ("Size", "Target first", "If it earns less", "With no edge", "A limit first")
NO_FIGURE = f"The chance of reaching the target needs trades, and at least {FEWEST_DAYS} held-out days."
NO_SIZE = (
    "The account lacks the margin for this policy's positions, so no chance of reaching the target is given."
)


def cells(chance: Chance) -> tuple[str, ...]:
    shares = chance.target_first, chance.at_low_profit, chance.without_edge, chance.limit_first
    size = f"{chance.risk_percent:g}% risk" if chance.risk_percent else f"{chance.max_position:g} lots"
    return size + " (tested)" * (chance.size == 1), *(_percent(share) for share in shares)


def _percent(share: float) -> str:
    """Resampled days cannot show that anything is certain."""
    return "over 99%" if share > 0.99 else "under 1%" if share < 0.01 else f"{share:.0%}"


def lead(challenge: Challenge) -> str:
    return (
        f"The chance of making {challenge.target_percent:g}% before any loss limit, within "
        f"{challenge.horizon_days} trading days, from {challenge.days:,} resampled held-out days:"
    )


def advice(judgement: Judgement) -> str:
    if judgement.verdict == "edge":
        return "'If it earns less' takes the low end of the profit's 90% confidence interval."
    return "No edge has been shown, so count on no more than 'With no edge'."


def lines(judgement: Judgement, target_percent: float) -> Iterator[str]:
    if not (challenge := judgement.challenge):
        yield from [NO_FIGURE] if target_percent else []
    elif not challenge.chances:
        yield NO_SIZE
    else:
        yield lead(challenge)
        for row in (COLUMNS, *map(cells, challenge.chances)):
            yield "  " + "".join(f"{cell:<21}" for cell in row).rstrip()
        yield f"  {advice(judgement)}"
