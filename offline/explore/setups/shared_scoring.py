"""The evidence for a setup among whichever symbols share it best, less the prior's charge for that choice."""

import numpy as np

from offline.explore.setups.levels import Levels
from offline.explore.setups.outcomes import Outcomes
from offline.explore.setups.scoring import (
    LEAST_REMOVED,
    Scorer,
    fit_of,
    sum_over_signals,
    sums_of_children,
    unpacked,
)
from offline.explore.setups.setup import SIDES, Exit
from offline.explore.setups.sharing import Sharing
from offline.tester.compiled import kernel

SUBSET_SHARE = 0.5
"""The search tries one subset for each setup: the symbols with this share of the highest t statistic."""


class SharedScorer:
    """`plain` adds up all the entries that it is given, whatever their symbols."""

    def __init__(self, outcomes: Outcomes, sharing: Sharing) -> None:
        self.plain, self.sharing, starts = Scorer(outcomes), sharing, outcomes.moments.starts
        self.bounds = np.array([half * starts[-1] + starts for half in range(len(SIDES))], np.uint32)
        """(sides, symbols + 1): where each symbol's entries begin."""
        self.priors = *sharing.named, sharing.subset_log_priors

    def fit(self, entries: np.ndarray, exit: Exit) -> float:
        return float(_best_fits(*self._sums(entries, exit), *self.priors)[0])

    def children(self, levels: Levels, entries: np.ndarray, exit: Exit) -> np.ndarray:
        signals = entries, self.plain.ends(exit), self.plain.totals, self.bounds
        scores, bars, narrows = _children_by_symbol(levels.by_entry, levels.count, *signals)
        fits = np.where(narrows, _best_fits(scores, bars, *self.priors), -np.inf)
        return fits.reshape(len(levels.measures), 2, -1)

    def sharers(self, entries: np.ndarray, exit: Exit) -> np.ndarray:
        """For each symbol, whether it is in the likeliest group."""
        scores, bars = (each[:, 0].astype(float) for each in self._sums(entries, exit))
        members, log_priors = self.sharing.groups(scores / np.sqrt(bars + 1))
        fits = [fit_of(scores[group > 0].sum(), bars[group > 0].sum()) for group in members]
        return members[np.argmax(fits + log_priors)] > 0

    def _sums(self, entries: np.ndarray, exit: Exit) -> tuple[np.ndarray, np.ndarray]:
        return _sums_by_symbol(entries, self.plain.ends(exit), self.plain.totals, self.bounds)


@kernel
def _of_symbol(entries: np.ndarray, bounds: np.ndarray, symbol: int) -> np.ndarray:
    return entries[np.searchsorted(entries, bounds[symbol]) : np.searchsorted(entries, bounds[symbol + 1])]


@kernel
def _sums_by_symbol(
    entries: np.ndarray, ends: np.ndarray, totals: np.ndarray, bounds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(symbols, 1): the scores, and their information in bars."""
    scores, bars = np.zeros((2, bounds.shape[1] - 1, 1), np.float32)
    for symbol in range(len(scores)):
        packed = 0
        for half in bounds:
            packed += sum_over_signals(_of_symbol(entries, half, symbol), ends, totals)
        scores[symbol, 0], bars[symbol, 0] = unpacked(packed)
    return scores, bars


@kernel
def _children_by_symbol(
    levels: np.ndarray,
    count: int,
    entries: np.ndarray,
    ends: np.ndarray,
    totals: np.ndarray,
    bounds: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The same with a column for each child; and whether each child rules out enough of the bars."""
    scores, bars = np.empty((2, bounds.shape[1] - 1, levels.shape[1] * 2 * (count - 1)), np.float32)
    all_bars = 0.0
    for symbol in range(len(scores)):
        own = np.concatenate((_of_symbol(entries, bounds[0], symbol), _of_symbol(entries, bounds[1], symbol)))
        sums, whole = sums_of_children(levels, count, own, ends, totals)
        all_bars += unpacked(whole)[1]
        for child, packed in enumerate(sums):
            scores[symbol, child], bars[symbol, child] = unpacked(packed)
    return scores, bars, bars.sum(0) < (1 - LEAST_REMOVED) * all_bars


@kernel
def _best_fits(
    scores: np.ndarray,
    bars: np.ndarray,
    members: np.ndarray,
    log_priors: np.ndarray,
    subset_log_priors: np.ndarray,
) -> np.ndarray:
    """For each column, the best of the named groups and of one subset."""
    symbols, columns = scores.shape
    best = np.full(columns, -np.inf, np.float32)
    group_scores, group_bars, highest = np.zeros((3, columns), np.float32)
    t_statistics, sizes = scores / np.sqrt(bars + np.float32(1)), np.zeros(columns, np.int32)
    for symbol in range(symbols):
        np.maximum(highest, t_statistics[symbol], highest)
    for symbol in range(symbols):
        for column in range(columns):
            shares = t_statistics[symbol, column] > SUBSET_SHARE * highest[column]
            group_scores[column] += shares * scores[symbol, column]
            group_bars[column] += shares * bars[symbol, column]
            sizes[column] += shares
    for column in range(columns):
        best[column] = fit_of(group_scores[column], group_bars[column]) + subset_log_priors[sizes[column]]
    for group, log_prior in enumerate(log_priors):
        group_scores[:], group_bars[:] = 0, 0
        for member in np.flatnonzero(members[group]):
            group_scores += scores[member]
            group_bars += bars[member]
        for column in range(columns):
            score, information = group_scores[column], group_bars[column]
            # A fit is never above half its squared t statistic, which is far quicker to find.
            if score * max(score, 0) > 2 * information * (best[column] - log_prior):
                best[column] = max(best[column], fit_of(score, information) + log_prior)
    return best
