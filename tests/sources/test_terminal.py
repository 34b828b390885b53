import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from bridge.sources.connection import ERRORS, READING_CALLS, connect
from offline.history import read
from offline.market.market import Market
from tests.bar_files import hourly, write_export
from tests.fake_terminal import FakeTerminal

BARS = hourly(3000)
STORE = Path("history/EURUSD_H1.parquet")


@pytest.fixture
def terminal(monkeypatch):
    return lambda bars=BARS, names=("EURUSD",), **habits: FakeTerminal(
        dict.fromkeys(names, bars), **habits
    ).install(monkeypatch)


def findings(outcome):
    return " ".join(outcome.json["findings"])


@pytest.mark.parametrize("empty_answer", ["none", "empty", "stray"])
@pytest.mark.parametrize("habit", [{}, {"lazy_bars": 700}, {"stale_requests": 20}], ids=str)
def test_every_closed_bar_arrives_whatever_the_terminals_habits(
    goexplore, terminal, monkeypatch, empty_answer, habit
):
    monkeypatch.setattr("bridge.sources.terminal.PAGE_BARS", 800)
    terminal(empty_answer=empty_answer, **habit)
    assert goexplore("sync", "--json").json["bars"] == 2999
    assert_frame_equal(read(STORE).bars, BARS[:-1])


def test_history_that_never_catches_up_is_reported(goexplore, terminal):
    terminal(stale_requests=10**6)
    assert "still downloading" in findings(goexplore("sync", "--json"))


def test_a_terminal_that_is_offline_is_reported(goexplore, terminal):
    terminal(terminal={"connected": False})
    assert "not connected" in findings(goexplore("sync", "--json"))


def test_the_bar_limit_is_reported_and_raising_it_brings_the_older_bars(goexplore, terminal):
    terminal(max_bars=1000)
    outcome = goexplore("sync", "--json")
    assert outcome.json["bars"] == 999
    assert "limit of 1,000 bars cut the history" in findings(outcome)
    terminal()
    assert "limit" not in findings(goexplore("sync", "--json"))
    assert_frame_equal(read(STORE).bars, BARS[:-1])


def test_a_second_sync_asks_for_little_and_completes_the_forming_bar(goexplore, terminal):
    terminal(BARS[:2900].assign(close=BARS.close.mask(BARS.index == 2899, BARS.open)))
    goexplore("sync")
    fake = terminal()
    assert goexplore("sync", "--json").json["new_bars"] == 100
    assert_frame_equal(read(STORE).bars, BARS[:-1])
    assert fake.bars_served < len(BARS)


def test_a_sync_that_would_leave_a_hole_is_refused(goexplore, terminal):
    terminal(BARS[:500])
    goexplore("sync")
    terminal(max_bars=1000)
    assert "leave a gap" in goexplore("sync").err
    assert len(read(STORE).bars) == 499


@pytest.mark.parametrize("zone", ["JST-9", "PST8"])
def test_times_stay_the_servers_whatever_the_computers_zone(tmp_path, zone):
    environment = FakeTerminal({"EURUSD": BARS}).environment(tmp_path / "package") | {"TZ": zone}
    program = (
        "import bridge.sources.terminal as t; t.PAUSE_SECONDS = 0; from bridge.cli.main import main; main()"
    )
    subprocess.run(
        [sys.executable, "-c", program, "sync", "--from", "2021-01-05"],
        env=environment,
        cwd=tmp_path,
        check=True,
    )
    assert_frame_equal(read(tmp_path / STORE).bars, BARS[24:-1].reset_index(drop=True))


def test_a_suffix_is_listed_and_never_guessed(goexplore, terminal):
    terminal(names=("EURUSDm", "GBPUSDm"))
    outcome = goexplore("sync", "EURUSD")
    assert outcome.code == 2
    assert "It has EURUSDm. " in outcome.err
    assert not Path("history").exists()
    assert goexplore("sync", "EURUSDm", "--json").json["path"] == os.fspath(
        Path("history/EURUSDm_H1.parquet")
    )


