"""The deflated Sharpe ratio of Bailey and Lopez de Prado (2014). Ratios here are per period, not annual."""

import math
from statistics import NormalDist

import numpy as np

EULER_GAMMA = 0.5772156649015329
NORMAL = NormalDist()


def expected_maximum(trials: float) -> float:
    """The best of so many independent standard normal draws, on average."""
    if trials < 2:  # the formula does not reach down to one
        return expected_maximum(2) * math.log2(max(trials, 1))
    low, high = (NORMAL.inv_cdf(1 - 1 / (trials * scale)) for scale in (1, math.e))
    return (1 - EULER_GAMMA) * low + EULER_GAMMA * high


def standard_moment(values: np.ndarray, order: int) -> float:
    """Of the population: 3 gives the skewness, and 4 the raw kurtosis."""
    return float(np.mean(((values - values.mean()) / values.std()) ** order))


def deflated_sharpe(
    sharpe: float, periods: int, skewness: float, kurtosis: float, trials: float, trial_variance: float
) -> float:
    """The confidence that the true ratio is above what the luckiest trial would show. Kurtosis is raw."""
    hurdle = math.sqrt(trial_variance) * expected_maximum(trials)
    variance = 1 - skewness * sharpe + (kurtosis - 1) * sharpe**2 / 4
    return NORMAL.cdf((sharpe - hurdle) * math.sqrt((periods - 1) / max(variance, 1e-12)))
