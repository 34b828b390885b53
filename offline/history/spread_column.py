"""A file's spread column as points. Where its unit is in doubt, the dearest credible reading is taken."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from offline.core.errors import UserError
from offline.core.specification import Specification
from offline.core.timeframe import DAY, SECONDS
from offline.history.catalogue import instrument, pip_size, usual_point
from offline.history.filler import find_filler
from offline.history.history import History
from offline.history.runs import run_lengths

FINDING, STATED = "Spread unit:", "as spread_unit states"
SHARES = {"percent": 1e-2, "basis_points": 1e-4, "fraction": 1.0}
WORDS = {
    "points": "points",
    "pips": "pips",
    "price": "a price difference",
    "percent": "a percentage of the price",
    "basis_points": "basis points of the price",
    "fraction": "a fraction of the price",
}
DEAREST_CREDIBLE, DEAREST_FIXED, CHEAP, ABSURDLY_CHEAP = 10.0, 5.0, 0.2, 0.05
DEAREST_POSSIBLE, ABOUT_HALF = 100.0, 0.55
"""A usual spread, in typical round trips of the symbol."""
RAW_ZERO_SHARE, RAW_VALUES = 0.01, 4
"""A raw account's spread is 0 in a greater share of its bars, or usually floats over so many values."""
OTHER_UNIT_RATIO = 5
"""Whole numbers this many times above or below the usual ones may be points among pips, or the reverse."""
SAME_UNIT = (0.2, 30.0)
"""A day's spread, over the usual one. Beyond this range it may be in another unit."""
LEAST_BLOCK_BARS, GRID_SAMPLE_BARS = 48, 24

Unit = str | float
"""One of `WORDS`, or the price difference that 1 stands for."""


@dataclass(frozen=True)
class Hints:
    stated: Unit | None
    """The user's `spread_unit`."""
    label: str | None
    """The unit in the column's name."""
    digits_given: bool
    from_terminal: bool
    """Whether the header or the sidecar shows that a terminal wrote the file."""
    commission_given: bool