def test_the_specification_is_the_terminals_and_the_account_stays_private(goexplore, terminal):
    fake = terminal(account={"margin_mode": 0, "leverage": 30}, symbols={"EURUSD": {"swap_rollover3days": 5}})
    outcome = goexplore("sync", "--json")
    terms = read(STORE).specification
    assert (terms.swap_long, terms.swap_short, terms.swap_triple_day) == (-8.25, 2.5, "friday")
    assert (terms.netting, terms.leverage, terms.stop_out_percent, terms.margin_hedged) == (
        True,
        30,
        30,
        50_000,
    )
    assert "swap_long" not in terms.assumed
    assert "commission_entry" in terms.assumed
    written = outcome.out.encode() + b"".join(path.read_bytes() for path in STORE.parent.iterdir())
    assert b"87654321" not in written
    assert b"Pat Trader" not in written
    assert set(fake.calls) <= {"initialize", "shutdown", *READING_CALLS}
    assert fake.calls[-1] == "shutdown"


def test_an_unmodelled_mode_is_stored_by_name(goexplore, terminal):
    terminal(symbols={"EURUSD": {"trade_calc_mode": 33, "swap_mode": 8}})
    goexplore("sync")
    terms = read(STORE).specification
    assert (terms.calc_mode, terms.swap_mode) == ("exch_futures", "reopen_bid")


@pytest.mark.parametrize(
    ("deals", "commission"),
    [
        ([], (None, 0)),
        ([{"volume": 2, "commission": -14}, {"entry": 1}], (7, 0)),
        ([{"commission": -3, "fee": -0.5}, {"entry": 1, "type": 1, "commission": -3.5}], (3.5, 3.5)),
        ([{}, {"entry": 1}, {"symbol": "XAUUSD", "commission": -9}], (0, 0)),
        ([{}, {"entry": 1}, {"type": 8, "symbol": "", "volume": 0}], (None, 0)),
    ],
    ids=["no deals", "on entry", "both sides", "free", "charged daily"],
)
def test_commission_comes_from_past_deals(goexplore, terminal, deals, commission):
    terminal(deals=deals)
    goexplore("sync")
    terms = read(STORE).specification
    assert (terms.commission_entry, terms.commission_exit) == commission


GOLD = {"trade_calc_mode": 2, "trade_contract_size": 100.0, "currency_margin": "USD"}
PRICE = BARS.close.iloc[-1]


@pytest.mark.parametrize(
    ("symbol", "habits", "margin_a_lot", "rate"),
    [
        ("EURUSD", {}, 1000 * PRICE * 1.0002, 1),
        ("EURUSD", {}, 1000 * PRICE * 3.33, 3.33),
        ("USDCHF", {}, 2000, 2),
        ("EURGBP", {"profit_rate": 1.3}, 1000 * PRICE * 1.3 * 5, 5),
        ("XAUUSD", {"symbols": {"XAUUSD": GOLD}}, 100 * PRICE * 0.005, 0.005),
        ("XAUUSD", {"symbols": {"XAUUSD": GOLD | {"margin_initial": 800.0}}}, 400, 0.5),
    ],
    ids=["plain", "raised", "dollar base", "cross", "cfd", "fixed margin"],
)
def test_the_margin_rate_gives_the_terminals_margin(goexplore, terminal, symbol, habits, margin_a_lot, rate):
    terminal(names=(symbol,), margins={symbol: margin_a_lot}, **habits)
    terms = goexplore("sync", symbol, "--json").json["specification"]
    assert (terms["margin_rate"], "margin_rate" in terms["assumed"]) == (rate, False)


def test_a_margin_that_the_terminal_does_not_give_stays_assumed(goexplore, terminal):
    terminal()
    assert "margin_rate" in goexplore("sync", "--json").json["specification"]["assumed"]


@pytest.mark.parametrize("options", [(), ("--file", "EURUSD_H1.csv")], ids=["terminal", "file"])
@pytest.mark.parametrize(
    ("start", "shorter"), [("2020-12-30", True), ("2021-01-01", False), ("2021-02-06", False)]
)
def test_history_that_is_shorter_than_asked_is_reported(goexplore, terminal, options, start, shorter):
    terminal()
    write_export(Path("EURUSD_H1.csv"), BARS)
    said = findings(goexplore("sync", "--from", start, "--json", *options))
    assert (f"shorter than --from asked: it begins on 2021-01-04, not {start}" in said) == shorter


