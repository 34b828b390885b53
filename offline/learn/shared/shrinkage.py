"""Mean rewards of groups of bars, believed only as far as the evidence goes.

Rewards are nearly all noise, so a plain mean would have a learner trade on luck. Here the groups' true means
are either all zero, or have one of a few standard deviations, and the estimate is the posterior mean.
"""

from typing import NamedTuple

import numpy as np

SIZES = np.array([0.02, 0.05, 0.12, 0.3])  # in standard deviations of one reward


class Effect(NamedTuple):
    means: np.ndarray
    probability: float
    """That the groups have any effect."""
    log_evidence: float
    """Against no effect, with the prior counted in."""


def totals(groups: np.ndarray, count: int, rewards: np.ndarray, exposure: np.ndarray) -> np.ndarray:
    """(3, count): what `shrunk` needs of rewards that are `exposure` times their group's mean, plus noise."""
    products = exposure * rewards
    return np.stack([np.bincount(groups, part, count) for part in (exposure**2, products, products**2)])


def shrunk(prior: float, weights: np.ndarray, sums: np.ndarray, squares: np.ndarray) -> Effect:
    """`prior` is the chance of an effect before seeing any reward."""
    noise = squares.sum() / max(weights.sum(), 1e-12) + 1e-12
    # A volatile group gets its own variance, so that it does not pass for evidence.
    group_noise = np.maximum(noise, squares / np.maximum(weights, 1e-12)).ravel()
    prior_variances = noise * SIZES[:, None] ** 2  # a row for each size, and below a column for each group
    gains = prior_variances / (prior_variances * weights.ravel() + group_noise)
    variance_ratios = gains * group_noise / prior_variances  # of the posterior to the prior
    fits = gains * sums.ravel() ** 2 / group_noise
    log_factors = 0.5 * (np.log(variance_ratios) + fits).sum(1)
    log_odds = log_factors + np.log(prior / len(SIZES))
    log_evidence = np.logaddexp.reduce([np.log1p(-prior), *log_odds])
    posterior = np.exp(log_odds - log_evidence)
    return Effect((posterior @ gains).reshape(sums.shape) * sums, float(posterior.sum()), float(log_evidence))
