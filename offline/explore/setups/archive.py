"""Phase 1 of the default learner: select a cell, return to its bars, explore from there, and update the archive.

Nothing in it is random, and a round's results are taken in the order of their selection. So the archive is the
same for every seed and on any number of cores.
"""

import functools
import heapq
import itertools
import math
from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from offline.explore.setups import prior
from offline.explore.setups.exits import ANY_EXIT, Exits
from offline.explore.setups.levels import Levels
from offline.explore.setups.scoring import Scorer
from offline.explore.setups.setup import Condition, Exit, Measure, Setup
from offline.explore.setups.shared_scoring import SharedScorer

VISITS_A_ROUND = {1: 4, 2: 10, 3: 10, 4: 6, 5: 2, 6: 1}
"""By the number of conditions. Every depth gets its share, since a part of a true setup looks like noise."""
VISIT_CHARGE = 1.0  # of evidence
CHILDREN_KEPT, FRUGAL_FIRST_CONDITIONS = 12, 40
SURE_EVIDENCE = 25.0
"""Odds of 70 billion to one, which no noise comes near."""
PATIENT_ROUNDS = 8
BAND_RATIO, CYCLE_BAND = 3.0, 3  # the spans of one band are within this ratio, or a cycle's starts this near

Kind = frozenset[tuple[str, int, bool]]
"""A kind of market situation: which families of measures, over roughly which spans, and which way."""


class Found(NamedTuple):
    setup: Setup
    evidence: float
    """The log of its odds against no edge, with the prior counted in."""


@dataclass
class Cell:
    setup: Setup
    evidence: float
    visits: int = 0


