"""The benchmark of setups reads a rule as the manual defines it, and its peers see no future."""

from types import SimpleNamespace

import numpy as np
import pandas as pd

from benchmarks.peers import table
from benchmarks.setups import rule_sides
from tests.markets import market_of, random_bars, random_market


def test_a_rule_holds_for_its_bars_and_is_flat_when_both_sides_hold():
    market = random_market(96).slice(24, 48)
    rule = {"long": "hour == 5", "short": "hour == 7", "hold_bars": 3}
    assert rule_sides(rule, market)[4:11].tolist() == [0, 1, 1, 0, -1, -1, 0]
    assert rule_sides(rule | {"short": None}, market)[4:11].tolist() == [0, 1, 1, 1, 0, 0, 0]


def test_a_peers_row_has_the_bar_before_and_the_move_after(monkeypatch):
    monkeypatch.setattr(table, "planted_tool", lambda: SimpleNamespace(NO_TRADE_HOURS=()))
    market = market_of(random_bars(1500))
    rows, times = table.table_of(market, "2021-03-01")
    rises = np.sign(pd.Series(market.points("close") - market.points("open"), market.times))
    before, after = (np.outer([1, -1], each[times]) for each in (rises.shift(), rises))
    assert np.array_equal(np.sign(rows.features["move(1)"]), before.ravel())
    assert np.array_equal(np.sign(rows.moves).reshape(2, -1)[:, :-1], after[:, :-1])
