"""Each symbol's part in a portfolio's result, as text for the report and the printed summary."""

import itertools
from collections.abc import Iterator, Sequence

from offline.judge.verdict import Share

PRINTED_COLUMNS = ("Net profit", "Of the profit", "Of the risk", "Trades", "Costs", "Correlation")
MOST_PRINTED = 12
NO_FIGURE = "-"


def cells(share: Share, shares: Sequence[Share]) -> dict[str, str]:
    """A loss has no shares: the symbol that lost most would seem to have the best."""
    total, even = round(sum(each.net_profit for each in shares), 2), share.break_even_spread_points
    return {
        "Net profit": f"{share.net_profit:+,.2f}" if share.net_profit else "0.00",
        "Of the profit": f"{share.net_profit / total:z.0%}" if total > 0 else NO_FIGURE,
        "Of the risk": f"{share.risk_share:z.0%}",
        "Trades": f"{share.trades:,}",
        "Sharpe": f"{share.sharpe_ratio:z.2f}" if share.trades else NO_FIGURE,
        "Costs": f"{share.spread_cost + share.commission - share.swap:z,.2f}",
        "Spread": f"{-share.spread_cost:z,.2f}",
        "Commission": f"{-share.commission:z,.2f}",
        "Swap": f"{share.swap:z,.2f}",
        "Spread in points": NO_FIGURE if share.spread_points is None else f"{share.spread_points:,.1f}",
        "Break-even spread": NO_FIGURE if even is None else f"{even:,.1f}" if even > 0 else "none",
        "Correlation": NO_FIGURE if share.correlation is None else f"{share.correlation:z.2f}",
    }


def most_alike(shares: Sequence[Share]) -> tuple[str, str, float] | None:
    pairs = [
        (one.symbol, other.symbol, correlation)
        for (_, one), (place, other) in itertools.combinations(enumerate(shares), 2)
        if (correlation := one.correlations[place]) is not None
    ]
    return max(pairs, key=lambda pair: pair[2], default=None)


def lines(shares: Sequence[Share]) -> Iterator[str]:
    """From the best to the worst. Of many symbols, only those at both ends."""
    if len(shares) < 2:
        return
    width = max(len("Symbol"), *(len(each.symbol) for each in shares))

    def row(label: str, texts: Sequence[str]) -> str:
        return f"  {label:<{width}}{''.join(f'{text:>15}' for text in texts)}"

    rows = [
        row(each.symbol, [cells(each, shares)[column] for column in PRINTED_COLUMNS])
        for each in sorted(shares, key=lambda each: -each.net_profit)
    ]
    if len(rows) > MOST_PRINTED + 1:
        rows[MOST_PRINTED // 2 : -MOST_PRINTED // 2] = [
            f"  {len(rows) - MOST_PRINTED} more are in the report"
        ]
    yield row("Symbol", PRINTED_COLUMNS)
    yield from rows