class Archive:
    """A `frugal` one starts from the best single conditions only, and tries a child's nearest holds only."""

    def __init__(
        self,
        levels: Levels,
        scorer: Scorer | SharedScorer,
        pool: Executor,
        frugal: bool = False,
        exits: Exits = ANY_EXIT,
    ) -> None:
        self.levels, self.scorer, self.pool, self.frugal = levels, scorer, pool, frugal
        self.exits = exits
        self.cells: dict[Kind, Cell] = {}
        self.explored: set[Setup] = set()
        self.setups_tried, self.best_evidence = 0, -math.inf
        self.best_by_round: list[float] = []
        self.queues: dict[int, list[tuple[float, int, Kind]]] = {depth: [] for depth in VISITS_A_ROUND}
        self.queued = 0
        self.log_priors = np.array([prior.log_prior_of_condition(each.family) for each in levels.measures])
        bands = [(each.family, _band(each)) for each in levels.measures]
        self.bands = np.cumsum([band != before for band, before in zip(bands, [None, *bands], strict=False)])

    def search(
        self, rounds: int, known: Iterable[Setup] = (), on_round: Callable[[], None] = lambda: None
    ) -> None:
        """From every single condition and from `known`. It ends early once a sure setup has stopped improving."""
        self.take_in(known)
        self._explore_all([Setup(exit=each) for each in self.exits.first])
        for _ in range(rounds):
            selected = [self.select(depth, visits) for depth, visits in VISITS_A_ROUND.items()]
            self._explore_all(list(itertools.chain(*selected)))
            self.best_by_round.append(self.best_evidence)
            on_round()
            earlier = self.best_by_round[:-PATIENT_ROUNDS]
            if earlier and SURE_EVIDENCE < earlier[-1] == self.best_evidence:
                break

    def take_in(self, setups: Iterable[Setup]) -> None:
        self.update(self.pool.map(lambda setup: Found(setup, self.evidence(setup)), setups))

    def best(self, count: int) -> list[Cell]:
        return heapq.nlargest(count, self.cells.values(), key=lambda cell: cell.evidence)

    def evidence(self, setup: Setup) -> float:
        return self.scorer.fit(self.levels.entries(setup), setup.exit) + self.exits.log_prior_of_setup(setup)

    def select(self, depth: int, visits: int) -> list[Setup]:
        """Setups to explore from, out of the strong and seldom visited cells with so many conditions."""
        queue = self.queues[depth]
        chosen: list[Setup] = []
        while queue and len(chosen) < visits:
            priority, _, kind = heapq.heappop(queue)
            cell = self.cells[kind]
            if priority != _priority(cell):
                continue  # it has been queued again since
            fresh = next((each for each in _starting_points(cell.setup) if each not in self.explored), None)
            if fresh is not None:
                self.explored.add(fresh)
                chosen.append(fresh)
                cell.visits += 1
                self._queue(kind)
        return chosen

    def explore(self, setup: Setup) -> tuple[list[Found], int]:
        """Return to the bars where it holds and try every further condition. Gives the best, and how many it tried."""
        entries = self.levels.entries(setup)
        fits = self.scorer.children(self.levels, entries, setup.exit)
        found = (
            [self._with_best_exit(setup, entries, self.exits.near(setup.exit))] if setup.conditions else []
        )
        first_conditions = FRUGAL_FIRST_CONDITIONS if self.frugal else len(fits)
        exits = self.exits.of_children(setup.exit, nearest_only=self.frugal)
        for condition in self._best_conditions(fits, CHILDREN_KEPT if setup.conditions else first_conditions):
            child_entries = self.levels.entries(Setup((condition,)), entries)
            found.append(self._with_best_exit(setup.adding(condition), child_entries, exits))
        return found, int(np.isfinite(fits).sum())

    def update(self, found: Iterable[Found]) -> None:
        """A cell keeps the best setup of its kind."""
        for setup, evidence in found:
            kind = _kind(setup)
            cell = self.cells.get(kind)
            if setup.conditions and evidence > (cell.evidence if cell else -math.inf):
                self.cells[kind] = Cell(setup, evidence, cell.visits if cell else 0)
                self.best_evidence = max(self.best_evidence, evidence)
                self._queue(kind)

    def _explore_all(self, setups: list[Setup]) -> None:
        for found, tried in self.pool.map(self.explore, setups):
            self.update(found)
            self.setups_tried += tried

    def _best_conditions(self, fits: np.ndarray, count: int) -> list[Condition]:
        """No two of one kind."""
        evidence = fits.max(2) + self.log_priors[:, None]
        best: dict[tuple[int, int], Condition] = {}
        for place in np.argsort(-evidence, axis=None, kind="stable").tolist():
            column, way = divmod(place, 2)
            if len(best) == count or evidence[column, way] == -math.inf:
                break
            if (kind := (self.bands[column], way)) not in best:
                best[kind] = self.levels.condition(column, bool(way), int(fits[column, way].argmax()))
        return list(best.values())

    def _with_best_exit(self, setup: Setup, entries: np.ndarray, exits: Iterable[Exit]) -> Found:
        fits = {each: self.scorer.fit(entries, each) for each in exits}
        best = setup._replace(exit=max(fits, key=lambda each: fits[each] + self.exits.log_prior(each)))
        return Found(best, fits[best.exit] + self.exits.log_prior_of_setup(best))

    def _queue(self, kind: Kind) -> None:
        cell, self.queued = self.cells[kind], self.queued + 1
        heapq.heappush(self.queues[len(cell.setup.conditions)], (_priority(cell), self.queued, kind))


def _priority(cell: Cell) -> float:
    """The lowest comes first."""
    return VISIT_CHARGE * cell.visits - cell.evidence


def _starting_points(setup: Setup) -> Iterable[Setup]:
    """From the setup itself a condition is added. From it less one, that one is swapped, moved or dropped."""
    if len(setup.conditions) < prior.MOST_CONDITIONS:
        yield setup
    if len(setup.conditions) > 1:
        yield from map(setup.dropping, setup.conditions)


@functools.cache
def _band(measure: Measure) -> int:
    if measure.family.is_cycle:
        return measure.span // CYCLE_BAND
    return int(math.log(max(1, measure.span), BAND_RATIO) + 1e-9)


def _kind(setup: Setup) -> Kind:
    return frozenset((each.measure.family.name, _band(each.measure), each.above) for each in setup.conditions)
