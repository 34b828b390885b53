"""Random setups, and small markets in which one pays."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from offline.explore.setups import families
from offline.explore.setups.discovery import wide_measures
from offline.explore.setups.levels import Levels
from offline.explore.setups.outcomes import Outcomes
from offline.explore.setups.peers import Searched
from offline.explore.setups.setup import DISTANCES, HOLDS, Exit, Setup
from offline.features.scale import LONG_RUN
from offline.market.graph_input import graph_bars
from tests.markets import market_of, random_bars, with_opens_that_move

POOL = ThreadPoolExecutor(2)


def pullback(moves, time):
    """Three conditions: a long rise, a short fall, and the afternoon. Or its mirror image."""
    side = np.sign(moves[-30:].sum())
    return side * (abs(moves[-30:].sum()) > 300 and side * moves[-3:].sum() < -40 and 12 <= time.hour < 20)


def market_with(edge, bars, seed=0):
    return market_of(with_opens_that_move(random_bars(bars, seed, edge)))


def expected_moves(market, edge):
    """For each bar; 0 for the first."""
    moves = np.diff(market.points("close"), prepend=market.points("open")[0])
    return np.array([edge(moves[:bar], time) if bar else 0 for bar, time in enumerate(market.bars["time"])])


def searched(market):
    return Searched(market, graph_bars(market, families.WINDOW))


def levels_of(market, measures=None, count=16):
    return Levels([searched(market)], measures or wide_measures(), count, POOL)


def outcomes_of(market, cost_points=12.0):
    """For the rows of `levels_of`, with one scale for all."""
    closes = market.points("close")
    usual = np.convolve(np.abs(np.diff(closes)), np.ones(LONG_RUN), "valid")[:-1] / LONG_RUN
    usual = usual.astype(np.float32).astype(float)
    moves = np.diff(closes)[LONG_RUN:] / usual
    return Outcomes(moves, np.ones(len(moves)), closes[LONG_RUN:-1], usual, np.full(len(moves), cost_points))


def random_setup(levels, generator, conditions):
    hold = int(generator.choice(HOLDS))
    setup = Setup(exit=Exit(hold, *map(int, generator.choice(DISTANCES, 2))) if hold > 1 else Exit())
    chosen = generator.choice(len(families.FAMILIES), conditions, replace=False)
    for family in (families.FAMILIES[number] for number in chosen):
        column = generator.choice(
            [place for place, each in enumerate(levels.measures) if each.family is family]
        )
        cut = generator.choice(np.flatnonzero(np.isfinite(levels.thresholds[column])))
        setup = setup.adding(levels.condition(column, bool(generator.integers(2)), cut))
    return setup
