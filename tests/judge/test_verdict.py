import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from offline.judge import evidence
from tests.judge.positions import follow_momentum, judge, random_sides, with_one_bar_edge
from tests.markets import (
    EURUSD,
    market_of,
    momentum,
    random_bars,
    random_market,
    with_opens_that_move,
    with_prices,
)


@pytest.fixture(autouse=True)
def fewer_resamples(monkeypatch, any_sharpe_ratio):
    monkeypatch.setattr(evidence, "RESAMPLES", 200)


@pytest.fixture(scope="module")
def trending():
    return random_market(3000, 1, momentum)


@pytest.fixture(scope="module")
def edge(trending):
    return judge(trending, follow_momentum(trending))


def failed(judgement):
    return [each.name for each in judgement.requirements if not each.met]


def free_market(bars):
    """Nearly without costs, where luck has its best chance."""
    return market_of(bars.assign(spread=1), EURUSD.replace(swap_long=0.0, swap_short=0.0))


def test_trading_a_real_pattern_is_an_edge(edge):
    assert edge.verdict == "edge"
    assert 0 < edge.profit_interval[0] < edge.net_profit < edge.profit_interval[1]
    assert edge.shifted_share < 0.01


def test_random_positions_are_rarely_an_edge_even_without_costs():
    markets = [free_market(random_bars(2000, seed)) for seed in range(40)]
    verdicts = [judge(market, random_sides(market, seed)).verdict for seed, market in enumerate(markets)]
    assert verdicts.count("edge") <= 3
    assert "too little data" not in verdicts


def test_a_weekday_pattern_is_an_edge_although_whole_weeks_of_shift_repeat_it():
    bars = random_bars(1500, 2, lambda moves, time: 0)
    days = pd.bdate_range("2015-01-05", periods=len(bars))
    mondays = np.asarray(days.day_of_week == 0)
    lift = np.concatenate([[0], mondays.cumsum() * 0.001 - np.arange(1, len(bars) + 1) * 0.0002])
    opens, closes = bars["open"] + lift[:-1], bars["close"] + lift[1:]
    bars = with_opens_that_move(with_prices(bars, opens, closes))
    judgement = judge(market_of(bars.assign(time=days), timeframe="D1"), mondays)
    assert judgement.shifted_share > 0.15
    assert judgement.verdict == "edge"


@pytest.mark.parametrize("share_long", [1.0, 0.7])
def test_being_long_in_a_rising_market_is_no_edge(share_long):
    market = random_market(5000, 3, lambda moves, time: 12)
    judgement = judge(market, np.random.default_rng(0).random(len(market)).repeat(24)[:5000] < share_long)
    assert (judgement.verdict, failed(judgement)) == ("no edge", ["timing"])


def test_collecting_swap_is_no_edge():
    judgement = judge(random_market(5000, 3, swap_long=300.0), 1)
    assert (judgement.verdict, failed(judgement)) == ("no edge", ["timing"])


def test_sitting_out_losses_for_small_gains_is_no_edge():
    """Each day it buys, and sells at the first gain. No day has lost yet, since every dip came back."""
    bars = random_bars(2400, 4)
    dips = np.random.default_rng(0).integers(200, 900, 100).repeat(24)
    hours = bars["time"].dt.hour.to_numpy()
    path = 110_000 + np.select([(hours > 5) & (hours < 12), hours == 12], [-dips, 15], 0)
    opens, closes = path / 1e5, np.append(path[1:], path[-1]) / 1e5
    bars = with_prices(bars, opens, closes)
    bars.loc[:, "spread"] = np.arange(2400) // 24 % 3 + 1
    judgement = judge(market_of(bars), (hours >= 5) & (hours < 12))
    assert judgement.sharpe_ratio > 10
    assert (judgement.verdict, failed(judgement)) == ("no edge", ["timing"])


def test_a_handful_of_perfect_trades_is_too_little_data():
    trending = market_of(with_opens_that_move(random_bars(3000, 1)))
    moves = trending.points("close") - trending.points("open")
    sides = np.sign(moves) * (np.abs(moves) > np.sort(np.abs(moves))[-21])
    judgement = judge(trending, sides * (trending.bars["time"].dt.hour.between(2, 22).to_numpy()))
    assert not failed(judgement)
    assert judgement.verdict == "too little data"


@pytest.mark.parametrize("bars", [1, 2, 120])
def test_a_week_or_less_is_too_little_data_however_good(trending, bars):
    week = trending.slice(5, 5 + bars)
    judgement = judge(week, np.sign(week.points("close") - week.points("open")))
    assert judgement.verdict == "too little data"
    assert json.loads(json.dumps(judgement.summary(), default=str, allow_nan=False))["bars"] == bars


def test_staying_out_on_enough_bars_is_no_edge(trending):
    judgement = judge(trending, 0)
    assert judgement.verdict == "no edge"
    assert "stayed out" in judgement.reasons[0]
    assert judgement.break_even_spread_points is None


def test_a_modest_result_is_an_edge_once_but_not_as_the_best_of_many(edge):
    modest = replace(edge, daily_sharpe=2.5 / edge.days**0.5, timing_z=2.5)
    assert modest.verdict == "edge"
    assert failed(replace(modest, trials=20)) == ["deflated Sharpe ratio", "timing"]
    assert "20 independent runs" in replace(modest, trials=20).reasons[0]


def test_most_seeds_must_agree(edge):
    assert replace(edge, seed_profits={0: 5.0, 1: 3.0, 2: -1.0}).verdict == "edge"
    assert replace(edge, seed_profits={0: 5.0, 1: 0.0, 2: -1.0}).verdict == "no edge"


def test_a_profit_that_needs_instant_fills_carries_a_caution():
    bars, sides = with_one_bar_edge()
    judgement = judge(market_of(with_opens_that_move(bars)), sides)
    assert judgement.verdict == "edge"
    assert any("delay" in reason for reason in judgement.reasons)


def test_the_verdict_can_be_read_without_the_heavy_libraries():
    code = "import sys, offline.judge.verdict; print({'torch', 'scipy', 'arch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
