from pathlib import Path

import pytest

from offline.history import read
from tests.bar_files import hourly, write_export
from tests.fake_terminal import FakeTerminal

BARS = {"EURUSD": hourly(400), "GBPUSD": hourly(300, seed=1, level=130_000)}


def counts():
    return {path.stem: len(read(path).bars) for path in Path("history").glob("*.parquet")}


def file_options(*names):
    return [part for name in names for part in ("--file", name)]


@pytest.fixture
def files(goexplore):
    return [write_export(Path(f"{symbol}_H1.csv"), bars) for symbol, bars in BARS.items()]


@pytest.mark.parametrize("arguments", [("EURUSD", "GBPUSD"), ("EURUSD,GBPUSD",)])
def test_each_symbol_is_synced_over_one_connection(goexplore, monkeypatch, arguments):
    fake = FakeTerminal(BARS).install(monkeypatch)
    result = goexplore("sync", *arguments, "--json").json
    assert [each["symbol"] for each in result["synced"]] == list(BARS)
    assert (counts(), fake.calls.count("initialize")) == ({"EURUSD_H1": 399, "GBPUSD_H1": 299}, 1)


def test_a_symbol_that_fails_loses_no_other(goexplore, monkeypatch):
    FakeTerminal(BARS).install(monkeypatch)
    outcome = goexplore("sync", "EURUSD", "NONE", "GBPUSD", "--json")
    assert (outcome.code, outcome.json["failed"], len(counts())) == (2, ["NONE"], 2)
    assert "no symbol named NONE" in outcome.err


@pytest.mark.parametrize("symbols", [(), ("GBPUSD", "EURUSD")])
def test_each_file_goes_to_its_own_symbol(goexplore, files, symbols):
    assert goexplore("sync", *symbols, *file_options(*files)).code == 0
    assert counts() == {"EURUSD_H1": 400, "GBPUSD_H1": 300}


def test_nameless_files_take_the_symbols_in_order(goexplore, files):
    goexplore("sync", *BARS, *file_options(files[0].rename("one.csv"), files[1].rename("two.csv")))
    assert counts() == {"EURUSD_H1": 400, "GBPUSD_H1": 300}


def test_a_file_that_fails_loses_no_other(goexplore, files):
    outcome = goexplore("sync", *file_options(files[0], "missing.csv", files[1]))
    assert (outcome.code, len(counts())) == (2, 2)
    assert "missing.csv" in outcome.err
    assert "GBPUSD H1: 300 bars" in outcome.out


def test_files_of_one_symbol_give_one_result(goexplore):
    parts = [write_export(Path(f"EURUSD_H1_{at}.csv"), BARS["EURUSD"][at : at + 300]) for at in (0, 100)]
    result = goexplore("sync", *file_options(*parts), "--json").json
    assert (result["bars"], result["new_bars"]) == (400, 400)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("EURUSD", "GBPUSD", "--file", "EURUSD_H1.csv"), "which holds which"),
        (("--file", "EURUSD_H1.csv", "GBPUSD_H1.csv"), "Put --file before it"),
        (("--file", "EURUSD_H1.csv", "--tick-days", "5"), "not both"),
        (("--file", "ticks.csv", "--spec", "terms.toml"), "--spec goes with bars"),
    ],
)
def test_what_would_be_dropped_is_refused(goexplore, files, arguments, cause):
    Path("ticks.csv").write_text("time,bid,ask\n2021-01-04 00:00:01,1.1,1.2\n", encoding="utf-8")
    outcome = goexplore("sync", *arguments)
    assert (outcome.code, counts()) == (2, {})
    assert cause in outcome.err
