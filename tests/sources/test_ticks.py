from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.sources.tick_clock import converted
from offline.core.clock import TRADING_CLOCK
from offline.history import read
from offline.history.clock_inference import RARE
from offline.market.market import Market
from tests.bar_files import hourly, write_export
from tests.fake_terminal import FakeTerminal
from tests.tick_files import ticks_of, week_of, write_tick_export

BARS = hourly(1440)  # twelve weeks, of which the last two are in American summer time
TICKS = ticks_of(BARS[240:480])
STORE = Path("history/EURUSD_H1.parquet")
WHOLE_WEEK = week_of(range(120))


def profile(path=STORE):
    return list(read(path).specification.hourly_spread_points)


def in_utc(frame):
    ahead = np.where(frame.time < "2021-03-14", 2, 3)
    return frame.assign(time=frame.time - pd.to_timedelta(ahead, "h"))


@pytest.fixture
def sync_bars(goexplore):
    def run(bars=BARS, *options, name="EURUSD_H1.csv"):
        assert goexplore("sync", "--file", write_export(Path(name), bars), *options).code == 0

    return run


@pytest.fixture
def sync_ticks(goexplore):
    def run(ticks=TICKS, *options, name="EURUSD_202101180000_202101292359.csv"):
        return goexplore("sync", "--file", write_tick_export(Path(name), ticks), "--json", *options)

    return run


def test_each_hour_gets_the_mean_spread_of_its_bars_first_ticks(sync_bars, sync_ticks):
    sync_bars()
    result = sync_ticks(
        ticks_of(BARS[240:480], lambda times: 20 + times.dt.hour + 5 * (times > "2021-01-24"))
    ).json
    assert profile() == week_of(range(120), lambda hour: 22.5 + hour % 24)
    assert (result["specification"]["spreads_measured_on"], result["new_bars"]) == ("2021-01-29", 0)
    assert "120 of the week's 168 hours, usually 34.0 points and at most 45.5" in result["findings"][0]
    assert Market.load(STORE).spread_points[5] == 28


def test_an_empty_cell_is_the_price_before_even_across_batches(sync_bars, sync_ticks, monkeypatch):
    """Each bar opens at the last close, so the bid of its first tick is left out."""
    monkeypatch.setattr("offline.history.table.BATCH_CHARACTERS", 1500)
    sync_bars()
    sync_ticks()
    assert profile() == WHOLE_WEEK


