"""Bars that were never on offer: a program wrote them where the market was shut or the feed had a hole.

A quiet market makes a flat, repeated or halfway bar now and then. So a bar is left out only where its volume,
the length of its run or the number of its like shows that chance did not make it.
"""

import numpy as np
import pandas as pd

from offline.core.clock import SATURDAY, weekday
from offline.core.timeframe import DAY, HOUR
from offline.history.history import prices_of, seconds_of
from offline.history.runs import run_bounds, run_lengths

LONGEST_STANDSTILL = 6 * HOUR
LONGEST_REPEAT_BARS, LONGEST_LINE_BARS = 5, 7
"""Real minute bars stay within these."""
CHANCE_FACTOR, CHANCE_BARS, CHANCE_SHARE = 6, 8, 0.0005
ROUNDING_POINTS = 10
"""Between neighbours that are no further apart than this, a bar often lies halfway to within rounding."""
MOSTLY_FLAT = 0.99
"""Beyond this share of flat bars, there are no others to tell filler from."""
CLOSED_SHARE, CLOSED_DAYS = 0.8, 5
"""A time of day at which the price stands still on this share of the days, and on so many, is a daily close."""


def _equal(one: np.ndarray, other: np.ndarray, later: int) -> np.ndarray:
    """Where `one` equals `other` of so many bars `later`, or earlier if that is negative."""
    equal = np.zeros(len(one), bool)
    if later > 0:
        equal[:-later] = one[:-later] == other[later:]
    else:
        equal[-later:] = one[-later:] == other[:later]
    return equal


def _beyond_chance(matches: np.ndarray, controls: np.ndarray, bars: pd.DataFrame) -> np.ndarray:
    """The `matches`, where they far outnumber the `controls`, which chance makes about as often.

    Narrow bars match by chance more often than wide ones, so the count is taken from each width upward.
    """
    rows = np.flatnonzero(matches | controls)
    _, highs, lows, _ = prices_of(bars)
    # The move from the bar before counts, since a flat bar has no range of its own.
    widths = np.maximum(highs[rows], highs[rows - 1]) - np.minimum(lows[rows], lows[rows - 1])
    widest_first = rows[np.argsort(-widths, kind="stable")]
    matched, controlled = matches[widest_first].cumsum(), (~matches[widest_first]).cumsum()
    slack = max(CHANCE_BARS, CHANCE_SHARE * len(bars))
    too_many = np.flatnonzero(matched > CHANCE_FACTOR * controlled + slack)
    result = np.zeros(len(bars), bool)
    if len(too_many):
        result[widest_first[: too_many[-1] + 1]] = True
    return result & matches


def _runs_with(signs: np.ndarray, flags: np.ndarray) -> np.ndarray:
    """The whole of each run of `flags` in which one bar has a sign."""
    starts, stops = run_bounds(flags)
    result = np.zeros(len(flags), bool)
    if len(starts):
        result[flags] = np.repeat(np.logical_or.reduceat(signs & flags, starts), stops - starts)
    return result


def _without_volume(bars: pd.DataFrame) -> np.ndarray:
    volumes = bars.tick_volume.to_numpy()
    return (volumes == 0) & volumes.any()


def _with_copied_volume(bars: pd.DataFrame) -> np.ndarray:
    """The last bar's volume again, in a history whose volumes otherwise vary."""
    volumes = bars.tick_volume.to_numpy()
    return _equal(volumes, volumes, -1) & (volumes > 0) & (volumes.min() < volumes.max())


