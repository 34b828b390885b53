import numpy as np
import pandas as pd
import pytest

from offline.core.clock import TRADING_CLOCK, ZONES, Clock
from offline.core.errors import UserError
from offline.history import read
from offline.history.audit import audit
from offline.history.clock_inference import infer_clock
from tests.bar_files import hourly

YEAR = pd.Series(pd.date_range("2021-01-04", "2022-01-01", freq="h", unit="s"))
WEEKDAYS = YEAR[YEAR.dt.day_of_week < 5]
UTC = Clock("utc", 0)


def on(rule, trading_times):
    clock = Clock.parse(rule)
    new_york = (trading_times - pd.Timedelta(hours=7)).dt.tz_localize(ZONES["ny"])
    return new_york.dt.tz_convert(ZONES[clock.zone]).dt.tz_localize(None) + pd.Timedelta(hours=clock.hours)


@pytest.mark.parametrize(
    ("rule", "time", "trading_time"),
    [
        ("utc", "2022-01-09 22:00", "2022-01-10 00:00"),
        ("utc", "2022-07-10 21:00", "2022-07-11 00:00"),
        ("eu", "2022-03-20 23:00", "2022-03-21 00:00"),
        ("eu", "2022-04-04 00:00", "2022-04-04 00:00"),
        ("GMT+3", "2022-01-10 01:00", "2022-01-10 00:00"),
    ],
)
def test_new_yorks_five_o_clock_is_midnight_on_the_trading_clock(rule, time, trading_time):
    seconds = Clock.parse(rule).trading_seconds(np.array([time], "datetime64[s]"))
    assert seconds[0] == pd.Timestamp(trading_time).timestamp()


def test_an_unknown_rule_lists_the_known_ones():
    with pytest.raises(UserError, match=r"ny\+7"):
        Clock.parse("Moscow")


@pytest.mark.parametrize(
    "rule", ["ny+7", "eu", "utc", "utc+2", "utc+3", "utc-5", "utc+9", "ny", "ny+5", "cet"]
)
@pytest.mark.parametrize(
    ("symbol", "hours"), [("EURUSD", (0, 23)), ("XAUUSD", (1, 23)), ("US500", (1, 23)), ("AAPL", (16, 22))]
)
def test_a_year_of_weeks_settles_the_clock(rule, symbol, hours):
    times = on(rule, WEEKDAYS[WEEKDAYS.dt.hour.between(*hours)])
    assert infer_clock(times, symbol, "H1") == (Clock.parse(rule), False)


@pytest.mark.parametrize("hours", [2, 3])
def test_a_market_moved_to_utc_without_summer_time_still_opens_at_midnight(hours):
    times = WEEKDAYS - pd.Timedelta(hours=hours)
    clock, _ = infer_clock(times, "EURUSD", "H1", UTC)
    assert list(clock.trading_seconds(times)) == list(WEEKDAYS.astype("int64"))


def test_a_false_utc_label_loses_to_the_weeks():
    assert infer_clock(WEEKDAYS, "EURUSD", "H1", UTC) == (TRADING_CLOCK, False)


@pytest.mark.parametrize(("day", "hour"), [(0, 0), (4, 23)])
def test_a_brokers_late_open_or_early_close_is_not_another_clock(day, hour):
    times = WEEKDAYS[(WEEKDAYS.dt.day_of_week != day) | (WEEKDAYS.dt.hour != hour)]
    assert infer_clock(times, "EURUSD", "H1")[0] == TRADING_CLOCK


@pytest.mark.parametrize(
    ("times", "symbol", "hint", "clock"),
    [
        (WEEKDAYS[:100], "EURUSD", None, TRADING_CLOCK),
        (WEEKDAYS[:700], "EURUSD", None, TRADING_CLOCK),
        (on("utc", WEEKDAYS[:700]), "EURUSD", None, UTC),
        (YEAR, "BTCUSD", None, TRADING_CLOCK),
        (YEAR, "BTCUSD", UTC, UTC),
        (WEEKDAYS[WEEKDAYS.dt.hour.between(3, 22)], "DE40", None, TRADING_CLOCK),
    ],
)
def test_an_unsettled_clock_is_the_best_guess_and_assumed(times, symbol, hint, clock):
    assert infer_clock(times, symbol, "H1", hint) == (clock, True)


