"""Bars that stand at the wrong time. Each may be sound, but the jumps between them can be foretold."""

import numpy as np
import pandas as pd

from offline.core.clock import SATURDAY
from offline.core.errors import UserError
from offline.core.timeframe import DAY
from offline.history.history import History, seconds_of

MONTHS = 12
FEWEST_DAYS, FEWEST_SATURDAYS = 20, 3
"""In one year. With fewer, another order of the days may fit better by chance."""
FAR_RANGES, FAR_ROUND_TRIPS = 2, 10
"""A gap is far beyond so many usual bar ranges and typical costs; a widening spread moves the bid by less."""
RETURNING_SHARE, CHANCE_DEVIATIONS = 0.6, 4
"""Of a share's or an index's far gaps, half go the other way than the one before."""


def _days(bars: pd.DataFrame) -> pd.DataFrame:
    """Each date's open and close, and the date with day and month exchanged where that is a date too."""
    days = seconds_of(bars) // DAY
    firsts = np.flatnonzero(np.diff(days, prepend=days[0] - 1))
    lasts = np.append(firsts[1:], len(days)) - 1
    dates = pd.Series(days[firsts].astype("datetime64[D]"))
    exchanged = pd.to_datetime(
        pd.DataFrame({"year": dates.dt.year, "month": dates.dt.day, "day": dates.dt.month}), errors="coerce"
    )
    return pd.DataFrame(
        {
            "date": dates,
            "exchanged": exchanged.where(dates.dt.day <= MONTHS, dates),
            "open": bars.open.to_numpy()[firsts],
            "close": bars.close.to_numpy()[lasts],
        }
    )


def _travel(days: pd.DataFrame) -> np.ndarray:
    """How far the price goes in all from each close: to the next open, and to the next close."""
    return abs(days[["open", "close"]].to_numpy()[1:] - days[["close"]].to_numpy()[:-1]).sum(axis=0)


def _fits_better_exchanged(days: pd.DataFrame) -> bool:
    saturdays, exchanged_saturdays = (
        (days[column].dt.day_of_week == SATURDAY).sum() for column in ("date", "exchanged")
    )
    if saturdays >= FEWEST_SATURDAYS and not exchanged_saturdays:
        return True
    return len(days) >= FEWEST_DAYS and (2 * _travel(days.sort_values("exchanged")) < _travel(days)).any()


def _swapped_years(bars: pd.DataFrame) -> list[str]:
    """A swap leaves a bar in its year, and a file may be joined from sound years and swapped ones."""
    days = _days(bars)
    return [str(year) for year, part in days.groupby(days.date.dt.year) if _fits_better_exchanged(part)]


def _returning_gaps(history: History) -> np.ndarray:
    """The rows that open far from the last close, if far too many of them undo the gap before. Else none."""
    bars, specification = history.bars, history.specification
    opens, closes = bars.open.to_numpy()[1:], bars.close.to_numpy()[:-1]
    gaps = opens / closes - 1
    sample = bars.iloc[:: len(bars) // 20_000 + 1]
    usual_range = (sample.high / sample.low - 1)[sample.high > sample.low].median()
    round_trip = max(
        specification.typical_cost_points * specification.point / sample.close.median(),
        specification.typical_cost_percent / 100,
    )
    far = np.flatnonzero(abs(gaps) > np.maximum(FAR_RANGES * usual_range, FAR_ROUND_TRIPS * round_trip))
    returning = np.count_nonzero(np.diff(np.sign(gaps[far])))
    by_chance = RETURNING_SHARE * len(far) + CHANCE_DEVIATIONS * np.sqrt(len(far)) / 2
    return far + 1 if returning > by_chance else far[:0]


def require_bars_in_place(history: History) -> None:
    if years := _swapped_years(history.bars):
        period = f"in {years[0]}" if len(years) == 1 else f"from {years[0]} to {years[-1]}"
        raise UserError(
            f"The {history.symbol} bars are out of place {period}: day and month look swapped wherever the day "
            "is 12 or less, as when a spreadsheet or a script reads 03/04 the wrong way round. Export them again."
        )
    if len(rows := _returning_gaps(history)):
        raise UserError(
            f"The {history.symbol} bars are out of place: {len(rows):,} open far from the last close, the first "
            f"at {history.bars.time.iloc[rows[0]]}, and the price then jumps back. Some may have wrong dates, or "
            "come from another feed, such as one adjusted for dividends. Export them again from one source."
        )
