"""The EA's clock is read through a graph whose score is the hour of the week in its `time` input."""

import dataclasses

import numpy as np
import onnx
import pandas as pd
import pytest

from offline.core.clock import ZONES, Clock
from offline.market.market import Market
from offline.model.folder import Check
from tests.harness import run_tester
from tests.harness.scripted import scripted_model
from tests.markets import EURUSD, market_of, random_bars

HOUR_GRAPH = """
<ir_version: 8, opset_import: ["" : 17]>
hours (double[rows, 7] bars, double[states, 8] account) => (float[decisions, states, 3] decision)
<int64[1] first = {0}, double[1, 1, 3] scale = {0, 0, 0.0002777777777777778}>
{
    time = Gather<axis = 1>(bars, first)
    row = Mul(time, scale)
    decision = Cast<to = 1>(row)
}
"""
BITCOIN = EURUSD.replace(currency_base="BTC", calc_mode="cfd")


def hour_model(market, clock):
    model = scripted_model(
        symbol=market.symbol, specification=market.specification, timeframe=market.timeframe, clock=clock
    )
    check = Check(bars=[[7200, 1, 1, 1, 1, 1, 0]], account=[0] * 8, decision=[0, 0, 2])
    return dataclasses.replace(
        model, graph=onnx.parser.parse_model(HOUR_GRAPH).SerializeToString(), checks=(check,)
    )


def server(rule, start="2021-01-04", weeks=58, opens_hour=0, every_day=False, **options):
    """Bars of the currency week, or of all seven days, as a server on that clock has them."""
    clock = Clock.parse(rule)
    trading = pd.date_range(start, periods=weeks * 168, freq="h")
    trading = trading if every_day else trading[(trading.day_of_week < 5) & (trading.hour >= opens_hour)]
    aware = (trading - pd.Timedelta(hours=7)).tz_localize(
        ZONES["ny"], ambiguous=False, nonexistent="shift_forward"
    )
    times = (aware.tz_convert(ZONES[clock.zone]).tz_localize(None) + pd.Timedelta(hours=clock.hours)).unique()
    return market_of(random_bars(len(times)).assign(time=times), clock=rule, **options)


def watch(market, stated="", trained="utc+9", **options):
    return run_tester(hour_model(market, trained), market, InpServerClock=stated, InpLot=1, **options)


def assert_tells_the_time(market, stated="", **options):
    decisions = watch(market, stated, **options).log.query("event == 'decision'")
    closed = market.history_seconds[market.first - 1 : market.stop - 1]
    np.testing.assert_array_equal(decisions["score"], closed / 3600)


def refusal(market, stated="", **options):
    terminal = watch(market.slice(-3), stated, **options)
    assert set(terminal.log["event"]) == {"refusal"}
    assert "will not trade. clock" in terminal.said("alerts")
    return terminal.log["comment"].iloc[0]


@pytest.mark.parametrize(
    ("rule", "start"),
    [("utc", "2006-03-06"), ("eu", "2006-03-06"), ("utc-5", "2007-03-05"), ("cet", "2024-03-04")],
)
def test_every_hour_converts_as_in_python_across_both_changes_of_summer_time(rule, start):
    market = server(rule, start, weeks=36, every_day=True, symbol="BTCUSD", specification=BITCOIN)
    assert_tells_the_time(market.slice(1, 5 * 168), rule)
    assert_tells_the_time(market.slice(-4 * 168), rule)


@pytest.mark.parametrize("tester", [True, False])
@pytest.mark.parametrize("rule", ["ny+7", "eu", "utc", "utc+3"])
def test_the_clock_is_worked_out_while_only_america_has_summer_time(rule, tester):
    assert_tells_the_time(server(rule, weeks=63).slice(-130), tester=tester)


def test_the_clock_is_worked_out_under_the_lowest_bar_limit():
    assert_tells_the_time(server("eu").slice(-3), tester=False, TERMINAL_MAXBARS=5000)


def test_a_test_on_a_server_that_opens_late_takes_the_models_clock_only_if_none_fits_better():
    late = server("ny+7", opens_hour=1).slice(-30)
    assert_tells_the_time(late, trained="ny+7")
    assert "does not settle" in refusal(late, trained="utc")


def test_a_symbol_without_weekends_takes_the_clock_from_the_servers_eurusd():
    coin = server("eu", every_day=True, symbol="BTCUSD", specification=BITCOIN).slice(-30)
    assert_tells_the_time(coin, others=[server("eu").history], suffix="m")
    assert "does not settle" in refusal(coin)
    assert "does not settle" in refusal(coin, tester=False)
    assert_tells_the_time(coin, "eu", tester=False)


def test_gold_opening_an_hour_late_is_not_taken_for_another_clock():
    gold = server("utc", opens_hour=1, symbol="XAUUSD", specification=EURUSD.replace(currency_base="XAU"))
    assert_tells_the_time(gold.slice(-30))


@pytest.mark.parametrize("tester", [True, False])
def test_a_stated_clock_that_is_contradicted_stops_trading(tester):
    assert "ny+7 is contradicted" in refusal(server("utc"), "ny+7", tester=tester)


def test_a_computer_clock_that_contradicts_the_history_stops_trading():
    assert "contradicted" in refusal(server("ny+7"), tester=False, computer_clock_error=3600)
    assert_tells_the_time(server("ny+7").slice(-3), tester=False, computer_clock_error=300)


@pytest.mark.parametrize(
    ("file", "rule"),
    [
        ("EURUSD_H1_vantage", "ny+7"),
        ("XAUUSD_H1_vantage", "ny+7"),
        ("USDJPY_H1_xm", "london+2"),
        ("EURUSD_H1_utc", "utc"),
        ("US500_H1", "utc"),
    ],
)
def test_real_servers_clocks_are_worked_out(reference_data, file, rule):
    folder = reference_data / "history"
    market = Market.load(folder / f"{file}.csv").between("2025-03-12", "2025-03-13")
    others = [Market.load(folder / "EURUSD_H1_utc.csv").history] if file == "US500_H1" else []
    assert market.clock == Clock.parse(rule)
    for tester in (True, False):
        assert_tells_the_time(market, tester=tester, others=others)
