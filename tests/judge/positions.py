"""Judging given positions, which costs far less than training a policy."""

import numpy as np

from offline import Settings
from offline.core.rules import Rules
from offline.judge.evidence import measure
from offline.judge.runs import ModelRun
from offline.tester.run import run_targets
from tests.markets import momentum, random_bars


def run_of(market, net_units, **settings):
    rules = Rules.resolve(Settings(max_position=0.01, **settings), market.specification, market.timeframe)
    net = np.broadcast_to(net_units, len(market))
    return ModelRun(
        market, rules, run_targets(market, rules, np.column_stack([net > 0, net < 0]).astype(int))
    )


def judge(market, net_units, **settings):
    run = run_of(market, net_units, **settings)
    return measure(market, run.backtest, [run])


def follow_momentum(market):
    moves = market.points("close") - market.points("open")
    return np.sign([momentum(moves[:bar], None) for bar in range(len(market))])


def random_sides(market, seed, hold_bars=12):
    return np.random.default_rng(seed).choice([-1, 0, 1], len(market)).repeat(hold_bars)[: len(market)]


def with_one_bar_edge(count=6000, seed=5):
    """Bars of which one in eight moves a known way, and those sides."""
    sides = np.random.default_rng(seed).choice([-1, 0, 1], count, p=[1 / 16, 7 / 8, 1 / 16])
    return random_bars(count, seed, lambda moves, time: 40 * sides[len(moves)]), sides
