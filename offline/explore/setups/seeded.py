"""Phases 1 and 2 from a trader's rule: search the bars where it holds, and weigh the best change against noise.

The rule itself costs nothing in the prior. Every change to it does, and must make the moves likelier than both the
rule as typed and no edge at all.
"""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np

from offline.core.progress import Progress
from offline.explore.setups.archive import SURE_EVIDENCE, Archive
from offline.explore.setups.candidates import priced, weigh
from offline.explore.setups.discovery import LEVELS, NOISE_MARGIN, SEED, rounds_for, wide_measures
from offline.explore.setups.exits import RuleExits
from offline.explore.setups.levels import Levels
from offline.explore.setups.outcomes import Outcomes
from offline.explore.setups.peers import Searched
from offline.explore.setups.scoring import Scorer
from offline.explore.setups.setup import Exit, Measure, Setup
from offline.explore.setups.tuning import Sides, Tuner
from offline.explore.setups.variants import CHAINS, draw_variants

ROUNDS_SHARE_A_SIDE = 0.2
"""Of the usual rounds. The rule has already done a part of the search."""
MOST_SEARCHES, MOST_EDITS, CARRIED_CELLS = 2, 3, 100
PRIOR_OF_AN_EDIT = 0.3  # shared by all that could be made
PRIOR_OF_SIDES_APART, PRIOR_OF_DROPPING_A_SIDE = 0.3, 0.3
LEAST_EVIDENCE = 0.0


class Version(NamedTuple):
    """Of one side of the rule, or of both: the trader's conditions, and the setup that narrows them."""

    sides: Sides
    setup: Setup
    evidence: float
    edits_charge: float = 0.0
    rivals: Sequence[Setup] = ()


class Change(NamedTuple):
    """The whole rule. A side that none of its versions has is dropped."""

    versions: Sequence[Version]
    evidence: float
    """Over the rule as typed, or over no edge if that is likelier."""


class Improvement(NamedTuple):
    """The arrays say yes or no for each symbol."""

    change: Change
    needed_evidence: float
    setups_tried: int
    improves: np.ndarray
    typed_pays: np.ndarray


