"""The report's summary block: where each figure is printed, and whether it follows from the deals."""

import math
import re

from bridge.reconcile.cells import Row, decimals, number
from bridge.reconcile.mismatch import Mismatch
from offline.tester.statistics import Statistics

NUMBER = re.compile(r"[-+]?(?:\d[\d ]*(?:\.\d+)?(?:e[-+]?\d+)?|nan(?:\(\w+\))?|inf)", re.IGNORECASE)

# Each block is a run of rows. A row lists its figures in order, in the shape that the terminal prints;
# `_` is a figure that we do not read, and further figures may follow.
BLOCKS = (
    (
        "net_profit; balance_drawdown_absolute; equity_drawdown_absolute",
        "gross_profit; balance_drawdown_maximal (balance_drawdown_maximal_percent%); equity_drawdown_maximal (_%)",
        "gross_loss; balance_drawdown_relative_percent% (balance_drawdown_relative); _% (_)",
    ),
    (
        "profit_factor; expected_payoff",
        "recovery_factor; _; z_score (z_score_percent%)",
        "ahpr (_%); lr_correlation",
        "ghpr (_%); lr_standard_error",
    ),
    (
        "trades; short_trades (short_trades_won_percent%); long_trades (long_trades_won_percent%)",
        "deals; profit_trades (profit_trades_percent%); loss_trades (loss_trades_percent%)",
        "largest_profit_trade; largest_loss_trade",
        "average_profit_trade; average_loss_trade",
        "maximum_consecutive_wins (maximum_consecutive_wins_money); "
        "maximum_consecutive_losses (maximum_consecutive_losses_money)",
        "maximal_consecutive_profit (maximal_consecutive_profit_count); "
        "maximal_consecutive_loss (maximal_consecutive_loss_count)",
        "average_consecutive_wins; average_consecutive_losses",
    ),
)
NAME = re.compile(r"[a-z_]+")
# The terminal looks the probability up in a table, and at times takes the row of a z-score 0.01 lower.
Z_TABLE_STEP_PERCENT = 0.8


def printed_figures(rows: list[Row]) -> dict[str, str]:
    """Each block is read where most of its rows have the right shape; labels play no part."""
    values = [
        [cell for cell in row if NUMBER.match(cell) and set(_shape(cell)) <= set("#%()")] for row in rows
    ]
    values = [row for row in values if row]
    shapes = [[_shape(cell) for cell in row] for row in values]
    printed: dict[str, str] = {}
    for block in BLOCKS:
        wanted = [NAME.sub("#", line).replace(" ", "").split(";") for line in block]
        fits = [
            [at for at, row in enumerate(wanted) if shapes[start + at][: len(row)] == row]
            for start in range(len(shapes) - len(block) + 1)
        ]
        best = max(fits, key=len, default=[])
        if 2 * len(best) > len(block):
            for at in best:
                numbers = NUMBER.findall(";".join(values[fits.index(best) + at]))
                printed |= zip(NAME.findall(block[at]), map(str.strip, numbers), strict=False)
    printed.pop("_", None)
    return printed


def shows_trades(rows: list[Row]) -> bool:
    """In a summary of unknown shape, a labelled amount other than 0 is the sign: only trades make one."""
    if trades := printed_figures(rows).get("trades"):
        return printed_value(trades) > 0
    labelled = [row[1:] for row in rows if not NUMBER.match(row[0])]
    amounts = [cell for row in labelled for cell in row if NUMBER.fullmatch(cell) and "." in cell]
    return any(map(printed_value, amounts))


def _shape(cell: str) -> str:
    return NUMBER.sub("#", cell).replace(" ", "")


def printed_value(text: str) -> float:
    return math.nan if "n" in text.lower() else number(text)


def compare_summary(
    printed: dict[str, str], statistics: Statistics, money_digits: int
) -> tuple[list[str], list[Mismatch]]:
    """The figures that are equal to the last printed digit, and those that are not."""
    equal, mismatches = [], []
    for name, value in statistics.items():
        found = printed_value(printed.get(name, "nan"))
        if math.isnan(found):
            continue
        # A workbook drops trailing zeros, but nothing is rounded more coarsely than money.
        digits = max(min(2, money_digits), decimals(printed[name]))
        tolerance = 0.5 * 10**-digits + 1e-11 * abs(value) + 1e-9
        if name == "z_score_percent":
            tolerance += Z_TABLE_STEP_PERCENT * math.exp(-((abs(statistics["z_score"]) - 0.01) ** 2) / 2)
        if abs(found - value) <= tolerance:
            equal.append(name)
        else:
            value = round(value, digits)
            message = f"{name}: the report prints {printed[name]}, but its deals give {value}."
            mismatches.append(Mismatch(name, message, found, value))
    return equal, mismatches
