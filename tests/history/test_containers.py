import gzip
import json
import zipfile

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from offline.core.errors import UserError
from offline.history import find, read
from tests.bar_files import export_table, hourly

BARS = hourly(300)
BARE = BARS.assign(spread=0)
COUNTED = BARS.assign(time=BARS.time.astype("int64") * 1000).drop(columns="spread")


def test_a_workbook_is_read_from_its_one_sheet_of_bars(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "EURUSD.xlsx") as book:
        pd.DataFrame({"note": ["Hourly bars"]}).to_excel(book, sheet_name="About")
        BARS.to_excel(book, sheet_name="Bars", startrow=2, startcol=1, index=False)
    assert_frame_equal(read(path).bars, BARS)


def test_a_workbook_may_have_cells_of_dates_and_of_times(tmp_path):
    cells = export_table(BARS).assign(**{"<DATE>": BARS.time.dt.normalize(), "<TIME>": BARS.time.dt.time})
    cells.to_excel(path := tmp_path / "EURUSD.xlsx", index=False)
    assert_frame_equal(read(path).bars, BARS)


def test_a_workbook_with_two_sheets_of_bars_is_refused(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "EURUSD.xlsx") as book:
        for name in ("Bid", "Ask"):
            BARS[:20].to_excel(book, sheet_name=name)
    with pytest.raises(UserError, match="Bid, Ask"):
        read(path)


def test_feather_is_read(tmp_path):
    BARS.to_feather(path := tmp_path / "EURUSD.feather")
    assert_frame_equal(read(path).bars, BARS)


def test_freqtrades_json_is_read_plain_or_compressed(tmp_path):
    text = json.dumps(COUNTED.to_numpy(object).tolist()).encode()
    for name, content in (("EUR_USD-1h.json", text), ("EUR_USD-1h.json.gz", gzip.compress(text))):
        (tmp_path / name).write_bytes(content)
        assert_frame_equal(read(tmp_path / name).bars, BARE)


@pytest.mark.parametrize("orient", ["records", "split", "columns", "index"])
def test_json_from_pandas_is_read(tmp_path, orient):
    bars = BARS if orient == "records" else BARS.set_index("time")
    bars.to_json(path := tmp_path / "EURUSD.json", orient=orient, date_format="iso")
    assert_frame_equal(read(path).bars, BARS)


def test_an_archive_may_hold_notes_beside_the_bars(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "EURUSD.zip", "w") as archive:
        archive.writestr("bars.csv", BARS.to_csv())
        archive.writestr("status.txt", "No gaps")
        archive.writestr("__MACOSX/._bars.csv", "")
    assert_frame_equal(read(path).bars, BARS)


@pytest.mark.parametrize(
    ("suffix", "cause"),
    [
        ("xlsx", "damaged"),
        ("feather", "damaged"),
        ("json", "JSON"),
        ("xls", "workbook"),
        ("hst", "own format"),
    ],
)
def test_a_file_that_is_not_what_its_name_says_or_cannot_be_read_is_named(tmp_path, suffix, cause):
    (path := tmp_path / f"EURUSD.{suffix}").write_text("[[1, 2")
    with pytest.raises(UserError, match=cause):
        read(path)


@pytest.mark.parametrize("padding", range(3))
def test_no_letter_is_cut_in_two_wherever_it_falls(tmp_path, padding):
    bars = hourly(1500)
    text = " " * padding + bars.assign(note="通常の取引時間" * 4).to_csv(index=False)
    (path := tmp_path / "EURUSD.csv").write_text(text, encoding="utf-8")
    assert_frame_equal(read(path).bars, bars)


def test_a_json_file_beside_the_bars_does_not_hide_them(tmp_path):
    for name in ("EURUSD_H1.csv", "EURUSD_H1.json"):
        (tmp_path / name).touch()
    assert find(tmp_path, "EURUSD").suffix == ".csv"
