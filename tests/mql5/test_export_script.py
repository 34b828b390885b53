import tomllib

import numpy as np
import pandas as pd
import pytest

from bridge.deploy.expert import write_export_script
from bridge.sources import spreads
from bridge.sources.ticks import Collector
from offline import Settings, history
from offline.core.rules import Rules
from offline.core.specification import CALC_MODES, SWAP_MODES
from offline.core.timeframe import SECONDS
from offline.history.history import seconds_of
from offline.history.resample import resample
from offline.market.market import Market
from tests.harness.terminal import Program, Terminal
from tests.harness.venue import ACCOUNT_NUMBER, Venue
from tests.markets import EURUSD, market_of, random_bars

BROKER = EURUSD.replace(
    volume_max=37,
    margin_hedged=50_000,
    margin_rate=1.5,
    swap_triple_day="friday",
    sessions=("monday 00:05-12:00", "monday 13:00-24:00", "sunday 23:00-24:00"),
    deposit_currency="EUR",
    leverage=30,
    netting=True,
    stop_out_percent=20,
)
UNKNOWN = {
    "commission_entry",
    "commission_exit",
    "commission_unit",
    "typical_cost_points",
    "typical_cost_percent",
}
UNKNOWN |= {"daily_move_percent", "tick_value_ratio", "slippage_points", "assumed"}
MEASURED = {"hourly_spread_points", "spreads_measured_on"}
BARS = random_bars(600)  # five weeks


@pytest.fixture(scope="module")
def script(tmp_path_factory):
    return Program.of(write_export_script(tmp_path_factory.mktemp("script")))


@pytest.fixture
def export(script):
    def run(specification=BROKER, ticks=None, timeframe="H1", **settings):
        market = Market.of(resample(market_of(BARS, specification).history, timeframe)).slice(-1)
        terminal = Terminal(Venue.of(market, Rules.resolve(Settings(), specification, timeframe)), **settings)
        if ticks is not None:
            terminal.add_ticks(ticks)
        terminal.run_script(script)
        return terminal

    return run


def exported_values(terminal):
    (content,) = (content for name, content in terminal.files.items() if name.endswith(".toml"))
    return tomllib.loads(content.decode())


def ticks_of(bars, opening_points):
    """Two in each bar: the first at that spread, and a later one at 2 points."""
    parts = (
        pd.DataFrame(
            {"time": bars["time"] + pd.Timedelta(seconds=late), "bid": 1.1, "ask": 1.1 + points / 1e5}
        )
        for late, points in ((3, opening_points), (1800, 2))
    )
    return pd.concat(parts).sort_values("time", ignore_index=True)


def test_the_files_read_back_as_the_closed_bars_and_the_brokers_specification(export, tmp_path):
    terminal = export(withheld_bars=500)
    assert sorted(terminal.files) == ["Files\\EURUSD_H1.csv", "Files\\EURUSD_H1.toml"]
    for name, content in terminal.files.items():
        assert str(ACCOUNT_NUMBER).encode() not in content
        (tmp_path / name.removeprefix("Files\\")).write_bytes(content)
    read = history.read(tmp_path / "EURUSD_H1.csv")
    assert (read.symbol, read.timeframe) == ("EURUSD", "H1")
    pd.testing.assert_frame_equal(read.bars, BARS.iloc[:-1], check_dtype=False)
    known = dict(BROKER).keys() - UNKNOWN - MEASURED
    assert exported_values(terminal).keys() == known
    assert read.specification.model_dump(include=known) == BROKER.model_dump(include=known)
    assert not known & set(read.specification.assumed)


def test_modes_have_the_specifications_names(export):
    for name, modes in (("calc_mode", CALC_MODES), ("swap_mode", SWAP_MODES), ("swap_triple_day", ["none"])):
        for mode in modes:
            assert exported_values(export(BROKER.replace(**{name: mode})))[name] == mode
    assert (
        exported_values(export(SYMBOL_TRADE_CALC_MODE="SYMBOL_CALC_MODE_FUTURES"))["calc_mode"] == "futures"
    )


