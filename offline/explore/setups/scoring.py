"""The evidence of the bars for one setup, or for all its children at once. A bar that two signals cover counts once."""

import functools
import math

import numpy as np

from offline.explore.setups.levels import Levels
from offline.explore.setups.outcomes import Outcomes
from offline.explore.setups.setup import SIDES, Exit
from offline.tester.compiled import inlined, kernel, outlined

# A score and its information are whole numbers in the two halves of one int64. So one addition sums both, exactly.
HALF_BITS = 32
STEPS = 512  # to the score of a bar of usual noise
PRIOR_SIZE = 0.35  # of a setup's expected move, in deviations of the noise
FEWEST_BARS = 50
LEAST_REMOVED = 0.1
"""A condition must rule out this share of the bars that the others leave."""
KEPT_EXITS = 40
BELOW, ABOVE = 0, 1


class Scorer:
    def __init__(self, outcomes: Outcomes) -> None:
        scores, information = outcomes.independent_weights()
        usual = information[information > 0].mean()
        whole_scores = np.rint(scores / math.sqrt(usual) * STEPS).astype(np.int64)
        whole_information = np.rint(information / usual * STEPS).astype(np.int64)
        packed = np.concatenate([(whole_information << HALF_BITS) + side * whole_scores for side in SIDES])
        self.totals = np.append(0, packed.cumsum())
        self.ends = functools.lru_cache(KEPT_EXITS)(functools.partial(signal_ends, outcomes))

    def fit(self, entries: np.ndarray, exit: Exit) -> float:
        """The log of the Bayes factor for an expected gain while these signals last."""
        return _fit_of_signals(entries, self.ends(exit), self.totals)

    def sides(self, entries: np.ndarray, exit: Exit) -> np.ndarray:
        """For each bar: 1 where these signals hold a long, -1 where a short, and 0 where both or neither."""
        ends = self.ends(exit)
        size = len(ends) + 1
        alive = (np.bincount(entries, minlength=size) - np.bincount(ends[entries], minlength=size)).cumsum()
        longs, shorts = (alive[:-1] > 0).reshape(len(SIDES), -1)
        return longs.astype(float) - shorts

    def children(self, levels: Levels, entries: np.ndarray, exit: Exit) -> np.ndarray:
        """(measures, below or above, thresholds): the fit with each further condition."""
        fits = _fits_of_children(levels.by_entry, levels.count, entries, self.ends(exit), self.totals)
        return fits.reshape(len(levels.measures), 2, -1)


def signal_ends(outcomes: Outcomes, exit: Exit) -> np.ndarray:
    """For each entry, the first one after it that its signal no longer covers."""
    moments, stop, target = outcomes.moments, exit.stop or np.inf, exit.target or np.inf
    last_ends = moments.starts[moments.owners + 1]
    return _ends(outcomes.closes, outcomes.usual_points, last_ends, exit.hold, stop, target)


@kernel
def _ends(
    closes: np.ndarray, usual_points: np.ndarray, last_ends: np.ndarray, hold: int, stop: float, target: float
) -> np.ndarray:
    bars = len(closes)
    ends = np.empty((len(SIDES), bars), np.uint32)
    for half, side in enumerate(SIDES):
        for bar in range(bars):
            end, last = bar + 1, min(bar + hold, last_ends[bar])
            while end < last and -stop < side * (closes[end] - closes[bar]) / usual_points[bar] < target:
                end += 1
            ends[half, bar] = half * bars + end
    return ends.ravel()


@inlined
def _information(packed: int) -> int:
    return (packed + (1 << HALF_BITS - 1)) >> HALF_BITS


@inlined
def unpacked(packed: int) -> tuple[float, float]:
    """A score, and its information in bars of usual noise."""
    information = _information(packed)
    return (packed - (information << HALF_BITS)) / STEPS, information / STEPS


@inlined
def fit_of(score: float, bars: float) -> float:
    """The expected gain has the upper half of a normal prior."""
    if bars < FEWEST_BARS:
        return -np.inf
    precision = bars + PRIOR_SIZE**-2
    return 0.5 * (score * abs(score) / precision - math.log(precision * PRIOR_SIZE**2 / 4))


