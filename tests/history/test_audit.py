from unittest.mock import Mock

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from offline.core.clock import TRADING_CLOCK
from offline.core.errors import UserError
from offline.history import History, read, usable
from offline.history.audit import audit
from offline.history.filler import find_filler
from offline.history.resample import resample
from tests.bar_files import hourly, write_export
from tests.markets import EURUSD, with_opens_that_move

BARS = hourly(1200).assign(spread=lambda bars: 10 + bars.index % 3)
PRICES = ["open", "high", "low", "close"]


def history_of(bars, timeframe="H1"):
    return History("EURUSD", timeframe, bars.sort_values("time", ignore_index=True), EURUSD, TRADING_CLOCK)


def changed(rows, **values):
    bars = BARS.copy()
    for name, value in values.items():
        bars.loc[rows, name] = value
    return bars


def test_sound_bars_have_no_finding_but_the_clock():
    assert audit(history_of(with_opens_that_move(BARS))) == ["Clock: ny+7."]


def test_weekends_and_nightly_closes_are_not_gaps():
    assert audit(history_of(BARS[BARS.time.dt.hour.between(16, 22)])) == ["Clock: ny+7."]


@pytest.mark.parametrize(
    ("bars", "finding"),
    [
        (BARS.drop(index=range(30, 40)), "Gaps: 1 besides weekends and regular closes, holidays included."),
        (BARS.drop(index=range(120, 240)), "The longest is 216 hours, after 2021-01-08 23:00:00."),
        (changed(range(50), spread=0), "Zero or missing spread: 50 of 1,200 bars"),
        (changed(range(600), spread=50), "placeholder spread: it never changes over 599 bars"),
        (changed(7, time=BARS.time[7] + pd.Timedelta("5min")), "Off the H1 grid: 1 bars, on 2021-01-04"),
        (changed(range(600), **{name: BARS[name] * 2 for name in PRICES}), "Jumps: 1 "),
    ],
)
def test_a_flaw_that_training_can_live_with_is_reported_and_kept(bars, finding):
    assert finding in " ".join(audit(history_of(bars)))
    assert len(usable(history_of(bars)).bars) == len(bars)


@pytest.mark.parametrize(
    "values", [{"high": 0.5}, {"low": 0.0}, {"close": 2.0}, {"high": 110.0}, dict.fromkeys(PRICES, 11.0)]
)
def test_an_impossible_bar_is_left_out_of_training(values):
    history = usable(history_of(changed(70, **values)))
    assert_frame_equal(history.bars, BARS.drop(index=70).reset_index(drop=True))
    assert history.notes[0].startswith("Impossible bars: 1 ")


def test_daily_bars_before_hourly_history_are_left_out_of_training(tmp_path):
    days = resample(history_of(BARS[:600]), "D1").bars
    history = read(write_export(tmp_path / "EURUSD.csv", pd.concat([days, BARS[600:]])))
    assert (history.timeframe, len(history.bars)) == ("H1", 625)
    assert_frame_equal(usable(history).bars, BARS[600:].reset_index(drop=True))
    assert "Daily bars inside H1 history: 25 " in usable(history).notes[0]


def test_hourly_bars_before_minute_history_are_left_out_of_training():
    minutes = BARS[100:].assign(time=pd.date_range(BARS.time[100], periods=1100, freq="min", unit="s"))
    assert len(usable(history_of(pd.concat([BARS[:100], minutes]), "M1")).bars) == 1100


def test_a_midnight_bar_that_gives_away_its_days_range_is_left_out():
    day = BARS[48:72]
    leaking = changed(48, high=day.high.max(), low=day.low.min(), tick_volume=day.tick_volume.sum())
    assert BARS.time[48] not in set(usable(history_of(leaking)).bars.time)
    assert len(usable(history_of(changed(48, tick_volume=50_000))).bars) == len(BARS)


@pytest.mark.parametrize("has_volume", [True, False])
def test_flat_weekend_filler_is_left_out(has_volume):
    bars = BARS.assign(tick_volume=BARS.tick_volume * has_volume)
    filled = bars.set_index("time").asfreq("h")
    filled = filled.fillna(dict.fromkeys(PRICES, filled.close.ffill()) | {"tick_volume": 0, "spread": 0})
    assert list(usable(history_of(filled.reset_index())).bars.time) == list(BARS.time)


def test_resampling_builds_bars_as_the_terminal_does():
    bar, parts = resample(history_of(BARS), "H4").bars.iloc[1], BARS[4:8]
    expected = [parts.open[4], parts.high.max(), parts.low.min(), parts.close[7], parts.tick_volume.sum(), 10]
    assert list(bar) == [pd.Timestamp("2021-01-04 04:00"), *expected]
    assert set(resample(history_of(BARS), "W1").bars.time.dt.day_name()) == {"Sunday"}


def test_resampling_drops_the_bars_that_the_export_cut_short():
    history = resample(history_of(BARS[2:42]), "H4")
    assert_frame_equal(history.bars, resample(history_of(BARS[4:40]), "H4").bars)
    assert len(history.bars) == 9


def test_bars_cannot_be_made_finer():
    with pytest.raises(UserError, match="H1 bars cannot be made into M15"):
        resample(history_of(BARS), "M15")


def test_real_daily_bars_are_found_and_clean_feeds_lose_nothing(reference_data):
    bitcoin = usable(read(reference_data / "history/BTCUSD_H1.csv"))
    assert f"{bitcoin.bars.time[0]:%Y-%m}" == "2017-04"
    for name in ("EURUSD_H1_vantage", "XAUUSD_H1_vantage", "US500_H1", "USDJPY_H1_xm"):
        history = read(reference_data / f"history/{name}.csv")
        assert len(usable(history).bars) == len(history.bars)


def test_news_at_midnight_is_not_a_daily_bar():
    day = BARS[48:72]
    spike = changed(48, high=day.high.max() + 0.002, low=day.low.min() - 0.002, tick_volume=30_000)
    assert len(usable(history_of(spike)).bars) == len(BARS)


def test_bars_are_searched_once_unless_they_are_edited(tmp_path, monkeypatch):
    monkeypatch.setattr("offline.history.audit.find_filler", search := Mock(wraps=find_filler))
    history = read(write_export(tmp_path / "EURUSD.csv", BARS))
    assert (len(usable(history).bars), search.call_count) == (len(BARS), 1)
    history.bars.loc[70, "high"] = 0.5
    assert len(usable(history).bars) == len(BARS) - 1