@dataclass(frozen=True)
class Column:
    """The rows that have a spread."""

    values: np.ndarray
    prices: np.ndarray
    symbol: str
    specification: Specification

    def part(self, rows: slice | np.ndarray) -> "Column":
        return replace(self, values=self.values[rows], prices=self.prices[rows])

    def points(self, unit: Unit) -> np.ndarray:
        point = self.specification.point
        if isinstance(unit, float):
            return self.values * (unit / point)
        if unit in SHARES:
            return self.values * self.prices * (SHARES[unit] / point)
        sizes = {"points": point, "pips": pip_size(self.symbol, point), "price": 1.0}
        return self.values * (sizes[unit] / point)

    def usual_points(self, unit: Unit) -> float:
        return float(np.median(self.part(slice(None, None, len(self.values) // 5000 + 1)).points(unit)))

    def cost(self, unit: Unit) -> float:
        """The usual spread, in typical round trips."""
        specification, price = self.specification, np.median(self.prices[:: len(self.prices) // 5000 + 1])
        share_points = price * specification.typical_cost_percent / 100 / specification.point
        return self.usual_points(unit) / max(specification.typical_cost_points, share_points)

    def dearest_credible(self, units: list[Unit]) -> Unit | None:
        """No spread is under a point, nor many times the symbol's typical cost."""
        credible = [u for u in units if self.usual_points(u) > 0.99 and self.cost(u) <= DEAREST_CREDIBLE]
        return max(credible, key=self.cost, default=None)


def _is_whole(values: np.ndarray) -> np.ndarray:
    return abs(values - np.rint(values)) < 1e-3


def _has_fraction(values: np.ndarray) -> np.ndarray:
    whole = np.rint(values)
    inexact = values != whole
    return abs(values - whole) > 1e-6 * values if inexact.any() else inexact


def _unit_of_fractions(column: Column, label: str | None) -> Unit:
    """The terminal writes whole points, so fractions are in another unit or are averages."""
    if label and label != "points" and column.usual_points(label) >= 0.5:
        return label
    units: list[Unit] = ["points", "price"] if label == "points" else ["price", "pips", "points"]
    # Quotes differ by whole points. A reading that gives those is no share of the price.
    exact = [unit for unit in units if _is_whole(column.points(unit)).mean() > 0.95]
    if unit := column.dearest_credible(exact):
        return unit
    nearest_to_typical = min(units, key=lambda unit: abs(np.log(column.cost(unit))))
    if label == "points":
        return column.dearest_credible(units) or nearest_to_typical
    unit = column.dearest_credible([*units, *SHARES]) or nearest_to_typical
    for rival in ("pips", *exact):
        _require_ruled_out(rival, unit, column)
    return unit


def _require_ruled_out(rival: Unit, unit: Unit, column: Column) -> None:
    """A very wide spread must not be charged as a narrow one just because it is hard to believe."""
    if max(column.cost(unit), DEAREST_CREDIBLE) < column.cost(rival) <= DEAREST_POSSIBLE:
        cheap, dear = (
            f"{column.usual_points(each):,.0f} points if read as {_in_words(each, column)}"
            for each in (unit, rival)
        )
        raise UserError(
            f"Its spread column is ambiguous: the usual spread is {cheap}, and {dear}. Say which in the bar "
            f'file\'s sidecar, with spread_unit = "{unit}" or spread_unit = "{rival}".'
        )


def _unit_of_whole_numbers(column: Column, label: str | None, digits_given: bool) -> Unit:
    """Points, as the terminal writes them, unless the prices have other digits than those points."""
    if label and label != "points":
        return label
    if digits_given:
        return "points"
    point, usual, cost = column.specification.point, usual_point(column.symbol), column.cost("points")
    if usual and usual < point and cost > DEAREST_CREDIBLE:
        return usual
    coarser: list[Unit] = [usual] if usual and usual > point and cost < CHEAP else []
    if cost < ABSURDLY_CHEAP and instrument(column.symbol).kind in ("index", "crypto"):
        coarser.append("price")
    return column.dearest_credible(coarser) or "points"


def _nearest(column: Column, units: list[Unit], usual_points: float) -> Unit:
    return min(units, key=lambda unit: abs(np.log(column.usual_points(unit) / usual_points)))


def _mixed_units(column: Column, starts: np.ndarray, label: str | None) -> list[Unit]:
    """Each block's unit, in a column that has fractions: the main one, or another that gives a like spread."""
    fractional = np.logical_or.reduceat(_has_fraction(column.values), starts)
    in_fractional = np.repeat(fractional, np.diff(starts, append=len(column.values)))
    middle = np.quantile(column.values[in_fractional], 0.5, method="nearest")
    main = column.part(in_fractional & (column.values < 5 * middle) & (5 * column.values > middle))
    unit = _unit_of_fractions(main, label)
    usual_points, units = main.usual_points(unit), []
    for start, stop, has_fractions in zip(starts, [*starts[1:], None], fractional, strict=True):
        block = column.part(slice(start, stop))
        if has_fractions:
            keeps_unit = SAME_UNIT[0] <= block.usual_points(unit) / usual_points <= SAME_UNIT[1]
        else:  # years of a fixed 2.0 pips, or points
            keeps_unit = block.cost(unit) <= (DEAREST_CREDIBLE if unit == label else DEAREST_FIXED)
        others: list[Unit] = ["price", "pips", "points"] if has_fractions else ["pips", "points"]
        units.append(unit if keeps_unit else _nearest(block, [unit, *others], usual_points))
    return units


def _on_coarser_prices(column: Column, starts: np.ndarray) -> np.ndarray:
    """The blocks whose prices lack their last digit and whose spread is less than one step of them."""
    rows = np.minimum(starts[:, None] + np.arange(GRID_SAMPLE_BARS), len(column.values) - 1)
    prices = np.rint(column.prices[rows] / column.specification.point)
    coarse = (prices % 10 == 0).all(axis=1) & (np.count_nonzero(np.diff(prices), axis=1) > 5)
    return coarse & (np.median(column.values[rows], axis=1) < 10)


def _points_by_block(column: Column, starts: np.ndarray, units: list[Unit]) -> np.ndarray:
    changes = [block for block in range(1, len(units)) if units[block] != units[block - 1]]
    edges = [*starts, len(column.values)]
    points = np.empty(len(column.values))
    for first, stop in zip([0, *changes], [*changes, len(units)], strict=True):
        rows = slice(edges[first], edges[stop])
        points[rows] = column.part(rows).points(units[first])
    # The unit changes somewhere within the two blocks, so each row takes the reading nearer to the usual.
    for block in changes:
        rows = slice(edges[block - 1], edges[block + 1])
        usual = np.median(points[edges[max(block - 3, 0)] : edges[min(block + 3, len(units))]])
        one, other = (column.part(rows).points(unit) for unit in units[block - 1 : block + 1])
        points[rows] = np.where(abs(np.log(one / usual)) <= abs(np.log(other / usual)), one, other)
    return points


def _in_words(unit: Unit, column: Column) -> str:
    if unit == "pips":
        return f"pips of {pip_size(column.symbol, column.specification.point):g}"
    return (
        f"points of {np.format_float_positional(unit, 10, trim='-')}"
        if isinstance(unit, float)
        else WORDS[unit]
    )


def stated_unit(value: object) -> Unit | None:
    """A TOML file's `spread_unit`."""
    if value is None or (isinstance(value, str) and value in WORDS):
        return value
    if isinstance(value, int | float) and not isinstance(value, bool) and 0 < value < np.inf:
        return float(value)
    raise UserError(
        f"{value!r} is not a spread_unit. Use one of {', '.join(WORDS)}, or the price difference that 1 stands for."
    )


def _is_raw_accounts(values: np.ndarray, commission_given: bool) -> bool:
    """Whether a narrow spread can be believed: it is 0 now and then, or it floats beside a stated commission."""
    lengths, positive = run_lengths(values == 0), values[values > 0]
    brief_zeros = np.count_nonzero((lengths > 0) & (lengths < LEAST_BLOCK_BARS))  # a long run is missing data
    if brief_zeros > RAW_ZERO_SHARE * len(positive):
        return True
    narrow, wide = np.quantile(positive, [0.05, 0.95])
    return (
        commission_given and len(np.unique(positive[(positive >= narrow) & (positive <= wide)])) >= RAW_VALUES
    )


def _in_whole_pips(column: Column, starts: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Which blocks, `among` these, are too cheap for points and credible as pips."""
    blocks = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(column.values)))

    def suits_pips(chosen: np.ndarray) -> bool:
        part = column.part(chosen[blocks])
        return bool(
            chosen.any()
            and part.cost("points") <= ABOUT_HALF
            and part.dearest_credible(["points", "pips"]) == "pips"
        )

    medians = pd.Series(column.values).groupby(blocks).median().to_numpy()
    usual = np.quantile(medians[among], 0.5, method="lower")
    for chosen in (medians < usual * OTHER_UNIT_RATIO, medians <= usual / OTHER_UNIT_RATIO):
        if suits_pips(chosen & among):
            return chosen & among
    return np.zeros(len(starts), bool)


def _units(column: Column, starts: np.ndarray, hints: Hints, values: np.ndarray) -> list[Unit]:
    """Each block's unit. `values` is the whole column, zeros included."""
    if hints.stated:
        return [hints.stated] * len(starts)
    if _has_fraction(column.values).any():
        return _mixed_units(column, starts, hints.label)
    unit = _unit_of_whole_numbers(column, hints.label, hints.digits_given)
    if unit != "points":
        return [unit] * len(starts)
    coarse = _on_coarser_prices(column, starts)
    units: list[Unit] = [10 * column.specification.point if is_coarse else unit for is_coarse in coarse]
    is_settled = hints.label or hints.from_terminal or coarse.all()
    if not is_settled and not _is_raw_accounts(values, hints.commission_given):
        for block in np.flatnonzero(_in_whole_pips(column, starts, ~coarse)):
            units[block] = "pips"
    return units


def spread_points(
    bars: pd.DataFrame, symbol: str, timeframe: str, specification: Specification, hints: Hints
) -> tuple[np.ndarray, list[str]]:
    """Each bar's spread, 0 where it has none, and a finding unless the file has plain points."""
    stated, label = hints.stated, hints.label
    spreads = np.zeros(len(bars))
    values = bars.spread.to_numpy() if "spread" in bars else spreads
    known = (values > 0) & np.isfinite(values) & (bars.open.to_numpy() > 0)
    if (values != np.floor(values))[known].any():  # the fractions may be those of interpolated bars alone
        known &= ~np.logical_or.reduce(find_filler(bars, SECONDS[timeframe], specification.point))
    if not known.any():
        return _from_asks(bars, specification.point)
    rows = slice(None) if known.all() else known
    column = Column(values[rows], bars.open.to_numpy()[rows], symbol, specification)
    starts = np.arange(0, len(column.values), max(LEAST_BLOCK_BARS, DAY // SECONDS[timeframe]))
    units = _units(column, starts, hints, values)
    points = _points_by_block(column, starts, units)
    is_plain = not stated and set(units) == {"points"} and not _has_fraction(points).any()
    # A hair over a whole point is the rounding of the file's numbers, not a dearer spread.
    spreads[rows] = points if is_plain else np.maximum(np.ceil(points - 0.05), 1)
    if is_plain:
        return np.rint(spreads), []
    reading = " and in part as ".join(_in_words(unit, column) for unit in dict.fromkeys(units))
    if stated:
        reason = STATED
    elif set(units) == {label}:
        reason = "as its name says"
    else:
        reason = "the dearest credible reading. If that is wrong, set spread_unit in the bar file's sidecar"
    usual = np.median(spreads[rows])
    return spreads, [
        f"{FINDING} the usual spread is {usual:g} points, with the column read as {reading}, {reason}."
    ]


def _from_asks(bars: pd.DataFrame, point: float) -> tuple[np.ndarray, list[str]]:
    for ask, bid in (("ask_open", "open"), ("ask_close", "close")):
        if ask in bars:
            differences = np.nan_to_num((bars[ask] - bars[bid]).to_numpy()).clip(0)
            return np.round(differences / point), [
                f"{FINDING} the spread is the ask less the bid at the {bid}."
            ]
    return np.zeros(len(bars)), []


def is_converted(history: History) -> bool:
    """Whether the spreads were read from anything but plain points."""
    return any(note.startswith(FINDING) for note in history.notes)


def is_stated(history: History) -> bool:
    return any(note.startswith(FINDING) and STATED in note for note in history.notes)


def spreads_in_digits(history: History, digits: int) -> pd.DataFrame:
    """The bars, with the same spreads as price differences in points of other `digits`."""
    if digits == history.specification.digits:
        return history.bars
    points = history.bars.spread * 10.0 ** (digits - history.specification.digits)
    return history.bars.assign(spread=np.ceil(points - 1e-9).astype(np.int64))
