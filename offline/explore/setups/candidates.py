"""What a setup that stands out can be expected to earn, and whether that pays its costs."""

import functools
import math
from collections import Counter
from typing import Literal, NamedTuple

import numpy as np

from offline.explore.setups import prior
from offline.explore.setups.levels import Levels
from offline.explore.setups.outcomes import Outcomes
from offline.explore.setups.scoring import Scorer
from offline.explore.setups.setup import Setup

Obstacle = Literal["evidence", "costs"]
LUCKY_T = 2.5
ONE_SETUP_OVERLAP = 0.8


class Candidate(NamedTuple):
    setup: Setup
    """The most typical of its variants."""
    evidence: float
    sharers: np.ndarray
    """For each symbol, whether the setup is one of its own."""
    gain_points: np.ndarray
    """Expected of a trade in each symbol, before its cost."""
    cost_points: np.ndarray
    variants: dict[Setup, float]
    """What each adds to the expected move of a bar that it covers, in usual moves. The typical one is first."""
    obstacle: Obstacle | None = None


class Weighed(NamedTuple):
    """The arrays have a row for each decision, in usual moves."""

    candidate: Candidate
    shifts: np.ndarray
    """Of the middle of the moves, which is what the search sees."""
    expected_moves: np.ndarray


def weigh(
    counts: Counter[Setup],
    levels: Levels,
    scorer: Scorer,
    evidence: float,
    outcomes: Outcomes,
    unearned: Outcomes,
) -> Weighed:
    """`counts` says how often each variant was drawn.

    `outcomes` lack the shifts of all earlier candidates, and `unearned` only what is expected of those that are traded.
    """
    sides = {each: scorer.sides(levels.entries(each), each.exit) for each in counts}
    # A broad variant spreads the same evidence over more bars.
    shares = {each: count / math.sqrt(max(1, np.abs(sides[each]).sum())) for each, count in counts.items()}
    pattern = functools.reduce(np.add, (share * sides[each] for each, share in shares.items()))
    typical = max(sides, key=lambda each: overlap(sides[each], pattern))
    shift = float(outcomes.multiples(pattern)[0])
    size = max(0.0, min(shift, _believed_mean(pattern, unearned))) * _kept_of_a_find(typical, evidence)
    variants = {each: size * shares[each] for each in (typical, *shares)}
    candidate = priced(typical, evidence, sides[typical], size * pattern, outcomes)
    return Weighed(candidate._replace(variants=variants), shift * pattern, size * pattern)


def with_another(found: list[Weighed], later: Weighed) -> list[Weighed]:
    """A setup that was first weighed beside its own shadow is found again, for the rest of its size. It stays one."""
    new = later.candidate
    for place, earlier in enumerate(found):
        old = earlier.candidate
        are_traded_alike = not (old.obstacle or new.obstacle) and (old.sharers == new.sharers).all()
        if are_traded_alike and overlap(earlier.expected_moves, later.expected_moves) > ONE_SETUP_OVERLAP:
            variants = {
                each: old.variants.get(each, 0.0) + new.variants.get(each, 0.0)
                for each in old.variants | new.variants
            }
            whole = old._replace(variants=variants, gain_points=old.gain_points + new.gain_points)
            joined = Weighed(
                whole, earlier.shifts + later.shifts, earlier.expected_moves + later.expected_moves
            )
            return [*found[:place], joined, *found[place + 1 :]]
    return [*found, later]


def adopted(variants: dict[Setup, float], share: float, pattern: np.ndarray, outcomes: Outcomes) -> Candidate:
    """Another model's setup at a `share` of its size. `pattern` is what it expects at its whole size."""
    sides = np.sign(pattern) * (np.abs(pattern) > sum(variants.values()) / 2)
    # Nothing was searched for, so the prior charges nothing.
    evidence = math.copysign(outcomes.fit(pattern), outcomes.multiples(pattern)[0])
    candidate = priced(next(iter(variants)), evidence, sides, share * pattern, outcomes)
    return candidate._replace(variants={each: share * size for each, size in variants.items()}, obstacle=None)


def priced(
    setup: Setup, evidence: float, sides: np.ndarray, moves: np.ndarray, outcomes: Outcomes
) -> Candidate:
    """What holding `sides` gains from `moves`, and costs. Costs are an obstacle only if they are in every symbol."""
    tradable, by_symbol = outcomes.tradable, outcomes.moments.by_symbol
    held, opened = sides[tradable], np.zeros(len(sides))
    opened[tradable] = (held != 0) & (np.diff(held, prepend=0) != 0)
    trades = by_symbol(opened).clip(min=1)
    gain_points = by_symbol(tradable * sides * moves * outcomes.usual_points) / trades
    cost_points = by_symbol(opened * outcomes.cost_points) / trades
    obstacle: Obstacle | None = None if (gain_points > cost_points).any() else "costs"
    return Candidate(setup, evidence, by_symbol(np.abs(sides)) > 0, gain_points, cost_points, {}, obstacle)


def overlap(one: np.ndarray, other: np.ndarray) -> float:
    """The cosine: 1 for the same positions, and 0 for unrelated ones."""
    return float(np.sum(one * other) / max(math.sqrt(np.sum(one**2) * np.sum(other**2)), 1e-12))


def _believed_mean(pattern: np.ndarray, outcomes: Outcomes) -> float:
    """Skewed moves can shift the middle and not the mean. Only the mean is money, so it must stand out too.

    Shocks count in full if together they are against the pattern, and not at all if they are for it.
    """
    pattern = pattern * outcomes.tradable
    gains = pattern * outcomes.moves
    total = gains.sum() + min(0.0, np.sum(pattern * outcomes.shocks))
    if (t_statistic := total / max(math.sqrt(outcomes.moments.variance(gains)), 1e-12)) <= LUCKY_T:
        return 0.0
    return float(total / np.sum(pattern**2) * (1 - (LUCKY_T / t_statistic) ** 2))


def _kept_of_a_find(setup: Setup, evidence: float) -> float:
    """The best of many looks better than it is. One that barely stands out keeps half its size, a sure one all."""
    charge = -prior.log_prior(setup)
    return 1 - 0.5 * (charge / (charge + max(0.0, evidence))) ** 2
