"""Phases 1 and 2 together: find a setup, weigh it against noise and costs, take out what it explains, and go on."""

import functools
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np

from offline.core.progress import Progress
from offline.explore.setups import prior
from offline.explore.setups.archive import SURE_EVIDENCE, Archive, Cell
from offline.explore.setups.candidates import Candidate, Weighed, overlap, priced, weigh, with_another
from offline.explore.setups.families import FAMILIES, Family
from offline.explore.setups.levels import Levels
from offline.explore.setups.outcomes import Outcomes
from offline.explore.setups.peers import Searched
from offline.explore.setups.precedence import SmoothEffect, SmoothEffects, going_first, total
from offline.explore.setups.scoring import Scorer
from offline.explore.setups.setup import Measure, Setup
from offline.explore.setups.shared_scoring import SharedScorer
from offline.explore.setups.sharing import PRIOR_OF_ONE, Sharing
from offline.explore.setups.variants import CHAINS, draw_variants
from offline.tester.replay import core_count

MOST_SETUPS, MOST_FURTHER_SETUPS = 4, 12
"""There is room for a further one with every two symbols."""
LEVELS = 16
MOST_ROUNDS, BARS_A_ROUND = 32, 1200
"""Few bars cannot bear out a deep setup, so they get few rounds."""
LATER_ROUNDS_SHARE = 0.2
ALONE_ROUNDS_SHARE, POOLED_ROUNDS_SHARE = 0.3, 0.375
"""With several symbols the rounds are divided between each alone and all at once."""
LEADS = 30  # from each symbol alone
CARRIED_CELLS = 400
LEAST_EVIDENCE = -4.0
"""The prior charges each setup in full, though its neighbours share its evidence. Noise reaches about -8."""
NOISE_MARGIN = 4.5
SEED = 0  # of the noise and of the variants. A run's own seed must not decide what stands out.
RIVAL_CELLS, SAME_SETUP_OVERLAP = 60, 0.3
SHOWN_CANDIDATES = 3
STAGE = "Phase 1: searching for setups"


@dataclass
class Discovery:
    archive: Archive
    """Of the first search."""
    needed_evidence: float
    noise: Archive | None = None
    """The same search on scrambled moves. It is left out where it could change nothing."""
    candidates: list[Candidate] = field(default_factory=list)

    @property
    def kept(self) -> list[Candidate]:
        return [each for each in self.candidates if each.obstacle is None]


def discover(
    symbols: Sequence[Searched], outcomes: Outcomes, smooth: SmoothEffects, progress: Progress
) -> Discovery:
    with ThreadPoolExecutor(core_count()) as pool:
        return _Discoverer(symbols, outcomes, progress, pool).run(smooth)


