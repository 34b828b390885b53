"""A market with a setup and a smooth effect, for the tests of `explain` and its part of the report."""

import functools

import numpy as np

import offline
from tests.markets import market_of, random_bars

SPLIT = 6000


def setup_move(moves, time):
    """In the morning, a move of the last bar goes on if it is against both the 6-bar and the 40-bar move."""
    side = np.sign(moves[-1:].sum())
    return 250 * side * (side * moves[-6:].sum() < 0) * (side * moves[-40:].sum() < 0) * (6 <= time.hour < 12)


def evening_drift(moves, time):
    return 40 * (16 <= time.hour < 21)


BARS = random_bars(
    8000, seed=2, edge=lambda *past: setup_move(*past) + evening_drift(*past), start="2021-06-07"
)
MARKET = market_of(BARS)


@functools.cache
def trained():
    return offline.train(MARKET, offline.Settings(max_position=0.01), MARKET.time(SPLIT))
