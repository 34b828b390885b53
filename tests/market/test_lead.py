"""A watched symbol on a wrong clock gives away the future. A true leader does not."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks.verdicts import in_utc
from offline import Market, UserError
from offline.core.clock import Clock
from offline.market.graph_input import graph_bars
from offline.market.lead import on_the_matching_clock, out_of_step, rows_seen
from tests.markets import market_of, momentum, random_bars, with_prices

OWN = random_bars(6000, 1, momentum)


def related(share=0.8):
    """A symbol whose moves correlate about `share` with those of OWN."""
    other = random_bars(6000, 2)
    opens, closes = (share * OWN[name] + (1 - share**2) ** 0.5 * other[name] for name in ("open", "close"))
    return with_prices(OWN, opens, closes)


def watch(bars, assumed=False):
    other = replace(market_of(bars, symbol="GBPUSD").history, clock_assumed=assumed)
    return graph_bars(market_of(OWN, others=[other]), 1, ["GBPUSD"])


def early(bars, hours, rows=slice(None)):
    times = bars["time"].copy()
    times[rows] -= pd.Timedelta(hours=hours)
    return bars.assign(time=times).drop_duplicates("time", keep="last").reset_index(drop=True)


@pytest.mark.parametrize("hours", [0, -3])
def test_a_symbol_on_the_right_clock_or_a_late_one_may_be_watched(hours):
    assert watch(early(related(), hours), assumed=True)[10:, -1].all()


@pytest.mark.parametrize("hours", [1, 3, 7])
def test_a_symbol_that_runs_ahead_is_refused_whatever_its_clock_says(hours):
    with pytest.raises(UserError, match=f"GBPUSD give away EURUSD's future.* up to {hours} bar"):
        watch(early(related(), hours))


def test_a_weak_lead_is_believed_only_on_known_clocks():
    assert watch(early(related(0.3), 2)).shape == (5999, 8)
    with pytest.raises(UserError, match="give away"):
        watch(early(related(0.3), 2), assumed=True)


def test_a_weak_lead_that_shares_its_busy_moments_is_refused():
    bars = related(0.3)
    wicks = OWN["high"] - OWN[["open", "close"]].max(axis=1)
    with pytest.raises(UserError, match="give away"):
        watch(early(bars.assign(high=bars[["open", "close"]].max(axis=1) + wicks), 2))


def test_a_true_lead_of_several_bars_passes_on_known_clocks():
    leader = related(0.4)
    lately = (leader["close"] - leader["open"]).rolling(4, min_periods=1).sum().shift(fill_value=0)
    drift = 0.15 * lately.cumsum()
    follower = with_prices(OWN, OWN["open"] + drift.shift(fill_value=0), OWN["close"] + drift, seed=5)
    other = market_of(leader, symbol="GBPUSD").history
    assert graph_bars(market_of(follower, others=[other]), 1, ["GBPUSD"])[:, -1].all()
    with pytest.raises(UserError, match="give away"):
        graph_bars(market_of(follower, others=[replace(other, clock_assumed=True)]), 1, ["GBPUSD"])


def test_a_symbol_that_is_busy_before_the_rest_is_out_of_step_whatever_its_direction():
    def busy_as_own(seed, hours):
        bars = random_bars(6000, seed)
        bars["high"] += 3 * (OWN["high"] - OWN[["open", "close"]].max(axis=1)).round(5)
        return market_of(early(bars, hours), symbol=f"S{seed}").history

    in_step = [busy_as_own(seed, 0) for seed in (2, 3, 4)]
    assert out_of_step(in_step) == set()
    assert out_of_step([*in_step, busy_as_own(5, 2)]) == {"S5"}


def test_the_hour_that_summer_time_repeats_shows_no_later_bar():
    bars = random_bars(12).assign(time=pd.date_range("2021-11-07", periods=12, freq="h"))
    own = replace(market_of(OWN).history, bars=bars, clock=Clock.parse("utc"))
    later = bars.assign(time=bars["time"] + pd.Timedelta(hours=1))
    watched = replace(own, bars=later, clock=Clock.parse("utc+1"))
    assert (np.diff(own.trading_seconds()) == 0).any()
    assert np.isin(np.arange(12) - rows_seen(own, watched), (0, 1)).all()


def test_a_clock_that_is_wrong_for_three_weeks_of_summer_time_is_refused():
    with pytest.raises(UserError, match="give away"):
        watch(early(related(), 1, np.isin(np.arange(6000), range(1200, 1560))))


def test_daily_bars_that_were_copied_onto_each_hour_of_their_day_are_refused():
    noise, bars = random_bars(30_000, 3), random_bars(30_000, 4)
    closes = (0.7 * bars["close"] + 0.7 * noise["close"]).groupby(bars["time"].dt.date).transform("last")
    other = market_of(noise, symbol="GBPUSD").history
    other = replace(other, bars=with_prices(noise, closes, closes))
    with pytest.raises(UserError, match="longer bars under finer times"):
        graph_bars(market_of(bars, others=[other]), 1, ["GBPUSD"])


def test_a_guessed_clock_gives_way_to_the_one_under_which_the_two_move_together():
    guessed = replace(market_of(in_utc(related()), symbol="GBPUSD").history, clock_assumed=True)
    assert str(on_the_matching_clock(market_of(OWN).history, guessed).clock) == "utc"
    unrelated = replace(guessed, bars=in_utc(random_bars(6000, 9)))
    assert on_the_matching_clock(market_of(OWN).history, unrelated).clock == unrelated.clock


def test_a_real_feed_on_european_summer_time_may_be_watched_from_one_on_americas(reference_data, tmp_path):
    shutil.copy(reference_data / "history" / "EURUSD_H1_raw.csv", tmp_path)
    shutil.copy(reference_data / "basket" / "GBPUSD_H1.parquet", tmp_path)
    market = Market.load(tmp_path / "EURUSD_H1_raw.csv", context=["GBPUSD"])
    assert str(market.others["GBPUSD"].clock) == "london+2"
    assert graph_bars(market.between("2015-01-01"), 1, ["GBPUSD"])[-1, -1] > 0
    with pytest.raises(UserError, match="--from"):  # until November 2014 it was an hour further out
        graph_bars(market, 1, ["GBPUSD"])
