"""pysubgroup's beam search for conjunctions, on both sides and with a few holds.

The library's own quality functions count overlapping holds twice and read every row for each subgroup, so it
is given one that counts them once and reads only the parent's rows.
"""

import functools
import time
from pathlib import Path
from typing import NamedTuple

import numba
import numpy as np
import pandas as pd
import pysubgroup

from benchmarks.peers.table import HOLDS, MEASURES, Table, held_sides, trade_with

# Tuned on seeds 101 to 106, which no suite uses. One wide beam beat many narrow ones in the same time.
DEPTH, BEAM_WIDTH = 5, 180
TAIL_SHARES = (0.1, 0.2, 0.3, 0.4, 0.5)
RUN_HOURS = (4, 6, 8, 12)
CONDITION_PRICE = 3.0
"""A rule's evidence is t² / 2 less this for each condition."""
LEAST_EVIDENCE = 8.0
VOTERS = 5


class Score(NamedTuple):
    t: float
    hold: int


class Quality:
    """A rule's t statistic at its best hold, in the form that pysubgroup calls."""

    def __init__(self, table: Table, selectors: list[pysubgroup.SelectorBase], deadline: float) -> None:
        self.covers = {selector: selector.covers(table.features) for selector in selectors}
        gains = table.weights * table.moves
        self.totals = np.pad(np.column_stack([gains, gains**2]), ((1, max(HOLDS)), (0, 0))).cumsum(0)
        self.every_row, self.deadline = np.arange(len(gains)), deadline
        self.parent, self.parent_rows = [], self.every_row

    def calculate_constant_statistics(self, data: pd.DataFrame, target: None) -> None:
        """There are none."""

    def calculate_statistics(self, rule: pysubgroup.Conjunction | slice, *_: object) -> Score:
        if isinstance(rule, slice) or time.process_time() > self.deadline:
            return Score(0.0, 1)
        *parent, last = rule.selectors
        if parent != self.parent:
            self.parent, self.parent_rows = parent, self.every_row
            for selector in parent:
                self.parent_rows = self.parent_rows[self.covers[selector][self.parent_rows]]
        return Score(*_best_hold(self.parent_rows, self.covers[last], self.totals))

    def evaluate(self, rule: pysubgroup.Conjunction, target: None, data: pd.DataFrame, score: Score) -> float:
        return score.t


@numba.njit
def _best_hold(parent_rows: np.ndarray, cover: np.ndarray, totals: np.ndarray) -> tuple[float, int]:
    """`totals` has the sums of the gains before each row, and of their squares."""
    rows, count = np.empty_like(parent_rows), 0
    for row in parent_rows:
        rows[count] = row
        count += cover[row]
    best_t, best_hold = 0.0, 1
    for hold in HOLDS:
        gain, variance, held_until = 0.0, 1e-9, 0
        for row in rows[:count]:
            first, held_until = max(row, held_until), row + hold
            gain += totals[held_until, 0] - totals[first, 0]
            variance += totals[held_until, 1] - totals[first, 1]
        t = gain / np.sqrt(variance)
        if t > best_t:
            best_t, best_hold = t, hold
    return best_t, best_hold


def trade(bars: Path, split: str, seed: int, seconds: float, equity: Path) -> None:
    """The search draws nothing, so the seed plays no part."""
    trade_with(functools.partial(_learn, seconds=seconds), bars, split, equity)


def _learn(table: Table, unseen: pd.DataFrame, seconds: float) -> np.ndarray:
    """The rules with the most evidence vote."""
    scores = _search(table, time.process_time() + seconds)
    evidence = {rule: score.t**2 / 2 - CONDITION_PRICE * len(rule) for rule, score in scores.items()}
    voters = sorted(evidence, key=evidence.get, reverse=True)[:VOTERS]
    if evidence[voters[0]] < LEAST_EVIDENCE:
        return np.zeros(len(unseen) // 2)
    votes = np.mean([held_sides(rule.covers(unseen), scores[rule].hold) for rule in voters], axis=0)
    return np.sign(votes) * (np.abs(votes) > 0.5)


def _search(table: Table, deadline: float) -> dict[pysubgroup.Conjunction, Score]:
    selectors = _tails(table.features) + _calendar_and_sides()
    quality = Quality(table, selectors, deadline)
    task = pysubgroup.SubgroupDiscoveryTask(table.features, None, selectors, quality, BEAM_WIDTH, DEPTH)
    return {rule: score for _, rule, score in pysubgroup.BeamSearch(BEAM_WIDTH).execute(task).results}


def _tails(features: pd.DataFrame) -> list[pysubgroup.SelectorBase]:
    selectors = []
    for name in MEASURES:
        for share in TAIL_SHARES:
            low, high = features[name].quantile([share, 1 - share])
            selectors.append(pysubgroup.IntervalSelector(name, -np.inf, low))
            selectors.append(pysubgroup.IntervalSelector(name, high, np.inf))
    return list(dict.fromkeys(selectors))


def _calendar_and_sides() -> list[pysubgroup.SelectorBase]:
    runs = [("hour", first, length) for length in RUN_HOURS for first in range(2, 25 - length)]
    runs += [("weekday", first, length) for length in (1, 2, 3) for first in range(6 - length)]
    selectors = [pysubgroup.IntervalSelector(name, first, first + length) for name, first, length in runs]
    return selectors + [pysubgroup.EqualitySelector("side", side) for side in (1, -1)]