def _filled_backward(bars: pd.DataFrame, firsts: np.ndarray, lasts: np.ndarray) -> np.ndarray:
    """For each run of equal bars, whether the real one is its last."""
    (opens, _, _, closes), volumes = prices_of(bars), bars.tick_volume.to_numpy()
    # The price moved on during the hole, so the wider gap lies on the side of the copies.
    gap_before = abs(opens[firsts] - closes[np.maximum(firsts - 1, 0)]) * (firsts > 0)
    gap_after = abs(opens[np.minimum(lasts + 1, len(bars) - 1)] - closes[lasts]) * (lasts < len(bars) - 1)
    by_gap = np.sign(gap_before - gap_after)
    clear_majority = abs(by_gap.sum()) > 3 * np.sqrt(np.count_nonzero(by_gap))
    by_majority = np.full(len(firsts), by_gap.sum() * clear_majority)
    first_at_weekend, last_at_weekend = (weekday(seconds_of(bars)[at]) >= SATURDAY for at in (firsts, lasts))
    by_weekday = first_at_weekend.astype(int) - last_at_weekend
    by_volume = (volumes[lasts] > 0).astype(int) - (volumes[firsts] > 0)
    evidence = [by_volume, by_majority, by_weekday, by_gap]  # the strongest first
    return np.select([votes != 0 for votes in evidence], evidence) > 0


def _is_part(bars: pd.DataFrame, rows: np.ndarray, later: int, shared: str) -> np.ndarray:
    """Whether each of `rows` lies within its neighbour, and has the same `shared` price."""
    own, other = bars.iloc[rows], bars.iloc[(rows + later) % len(bars)].set_axis(bars.index[rows])
    return ((own[shared] == other[shared]) & (own.high <= other.high) & (own.low >= other.low)).to_numpy()


def _repeated(bars: pd.DataFrame) -> np.ndarray:
    """Copies of a neighbouring bar, as pandas' `ffill` and `bfill` write. They offer its open once more."""
    _, highs, lows, _ = prices = prices_of(bars)
    again, control = (
        np.logical_and.reduce([highs > lows, *(_equal(price, price, later) for price in prices)])
        for later in (-1, -2)
    )
    if not again.any():
        return again
    no_volume = _without_volume(bars)
    whole_rows = again & _with_copied_volume(bars)
    copies = (
        (again & (no_volume | np.roll(no_volume, 1)))
        | (whole_rows & (2 * whole_rows.sum() > again.sum()))
        | (run_lengths(again) > LONGEST_REPEAT_BARS)
        | _beyond_chance(again, control, bars)
    )
    starts, stops = run_bounds(copies)
    firsts, lasts = starts - 1, stops - 1
    backward = _filled_backward(bars, firsts, lasts)
    # A weekend that was filled at a finer timeframe and then resampled has no real bar in its run.
    on_weekend = weekday(seconds_of(bars)[[firsts, lasts]]) >= SATURDAY
    ends_last_bar = on_weekend[0] & _is_part(bars, firsts, -1, "close")
    starts_next_bar = on_weekend[1] & _is_part(bars, lasts, 1, "open")
    copies[firsts] = True
    copies[np.where(backward, lasts, firsts)[~ends_last_bar & ~starts_next_bar]] = False
    return copies


def _on_line(prices: list[np.ndarray], rows: np.ndarray, seconds: np.ndarray, point: float) -> np.ndarray:
    """Those of `rows` whose `prices` all lie on the line between their neighbours, to within rounding."""
    halfway = rows
    for series in prices:
        middles = (series[halfway - 1] + series[halfway + 1]) / 2
        halfway = halfway[abs(series[halfway] - middles) <= 1.01 * point]
    # Beside a pause, a line that was drawn by time differs from one that was drawn by row.
    rows = rows[2 * seconds[rows] != seconds[rows - 1] + seconds[rows + 1]]
    for series in prices:
        share = (seconds[rows] - seconds[rows - 1]) / (seconds[rows + 1] - seconds[rows - 1])
        line = series[rows - 1] + share * (series[rows + 1] - series[rows - 1])
        rows = rows[abs(series[rows] - line) <= 1.01 * point]
    return np.append(halfway, rows)