@pytest.mark.parametrize(
    ("zone", "rule"), [("America/New_York", "ny"), ("Asia/Tokyo", "utc+9"), ("Asia/Kolkata", "utc")]
)
def test_a_files_own_offsets_put_its_bars_at_the_right_instants(tmp_path, zone, rule):
    bars = hourly(100, start="2021-03-11")
    bars["time"] = on("utc", bars.time)
    bars.assign(time=bars.time.dt.tz_localize("UTC").dt.tz_convert(zone)).to_csv(tmp_path / "EURUSD.csv")
    history = read(tmp_path / "EURUSD.csv")
    assert list(history.clock.trading_seconds(history.bars.time)) == list(UTC.trading_seconds(bars.time))
    assert history.clock == Clock.parse(rule)


REAL_CLOCKS = {
    "history/EURUSD_H1_vantage": "ny+7",
    "history/EURUSD_H1_raw": "ny+7",
    "history/EURUSD_M5": "ny+7",
    "history/XAUUSD_H1_vantage": "ny+7",
    "history/GBPCAD_H1": "ny+7",
    "history/USDCAD_H1": "ny+7",
    "history/EURUSD_H1_utc": "utc",
    "history/US500_H1": "utc",
    "history/USDJPY_H1_xm": "eu",
    "reports/bars/eurusd_h1_metaquotes": "eu",
}


@pytest.mark.parametrize("name", REAL_CLOCKS)
def test_real_feeds_get_their_known_clocks(reference_data, name):
    history = read(reference_data / f"{name}.csv")
    assert (history.clock, history.clock_assumed) == (Clock.parse(REAL_CLOCKS[name]), False)


def findings_for(tmp_path, times, symbol="EURUSD"):
    hourly(len(times)).assign(time=times.to_numpy()).to_csv(path := tmp_path / f"{symbol}.csv")
    history = read(path)
    return history, " ".join(audit(history))


@pytest.mark.parametrize("rule", ["ny+7", "eu", "utc", "ny"])
def test_a_clock_that_keeps_to_its_rule_has_no_finding(tmp_path, rule):
    holidays = WEEKDAYS.dt.is_month_end & (WEEKDAYS.dt.hour > 19)
    history, findings = findings_for(tmp_path, on(rule, WEEKDAYS[~holidays]))
    assert (history.clock_assumed, "The clock" in findings) == (False, False)


@pytest.mark.parametrize("closes_at", [22, 23])
def test_a_clock_that_changes_is_assumed_and_the_finding_says_when(tmp_path, closes_at):
    times = WEEKDAYS[(WEEKDAYS.dt.day_of_week < 4) | (WEEKDAYS.dt.hour <= closes_at)]
    history, findings = findings_for(
        tmp_path, on("utc+2", times).where(times < "2021-10-03", on("utc", times))
    )
    assert history.clock_assumed
    assert "UTC+2 until 2021-10-03, then UTC+0." in findings


def test_summer_time_that_is_applied_twice_fits_no_rule(tmp_path):
    twice = on("eu", WEEKDAYS) + (WEEKDAYS - on("utc+2", WEEKDAYS))
    history, findings = findings_for(tmp_path, twice)
    assert history.clock_assumed
    assert "no one rule fits" in findings


def test_a_close_that_leaves_the_rule_in_spring_and_autumn_is_found(tmp_path):
    years = pd.Series(pd.date_range("2017-01-02", "2022-01-01", freq="h", unit="s"))
    years = years[years.dt.day_of_week < 5]
    times = years.where(years < "2021", on("eu", years))
    history, findings = findings_for(tmp_path, times[times.dt.day_of_week < 5])
    assert (history.clock, history.clock_assumed) == (TRADING_CLOCK, True)
    assert "differ: 2021-03-15 to 2021-03-26; 2021-11-01 to 2021-11-05." in findings


def test_a_stated_clock_that_the_weeks_contradict_has_a_finding(tmp_path):
    hourly(600).to_csv(path := tmp_path / "EURUSD.csv")
    assert "The clock is not utc. By its weeks, it is UTC+2." in audit(read(path, clock="utc"))


@pytest.mark.parametrize(
    ("name", "where"),
    [
        ("cases/double_dst/EURUSD_H1.csv", "UTC+3 until 2025-03-09, then UTC+4 until 2025-03-30, then UTC+5"),
        ("basket/USDCAD_H1.parquet", "2020-03-09 to 2020-03-27"),
    ],
)
def test_reference_feeds_whose_clock_changes_say_where(reference_data, name, where):
    history = read(reference_data / name)
    assert history.clock_assumed
    assert where in " ".join(audit(history))
