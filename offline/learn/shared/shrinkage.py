"""Mean rewards of groups of bars, believed only as far as the evidence goes.

Rewards are nearly all noise, so a plain mean would have a learner trade on luck. Here the groups' true means
are either all zero, or spread by one of a few sizes, and the estimate is the posterior mean.
"""

from typing import NamedTuple

import numpy as np

from offline.learn.shared.experience import Experience

SIZES = np.array([0.02, 0.05, 0.12, 0.3])  # in standard deviations of one reward
REWARD_LIMIT = 6.0  # usual moves


class Effect(NamedTuple):
    means: np.ndarray
    probability: float
    """That the groups have any effect."""
    log_evidence: float
    """Against no effect, with the prior counted in."""


def scaled_moves(steps: Experience, usual_points: np.ndarray) -> np.ndarray:
    """Each row's move in usual moves, with shocks cut short so that no single bar passes for a pattern."""
    limit = REWARD_LIMIT * np.sqrt(steps.spans)
    return (steps.move_points / usual_points).clip(-limit, limit)


def totals(groups: np.ndarray, count: int, rewards: np.ndarray, exposure: np.ndarray) -> np.ndarray:
    """(3, count): what `shrunk` needs of rewards that are `exposure` times their group's mean, plus noise."""
    products = exposure * rewards
    return np.stack([np.bincount(groups, part, count) for part in (exposure**2, products, products**2)])


def shrunk(prior: float, weights: np.ndarray, sums: np.ndarray, squares: np.ndarray) -> Effect:
    """`prior` is the chance of an effect before seeing any reward."""
    noise = squares.sum() / max(weights.sum(), 1e-12) + 1e-12
    # A volatile group gets its own variance, so that it does not pass for evidence.
    group_noise = np.maximum(noise, squares / np.maximum(weights, 1e-12)).ravel()
    spreads = noise * SIZES[:, None] ** 2
    gains = spreads / (spreads * weights.ravel() + group_noise)
    log_factors = 0.5 * (np.log(gains * group_noise / spreads) + gains * sums.ravel() ** 2 / group_noise).sum(
        1
    )
    log_odds = log_factors + np.log(prior / len(SIZES))
    log_evidence = np.logaddexp.reduce([np.log1p(-prior), *log_odds])
    posterior = np.exp(log_odds - log_evidence)
    return Effect((posterior @ gains).reshape(sums.shape) * sums, float(posterior.sum()), float(log_evidence))