def test_what_the_terminal_does_not_know_is_left_out(export):
    values = exported_values(
        export(EURUSD, ACCOUNT_MARGIN_SO_MODE="ACCOUNT_STOPOUT_MODE_MONEY", margin_rate=0)
    )
    assert not {"stop_out_percent", "margin_rate", "sessions"} & values.keys()


def test_a_history_cut_by_max_bars_is_reported(export):
    assert "Max bars in chart cut the history" in export(TERMINAL_MAXBARS=300).said("alerts")
    assert "Max bars" not in export().said("alerts")


@pytest.mark.parametrize(
    ("settings", "words"), [({}, "already exists"), ({"InpReplace": True, "disk_full": True}, "Cannot write")]
)
def test_an_earlier_export_is_replaced_only_when_asked_and_only_whole(export, settings, words):
    earlier = {"Files\\EURUSD_H1.toml": b"commission_entry = 3"}
    terminal = export(**earlier, **settings)
    assert terminal.files == earlier
    assert words in terminal.said("alerts")
    assert "digits" in exported_values(export(**earlier, InpReplace=True))


@pytest.mark.parametrize("withheld_ticks", [0, 2])
def test_spreads_are_the_mean_at_bars_first_ticks_over_the_last_four_weeks(export, tmp_path, withheld_ticks):
    week = np.arange(len(BARS)) // 120
    opening = BARS["time"].dt.hour + np.array([1000, 10, 20, 30, 41])[week]
    terminal = export(ticks=ticks_of(BARS, opening), withheld_ticks=withheld_ticks)
    for name, content in terminal.files.items():
        (tmp_path / name.removeprefix("Files\\")).write_bytes(content)
    read = history.read(tmp_path / "EURUSD_H1.csv").specification
    days = np.reshape(read.hourly_spread_points, (7, 24))
    assert days[:4].tolist() == [[hour + 25.25 for hour in range(24)]] * 4
    assert days[4].tolist() == [hour + 220.2 for hour in range(24)]  # the day four weeks before the last
    assert (days[5:] == -1).all()
    assert read.spreads_measured_on == BARS["time"].iloc[-1].date()
    assert "opens of 504 bars" in terminal.said("alerts")


def test_ticks_that_start_within_a_bar_or_lack_a_price_measure_no_open(export):
    ticks = ticks_of(BARS[-3:], 30)[1:].reset_index(drop=True)
    ticks.loc[3, "ask"] = 0
    assert exported_values(export(ticks=ticks))["hourly_spread_points"][117:120] == [-1, 30, 2]


@pytest.mark.parametrize(
    "options",
    [{}, {"ticks": ticks_of(BARS, 0)}, {"ticks": ticks_of(BARS, 30), "withheld_ticks": 1000}],
    ids=["none", "no spread", "never whole"],
)
def test_without_ticks_it_writes_no_spreads_and_says_so(export, options):
    terminal = export(**options)
    assert not MEASURED & exported_values(terminal).keys()
    assert "No spreads are measured" in terminal.said("alerts")


@pytest.mark.parametrize("timeframe", ["H1", "H4", "D1"])
def test_the_script_and_sync_measure_the_same_spreads(export, timeframe):
    draw, recent = np.random.default_rng(0), BARS["time"][-400:]
    times = recent.repeat(6) + pd.to_timedelta(draw.integers(0, 3600, 6 * len(recent)), "s")
    ticks = pd.DataFrame({"time": times.sort_values().to_numpy(), "bid": 1.1})
    ticks["ask"] = 1.1 + draw.integers(-2, 60, len(ticks)) / 1e5  # a few are crossed
    ticks = ticks.drop(index=range(900, 1100))
    stored = resample(market_of(BARS).history, timeframe)
    collector = Collector()
    collector.add(seconds_of(ticks), ticks["bid"].to_numpy(), ticks["ask"].to_numpy())
    opening = spreads.opening_spreads(collector.ticks(), stored)
    expected = spreads.profile_of(opening, stored.clock, ticks["time"].iloc[-1].date())
    values = exported_values(export(ticks=ticks, timeframe=timeframe))
    assert expected.hours == 120 // int(SECONDS[timeframe] / 3600)
    np.testing.assert_allclose(values["hourly_spread_points"], expected.points, atol=0.011)  # a rounded half
    assert values["spreads_measured_on"] == expected.measured_on
