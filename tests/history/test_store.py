import re

import pytest
from pandas.testing import assert_frame_equal

from offline.core.errors import UserError
from offline.history import read, store
from offline.history.sidecar import write_starter
from tests.bar_files import hourly, write_export


@pytest.fixture
def file(tmp_path):
    return write_export(tmp_path / "in" / "EURUSD_H1.csv", hourly(200))


@pytest.fixture
def path(tmp_path, file):
    store.write_store(read(file, clock="eu"), tmp_path / "EURUSD_H1.parquet")
    return tmp_path / "EURUSD_H1.parquet"


def test_a_store_gives_back_all_that_was_put_in(file, path):
    stored, original = read(path), read(file, clock="eu")
    assert_frame_equal(stored.bars, original.bars)
    assert vars(stored) | {"bars": None} == vars(original) | {"bars": None}


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:-100],
        lambda data: data[:2500] + b"\1\2" + data[2502:],
        lambda data: data.replace(b'"swap_long":-7', b'"swap_long":17'),
    ],
    ids=["empty", "cut short", "altered prices", "altered swap"],
)
def test_a_damaged_store_is_refused(path, damage):
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(UserError, match="is damaged"):
        read(path)


def test_a_newer_store_asks_for_an_upgrade(path, monkeypatch):
    monkeypatch.setattr(store, "FORMAT_VERSION", 0)
    with pytest.raises(UserError, match="format 2, newer"):
        read(path)


def test_a_store_is_not_read_as_another_symbol(path):
    with pytest.raises(UserError, match="holds EURUSD, not GBPUSD"):
        read(path, symbol="GBPUSD")


def test_the_starter_sidecar_sets_nothing_until_a_line_is_uncommented(path):
    before = read(path).specification
    sidecar = write_starter(read(path), path)
    assert read(path).specification == before
    text = sidecar.read_text()
    assert "(assumed)\n# swap_long = -7.0" in text

    sidecar.write_text(text.replace("# swap_long = -7.0", "swap_long = -9.5"))
    write_starter(read(path), path)
    after = read(path).specification
    assert after.swap_long == -9.5
    assert set(before.assumed) - set(after.assumed) == {"swap_long"}

    sidecar.write_text(re.sub(r"(?m)^# (?=\w+ = )", "", text))
    unmeasured = ("hourly_spread_points", "spreads_measured_on")
    assert read(path).specification == before.replace(assumed=unmeasured, commission_entry=3.5)


def test_the_spec_file_beats_the_sidecar(file, tmp_path):
    file.with_suffix(".toml").write_text('leverage = 30\nswap_long = -1\nclock = "utc+3"')
    (tmp_path / "mine.toml").write_text("leverage = 500")
    history = read(file, specification=tmp_path / "mine.toml")
    assert (history.specification.leverage, history.specification.swap_long) == (500, -1)
    assert (str(history.clock), history.clock_assumed) == ("utc+3", False)


def test_assumed_points_follow_digits_that_the_user_sets(path):
    path.with_suffix(".toml").write_text("digits = 6")
    assert read(path).specification.typical_cost_points == 100


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("swap_lng = 1", "swap_lng: no such name"),
        ("digits = 'five'", "digits"),
        ("leverage = 1:100", "not a TOML file"),
        ("swap_mode = 'interest_open'", "together"),
        ("clock = 'mars'", "not a clock rule"),
    ],
)
def test_a_faulty_sidecar_is_refused_with_its_cause(file, text, cause):
    file.with_suffix(".toml").write_text(text)
    with pytest.raises(UserError, match=cause):
        read(file)