LAYOUTS = {
    "parquet labelled utc": lambda: TICKS.assign(time=TICKS.time.dt.tz_localize("UTC")).to_parquet(
        "t.parquet"
    ),
    "newest first": lambda: TICKS[::-1].to_csv("t.csv", index=False),
    "decimal commas": lambda: TICKS[["ask", "time", "bid"]].to_csv(
        "t.csv.gz", sep=";", decimal=",", index=False
    ),
    "milliseconds": lambda: TICKS.assign(time=TICKS.time.astype("datetime64[ms]").astype("int64")).to_csv(
        "t.csv", index=False
    ),
    "two symbols": lambda: (
        pd.concat([TICKS.assign(symbol="EURUSD"), TICKS.assign(symbol="GBPUSD", ask=TICKS.ask + 1)])
        .sort_values("time")
        .to_csv("t.csv", index=False)
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_other_layouts_give_the_same_spreads(goexplore, sync_bars, layout):
    sync_bars()
    LAYOUTS[layout]()
    goexplore("sync", "--file", next(Path().glob("t.*")))
    assert profile() == WHOLE_WEEK


def test_bars_with_a_bid_and_an_ask_beside_their_prices_are_bars(goexplore):
    BARS.assign(bid=BARS.close, ask=BARS.close + 1e-4).to_csv("EURUSD_H1.csv", index=False)
    assert goexplore("sync", "--file", "EURUSD_H1.csv", "--json").json["new_bars"] == len(BARS)


@pytest.mark.parametrize("order", [1, -1])
def test_bars_and_ticks_come_in_either_order(goexplore, order):
    files = [write_export(Path("EURUSD_H1.csv"), BARS), write_tick_export(Path("ticks.csv"), TICKS)][::order]
    result = goexplore("sync", "--file", files[0], "--file", files[1], "--json").json
    assert (result["new_bars"], result["specification"]["hourly_spread_points"]) == (len(BARS), WHOLE_WEEK)


def test_ticks_without_bars_say_what_is_missing(sync_ticks):
    outcome = sync_ticks()
    assert (outcome.code, Path("history").exists()) == (2, False)
    assert "holds ticks, not bars" in outcome.err


def test_every_stored_timeframe_is_measured_at_its_own_opens(sync_bars, sync_ticks):
    sync_bars()
    sync_bars(BARS, "--timeframe", "H4")
    sync_ticks()
    assert (profile(), profile("history/EURUSD_H4.parquet")) == (WHOLE_WEEK, week_of(range(0, 120, 4)))


def test_the_ticks_go_to_the_symbol_with_their_suffix(sync_bars, sync_ticks):
    sync_bars()
    sync_bars(name="EURUSDm_H1.csv")
    sync_ticks(name="EURUSDm_202101180000_202101292359.csv")
    assert (profile(), profile("history/EURUSDm_H1.parquet")) == ([], WHOLE_WEEK)
    assert "which symbol" in sync_ticks(name="ticks.csv").err


def test_a_bar_whose_first_ticks_are_missing_is_not_measured(sync_bars, sync_ticks):
    sync_bars()
    sync_ticks(pd.concat([TICKS[1:30], TICKS[61:90]]))
    assert profile() == week_of([*range(1, 10), *range(21, 30)])


def test_from_leaves_out_earlier_ticks(sync_bars, sync_ticks):
    sync_bars()
    sync_ticks(TICKS, "--from", "2021-01-29")
    assert profile() == week_of(range(96, 120))


def test_crossed_and_zero_quotes_are_passed_over_but_no_spread_is_one(sync_bars, sync_ticks):
    ticks = TICKS[:360].copy()
    ticks.loc[[3, 6, 9], "ask"] = [0, ticks.bid[6] - 1e-5, ticks.bid[9]]
    sync_bars()
    findings = sync_ticks(ticks).json["findings"]
    assert profile()[:5] == [20, 13, 13, 0, 24]
    assert findings[-1].startswith("2 ticks are left out")


OTHER_MARKET = ticks_of(hourly(1440, seed=1)[240:480])
REFUSED = {
    "ask below the bid": (TICKS.assign(bid=TICKS.ask, ask=TICKS.bid), "EURUSD.csv"),
    "show no spread": (TICKS.assign(ask=TICKS.bid), "EURUSD.csv"),
    "another symbol's or another broker's": (OTHER_MARKET, "EURUSD.csv"),
    "look like another symbol's. Name": (
        ticks_of(hourly(120, start="2021-03-29", level=140_000)),
        "ticks.csv",
    ),
    "ticks of GBPUSD, not EURUSD": (TICKS, "GBPUSD.csv"),
    "the open of no H1 bar": (TICKS[1:3], "EURUSD.csv"),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_ticks_that_cannot_be_these_bars_are_refused(sync_bars, sync_ticks, cause):
    sync_bars()
    before, (ticks, name) = STORE.read_bytes(), REFUSED[cause]
    outcome = sync_ticks(ticks, "EURUSD", name=name)
    assert (outcome.code, STORE.read_bytes()) == (2, before)
    assert cause in outcome.err


@pytest.mark.parametrize("stored", [1440, 240], ids=["same dates", "earlier bars"])
@pytest.mark.parametrize("weeks", [1, 2])
def test_ticks_in_utc_are_shifted_to_the_servers_bars(sync_bars, sync_ticks, stored, weeks):
    sync_bars(BARS[:stored])
    findings = sync_ticks(in_utc(ticks_of(BARS[360 : 360 + 120 * weeks]))).json["findings"]
    assert profile() == WHOLE_WEEK
    assert "shifted" in findings[1]


@pytest.mark.parametrize("stored", [1440, 960], ids=["same dates", "earlier bars"])
def test_the_rollover_keeps_its_hour_on_utc_bars_across_a_change_of_summer_time(
    sync_bars, sync_ticks, stored
):
    sync_bars(in_utc(BARS[:stored]))
    sync_ticks(ticks_of(BARS[1080:1320]))
    assert profile() == np.roll(WHOLE_WEEK, -3).tolist()
    assert Market.load(STORE).spread_points[5] == 25


def test_a_few_hours_on_a_clock_that_nothing_shows_need_it_stated(sync_bars, sync_ticks):
    sync_bars(in_utc(BARS[:240]))
    assert "clock cannot be told" in sync_ticks(ticks_of(BARS[365:368])).err
    sync_ticks(ticks_of(BARS[365:368]), "--clock", "ny+7")
    assert profile() == week_of([3, 4, 5], lambda hour: 22 + hour)


@given(st.sampled_from(RARE), st.integers(0, 5000))
def test_a_time_converts_to_the_same_moment(clock, hour):
    """On weekdays: an hour of the Sundays when clocks change has no time of its own."""
    times = pd.date_range("2021-01-01", periods=9000, freq="h")
    trading = times[times.day_of_week.isin([1, 2, 3, 4])][hour:][:1].to_numpy("datetime64[s]")
    shown = converted(trading.astype(np.int64), TRADING_CLOCK, clock)
    assert clock.trading_seconds(shown.astype("datetime64[s]")) == trading.astype(np.int64)


def test_a_few_hours_only_widen_a_fuller_profile_and_a_full_one_replaces_it(sync_bars, sync_ticks):
    sync_bars()
    sync_ticks()
    sync_ticks(ticks_of(BARS[600:603], lambda times: 15 + 40 * (times.dt.hour == 1)))
    assert profile() == [20, 55, *WHOLE_WEEK[2:]]
    sync_ticks(ticks_of(BARS[600:719], lambda times: 15))
    assert profile() == [15] * 119 + WHOLE_WEEK[119:]


def test_later_bars_keep_the_profile_even_from_a_store_that_has_none(goexplore, sync_bars, sync_ticks):
    sync_bars(BARS[:600])
    sync_ticks()
    sync_bars()
    Path("none.toml").write_text("hourly_spread_points = []", encoding="utf-8")
    sync_bars(BARS, "--spec", "none.toml")
    assert (profile(), read(STORE).specification.spreads_measured_on) == (WHOLE_WEEK, date(2021, 1, 29))


def test_a_sidecar_that_hides_the_measurement_is_named(sync_bars, sync_ticks):
    sync_bars()
    STORE.with_suffix(".toml").write_text(f"hourly_spread_points = {[9] * 168}", encoding="utf-8")
    assert "sets hourly_spread_points" in sync_ticks().out


def test_ticks_narrower_than_the_bars_record_are_called_another_accounts(sync_bars, sync_ticks):
    sync_bars()
    assert "another account's" not in sync_ticks().out
    assert "another account's" in sync_ticks(ticks_of(BARS[240:480], lambda times: 2)).out


@pytest.mark.parametrize("empty_answer", ["none", "empty"])
def test_the_terminal_gives_four_weeks_of_ticks_a_day_at_a_time(goexplore, monkeypatch, empty_answer):
    recent = ticks_of(BARS[936:])
    old = ticks_of(BARS[:936], lambda times: 500)
    ticks = {"EURUSD": pd.concat([old, recent])}
    fake = FakeTerminal({"EURUSD": BARS}, ticks=ticks, empty_answer=empty_answer).install(monkeypatch)
    assert goexplore("sync", "--json").json["specification"]["hourly_spread_points"] == WHOLE_WEEK
    assert fake.most_ticks_served == 72
    fake.calls.clear()
    goexplore("sync", "--tick-days", "0")
    assert ("copy_ticks_range" in fake.calls, profile()) == (False, WHOLE_WEEK)


@pytest.mark.parametrize(
    ("error", "said", "requests"),
    [
        (None, "no ticks", 29),
        ((-1, "Call failed"), "Call failed", 3),
        ((-10005, "IPC timeout"), "IPC timeout", 1),
    ],
)
def test_a_terminal_without_ticks_still_gives_its_bars(goexplore, monkeypatch, error, said, requests):
    fake = FakeTerminal({"EURUSD": BARS}, failures={"copy_ticks_range": error} if error else {})
    fake.install(monkeypatch)
    outcome = goexplore("sync", "--json")
    assert (outcome.code, profile(), fake.calls.count("copy_ticks_range")) == (0, [], requests)
    assert said in outcome.json["findings"][-1]


@pytest.mark.parametrize(
    ("name", "hours_behind"), [("EURUSD_H1_raw", 0), ("EURUSD_H1_utc", 3), ("EURUSD_M5", 0)]
)
def test_real_ticks_labelled_utc_land_on_the_bars_clock(goexplore, reference_data, name, hours_behind):
    folder = reference_data / "history"
    files = ("--file", folder / "EURUSD_ticks.parquet", "--file", folder / f"{name}.csv")
    assert goexplore("sync", *files, "--timeframe", "H1").code == 0
    ticks = pd.read_parquet(folder / "EURUSD_ticks.parquet")
    firsts = ticks.groupby(ticks.time.dt.floor("h")).first()
    means = (
        ((firsts.ask - firsts.bid) * 1e5).groupby(24 * firsts.index.day_of_week + firsts.index.hour).mean()
    )
    assert np.roll(profile(), hours_behind)[:120] == pytest.approx(means.to_numpy(), abs=0.01)
