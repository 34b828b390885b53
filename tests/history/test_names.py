from pathlib import Path

import pytest

from offline.errors import UserError
from offline.history import find, read
from offline.history.names import store_path, symbol_in
from tests.bar_files import hourly, write_export

NAMES = {
    "EURUSD60.csv": "EURUSD",
    "eurusd.csv": "EURUSD",
    "eurusd_h1.csv": "EURUSD",
    "EURUSDDaily.csv": "EURUSD",
    "EURUSD=X.csv": "EURUSD",
    "EURUSD_H1_vantage.csv": "EURUSD",
    "EURUSD_H1_202401020000_202412312300.csv": "EURUSD",
    "EURUSDm_H1.csv": "EURUSDm",
    "EURUSD.pro_M15.csv": "EURUSD.pro",
    "EURUSD_i_H4.csv": "EURUSD_i",
    "FX_EURUSD, 1D.csv": "EURUSD",
    "EUR_USD Historical Data.csv": "EURUSD",
    "DAT_ASCII_GBPJPY_M1_201202.csv": "GBPJPY",
    "BTCUSDT-1h-2023-01.zip": "BTCUSDT",
    "US500.cash_H1.csv": "US500.cash",
    "GOLD_Daily.csv": "GOLD",
    "MSFT.US_H1.csv": "MSFT.US",
    "Volatility 75 Index_H1.csv": "Volatility 75 Index",
    "AAPL.csv": "AAPL",
    "bars.csv": None,
}


@pytest.mark.parametrize("name", NAMES)
def test_the_symbol_comes_from_the_files_name(name):
    assert symbol_in(Path(name)) == NAMES[name]


def test_a_nameless_file_says_which_symbol_is_assumed(tmp_path):
    history = read(write_export(tmp_path / "bars.csv", hourly(50)))
    assert history.symbol == "EURUSD"
    assert "EURUSD is assumed" in history.notes[0]


def test_a_symbol_cannot_lead_out_of_the_store(tmp_path):
    assert store_path(tmp_path, "../EUR/USD", "H1").parent == tmp_path


@pytest.mark.parametrize(
    ("files", "timeframe", "expected"),
    [
        ("USDCAD_H1.csv USDCAD_H1.toml GBPCAD_H1.csv", "H1", "USDCAD_H1.csv"),
        ("USDCAD_H1.csv USDCAD_H1.parquet", "H1", "USDCAD_H1.parquet"),
        ("USDCADm_H1.parquet", "H1", "USDCADm_H1.parquet"),
        ("USDCADm_H1.parquet USDCAD_H1.csv", "H1", "USDCAD_H1.csv"),
        ("USDCAD_M5.csv USDCAD_H1.csv", None, "USDCAD_H1.csv"),
        ("USDCAD_M5.csv", None, "USDCAD_M5.csv"),
        ("USDCAD_M5.csv", "H1", None),
        ("USDCAD247m_H1.csv", "H1", None),
    ],
)
def test_find_takes_the_closest_file(tmp_path, files, timeframe, expected):
    for name in files.split():
        (tmp_path / name).touch()
    assert find(tmp_path, "USDCAD", timeframe) == (expected and tmp_path / expected)


@pytest.mark.parametrize(
    "files", ["USDCAD_H1_a.csv USDCAD_H1_b.csv", "USDCADm_H1.parquet USDCAD.z_H1.parquet"]
)
def test_find_never_guesses(tmp_path, files):
    for name in files.split():
        (tmp_path / name).touch()
    with pytest.raises(UserError, match="Several files"):
        find(tmp_path, "USDCAD", "H1")


def test_a_symbol_that_windows_takes_for_a_device_is_stored_under_another_name(tmp_path):
    path = store_path(tmp_path, "CON.DE", "H1")
    path.touch()
    assert (path.name, find(tmp_path, "CON.DE")) == ("CON-DE_H1.parquet", path)