class _Discoverer:
    def __init__(
        self, symbols: Sequence[Searched], outcomes: Outcomes, progress: Progress, pool: Executor
    ) -> None:
        self.outcomes, self.progress, self.pool = outcomes, progress, pool
        self.sharing, self.is_pooled = Sharing.of([each.market.symbol for each in symbols]), len(symbols) > 1
        self.levels_of = functools.partial(Levels, symbols, pool=pool)
        self.levels = self.levels_of(wide_measures(symbols[0].families), LEVELS)
        self.most_setups = MOST_SETUPS + min(len(symbols) // 2, MOST_FURTHER_SETUPS)
        self.rounds = rounds_for(len(outcomes.moves), POOLED_ROUNDS_SHARE if self.is_pooled else 1)
        self.leads = self._leads(outcomes, STAGE)
        self.discovery = Discovery(self._search(outcomes, self.rounds, STAGE, self.leads), LEAST_EVIDENCE)

    def run(self, smooth_effects: SmoothEffects) -> Discovery:
        """While they yield setups, searches see the plain moves: a smooth effect may be only a setup's shadow."""
        archive, left, earned = self.discovery.archive, self.outcomes, np.zeros(len(self.outcomes.moves))
        effects, is_plain = smooth_effects(earned), True
        weighed_setups: set[Setup] = set()
        found: list[Weighed] = []
        while (
            len(weighed_setups) < self.most_setups and archive.best_evidence > self.discovery.needed_evidence
        ):
            chosen = self._or_one_symbols_own(archive)
            best = chosen.best(1)[0].setup
            if best in weighed_setups:
                break  # taking it out changed nothing
            if weighed := self._weigh_the_best(chosen, left, earned, effects, is_plain):
                weighed_setups.add(best)
                found = with_another(found, weighed)
                self.discovery.candidates = [each.candidate for each in found]
                left = left.less(weighed.shifts)
                if weighed.candidate.obstacle is None:
                    earned = earned + weighed.expected_moves
                    effects = smooth_effects(earned) if effects else effects
            elif not is_plain or not effects:
                break  # another search would see the same moves
            is_plain = is_plain and weighed is not None and weighed.candidate.obstacle is None
            archive = self._search_for_more(left if is_plain else left.less(total(effects, left)), archive)
        if self.is_pooled or not self.discovery.kept:
            self.discovery.candidates += self._unproven(archive, left)
        return self.discovery

    def _leads(self, outcomes: Outcomes, stage: str) -> list[Setup]:
        """The best of a short search in each symbol alone. Among many, one symbol's setup would get few visits."""
        if not self.is_pooled:
            return []
        scorer, counts, leads = Scorer(outcomes), np.diff(outcomes.moments.starts), []
        for symbol, count in enumerate(counts):
            archive = self._archive_of_one(symbol, scorer)
            archive.search(rounds_for(count, ALONE_ROUNDS_SHARE))
            leads += [cell.setup for cell in archive.best(LEADS)]
            self.progress(f"{stage}, a symbol at a time", symbol + 1, len(counts))
        return leads

    def _archive_of_one(self, symbol: int, scorer: Scorer) -> Archive:
        alone = np.arange(self.outcomes.moments.symbol_count) == symbol
        return Archive(self.levels.among(alone), scorer, self.pool, frugal=True)

    def _or_one_symbols_own(self, archive: Archive) -> Archive:
        """The best shared setup may be a compromise between different ones, of symbols that move alike.

        So a symbol goes first with a setup of its own if that, with all its charges, beats its part in the shared one.
        """
        if isinstance(archive.scorer, Scorer):
            return archive
        shared, scorer = archive.best(1)[0].setup, archive.scorer.plain
        sharers = np.flatnonzero(archive.scorer.sharers(self.levels.entries(shared), shared.exit))
        charge = math.log(self.outcomes.moments.symbol_count / PRIOR_OF_ONE)
        chosen, widest_margin = archive, 0.0
        for symbol in sharers.tolist() if len(sharers) > 1 else ():
            own = self._archive_of_one(symbol, scorer)
            own.take_in(self.leads)
            part = max(0.0, scorer.fit(own.levels.entries(shared), shared.exit))
            if (margin := own.best_evidence - charge - part) > widest_margin:
                chosen, widest_margin = own, margin
        return chosen

    def _archive(self, outcomes: Outcomes) -> Archive:
        scorer = SharedScorer(outcomes, self.sharing) if self.is_pooled else Scorer(outcomes)
        return Archive(self.levels, scorer, self.pool, frugal=self.is_pooled)

    def _search(self, outcomes: Outcomes, rounds: int, stage: str, known: Iterable[Setup]) -> Archive:
        archive = self._archive(outcomes)
        archive.search(rounds, known, lambda: self.progress(stage, len(archive.best_by_round), rounds + 1))
        self.progress(stage, rounds + 1, rounds + 1)
        return archive

    def _search_for_more(self, outcomes: Outcomes, last: Archive) -> Archive:
        if self.leads:
            archive = self._archive(outcomes)
            archive.take_in(self.leads)
            if archive.best_evidence > SURE_EVIDENCE:
                return archive
        carried = [cell.setup for cell in last.best(CARRIED_CELLS)]
        rounds = math.ceil(LATER_ROUNDS_SHARE * self.rounds)
        return self._search(outcomes, rounds, "Phase 1: searching for more", [*carried, *self.leads])

    def _stands_out(self, evidence: float) -> bool:
        discovery = self.discovery
        if evidence <= SURE_EVIDENCE and discovery.noise is None:
            scrambled, stage = self.outcomes.scrambled(SEED), "Phase 2: the same search on noise"
            discovery.noise = self._search(scrambled, self.rounds, stage, self._leads(scrambled, stage))
            discovery.needed_evidence = max(LEAST_EVIDENCE, discovery.noise.best_evidence + NOISE_MARGIN)
        return evidence > discovery.needed_evidence

    def _sides(self, archive: Archive, setup: Setup) -> np.ndarray:
        """0 in the symbols that do not share it."""
        scorer, entries = archive.scorer, archive.levels.entries(setup)
        if isinstance(scorer, Scorer):
            return scorer.sides(entries, setup.exit)
        shares = scorer.sharers(entries, setup.exit)[self.outcomes.moments.owners]
        return scorer.plain.sides(entries, setup.exit) * shares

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

    def _weigh_the_best(
        self,
        archive: Archive,
        left: Outcomes,
        earned: np.ndarray,
        effects: list[SmoothEffect],
        is_plain: bool,
    ) -> Weighed | None:
        """None if it does not stand out. The search on noise and the variants are spared where it cannot pay."""
        best = archive.best(1)[0]
        sides = self._sides(archive, best.setup)
        smooth = total(effects, left)
        evidence = best.evidence - (left if is_plain else left.less(smooth)).double_counted(sides)
        if is_plain:
            smooth = total(going_first(effects, sides, evidence, left), left)
            evidence -= left.fit(sides) + left.fit(smooth) - left.fit(sides, smooth)  # what the two share
        if evidence <= self.discovery.needed_evidence:
            return None
        _, smooth_share = left.multiples(sides, smooth)
        outcomes = left.less(smooth_share * smooth)
        as_found = priced(best.setup, evidence, sides, outcomes.moves, outcomes)
        scorer, counts, levels = Scorer(outcomes), Counter([best.setup]), self.levels.among(as_found.sharers)
        if as_found.obstacle is None:
            if not self._stands_out(evidence):
                return None
            levels_of = functools.partial(self.levels_of, chosen=as_found.sharers)
            counts, levels = draw_variants(self._rivals(archive), levels, scorer, levels_of, SEED, self.pool)
        unearned = self.outcomes.less(earned + smooth_share * smooth)
        return weigh(counts, levels, scorer, evidence, outcomes, unearned)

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


def rounds_for(bars: int, share: float) -> int:
    return math.ceil(share * min(MOST_ROUNDS, math.ceil(bars / BARS_A_ROUND)))


def wide_measures(further: Iterable[Family] = ()) -> list[Measure]:
    return [
        Measure(family, span) for family in (*FAMILIES, *further) for span in prior.distinct_spans(family)
    ]
