"""Phases 1 and 2 together: find a setup, weigh it against noise and costs, take out what it explains, and go on."""

import functools
import math
from collections.abc import Callable, Iterable
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np

from offline.core.progress import Progress
from offline.explore.setups import prior
from offline.explore.setups.archive import SURE_EVIDENCE, Archive, Cell
from offline.explore.setups.candidates import Candidate, Weighed, overlap, priced, weigh
from offline.explore.setups.families import FAMILIES
from offline.explore.setups.levels import Levels
from offline.explore.setups.outcomes import Outcomes
from offline.explore.setups.scoring import Scorer
from offline.explore.setups.setup import Measure, Setup
from offline.explore.setups.variants import CHAINS, draw_variants
from offline.market.market import Market
from offline.tester.replay import core_count

MOST_SETUPS = 4
LEVELS = 16
MOST_ROUNDS, BARS_A_ROUND = 40, 1200
"""Few bars cannot bear out a deep setup, so they get few rounds."""
LATER_ROUNDS_SHARE = 0.3
CARRIED_CELLS = 400
LEAST_EVIDENCE = -4.0
"""The prior charges each setup in full, though its neighbours share its evidence. Noise reaches about -8."""
NOISE_MARGIN = 4.5
NOISE_SEED = 0  # the same for every run, so that the seed does not decide what stands out
RIVAL_CELLS, SAME_SETUP_OVERLAP = 60, 0.3
SHOWN_CANDIDATES = 3
STAGE = "Phase 1: searching for setups"

SmoothEffects = Callable[[np.ndarray], np.ndarray]
"""From the moves that setups explain to the moves that smooth effects then expect, a row for each decision."""


@dataclass
class Discovery:
    archive: Archive
    """Of the first search."""
    noise: Archive | None = None
    """The same search on scrambled moves. It is left out where it could change nothing."""
    needed_evidence: float = LEAST_EVIDENCE
    candidates: list[Candidate] = field(default_factory=list)

    @property
    def kept(self) -> list[Candidate]:
        return [each for each in self.candidates if each.obstacle is None]


def discover(
    market: Market, bars: np.ndarray, outcomes: Outcomes, smooth: SmoothEffects, seed: int, progress: Progress
) -> Discovery:
    """`bars` is the graph's input for the rows of `outcomes`."""
    with ThreadPoolExecutor(core_count()) as pool:
        return _Discoverer(market, bars, outcomes, seed, progress, pool).run(smooth)


class _Discoverer:
    def __init__(
        self,
        market: Market,
        bars: np.ndarray,
        outcomes: Outcomes,
        seed: int,
        progress: Progress,
        pool: Executor,
    ) -> None:
        self.outcomes, self.seed, self.progress, self.pool = outcomes, seed, progress, pool
        self.levels_of = functools.partial(Levels, market, bars, pool=pool)
        self.levels = self.levels_of(wide_measures(), LEVELS)
        self.rounds = min(MOST_ROUNDS, math.ceil(len(outcomes.moves) / BARS_A_ROUND))
        self.discovery = Discovery(self._search(outcomes, self.rounds, STAGE))

    def run(self, smooth_effects: SmoothEffects) -> Discovery:
        """The first search sees the plain moves: a smooth effect may be the very step that leads to a setup."""
        archive, left, earned = self.discovery.archive, self.outcomes, np.zeros(len(self.outcomes.moves))
        smooth = smooth_effects(earned)
        while len(self.discovery.candidates) < MOST_SETUPS and self._stands_out(archive.best_evidence):
            sides, evidence = self._sides(archive, archive.best(1)[0].setup), archive.best_evidence
            if archive is self.discovery.archive:
                evidence -= left.fit(sides) + left.fit(smooth) - left.fit(sides, smooth)  # what the two share
            if self._stands_out(evidence):
                _, smooth_share = left.multiples(sides, smooth)
                candidate, shifted, expected = self._weigh(
                    archive, evidence, left.less(smooth_share * smooth)
                )
                self.discovery.candidates.append(candidate)
                left = left.less(shifted)
                if candidate.obstacle is None:
                    earned = earned + expected
                    smooth = smooth_effects(earned) if smooth.any() else smooth
            carried = [cell.setup for cell in archive.best(CARRIED_CELLS)]
            rounds = math.ceil(LATER_ROUNDS_SHARE * self.rounds)
            archive = self._search(left.less(smooth), rounds, "Phase 1: searching for more", carried)
        if not self.discovery.kept:
            self.discovery.candidates += self._unproven(archive, left)
        return self.discovery

    def _search(self, outcomes: Outcomes, rounds: int, stage: str, known: Iterable[Setup] = ()) -> Archive:
        archive = Archive(self.levels, Scorer(outcomes), self.pool)
        archive.search(rounds, known, lambda: self.progress(stage, len(archive.best_by_round), rounds + 1))
        self.progress(stage, rounds + 1, rounds + 1)
        return archive

    def _stands_out(self, evidence: float) -> bool:
        discovery = self.discovery
        if LEAST_EVIDENCE < evidence <= SURE_EVIDENCE and discovery.noise is None:
            scrambled = self.outcomes.scrambled(NOISE_SEED)
            discovery.noise = self._search(scrambled, self.rounds, "Phase 2: the same search on noise")
            discovery.needed_evidence = max(LEAST_EVIDENCE, discovery.noise.best_evidence + NOISE_MARGIN)
        return evidence > discovery.needed_evidence

    def _sides(self, archive: Archive, setup: Setup) -> np.ndarray:
        return archive.scorer.sides(self.levels.entries(setup), setup.exit)

    def _rivals(self, archive: Archive) -> list[Setup]:
        """The best cells that may be the first one, put another way. Those with the same families count once."""
        cells = archive.best(RIVAL_CELLS)
        first, rivals = self._sides(archive, cells[0].setup), {}
        for cell in cells:
            families = frozenset(measure.family for measure in cell.setup.measures)
            if (
                families not in rivals
                and overlap(first, self._sides(archive, cell.setup)) > SAME_SETUP_OVERLAP
            ):
                rivals[families] = cell.setup
        return list(rivals.values())[:CHAINS] or [cells[0].setup]

    def _weigh(self, archive: Archive, evidence: float, outcomes: Outcomes) -> Weighed:
        scorer, rivals = Scorer(outcomes), self._rivals(archive)
        counts, levels = draw_variants(rivals, self.levels, scorer, self.levels_of, self.seed, self.pool)
        return weigh(counts, levels, scorer, evidence, outcomes)

    def _unproven(self, archive: Archive, outcomes: Outcomes) -> list[Candidate]:
        """The best cells that differ from each other, with what they made on these bars."""
        shown: list[tuple[Cell, np.ndarray]] = []
        for cell in archive.best(RIVAL_CELLS):
            sides = self._sides(archive, cell.setup)
            if cell.evidence <= self.discovery.needed_evidence and all(
                overlap(sides, other) < SAME_SETUP_OVERLAP for _, other in shown
            ):
                shown.append((cell, sides))
            if len(shown) == SHOWN_CANDIDATES:
                break
        made = [priced(cell.setup, cell.evidence, sides, outcomes.moves, outcomes) for cell, sides in shown]
        return [each._replace(obstacle="evidence") for each in made]


def wide_measures() -> list[Measure]:
    return [Measure(family, span) for family in FAMILIES for span in prior.distinct_spans(family)]
