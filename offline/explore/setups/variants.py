"""Phase 2 of the default learner: from a setup that stands out, to the variants of it that fit about as well.

The bars cannot tell a span of 20 from one of 21, nor one threshold from the next. So variants are drawn in step with
their posterior, by Gibbs sampling: one condition at a time is taken out and drawn again, or left out. Their mean is the
chance that a bar pays. Each pass has finer spans and thresholds, around the measures that the one before favoured.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np

from offline.explore.setups import prior
from offline.explore.setups.exits import ANY_EXIT, Exits
from offline.explore.setups.families import CYCLES, SIDE
from offline.explore.setups.levels import Levels
from offline.explore.setups.scoring import Scorer
from offline.explore.setups.setup import Condition, Exit, Measure, Setup

CHAINS = 8
CHAIN_TEMPERATURE = 2.0  # a chain's mean evidence is only a rough measure of its peak's weight
LEVELS = 128
LEAST_SUPPORT = 0.002  # a measure's share of the draws, for the next pass to look around it


class Pass(NamedTuple):
    temperature: float
    """Above 1 it keeps more rivals alive than the posterior would, since the best span may be yet to come."""
    sweeps: int
    most_measures: int = 0
    """Around how many of the last pass's measures it looks; 0 keeps them all, as they are."""
    span_ratios: Sequence[float] = ()


PASSES = (
    Pass(1.4, 5),
    Pass(1.3, 6, 30, np.geomspace(1 / 1.25, 1.25, 9).tolist()),
    Pass(1.0, 8, 24, np.geomspace(1 / 1.06, 1.06, 9).tolist()),
)
SETTLING_SWEEPS = 2


class Chain(NamedTuple):
    draws: list[Setup]
    evidence: list[float]
    support: np.ndarray
    """For each measure, how often it was expected to be drawn."""


def draw_variants(
    starts: Sequence[Setup],
    levels: Levels,
    scorer: Scorer,
    levels_of: Callable[[Iterable[Measure], int], Levels],
    seed: int,
    pool: Executor,
    exits: Exits = ANY_EXIT,
) -> tuple[Counter[Setup], Levels]:
    """How often each variant was drawn, and levels that can tell where they hold."""
    generators = np.random.default_rng(seed).spawn(CHAINS)
    latest = [starts[chain % len(starts)] for chain in range(CHAINS)]
    chains: list[Chain] = []
    for each in PASSES:
        if chains:
            latest = [chain.draws[-1] for chain in _survivors(chains, each.temperature)]
            support = np.sum([chain.support for chain in chains], axis=0)
            levels = levels_of(_measures_near(levels, support, latest, each), LEVELS)
        sampler = _Sampler(levels, scorer, each, exits)
        chains = list(pool.map(sampler.run, latest, generators))
    return Counter(draw for chain in _survivors(chains, 1) for draw in chain.draws[SETTLING_SWEEPS:]), levels


def _survivors(chains: list[Chain], temperature: float) -> list[Chain]:
    """A chain seldom crosses to another peak, so those on poor ones give their places to the others."""
    evidence = np.array([np.mean(chain.evidence[SETTLING_SWEEPS:]) for chain in chains])
    shares = _chances(evidence / (temperature * CHAIN_TEMPERATURE)).cumsum()
    return [chains[place] for place in shares.searchsorted((np.arange(CHAINS) + 0.5) / CHAINS)]


def _measures_near(levels: Levels, support: np.ndarray, latest: list[Setup], coming: Pass) -> list[Measure]:
    ranked = np.argsort(-support, kind="stable")[: coming.most_measures]
    favoured = [
        levels.measures[column] for column in ranked if support[column] > LEAST_SUPPORT * support.sum()
    ]
    favoured += [condition.measure for setup in latest for condition in setup.conditions]
    near = [Measure(family, span) for family in (*CYCLES, SIDE) for span in family.spans]
    for family, span in favoured:
        spans = {span - 1, span, span + 1, *(round(span * ratio) for ratio in coming.span_ratios)}
        near += [Measure(family, each) for each in spans if each in family.spans]
    return near


class _Sampler:
    def __init__(self, levels: Levels, scorer: Scorer, own_pass: Pass, exits: Exits) -> None:
        self.levels, self.scorer, self.own_pass, self.exits = levels, scorer, own_pass, exits
        usable = np.isfinite(levels.thresholds)
        # A measure's prior is shared by its thresholds, above and below.
        shares = prior.log_priors_of_measures(levels.measures) - np.log(2 * usable.sum(1).clip(min=1))
        self.log_priors = np.where(usable, shares[:, None], -np.inf)[:, None].astype(np.float32)

    def run(self, start: Setup, generator: np.random.Generator) -> Chain:
        chain, exit = Chain([], [], np.zeros(len(self.levels.measures))), start.exit
        slots: list[Condition | None] = [*map(self.levels.nearest, start.conditions)]
        slots += [None] * (prior.MOST_CONDITIONS - len(slots))
        for _ in range(self.own_pass.sweeps):
            for slot in generator.permutation(len(slots)):
                slots[slot] = None
                slots[slot] = self._draw_condition(_setup(slots, exit), generator, chain.support)
            exit = self._draw_exit(_setup(slots, exit), generator)
            drawn = _setup(slots, exit)
            chain.draws.append(drawn)
            fit = self.scorer.fit(self.levels.entries(drawn), exit)
            chain.evidence.append(fit + self.exits.log_prior_of_setup(drawn))
        return chain

    def _draw_condition(
        self, rest: Setup, generator: np.random.Generator, support: np.ndarray
    ) -> Condition | None:
        """Beforehand a slot is as likely empty as not."""
        entries, temperature = self.levels.entries(rest), self.own_pass.temperature
        fits = self.scorer.children(self.levels, entries, rest.exit)
        log_odds = fits / temperature + self.log_priors
        chances = _chances(np.append(log_odds, np.float32(self.scorer.fit(entries, rest.exit) / temperature)))
        support += chances[:-1].reshape(len(support), -1).sum(1)
        drawn = _draw(chances, generator)
        if drawn == log_odds.size:
            return None
        column, way, cut = map(int, np.unravel_index(drawn, log_odds.shape))
        return self.levels.condition(column, bool(way), cut)

    def _draw_exit(self, setup: Setup, generator: np.random.Generator) -> Exit:
        entries, exits = self.levels.entries(setup), list(self.exits.near(setup.exit))
        fits = np.array([self.scorer.fit(entries, each) for each in exits]) / self.own_pass.temperature
        return exits[_draw(_chances(fits + [self.exits.log_prior(each) for each in exits]), generator)]


def _setup(slots: Iterable[Condition | None], exit: Exit) -> Setup:
    setup = Setup(exit=exit)
    for condition in filter(None, slots):
        setup = setup.adding(condition)
    return setup


def _chances(log_odds: np.ndarray) -> np.ndarray:
    """If none is possible, the last is certain."""
    if log_odds.max() == -np.inf:
        return (np.arange(len(log_odds)) == len(log_odds) - 1).astype(float)
    odds = np.exp((log_odds - log_odds.max()).clip(min=-80)).astype(float)
    return odds / odds.sum()


def _draw(chances: np.ndarray, generator: np.random.Generator) -> int:
    return min(int(chances.cumsum().searchsorted(generator.random())), len(chances) - 1)
