"""Sentences for figures that would mislead beside the rest of the page."""

from collections.abc import Sequence

from offline.core.rules import Rules
from offline.tester.run import Backtest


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
    return bool((backtest.decisions[["long_units", "short_units"]].to_numpy() > 0).any())


def holding_cut_short(holding: Backtest) -> str | None:
    """Why buy and hold did not keep its position throughout."""
    if holding.deals.empty:
        return "Here it could not be opened."
    if (holding.deals["comment"] == "so").any():
        return "Here a stop-out ended it."
    return None
