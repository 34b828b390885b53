"""Bids that dip where the spread widens unseen. Buying the dip earns in a backtest, and nowhere else."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks.verdicts import in_utc
from offline import Market
from offline.history.resample import resample
from offline.judge import evidence
from offline.market.doubtful_opens import doubtful_by_the_clock
from tests.judge.positions import follow_momentum, judge
from tests.markets import market_of, momentum, random_bars


@pytest.fixture(autouse=True)
def fewer_resamples(monkeypatch, any_sharpe_ratio):
    monkeypatch.setattr(evidence, "RESAMPLES", 200)


def dipped(bars, rows):
    opens = bars["open"] - 0.002 * rows
    return bars.assign(open=opens, low=np.minimum(bars["low"], opens))


def assumed(market):
    return Market.of(replace(market.history, clock_assumed=True))


def doubtful_times(market, day):
    times = market.bars["time"][doubtful_by_the_clock(market)]
    return list(times[times.dt.strftime("%Y-%m-%d") == day].dt.strftime("%H:%M"))


def assert_profit_but_no_edge(judgement):
    assert judgement.profit_interval[0] > 0
    assert judgement.verdict == "no edge"
    assert "bars hide the real spread" in judgement.reasons[0]


@pytest.mark.parametrize("hour", [9, 12])
def test_a_dip_is_no_edge_at_a_sessions_open_or_within_it(hour):
    bars = random_bars(3000, 1)
    bars = bars[bars["time"].dt.hour.between(9, 22)].reset_index(drop=True)
    dips = (bars["time"].dt.hour == hour).to_numpy()
    market = market_of(dipped(bars, dips))
    assert_profit_but_no_edge(judge(market, dips))
    assert any("edge of a session" in each for each in market.assumptions)


def test_a_rollover_dip_is_no_edge_where_a_market_without_weekends_hides_its_clock():
    bars = random_bars(3000, 1).assign(time=pd.date_range("2021-04-05", periods=3000, freq="h"))
    dips = bars["time"].dt.hour.isin([21, 22]).to_numpy()
    assert_profit_but_no_edge(judge(assumed(market_of(dipped(bars, dips))), dips))


def test_a_take_profit_that_fills_in_the_rollover_dip_is_no_edge():
    bars = random_bars(6000, 1)
    hours = bars["time"].dt.hour.to_numpy()
    bars = dipped(bars, 2 * np.isin(hours, [0, 1]))
    assert_profit_but_no_edge(judge(market_of(bars), -1 * (hours == 23), take_profit_percent=0.2))


def test_a_true_pattern_is_still_an_edge_in_short_sessions_on_an_assumed_clock():
    bars = random_bars(6000, 1, momentum)
    market = assumed(market_of(bars[bars["time"].dt.hour.between(9, 22)].reset_index(drop=True)))
    assert judge(market, follow_momentum(market)).verdict == "edge"


def test_weekends_rule_out_a_clock():
    assert doubtful_times(assumed(market_of(random_bars(500))), "2021-01-12") == ["00:00", "01:00"]


def test_a_european_servers_midnight_is_doubtful_beside_new_yorks_close():
    market = market_of(random_bars(200, start="2021-03-15"), clock="eu")
    assert doubtful_times(market, "2021-03-17") == ["00:00", "01:00", "23:00"]


def test_fine_bars_are_doubtful_for_an_hour_after_a_pause_and_ten_minutes_before():
    bars = random_bars(900, 1).assign(time=pd.date_range("2021-01-04", periods=900, freq="5min"))
    market = market_of(bars[bars["time"].dt.hour.between(10, 17)].reset_index(drop=True), timeframe="M5")
    assert doubtful_times(market, "2021-01-05") == [
        *(f"10:{at:02}" for at in range(0, 60, 5)),
        "17:50",
        "17:55",
    ]


@pytest.mark.parametrize(("clock", "weekdays"), [("utc", {6}), ("ny+7", set())])
def test_a_daily_bar_is_doubtful_only_if_it_opens_the_week_after_its_time(clock, weekdays):
    days = pd.bdate_range("2021-01-04", periods=60, freq="C", weekmask="Sun Mon Tue Wed Thu Fri")
    market = market_of(random_bars(60).assign(time=days), timeframe="D1", clock=clock)
    assert set(days[doubtful_by_the_clock(market)].day_of_week) == weekdays


@pytest.mark.parametrize(("timeframe", "dear"), [("H1", set()), ("H4", {"Sun 20:00"}), ("D1", {"Sun 00:00"})])
def test_a_utc_bar_that_holds_the_weeks_open_pays_the_rollover_surcharge(timeframe, dear):
    market = Market.of(resample(market_of(in_utc(random_bars(600)), clock="utc").history, timeframe))
    assert set(market.spread_points) <= {12, 42}
    assert set(market.bars["time"][market.spread_points == 42].dt.strftime("%a %H:%M")) == dear
    assert (market.slice(7).spread_points == market.spread_points[7:]).all()
