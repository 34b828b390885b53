"""A market with a setup and a smooth effect, for the tests of `explain` and its part of the report."""

import functools

import numpy as np

import offline
from tests.markets import market_of, random_bars

SPLIT = 6000


def setup_move(moves, time):
    """In the morning, a large move of the last bar turns back."""
    return -130 * np.sign(moves[-1]) * (abs(moves[-1]) > 100) * (8 <= time.hour < 12) if len(moves) else 0


def evening_drift(moves, time):
    return 40 * (16 <= time.hour < 21)


BARS = random_bars(
    8000, seed=2, edge=lambda *past: setup_move(*past) + evening_drift(*past), start="2021-06-07"
)
MARKET = market_of(BARS)


@functools.cache
def trained():
    return offline.train(MARKET, offline.Settings(max_position=0.01), MARKET.time(SPLIT))
