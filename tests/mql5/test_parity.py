"""The EA in the stand-in tester makes the replica's deals."""

import dataclasses
import random

import numpy as np
import pandas as pd
import pytest

from offline import Settings
from offline.core.clock import ZONES, Clock
from offline.history.practice import practice_history
from offline.history.resample import resample
from offline.market.market import Market
from offline.model.backtest import backtest
from tests.harness import assert_matches_replica
from tests.markets import EURUSD, market_of, random_bars, random_market
from tests.policies import busy_model

WORK_IT_OUT = {"InpServerClock": ""}


def on_clock(market, rule):
    """The same UTC bars as a server on another clock has them."""
    clock, bars = Clock.parse(rule), market.history.bars
    wall = bars["time"].dt.tz_localize("UTC").dt.tz_convert(ZONES[clock.zone]).dt.tz_localize(None)
    moved = bars.assign(time=wall + pd.Timedelta(hours=clock.hours))
    return Market.of(dataclasses.replace(market.history, bars=moved, clock=clock))


def with_specification(market, **changes):
    return Market.of(
        dataclasses.replace(market.history, specification=market.specification.replace(**changes))
    )


def comments(terminal):
    return set(terminal.log["comment"].dropna())


@pytest.mark.parametrize("rule", ["utc", "ny+7", "eu"])
def test_a_model_trained_in_utc_trades_a_year_alike_on_any_server(sample, sample_model, rule):
    market = on_clock(sample, rule).slice(400)
    assert len(market) > 5000
    terminal = assert_matches_replica(sample_model, market, least_trades=200, **WORK_IT_OUT)
    assert (
        terminal.deals["profit"].tolist()
        == backtest(sample_model, sample.slice(400)).deals["profit"].tolist()
    )


def test_a_live_account_trades_as_the_tester_does(sample, sample_model):
    march = on_clock(sample, "eu").between("2017-03-06", "2017-04-04")
    assert_matches_replica(sample_model, march, least_trades=200, tester=False, **WORK_IT_OUT)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("MqlRates rates[];", "MqlRates rates[]; ArraySetAsSeries(rates, true);"),
        ("TIMEFRAME, 1, window", "TIMEFRAME, 0, window"),
        ("[COLUMN_LONG_UNITS] = HeldUnits(symbol, true)", "[COLUMN_LONG_UNITS] = HeldUnits(symbol, false)"),
    ],
    ids=["reversed bars", "the forming bar", "a wrong account input"],
)
def test_a_broken_ea_fails_the_comparison(sample, sample_model, old, new):
    with pytest.raises(AssertionError, match="EA and replica differ"):
        assert_matches_replica(sample_model, sample.slice(100, 300), edit=("GraphInput.mqh", old, new))


def test_no_deals_is_nothing_compared(sample, sample_model):
    at_rollover = sample.between("2017-02-07 22:00", "2017-02-08 00:00")
    with pytest.raises(AssertionError, match="nothing compared"):
        assert_matches_replica(sample_model, at_rollover)


@pytest.mark.parametrize(
    ("settings", "reads_account", "seen"),
    [
        ({"account": "netting", "lifetime_bars": 9}, False, {"lifetime"}),
        ({"preset": "article"}, True, set()),
        ({"account": "netting"}, True, set()),
        ({"stop_loss_percent": 0.15, "take_profit_percent": 0.2}, True, {"sl", "tp"}),
        ({"stop_loss_percent": 0.15, "take_profit_percent": 0.2, "account": "netting"}, False, {"sl", "tp"}),
        ({"close_before_weekend": True, "lifetime_bars": 5}, False, {"weekend", "lifetime"}),
        (
            {"deposit": 1000, "max_daily_loss_percent": 3, "max_drawdown_percent": 19},
            False,
            {"daily loss limit", "drawdown limit"},
        ),
        ({"deposit": 130, "max_daily_loss_percent": 0, "max_drawdown_percent": 0}, False, {"margin (10019)"}),
    ],
    ids=[
        "netting",
        "article",
        "netting account reader",
        "stops",
        "netting stops",
        "weekend",
        "loss limits",
        "margin",
    ],
)
def test_each_rule_is_the_replicas(sample, settings, reads_account, seen):
    market = sample.slice(0, 1000)
    model = busy_model(market, Settings(**settings), reads_account=reads_account)
    terminal = assert_matches_replica(model, market, least_trades=200)
    assert seen <= comments(terminal)
    assert ("in/out" in set(terminal.deals["direction"])) == model.manifest.rules.netting


