"""Published values: Bailey and Lopez de Prado (2012, 2014)."""

import pytest

from offline.judge.sharpe import deflated_sharpe, expected_maximum


@pytest.mark.parametrize(
    ("skewness", "kurtosis", "trials", "published"),
    [(-3, 10, 100, 0.9004), (-3, 10, 46, 0.9505), (0, 3, 88, 0.9505)],
)
def test_deflated_sharpe_reproduces_the_published_values(skewness, kurtosis, trials, published):
    found = deflated_sharpe(2.5 / 250**0.5, 1250, skewness, kurtosis, trials, 0.5 / 250)
    assert found == pytest.approx(published, abs=5e-5)


@pytest.mark.parametrize(
    ("months", "skewness", "kurtosis", "published"),
    [(24, 0, 3, 0.982), (24, -2.448, 10.164, 0.913), (36, -2.448, 10.164, 0.953)],
)
def test_one_trial_gives_the_published_probabilistic_sharpe(months, skewness, kurtosis, published):
    assert deflated_sharpe(0.458, months, skewness, kurtosis, 1, 1.0) == pytest.approx(published, abs=1e-3)


def test_the_best_of_ten_trials_is_as_published():
    assert expected_maximum(10) == pytest.approx(1.57, abs=5e-3)