class SeededSearch:
    def __init__(
        self,
        symbols: Sequence[Searched],
        typed: Sides,
        tuner: Tuner,
        exits: RuleExits,
        progress: Progress,
        pool: Executor,
    ) -> None:
        self.symbols, self.typed, self.tuner, self.exits = symbols, typed, tuner, exits
        self.progress, self.pool = progress, pool
        self.levels = Levels(symbols, wide_measures(symbols[0].families), LEVELS, pool)
        self.bare, self.setups_tried = Setup(exit=Exit(exits.typed)), 0

    def run(self, outcomes: Outcomes) -> Improvement:
        scorer = Scorer(outcomes)
        change = self._best_change(outcomes, scorer, "Phase 1: searching from your rule")
        setups_tried, needed = self.setups_tried, LEAST_EVIDENCE
        if needed < change.evidence <= SURE_EVIDENCE:
            scrambled = outcomes.scrambled(SEED)
            noise = self._best_change(scrambled, Scorer(scrambled), "Phase 2: the same search on noise")
            needed = max(needed, noise.evidence + NOISE_MARGIN)

        typed_sides = self._held([self._unchanged(self.typed, scorer)], scorer)
        typed = priced(self.bare, 0.0, typed_sides, outcomes.moves, outcomes)
        improves = np.zeros(len(self.symbols), bool)
        if change.evidence > needed:
            weighed = [self._weighed(each, outcomes, scorer) for each in change.versions]
            versions, held, expected = zip(*weighed, strict=True)
            change, sides = change._replace(versions=versions), np.sum(held, axis=0)
            believed = priced(self.bare, change.evidence, sides, np.sum(expected, axis=0), outcomes)
            earns_more = _net_for_the_risk(sides, outcomes) > _net_for_the_risk(typed_sides, outcomes)
            improves = (believed.gain_points > believed.cost_points) & earns_more
        return Improvement(change, needed, setups_tried, improves, typed.gain_points > typed.cost_points)

    def _best_change(self, outcomes: Outcomes, scorer: Scorer, stage: str) -> Change:
        """One change to both sides, or to each its own."""
        alone = [{side: parts} for side, parts in self.typed.items()] if len(self.typed) > 1 else []
        found = []
        for done, sides in enumerate([self.typed, *alone]):
            self.progress(stage, done, len(alone) + 1)
            found.append(self._best_version(sides, scorer))
        self.progress(stage, len(found), len(found))

        def counted_once(versions: Sequence[Version], log_prior: float) -> Change:
            evidence = sum(each.evidence for each in versions) + log_prior
            return Change(versions, evidence - outcomes.double_counted(self._held(versions, scorer)))

        changes = [counted_once(found[:1], 0.0)]
        as_typed = [counted_once([self._unchanged(self.typed, scorer)], 0.0)]
        if alone:
            unchanged, apart = (
                [self._unchanged(each, scorer) for each in alone],
                math.log(PRIOR_OF_SIDES_APART),
            )
            both, *mixes = itertools.product(*zip(unchanged, found[1:], strict=True))
            as_typed.append(counted_once(both, apart))
            changes += [counted_once(each, apart) for each in mixes]
            one_side = apart + math.log(PRIOR_OF_DROPPING_A_SIDE)
            changes += [counted_once([each], one_side) for each in (*unchanged, *found[1:])]
        best = max(changes, key=_evidence)
        return best._replace(evidence=best.evidence - max(0.0, *map(_evidence, as_typed)))

    def _best_version(self, sides: Sides, scorer: Scorer) -> Version:
        """Other than the typed one. Once the trader's conditions are edited, their new bars are searched too."""
        start, known = self._unchanged(sides, scorer), list[Setup]()
        best = start._replace(evidence=-math.inf)
        rounds = rounds_for(self.levels.bars, ROUNDS_SHARE_A_SIDE * len(sides))
        for _ in range(MOST_SEARCHES):
            levels = self.levels.within(self.tuner.entries(start.sides))
            archive = Archive(levels, scorer, self.pool, len(self.symbols) > 1, self.exits)
            archive.search(rounds, known)
            self.setups_tried += archive.setups_tried
            known = [cell.setup for cell in archive.best(CARRIED_CELLS)]
            held = [
                self._scored(start._replace(setup=Setup(exit=Exit(each))), scorer)
                for each in self.exits.holds
            ]
            narrowed = [self._scored(start._replace(setup=each, rivals=known), scorer) for each in known[:1]]
            # A wrong condition can make a wrong hold look best, so the typed one is edited from too.
            best_held = max(held, key=_evidence)
            bases = [each for each in held if each is best_held or each.setup == self.bare] + narrowed
            tried = [*held, *narrowed, *(edit for each in bases for edit in self._edited(each, scorer))]
            changed = (each for each in tried if (each.sides, each.setup) != (sides, self.bare))
            best = max([best, *changed], key=_evidence)
            if best.sides == start.sides:
                break
            start = best
        return best

    def _edited(self, version: Version, scorer: Scorer) -> Iterator[Version]:
        """Edit after edit, while the best one pays its charge."""
        for _ in range(MOST_EDITS):
            if not (edits := self.tuner.edits(version.sides)):
                return
            charge = version.edits_charge + math.log(len(edits) / PRIOR_OF_AN_EDIT)
            edited = (
                self._scored(version._replace(sides=each, edits_charge=charge), scorer) for each in edits
            )
            best = max(edited, key=_evidence)
            if best.evidence <= version.evidence:
                return
            yield (version := best)

    def _entries(self, version: Version) -> np.ndarray:
        return self.levels.entries(version.setup, self.tuner.entries(version.sides))

    def _unchanged(self, sides: Sides, scorer: Scorer) -> Version:
        return Version(sides, self.bare, scorer.fit(self.tuner.entries(sides), self.bare.exit))

    def _scored(self, version: Version, scorer: Scorer) -> Version:
        log_prior = self.exits.log_prior_of_setup(version.setup) - version.edits_charge
        return version._replace(evidence=scorer.fit(self._entries(version), version.setup.exit) + log_prior)

    def _held(self, versions: Sequence[Version], scorer: Scorer) -> np.ndarray:
        return np.sum([scorer.sides(self._entries(each), each.setup.exit) for each in versions], axis=0)

    def _weighed(
        self, version: Version, outcomes: Outcomes, scorer: Scorer
    ) -> tuple[Version, np.ndarray, np.ndarray]:
        """Its most typical variant, the sides that this holds, and the moves that all the variants expect."""
        entries = self.tuner.entries(version.sides)

        def levels_of(measures: Iterable[Measure], count: int) -> Levels:
            return Levels(self.symbols, measures, count, self.pool).within(entries)

        counts, levels = Counter([version.setup]), self.levels.within(entries)
        if version.setup.conditions:
            starts = version.rivals[:CHAINS]
            counts, levels = draw_variants(starts, levels, scorer, levels_of, SEED, self.pool, self.exits)
        weighed = weigh(counts, levels, scorer, version.evidence, outcomes, outcomes)
        typical = weighed.candidate.setup
        sides = scorer.sides(levels.entries(typical), typical.exit)
        return version._replace(setup=typical), sides, weighed.expected_moves


def _evidence(each: Version | Change) -> float:
    return each.evidence


def _net_for_the_risk(sides: np.ndarray, outcomes: Outcomes) -> float:
    """Evidence knows nothing of costs, and a shorter hold pays more of them."""
    held, usual_costs = (
        sides[outcomes.tradable],
        (outcomes.cost_points / outcomes.usual_points)[outcomes.tradable],
    )
    opened = (held != 0) & (np.diff(held, prepend=0) != 0)
    net = np.sum(held * outcomes.moves[outcomes.tradable]) - usual_costs[opened].sum()
    return float(net) / math.sqrt(max(1, int(np.count_nonzero(held))))
