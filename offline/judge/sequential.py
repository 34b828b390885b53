"""Sequential tests: the odds, after each day, that something has changed since the held-out test.

Each is a likelihood ratio, of a change on some day against none, mixed over all that is not known. While nothing has
changed it is a martingale that starts at 1, so the chance that it ever reaches K is at most 1 / K (Ville's
inequality), however often it is looked at.
"""

import numpy as np
import pandas as pd
from scipy.special import logsumexp, ndtr, ndtri

FROM_THE_START = 0.5
"""The prior weight of a change on the first day. The rest is for later days, so a good year hides no bad one."""
HALF_OF_LATER_DAYS = 250
QUANTILES = (np.arange(100) + 0.5) / 100

FEWEST_RESULTS = 10
SCALE_DAYS = 60
LARGEST_SCORE = 3.0
LEAST_EDGE = 0.1
"""A daily Sharpe ratio. A smaller fall cannot be seen within years, so the test does not look for one."""
FALLS = np.array([0.0, 0.5, 1.0, 2.0])
"""How far below zero a failed edge lies, in edges: gone, eaten by costs, reversed, and worse."""

RATE_DOUBT = 0.25
"""Of the log of the trade rate. A refitted model, or another season, trades somewhat more or less."""
RATE_FACTORS = np.array([1 / 20, 1 / 3, 3.0])
SHARES_ABOVE = np.array([0.75, 0.95])
BLOCK_DAYS = (1, 5, 20)
FEWEST_BLOCKS = 6


def odds_of_change(unchanged: np.ndarray, changed: np.ndarray) -> np.ndarray:
    """Both are (days, equally likely cases): the log-likelihood of each day. Gives the odds after each day."""
    days = np.arange(len(unchanged))
    if not len(days):
        return np.empty(0)
    still_to_come = (1 - FROM_THE_START) * HALF_OF_LATER_DAYS / (HALF_OF_LATER_DAYS + days)
    priors = -np.diff(still_to_come, prepend=1.0)

    no_change = logsumexp(unchanged.cumsum(axis=0), axis=1) - np.log(unchanged.shape[1])
    until_each_day = np.append(0.0, no_change[:-1])
    totals = changed.cumsum(axis=0)
    # A change on day k explains the days before k as no change does, and those from k on as its case does.
    starts = (np.log(priors) + until_each_day)[:, None] - (totals - changed)
    by_case = totals + np.logaddexp.accumulate(starts, axis=0)
    some_change = logsumexp(by_case, axis=1) - np.log(changed.shape[1])
    return np.exp((some_change - no_change).clip(max=100)) + still_to_come


def scores(results: np.ndarray) -> np.ndarray:
    """Each result in usual days of its own time, so that neither a wild day nor a wild month decides."""
    squares = pd.Series(results**2).rolling(SCALE_DAYS, min_periods=FEWEST_RESULTS).mean().bfill()
    return (results / np.sqrt(squares.to_numpy().clip(min=1e-12))).clip(-LARGEST_SCORE, LARGEST_SCORE)


def daily_variance(values: np.ndarray) -> float:
    """What a day adds to the variance of a long sum, which is more than its own where like days come in runs."""
    lengths = [days for days in BLOCK_DAYS if len(values) >= FEWEST_BLOCKS * days]
    sums = {days: np.convolve(values, np.ones(days), "valid") for days in lengths}
    return max((float(sums[days].var(ddof=1)) / days for days in lengths), default=0.0)


def odds_of_no_edge(tested: np.ndarray, results: np.ndarray) -> np.ndarray:
    """That the daily `results` earn nothing or lose, against their earning what the `tested` days allow.

    Those days only estimate the edge, so "unchanged" is every positive edge, as likely as they make it.
    """
    if len(tested) < FEWEST_RESULTS:
        return np.empty(0)
    tested_scores = scores(tested)
    # Skewed results that earn nothing have a mean score other than 0.
    zero = scores(tested - tested.mean()).mean() if np.ptp(tested) else 0.0
    edge = tested_scores.mean() - zero
    variance = max(1.0, daily_variance(tested_scores))
    error = np.sqrt(variance / len(tested))
    positive_share = max(ndtr(edge / error), 1e-200)
    edges = (edge - error * ndtri(positive_share * QUANTILES)).clip(min=0)
    failures = -FALLS * max(edge, LEAST_EDGE)

    all_scores = pd.Series(scores(np.concatenate([tested, results])))
    gains = all_scores.to_numpy()[len(tested) :, None] - zero
    # When a storm begins the scale lags behind it, and its days must not count for more than others.
    lately = all_scores.rolling(FEWEST_RESULTS).var().to_numpy()[len(tested) :, None]
    variances = variance * lately.clip(min=1)
    return odds_of_change(*(-((gains - means) ** 2) / (2 * variances) for means in (edges, failures)))


def odds_of_another_rate(tested: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """That the daily `counts` come at a third of the `tested` rate or less, or at three times it."""
    rate = tested.mean()
    if not rate:
        return np.empty(0)
    clustering = max(1.0, daily_variance(tested) / rate)
    error = np.sqrt(clustering / tested.sum() + RATE_DOUBT**2)
    usual, other = rate * np.exp(error * ndtri(QUANTILES)), rate * RATE_FACTORS
    return odds_of_change(
        *((counts[:, None] * np.log(rates) - rates) / clustering for rates in (usual, other))
    )


def odds_of_mostly(is_above: np.ndarray) -> np.ndarray:
    """That most days are above some mark, against half of them or fewer. It assumes no distribution."""
    above = is_above[:, None]
    return odds_of_change(
        np.log(np.full(above.shape, 0.5)), np.log(np.where(above, SHARES_ABOVE, 1 - SHARES_ABOVE))
    )