@pytest.mark.parametrize("seed", range(12))
def test_loss_limits_close_where_the_replica_says_whatever_else_is_in_the_bar(sample, limited_models, seed):
    draw = random.Random(seed)
    model = limited_models[seed % 2]
    rules = model.manifest.rules.replace(
        netting=seed % 4 == 2,
        max_daily_loss_percent=draw.choice([0.4, 1]),
        max_drawdown_percent=draw.choice([0, 4]),
        stop_loss_percent=draw.choice([0, 0.1, 0.2]),
        take_profit_percent=draw.choice([0, 0.15]),
        slippage_points=draw.choice([0, 1.5]),
    )
    first = draw.randrange(5000)
    model, market = model.amended(rules=rules), sample.slice(first, first + 300)
    assert_matches_replica(model, market, tester=seed % 3 > 0)
    assert "loss limit" in set(backtest(model, market).deals["comment"])


@pytest.fixture(scope="module")
def limited_models(sample):
    """One holds one side at a time, and the other both."""
    return [busy_model(sample, Settings(deposit=1000), reads_account=both) for both in (False, True)]


@pytest.mark.parametrize("account", ["hedging", "netting"])
def test_the_spread_limit_is_the_replicas(account):
    bars = random_bars(500)
    bars["spread"] = np.random.default_rng(0).choice([10, 50, 51], len(bars))
    market = market_of(bars)
    model = busy_model(market, Settings(account=account)).amended(max_spread_points=50)
    terminal = assert_matches_replica(model, market, least_trades=100)
    refusals = (terminal.log["comment"] == "spread above 50 points").sum()
    assert refusals == backtest(model, market).held_back_orders > 30


def test_a_stop_out_is_the_replicas(sample):
    settings = Settings(deposit=60, leverage=500, max_daily_loss_percent=0, max_drawdown_percent=0)
    market = sample.slice(0, 400)
    assert "so" in comments(assert_matches_replica(busy_model(market, settings), market))


def test_commission_and_sessions_are_the_replicas(sample, sample_model):
    days = ("monday", "tuesday", "wednesday", "thursday", "friday")
    sessions = tuple(f"{day} 06:05-17:00" for day in days)
    market = with_specification(sample, sessions=sessions, commission_entry=3.5, commission_exit=3.5)
    terminal = assert_matches_replica(sample_model, market.slice(0, 1000), least_trades=200)
    assert "market closed (10018)" in comments(terminal)
    assert (terminal.deals["commission"] < 0).all()


@pytest.mark.parametrize("timeframe", ["H4", "D1"])
def test_long_timeframes_are_the_replicas(sample, timeframe):
    market = Market.of(resample(on_clock(sample, "ny+7").history, timeframe)).slice(0, 400)
    assert_matches_replica(busy_model(market), market, least_trades=100, **WORK_IT_OUT)


@pytest.mark.parametrize("names", [{"suffix": ".r"}, {"InpContextSymbols": "GBPUSD, USDCHF"}])
def test_context_symbols_with_their_own_gaps_reach_the_graph(names):
    others = [
        market_of(
            random_bars(700, seed).drop(index=range(5, 700, step)).reset_index(drop=True), symbol=symbol
        ).history
        for seed, step, symbol in ((1, 7, "GBPUSD"), (2, 3, "USDCHF"))
    ]
    market = market_of(random_bars(700), others=others)
    assert_matches_replica(
        busy_model(market, context=("GBPUSD", "USDCHF")), market, least_trades=200, **names
    )


@pytest.mark.parametrize(
    ("symbol", "level", "specification"),
    [
        (
            "USDJPY",
            140_000,
            {"digits": 3, "currency_base": "USD", "currency_profit": "JPY"},
        ),
        (
            "XAUUSD",
            190_000,
            {"digits": 2, "contract_size": 100, "currency_base": "XAU", "calc_mode": "cfd_leverage"},
        ),
    ],
)
def test_other_contracts_on_made_up_bars(symbol, level, specification):
    bars = random_bars(700, level=level, digits=specification["digits"])
    market = market_of(bars, EURUSD.replace(currency_margin="USD", **specification), symbol)
    assert_matches_replica(busy_model(market), market, least_trades=200)


@pytest.mark.parametrize(
    ("file", "account"),
    [
        ("USDJPY_H1_xm", "hedging"),
        ("XAUUSD_H1_vantage", "hedging"),
        ("EURUSD_H1_vantage", "netting"),
        ("GBPCAD_H1", "hedging"),
    ],
)
def test_real_brokers_bars_through_a_change_of_summer_time(reference_data, file, account):
    market = Market.load(reference_data / "history" / f"{file}.csv").between("2023-02-27", "2023-04-15")
    model = busy_model(market, Settings(account=account, deposit=100_000))
    assert_matches_replica(model, market, least_trades=200, **WORK_IT_OUT)


def test_a_practice_model_trades_on_a_chart_of_the_real_symbol():
    model = busy_model(Market.of(practice_history()).slice(0, 400))
    assert_matches_replica(model, random_market(200), least_trades=10)
