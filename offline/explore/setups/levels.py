"""Measures as equally common levels, for every entry. An entry is a bar and a side: all the longs, then the shorts."""

import copy
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from itertools import compress, groupby, pairwise

import numpy as np
import torch

from offline.explore.setups.peers import Searched
from offline.explore.setups.setup import SIDES, Condition, Measure, Setup
from offline.features.compiled import Features
from offline.tester.compiled import kernel

SAMPLED_BARS = 4001
MOST_COUNTED_LEVELS = 16
SIGNIFICANT_DIGITS = range(3, 7)


class Levels:
    """Thresholds are the same for all `symbols`. `count` is a power of two.

    With `chosen`, which says yes or no for each symbol, the others are left blank and have no entries.
    """

    def __init__(
        self,
        symbols: Sequence[Searched],
        measures: Iterable[Measure],
        count: int,
        pool: Executor,
        chosen: np.ndarray | None = None,
    ) -> None:
        self.measures = sorted(set(measures), key=lambda measure: (measure.family.name, measure.span))
        self.columns = {measure: column for column, measure in enumerate(self.measures)}
        self.starts = np.cumsum([0, *(len(each.bars) - each.window + 1 for each in symbols)])
        self.count, self.bars = count, int(self.starts[-1])
        chosen = np.ones(len(symbols), bool) if chosen is None else chosen
        self.all_entries, runs = self._entries_of(chosen), self._runs(chosen)
        self.thresholds = np.full((len(self.measures), count - 1), np.inf)
        """A value's level is the number of its measure's thresholds that it is above."""
        self.by_measure = np.zeros((len(self.measures), len(SIDES) * self.bars), np.uint8)
        self.by_entry = np.zeros(self.by_measure.shape[::-1], np.uint8)

        find_levels = _count_levels if count <= MOST_COUNTED_LEVELS else _bisect_levels

        def fill(family_measures: Sequence[Measure]) -> None:
            by_symbol = [_values(each, family_measures) for each in compress(symbols, chosen)]
            for measure, *parts in zip(family_measures, *by_symbol, strict=True):
                column = self.columns[measure]
                found = _thresholds(np.hstack(parts), count)
                self.thresholds[column, : len(found)] = found
                by_run = (part[half] for half in range(len(SIDES)) for part in parts)
                for run, values in zip(runs, by_run, strict=True):
                    find_levels(values, self.thresholds[column], self.by_measure[column, run])

        def transpose(run: slice) -> None:
            self.by_entry[run] = _transposed(np.ascontiguousarray(self.by_measure[:, run]))

        list(pool.map(fill, [list(group) for _, group in groupby(self.measures, lambda each: each.family)]))
        list(pool.map(transpose, runs))

    def among(self, chosen: np.ndarray) -> "Levels":
        """The same levels, with only the entries of the `chosen` symbols."""
        return self.within(self._entries_of(chosen))

    def within(self, entries: np.ndarray) -> "Levels":
        fewer = copy.copy(self)
        fewer.all_entries = entries
        return fewer

    def _runs(self, chosen: np.ndarray) -> list[slice]:
        """The entries of each symbol's longs, then of each one's shorts."""
        return [
            slice(half * self.bars + start, half * self.bars + stop)
            for half in range(len(SIDES))
            for start, stop in compress(pairwise(self.starts), chosen)
        ]

    def _entries_of(self, chosen: np.ndarray) -> np.ndarray:
        return np.concatenate([np.arange(run.start, run.stop, dtype=np.uint32) for run in self._runs(chosen)])

    def condition(self, column: int, above: bool, cut: int) -> Condition:
        return Condition(self.measures[column], above, float(self.thresholds[column, cut]))

    def nearest(self, condition: Condition) -> Condition:
        """The most similar condition that these levels can tell."""
        column = self.columns[condition.measure]
        return self.condition(column, condition.above, self._cut(column, condition.threshold))

    def entries(self, setup: Setup, among: np.ndarray | None = None) -> np.ndarray:
        """Those at which all its conditions hold, in order."""
        entries = self.all_entries if among is None else among
        for measure, above, threshold in setup.conditions:
            column = self.columns[measure]
            entries = _holding(entries, self.by_measure[column], above, self._cut(column, threshold))
        return entries

    def _cut(self, column: int, threshold: float) -> int:
        return int(np.abs(self.thresholds[column] - threshold).argmin())


def _values(symbol: Searched, measures: Sequence[Measure]) -> Iterable[np.ndarray]:
    """(sides, bars) for each measure of one family."""
    measures = list(map(symbol.measure, measures))
    texts = list(dict.fromkeys(measure.text(side) for side in SIDES for measure in measures))
    features = Features(symbol.market, texts, symbol.window, symbol.context)
    columns = _transposed(features(torch.from_numpy(symbol.bars)).numpy())
    for measure in measures:
        yield np.stack([measure.sign(side) * columns[texts.index(measure.text(side))] for side in SIDES])


def _thresholds(values: np.ndarray, count: int) -> np.ndarray:
    """Each lies between two values, so that no tie depends on rounding, and has few digits, so that it reads well."""
    rows = np.random.default_rng(0).integers(values.shape[1], size=SAMPLED_BARS)
    sample = np.sort(values[:, rows].ravel()).astype(float)
    lower = sample[np.arange(1, count) * len(sample) // count - 1]
    # Values that differ only by the rounding of a float are one value.
    next_rows = sample.searchsorted(lower + 1e-5 * np.abs(lower), side="right")
    has_next = next_rows < len(sample)
    middles = (lower[has_next] + sample[next_rows[has_next]]) / 2
    taken = set(sample.tolist())
    return np.unique([_rounded(middle, taken) for middle in middles])


def _rounded(threshold: float, taken: set[float]) -> float:
    """But not onto a `taken` value: the search would count that as below it, and the graph as neither way."""
    roundings = (float(f"{threshold:.{digits}g}") for digits in SIGNIFICANT_DIGITS)
    return next((each for each in roundings if float(np.float32(each)) not in taken), float(threshold))


@kernel
def _count_levels(values: np.ndarray, thresholds: np.ndarray, levels: np.ndarray) -> None:
    """`levels` starts at 0. With few thresholds this is the quicker way, since many values are compared at once."""
    for threshold in thresholds:
        for entry in range(len(values)):
            levels[entry] += np.uint8(values[entry] > threshold)


@kernel
def _bisect_levels(values: np.ndarray, thresholds: np.ndarray, levels: np.ndarray) -> None:
    """By bisection, a step at a time for all the values, so that no step waits for the one before."""
    step = (len(thresholds) + 1) // 2
    while step:
        for entry in range(len(values)):
            level = levels[entry]
            levels[entry] = level + step * (values[entry] > thresholds[np.uint64(level + step - 1)])
        step //= 2


def _transposed(table: np.ndarray) -> np.ndarray:
    return torch.from_numpy(table).T.contiguous().numpy()


@kernel
def _holding(entries: np.ndarray, levels: np.ndarray, above: bool, cut: int) -> np.ndarray:
    kept, count = np.empty_like(entries), np.uint64(0)
    for entry in entries:
        kept[count] = entry
        count += np.uint64((levels[entry] > cut) == above)
    return kept[:count]
