"""Measures as equally common levels, for every entry. An entry is a bar and a side: all the longs, then the shorts."""

from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from itertools import groupby

import numpy as np
import torch

from offline.explore.setups.families import WINDOW
from offline.explore.setups.setup import SIDES, Condition, Measure, Setup
from offline.features.compiled import Features
from offline.market.market import Market
from offline.tester.compiled import kernel

SAMPLED_BARS = 4001
SIGNIFICANT_DIGITS = range(3, 7)


class Levels:
    """`bars` is the graph's input, with a full window before the first decision. `count` is a power of two."""

    def __init__(
        self, market: Market, bars: np.ndarray, measures: Iterable[Measure], count: int, pool: Executor
    ) -> None:
        self.measures = sorted(set(measures), key=lambda measure: (measure.family.name, measure.span))
        self.columns = {measure: column for column, measure in enumerate(self.measures)}
        self.count, self.bars = count, len(bars) - WINDOW + 1
        self.thresholds = np.full((len(self.measures), count - 1), np.inf)
        """A value's level is the number of its measure's thresholds that it is above."""
        self.by_measure = np.empty((len(self.measures), len(SIDES) * self.bars), np.uint8)

        def fill(family_measures: Sequence[Measure]) -> None:
            for measure, values in zip(family_measures, _values(market, bars, family_measures), strict=True):
                column = self.columns[measure]
                found = _thresholds(values, count)
                self.thresholds[column, : len(found)] = found
                _find_levels(values.ravel(), self.thresholds[column], self.by_measure[column])

        list(pool.map(fill, [list(group) for _, group in groupby(self.measures, lambda each: each.family)]))
        self.by_entry = _transposed(self.by_measure)

    def condition(self, column: int, above: bool, cut: int) -> Condition:
        return Condition(self.measures[column], above, float(self.thresholds[column, cut]))

    def nearest(self, condition: Condition) -> Condition:
        """The most similar condition that these levels can tell."""
        column = self.columns[condition.measure]
        return self.condition(column, condition.above, self._cut(column, condition.threshold))

    def entries(self, setup: Setup, among: np.ndarray | None = None) -> np.ndarray:
        """Those at which all its conditions hold, in order."""
        entries = np.arange(len(self.by_entry), dtype=np.uint32) if among is None else among
        for measure, above, threshold in setup.conditions:
            column = self.columns[measure]
            entries = _holding(entries, self.by_measure[column], above, self._cut(column, threshold))
        return entries

    def _cut(self, column: int, threshold: float) -> int:
        return int(np.abs(self.thresholds[column] - threshold).argmin())


def _values(market: Market, bars: np.ndarray, measures: Sequence[Measure]) -> Iterable[np.ndarray]:
    """(sides, bars) for each measure of one family."""
    texts = list(dict.fromkeys(measure.text(side) for side in SIDES for measure in measures))
    columns = _transposed(Features(market, texts, WINDOW)(torch.from_numpy(bars)).numpy())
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
def _find_levels(values: np.ndarray, thresholds: np.ndarray, levels: np.ndarray) -> None:
    """By bisection, a step at a time for all the values, so that no step waits for the one before."""
    levels[:] = 0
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