def _lines(
    bars: pd.DataFrame, likely: np.ndarray, prices: list[np.ndarray], step: int, point: float
) -> np.ndarray:
    """Those of the `likely` rows whose `prices` were interpolated. The rest of them show what chance does."""
    closes = bars.close.to_numpy()
    on_line, moving = np.zeros((2, len(bars)), bool)
    on_line[_on_line(prices, likely, seconds_of(bars), point)] = True
    moving[likely] = abs(closes[likely + 1] - closes[likely - 1]) > ROUNDING_POINTS * point
    lengths = run_lengths(on_line)
    lasting = (lengths > LONGEST_LINE_BARS) & (lengths * step >= LONGEST_STANDSTILL)
    signs = (
        (lasting & ~_equal(closes, closes, -1))
        | (run_lengths(on_line & moving) > 2 * LONGEST_LINE_BARS)
        | (moving & _without_volume(bars))
        | _beyond_chance(on_line & moving, moving, bars)
    )
    found = _runs_with(signs, on_line)
    mostly_found = 2 * (found & moving).sum() > (on_line & moving).sum()
    return on_line if mostly_found else found


def _interpolated(bars: pd.DataFrame, step: int, point: float) -> np.ndarray:
    """Bars on the line between their neighbours, which give away the next real price."""
    opens, highs, lows, closes = prices_of(bars)
    seconds = seconds_of(bars)
    # Where every price is on its line, so is the range: a quick first sieve.
    ranges, steps = highs - lows, np.diff(seconds)
    even_range = (abs(np.diff(ranges, 2)) <= 4.01 * point) | (steps[1:] != steps[:-1])
    straight = _on_line([closes], np.flatnonzero(even_range) + 1, seconds, point)
    # A program that has only the closes builds bars without wicks.
    wickless = np.flatnonzero((ranges == abs(closes - opens))[1:-1]) + 1
    whole_bars = _lines(bars, straight, [opens, highs, lows], step, point)
    return whole_bars | _lines(bars, wickless, [closes], step, point)


def _at_daily_close(bars: pd.DataFrame, still: np.ndarray) -> np.ndarray:
    minutes = seconds_of(bars) % DAY // 60
    days, still_days = (np.bincount(each, minlength=DAY // 60) for each in (minutes, minutes[still]))
    return ((still_days >= CLOSED_SHARE * days) & (still_days >= CLOSED_DAYS))[minutes]


def _flat(bars: pd.DataFrame, step: int) -> np.ndarray:
    """Flat bars at a neighbour's price, as vendors write while the market is shut."""
    opens, highs, lows, closes = prices_of(bars)
    is_flat = highs == lows
    if not 0 < is_flat.mean() < MOSTLY_FLAT:
        return np.zeros(len(bars), bool)
    as_before, as_next_close = _equal(closes, closes, -1), _equal(closes, closes, 1)
    still = is_flat & (as_before | as_next_close | _equal(closes, opens, 1))
    # A real bar of one tick is followed by another of one tick; a copy takes the volume of a bar that moved.
    copied_volume = _with_copied_volume(bars) & ~np.roll(is_flat, 1)
    foretelling = is_flat & ~as_before & ~_equal(closes, opens, 1)
    signs = (
        _without_volume(bars)
        | (run_lengths(still) * step >= LONGEST_STANDSTILL)
        | _at_daily_close(bars, still)
        | _beyond_chance(still & copied_volume, still & ~copied_volume & ~np.roll(is_flat, 1), bars)
        | _beyond_chance(foretelling & as_next_close, foretelling & _equal(closes, closes, 2), bars)
    )
    found, volumes = _runs_with(signs, still), bars.tick_volume.to_numpy()
    if 2 * found.sum() > still.sum():  # the history is filled, and its short holes were given the same volume
        found |= still & (volumes == np.median(volumes[found]))
    return found


def find_filler(bars: pd.DataFrame, step: int, point: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The flat, the repeated and the interpolated bars."""
    is_flat, is_repeated = _flat(bars, step), _repeated(bars)
    # The bar that a run repeats may itself be the mean of the bars around the run.
    is_interpolated = np.zeros(len(bars), bool)
    rows = ~is_repeated if is_repeated.any() else slice(None)
    is_interpolated[rows] = _interpolated(bars[rows], step, point)
    return is_flat, is_repeated, is_interpolated & ~is_flat