@pytest.mark.parametrize(
    ("own_log", "ordinary_log", "named", "portable"),
    [
        ("20260105", None, "programs/terminal64.exe", True),
        ("20260105", None, "programs", True),
        ("20260105", "20250105", "programs", True),
        ("20250105", "20260105", "programs", False),
        (None, "20260105", "programs/terminal64.exe", False),
        ("20260105", "20250105", "MetaQuotes/Terminal/AB12", False),
    ],
)
def test_a_terminal_is_started_the_way_that_it_was_last_run(
    goexplore, terminal, monkeypatch, tmp_path, own_log, ordinary_log, named, portable
):
    monkeypatch.setenv("APPDATA", str(tmp_path))
    program, data = tmp_path / "programs" / "terminal64.exe", tmp_path / "MetaQuotes/Terminal/AB12"
    for folder, log in ((program.parent, own_log), (data, ordinary_log)):
        (folder / "logs").mkdir(parents=True)
        if log:
            (folder / "MQL5").mkdir()
            (folder / "logs" / f"{log}.log").touch()
    program.touch()
    (data / "origin.txt").write_text(str(program.parent), encoding="utf-16")
    fake = terminal()
    goexplore("sync", "--terminal", tmp_path / named)
    assert fake.started == (str(program), {"portable": portable})


def test_a_terminal_that_does_not_answer_is_waited_for_once_and_aloud(goexplore, terminal):
    fake = terminal(
        failures={"initialize": (-10003, "IPC initialize failed, Pipe server didn't answer in 60 sec")}
    )
    waiting, error = goexplore("sync", "EURUSD", "GBPUSD").err.splitlines()
    assert (waiting[:24], fake.calls.count("initialize")) == ("Waiting for the terminal", 1)
    assert "started, but did not answer" in error
    assert "could be started" not in error


def test_a_cross_brings_the_pair_with_its_own_suffix(goexplore, terminal):
    terminal(names=("GBPCADm", "USDCADz", "USDCADm"))
    goexplore("sync", "GBPCADm")
    assert sorted(path.stem for path in STORE.parent.glob("*.parquet")) == ["GBPCADm_H1", "USDCADm_H1"]
    assert len(Market.load("history/GBPCADm_H1.parquet").conversion.bars) == 2999


@pytest.mark.parametrize("code", [code for code in ERRORS if code != 1])
def test_each_last_error_is_explained(goexplore, terminal, code):
    terminal(failures={"initialize": (code, "Some text")})
    outcome = goexplore("sync")
    assert outcome.code == 2
    assert f"(error {code}, Some text). {ERRORS[code]}" in outcome.err


@pytest.mark.parametrize("call", [call for call in READING_CALLS if call != "copy_ticks_range"])
def test_a_link_that_breaks_at_any_call_stores_nothing(goexplore, terminal, call):
    terminal(failures={call: (-10005, "IPC timeout")}, account={"currency": "CHF"})
    outcome = goexplore("sync", "EURUSDx" if call == "symbols_get" else "EURUSD")
    assert (outcome.code, STORE.exists()) == (2, False)
    assert "did not answer in time" in outcome.err


def test_a_connection_cannot_send_an_order(terminal):
    terminal()
    with connect() as connection, pytest.raises(ValueError, match="not a reading call"):
        connection.ask("order_send", {})


def test_without_a_terminal_the_message_says_how_to_export(goexplore, monkeypatch):
    monkeypatch.setitem(sys.modules, "MetaTrader5", None)
    outcome = goexplore("sync")
    assert outcome.code == 2
    assert "Export Bars" in outcome.err
    assert "sync --file" in outcome.err


@pytest.mark.parametrize(
    "habits",
    [{"account": {"server": "Other-Live"}}, {"bars": BARS.assign(time=BARS.time + pd.Timedelta(hours=1))}],
    ids=["another server", "the server's clock moved"],
)
def test_other_bars_are_never_mixed_in(goexplore, terminal, habits):
    terminal(BARS[:1000])
    goexplore("sync")
    before = STORE.read_bytes()
    terminal(**habits)
    assert "never mixed" in goexplore("sync").err
    assert STORE.read_bytes() == before


def test_the_terminal_continues_its_own_export(goexplore, terminal):
    goexplore("sync", "--file", write_export(Path("EURUSD_H1.csv"), BARS[:1000]))
    terminal()
    goexplore("sync")
    assert_frame_equal(read(STORE).bars, BARS[:-1])
    assert read(STORE).server == "Fake-Demo"
