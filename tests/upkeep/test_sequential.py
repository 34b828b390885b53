"""The sequential tests keep their promises, on days that no market or model made."""

import numpy as np
import pytest

from offline.judge.health import STOP_ODDS, SURE_ODDS
from offline.judge.sequential import odds_of_another_rate, odds_of_change, odds_of_mostly, odds_of_no_edge

RUNS, YEAR = 100, 260


def stormy(rng, days):
    mood = np.convolve(rng.normal(size=days + 99), 0.97 ** np.arange(100), "valid")
    return rng.normal(size=days) * np.exp(0.12 * mood - 0.25)


NOISES = {
    "normal": lambda rng, days: rng.normal(size=days),
    "fat tails": lambda rng, days: rng.standard_t(3, days) / 3**0.5,
    "rare large wins": lambda rng, days: (rng.lognormal(size=days) - 1.65) / 2.16,
    "rare large losses": lambda rng, days: (1.65 - rng.lognormal(size=days)) / 2.16,
    "stormy": stormy,
}


def stops(noise, tested_days, later_edges, edge=0.25):
    """Looking after every day."""
    rng = np.random.default_rng(0)
    draws = (
        (noise(rng, tested_days) + edge, noise(rng, len(later_edges)) + later_edges) for _ in range(RUNS)
    )
    return sum(odds_of_no_edge(*draw).max() >= STOP_ODDS for draw in draws)


@pytest.mark.parametrize("noise", NOISES)
def test_an_edge_that_goes_on_is_seldom_stopped_though_its_record_is_short(noise):
    assert stops(NOISES[noise], 60, np.full(YEAR, 0.25)) <= 5


@pytest.mark.parametrize("noise", NOISES)
def test_a_reversed_edge_is_stopped_within_half_a_year(noise):
    assert stops(NOISES[noise], 500, np.full(YEAR // 2, -0.25)) >= 90


def test_a_good_year_does_not_hide_a_reversal_after_it():
    """The nine bad months leave the total above zero."""
    assert stops(NOISES["normal"], 500, np.repeat([0.25, -0.25], [YEAR, YEAR * 3 // 4])) >= 90


def test_the_odds_are_those_of_summing_over_every_day_of_change():
    unchanged, changed = np.random.default_rng(0).normal(size=(2, 5, 3))
    to_come = 0.5 * 250 / (250 + np.arange(5))

    def likelihood(days):
        return np.exp(days.sum(axis=0)).mean()

    priors = -np.diff(to_come, prepend=1)
    some = sum(priors[day] * likelihood(unchanged[:day]) * likelihood(changed[day:]) for day in range(5))
    assert odds_of_change(unchanged, changed)[-1] == pytest.approx(some / likelihood(unchanged) + to_come[-1])


def test_one_huge_loss_does_not_decide():
    rng = np.random.default_rng(0)
    results = np.append(-100, rng.normal(size=20) + 0.25)
    assert odds_of_no_edge(rng.normal(size=500) + 0.25, results).max() < STOP_ODDS


def test_a_silence_is_judged_by_the_silences_in_the_record():
    rng, silence = np.random.default_rng(0), np.zeros(15)
    steady, seasonal = rng.poisson(1, 600), rng.poisson(np.tile(np.repeat([0, 3], [40, 20]), 10))
    assert odds_of_another_rate(steady, silence)[-1] > SURE_ODDS > odds_of_another_rate(seasonal, silence)[-1]
    assert odds_of_another_rate(steady, rng.poisson(1, YEAR)).max() < SURE_ODDS
    assert odds_of_another_rate(steady, rng.poisson(4, 30))[-1] > SURE_ODDS


def test_a_cost_above_its_mark_on_half_the_days_is_seldom_called_higher():
    days = np.random.default_rng(0).random((RUNS, YEAR))
    assert sum(odds_of_mostly(each < 0.5).max() >= SURE_ODDS for each in days) <= 5
    assert all(odds_of_mostly(each[:60] < 0.9)[-1] >= SURE_ODDS for each in days)