@inlined
def _fit(packed: int) -> float:
    score, bars = unpacked(packed)
    return fit_of(score, bars)


@outlined
def sum_over_signals(entries: np.ndarray, ends: np.ndarray, totals: np.ndarray) -> int:
    packed, until = 0, np.uint32(0)
    for entry in entries:
        start, until = max(entry, until), max(ends[entry], until)
        packed += totals[until] - totals[start]
    return packed


@outlined
def _fit_of_signals(entries: np.ndarray, ends: np.ndarray, totals: np.ndarray) -> float:
    return _fit(sum_over_signals(entries, ends, totals))


@kernel
def _fits_of_children(
    levels: np.ndarray, count: int, entries: np.ndarray, ends: np.ndarray, totals: np.ndarray
) -> np.ndarray:
    sums, whole = sums_of_children(levels, count, entries, ends, totals)
    most_information = (1 - LEAST_REMOVED) * _information(whole)
    fits = np.full(len(sums), -np.inf, np.float32)
    for child, packed in enumerate(sums):
        if _information(packed) < most_information:
            fits[child] = _fit(packed)
    return fits


@kernel
def sums_of_children(
    levels: np.ndarray, count: int, entries: np.ndarray, ends: np.ndarray, totals: np.ndarray
) -> tuple[np.ndarray, int]:
    """Packed: that of each child, in the order of `Scorer.children`, and that of the setup itself."""
    measures = levels.shape[1]
    lone, by_lowest, by_highest = np.zeros((3, measures, count), np.int64)
    lowest, highest = np.empty((2, measures), np.uint8)
    _fill_histograms(levels, entries, ends, totals, lone, by_lowest, by_highest, lowest, highest)
    whole = lone[0].sum() + by_lowest[0].sum()
    sums = np.empty((measures, 2, count - 1), np.int64)
    for measure in range(measures):
        below, above = 0, whole
        for cut in range(count - 1):
            below += lone[measure, cut] + by_lowest[measure, cut]
            above -= lone[measure, cut] + by_highest[measure, cut]
            sums[measure, BELOW, cut], sums[measure, ABOVE, cut] = below, above
    return sums.ravel(), whole


@outlined
def _fill_histograms(
    levels: np.ndarray,
    entries: np.ndarray,
    ends: np.ndarray,
    totals: np.ndarray,
    lone: np.ndarray,
    by_lowest: np.ndarray,
    by_highest: np.ndarray,
    lowest: np.ndarray,
    highest: np.ndarray,
) -> None:
    """Go through the runs of bars that the same signals cover.

    A child keeps a run if it keeps any of those signals: that of the lowest level for "below", and that of the
    highest for "above". Where there is only one signal, one histogram serves both.
    """
    oldest, newest, now = 0, 0, np.uint32(0)
    while oldest < len(entries):
        now = max(now, entries[oldest])
        while newest < len(entries) and entries[newest] <= now:
            newest += 1
        until, alive = entries[newest] if newest < len(entries) else np.uint32(len(ends)), 0
        for signal in range(oldest, newest):
            if ends[entries[signal]] > now:
                until, alive = min(until, ends[entries[signal]]), alive + 1
        packed = totals[until] - totals[now]
        if packed and alive == 1:
            _add(lone, levels[entries[oldest]], packed)
        elif packed:
            _find_extremes(levels, entries[oldest:newest], ends, now, lowest, highest)
            _add(by_lowest, lowest, packed)
            _add(by_highest, highest, packed)
        now = until
        while oldest < newest and ends[entries[oldest]] <= now:
            oldest += 1


@inlined
def _add(histograms: np.ndarray, levels: np.ndarray, packed: int) -> None:
    for measure in range(len(levels)):
        histograms[measure, levels[measure]] += packed


@inlined
def _find_extremes(
    levels: np.ndarray,
    signals: np.ndarray,
    ends: np.ndarray,
    now: np.uint32,
    lowest: np.ndarray,
    highest: np.ndarray,
) -> None:
    lowest[:], highest[:] = 255, 0
    for entry in signals:
        if ends[entry] > now:
            own = levels[entry]
            for measure in range(len(own)):
                lowest[measure] = min(lowest[measure], own[measure])
                highest[measure] = max(highest[measure], own[measure])
