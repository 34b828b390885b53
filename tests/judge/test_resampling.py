"""Our few lines of statistics give what the libraries do, which are too slow to import for every run."""

import itertools

import numpy as np
import pytest
from arch.bootstrap import StationaryBootstrap
from scipy import stats

from offline.judge.resampling import resampled_totals
from offline.judge.sharpe import standard_moment
from offline.judge.variants import BLOCKS, overfitting_probability

DAYS = np.random.default_rng(0).standard_t(4, 300)


@pytest.mark.parametrize(("days", "mean_block"), [(2, 1), (300, 7)])
def test_the_bootstrap_draws_what_arch_does(days, mean_block):
    expected = StationaryBootstrap(mean_block, DAYS[:days], seed=0).apply(np.sum, 200)[:, 0]
    np.testing.assert_allclose(resampled_totals(DAYS[:days], mean_block, 200), expected)


def test_the_moments_are_scipys():
    assert standard_moment(DAYS, 3) == pytest.approx(stats.skew(DAYS))
    assert standard_moment(DAYS, 4) == pytest.approx(stats.kurtosis(DAYS, fisher=False))


def test_overfitting_is_the_share_of_halves_whose_best_ranks_low_in_the_rest():
    daily = np.random.default_rng(1).normal(size=(BLOCKS, 12))
    daily[:, 9:] = 0  # ties
    halves = np.array(list(itertools.combinations(range(BLOCKS), BLOCKS // 2)))
    chosen_on, rest = (
        daily[days].mean(axis=1) / daily[days].std(axis=1).clip(min=1e-6) for days in (halves, halves[::-1])
    )
    ranks = stats.rankdata(rest, axis=1)[np.arange(len(halves)), chosen_on.argmax(axis=1)]
    assert overfitting_probability(daily) == pytest.approx((ranks <= 6.5).mean())
