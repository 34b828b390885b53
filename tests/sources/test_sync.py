import errno
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from bridge.sources import sync as syncing
from bridge.sources.file import FileSource
from bridge.sources.merge import merge
from bridge.sources.source import Request
from offline.core.clock import TRADING_CLOCK
from offline.history import History, read
from offline.history.catalogue import PRICES
from tests.bar_files import hourly, write_export
from tests.markets import EURUSD

BARS = hourly(1200)
STORE = Path("history/EURUSD_H1.parquet")


@pytest.fixture
def sync(goexplore):
    def run(bars, *options, name="EURUSD_H1.csv"):
        return goexplore("sync", "--file", write_export(Path(name), bars), "--json", *options)

    return run


def test_a_file_fills_the_store_with_its_bars_as_given(sync):
    result = sync(BARS).json
    assert (Path(result["path"]), result["bars"], result["first"]) == (STORE, 1200, "2021-01-04 00:00:00")
    assert_frame_equal(pd.read_parquet(STORE).astype({"time": "datetime64[s]"}), BARS)
    assert STORE.with_suffix(".toml").exists()


def test_options_choose_the_timeframe_the_start_and_the_clock(sync):
    result = sync(BARS, "--timeframe", "h4", "--from", "2021-01-05", "--clock", "utc+3").json
    assert (result["timeframe"], result["bars"], result["clock"]) == ("H4", 294, "utc+3")


def test_a_clock_that_was_given_outlasts_later_syncs(sync):
    sync(BARS[:700], "--clock", "utc+2")
    assert sync(BARS).json["clock"] == "utc+2"


def test_terms_that_were_given_outlast_later_syncs(sync):
    Path("mine.toml").write_text("commission_entry = 7", encoding="utf-8")
    sync(BARS[:700], "--spec", "mine.toml")
    assert sync(BARS).json["specification"]["commission_entry"] == 7


def test_a_cross_names_the_pair_that_it_needs_until_it_is_there(sync):
    assert "USDCAD" in sync(BARS, name="GBPCAD_H1.csv").out
    sync(BARS, name="USDCADm_H1.csv")
    assert "USDCAD" not in sync(BARS, name="GBPCAD_H1.csv").out


@given(st.lists(st.tuples(st.integers(0, 1100), st.integers(2, 500)), min_size=2, max_size=4))
def test_pieces_of_one_feed_merge_to_their_union_in_any_order(pieces):
    parts = [BARS[start : start + length] for start, length in pieces]
    merged, *others = (History("EURUSD", "H1", part, EURUSD, TRADING_CLOCK) for part in parts)
    for other in others:
        merged = merge(merged, other, clock_given=False)
    assert_frame_equal(merged.bars, pd.concat(parts).drop_duplicates().sort_index().reset_index(drop=True))


@pytest.mark.parametrize("order", [1, -1])
def test_a_bar_exported_while_forming_loses_to_its_closed_form(sync, order):
    forming = BARS[:500].assign(close=BARS.close.mask(BARS.index == 499, BARS.open))
    for bars in [forming, BARS][::order]:
        sync(bars)
    assert_frame_equal(read(STORE).bars, BARS)


def test_a_file_without_spreads_erases_none(sync):
    sync(BARS)
    sync(BARS.assign(spread=0))
    assert_frame_equal(read(STORE).bars, BARS)


OTHER_FEEDS = {
    "differ in price": BARS.assign(**{name: BARS[name] + 2e-5 for name in PRICES}),
    "spreads differ at the same times": BARS.assign(spread=2),
    "the new one utc": BARS[700:].assign(time=BARS.time - pd.Timedelta(hours=2)),
    "usual spreads differ": BARS[700:].assign(spread=2),
}


@pytest.mark.parametrize("cause", OTHER_FEEDS)
def test_another_brokers_or_clocks_bars_are_refused(sync, cause):
    sync(BARS[:600])
    before = STORE.read_bytes()
    outcome = sync(OTHER_FEEDS[cause])
    assert (outcome.code, STORE.read_bytes()) == (2, before)
    assert cause in outcome.err


@pytest.mark.parametrize("content", [b"PAR1 and no more", BARS.to_parquet()], ids=["damaged", "foreign"])
def test_a_file_that_is_not_a_sound_store_is_never_overwritten(sync, content):
    STORE.parent.mkdir()
    STORE.write_bytes(content)
    assert (sync(BARS).code, STORE.read_bytes()) == (2, content)


def test_a_full_disk_leaves_the_store_whole(sync, monkeypatch):
    def fill_disk(table, file, **options):
        file.write(b"PAR1")
        raise OSError(errno.ENOSPC, "No space left on device")

    sync(BARS[:600])
    before = {path: path.read_bytes() for path in STORE.parent.iterdir()}
    monkeypatch.setattr("pyarrow.parquet.write_table", fill_disk)
    outcome = sync(BARS)
    assert outcome.code == 2
    assert "No space left" in outcome.err
    assert {path: path.read_bytes() for path in STORE.parent.iterdir()} == before


def test_a_sync_killed_while_writing_leaves_the_store_whole_and_unlocked(sync):
    sync(BARS[:600])
    program = (
        "import os, pyarrow.parquet as pq; from bridge.cli.main import main\n"
        "pq.write_table = lambda table, file, **_: (file.write(b'PAR1'), file.flush(), os._exit(9))\n"
        "main()"
    )
    command = [sys.executable, "-c", program, "sync", "--file", write_export(Path("EURUSD_H1.csv"), BARS)]
    assert subprocess.run(command, check=False).returncode == 9
    assert_frame_equal(read(STORE).bars, BARS[:600])
    assert sync(BARS).json["bars"] == 1200
    assert not list(STORE.parent.glob("*.partial"))


def test_concurrent_syncs_lose_no_bars(tmp_path, monkeypatch):
    write_store = syncing.write_store
    monkeypatch.setattr(syncing, "write_store", lambda *arguments: (time.sleep(0.1), write_store(*arguments)))
    files = [
        write_export(tmp_path / f"EURUSD_H1_{at}.csv", BARS[at : at + 300]) for at in range(0, 1200, 300)
    ]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda file: syncing.sync(FileSource(file), Request(), tmp_path / "history"), files))
    assert_frame_equal(read(tmp_path / STORE).bars, BARS)


def test_the_sample_is_stored_with_its_note(tmp_path):
    stored = read(syncing.store_sample(tmp_path).path)
    assert (len(stored.bars), str(stored.clock)) == (6225, "utc")
    assert "ask prices" in stored.notes[0]
