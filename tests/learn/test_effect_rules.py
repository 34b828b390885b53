import numpy as np
import pytest
import torch

from offline import Settings
from offline.explore.setups.setup import SIDES
from offline.explore.setups.text import expression
from offline.features.compiled import Features
from offline.features.market_state import WINDOW, MarketState
from offline.learn.goexplore import forecast
from offline.learn.goexplore.effect_text import CONDITIONS, DRIVERS, STRONG_PROPORTION, effect_cases
from offline.learn.goexplore.forecast import Effect
from offline.learn.goexplore.records import sides_of
from offline.learn.shared.fit import fit
from offline.market import costs
from offline.market.graph_input import graph_bars
from tests.markets import random_market


def z(moves, bars):
    return moves[-bars:].sum() / (100 * bars**0.5)


EDGES = {
    "trend": lambda moves, time: 35 * np.tanh(z(moves, 16)),
    "snapback": lambda moves, time: -70 * np.sign(z(moves, 10)) * (abs(z(moves, 10)) > 1.1),
    "session": lambda moves, time: 40.0 * (8 <= time.hour < 13) - 40.0 * (15 <= time.hour < 20),
    "switch": lambda moves, time: 45 * np.tanh(z(moves, 12)) * (1 if time.hour < 12 else -1),
}


@pytest.mark.parametrize("edge", EDGES.values(), ids=EDGES)
def test_an_effects_expression_holds_where_the_planted_edge_is_strong(edge):
    market = random_market(6000, seed=3, edge=edge)
    rule = fit(market, Settings(phases="rewards")).manifest.findings["rules"][0]
    moves = market.points("close") - market.points("open")
    bars = np.flatnonzero(costs.tradable(market))[WINDOW:]
    truth = np.array([edge(moves[:bar], market.time(bar)) for bar in bars])
    sides = sides_of(rule | {"hold_bars": 1}, market)[bars]
    strong = np.abs(truth) > 0.8 * np.abs(truth).max()
    assert (sides * truth > 0)[strong].mean() > 0.8
    # A curve rises at one of a few thresholds, so the expression may begin a little before the edge does.
    assert (sides * truth > 0)[sides != 0].mean() > 0.6


def test_every_driver_and_gate_is_printed_as_what_it_is():
    market = random_market(1300)
    scaling, bars = MarketState(market), torch.from_numpy(graph_bars(market, WINDOW))
    values = scaling(bars).values
    drivers, conditions = forecast.drivers(values), forecast.conditions(values)
    assert (drivers.shape[1], conditions.shape[1]) == (len(DRIVERS), len(CONDITIONS))
    gates, rng = forecast.gates(len(CONDITIONS)).mix.T, np.random.default_rng(0)
    pairs = [(driver, gates[0]) for driver in range(0, len(DRIVERS), 7)]
    pairs += [(0, gate) for gate in gates[::23]]
    pairs += [(rng.integers(len(DRIVERS)), -gate) for gate in gates[5::71]]
    for driver, gate in pairs:
        cases = effect_cases(Effect(torch.zeros(0), driver, gate), scaling)
        texts = [expression(cases[side]) if cases[side] else "0" for side in SIDES]
        printed = Features(market, texts, WINDOW)(bars) @ torch.tensor(SIDES).float()
        # A curve is strong from its middle, and a proportion, which is full at 3 deviations, from sooner.
        is_proportion = getattr(DRIVERS[driver], "deviations", 0) == STRONG_PROPORTION
        strength = drivers[:, driver].abs() - (STRONG_PROPORTION / 3 if is_proportion else 0.5)
        expected = drivers[:, driver].sign() * (strength > 0) * ((conditions > 0.5).float() @ gate)
        # Thresholds are rounded.
        clear = (strength.abs() > 0.06) & ((conditions[:, gate != 0] - 0.5).abs() > 0.1).all(1)
        assert torch.equal(printed[clear], expected[clear]), texts
