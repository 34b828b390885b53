"""Sentences for figures that would mislead beside the rest of the page."""

from collections.abc import Sequence

import numpy as np

from offline.core.rules import Rules
from offline.core.timeframe import DAY
from offline.judge.runs import bar_profits, by_day
from offline.judge.sharpe import NORMAL
from offline.judge.verdict import CONFIDENCE, Judgement
from offline.market.basket import Markets
from offline.tester.run import Backtest

YEAR = 365 * DAY
FEWEST_EARLIER_DAYS = 120
FADED_SHARE = 0.5


def drawdown_against_limit(whole: Backtest, parts: Sequence[Backtest], rules: Rules) -> str | None:
    """`whole` is made of `parts`, each of which had limits of its own."""
    limit = rules.max_drawdown_percent
    deepest, *within_parts = (
        round(run.statistics["equity_drawdown_relative_percent"], 2) for run in (whole, *parts)
    )
    halted = any("drawdown limit" in note for note in whole.notes)
    if halted and deepest < limit:
        read_as = "at bars' opens" + (", on the two runs' joined balance" if len(parts) > 1 else "")
        return f"The drawdown reached the limit of {limit:g}%. The {deepest:.2f}% below is read {read_as}."
    if not limit or deepest <= limit:
        return None
    said = f"The deepest drawdown, {deepest:.2f}%, is past the limit of {limit:g}%."
    if deepest > max(within_parts):
        said += " It runs through two separate backtests, each of which starts with fresh limits."
    if max(within_parts) > limit:
        said += (
            " The limit is no guaranteed price: positions close at the next one on offer, so a gap, a pause in"
            " trading or the cost of closing takes the loss further."
        )
    return said


def wanted_a_position(backtest: Backtest) -> bool:
    return any(
        (part.decisions[["long_units", "short_units"]].to_numpy() > 0).any() for part in backtest.parts
    )


def holding_cut_short(holding: Backtest) -> str | None:
    """Why buy and hold did not keep its position throughout."""
    if holding.deals.empty:
        return "Here it could not be opened."
    if (holding.deals["comment"] == "so").any():
        return "Here a stop-out ended it."
    return None


def faded(markets: Markets, backtest: Backtest) -> str | None:
    """Said if the earlier days show a profit, and the latest year shows none or surely less than half as much.

    All the bars must be unseen. Days are compared at one size, so that a grown account hides nothing.
    """
    start = int(markets.seconds.searchsorted((markets.seconds[-1] - YEAR) // DAY * DAY + DAY))
    earlier_days = len(np.unique(markets.seconds[:start] // DAY))
    if earlier_days < FEWEST_EARLIER_DAYS or backtest.halted:
        return None
    profits = bar_profits(backtest)
    daily, needed = by_day(markets, profits / backtest.growth), NORMAL.inv_cdf(CONFIDENCE)
    earlier, latest = daily[:earlier_days], daily[earlier_days:]
    if earlier.mean() <= needed * earlier.std() / np.sqrt(len(earlier)):
        return None
    is_sure = earlier.mean() - latest.mean() > needed * daily.std() * np.sqrt(
        1 / len(earlier) + 1 / len(latest)
    )
    if latest.mean() > (FADED_SHARE * earlier.mean() if is_sure else 0):
        return None
    earlier_years = (markets.seconds[start] - markets.seconds[0]) / YEAR
    return (
        f"The profit has faded: in the latest year, from {markets.time(start):%Y-%m-%d}, its result was "
        f"{profits[start:].sum():+z,.2f} {markets.currency}, after {profits[:start].sum() / earlier_years:+,.2f} a "
        f"year until then. {'Bad luck seldom' if is_sure else 'Bad luck alone still sometimes'} makes so large a gap."
    )


def shifts_against_timing(judgement: Judgement) -> str | None:
    """Why the shifts can look good where the test of timing is failed, and the reverse."""
    beats_the_shifts = judgement.shifted_share <= 1 - CONFIDENCE
    if beats_the_shifts == (judgement.timing_confidence >= CONFIDENCE):
        return None
    if beats_the_shifts:
        return (
            "That does not contradict the failed test of timing. Every shift pays the same costs, so beating them "
            "shows at most some timing before costs. The test asks whether the timing pays for its costs, without "
            "doubtful fills and with all your runs on these dates counted."
        )
    return (
        "That does not contradict the passed test of timing. A shift by whole days or weeks keeps a pattern of "
        "hours or weekdays, and a short one keeps much of a long position. Such shifts have the policy's own edge."
    )
