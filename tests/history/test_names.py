from pathlib import Path

import pytest

from offline.core.errors import UserError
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
    "HISTDATA_COM_ASCII_SPXUSD_M12024.zip": "SPXUSD",
    "DAT_ASCII_ACME_M1_2024.csv": "ACME",
    "NASDAQ_AAPL, 60.csv": "AAPL",
    "USA500.IDXUSD_Candlestick_1_Hour_BID.csv": "USA500.IDXUSD",
    "PEPE_USDT-5m.feather": "PEPEUSDT",
    "bars.csv": None,
    "H1.csv": None,
}


@pytest.mark.parametrize("name", NAMES)
def test_the_symbol_comes_from_the_files_name(name):
    assert symbol_in(Path(name)) == NAMES[name]


def test_a_nameless_file_says_which_symbol_is_assumed(tmp_path):
    history = read(write_export(tmp_path / "bars.csv", hourly(50)))
    assert history.symbol == "EURUSD"
    assert "EURUSD is assumed" in history.notes[0]


@pytest.mark.parametrize(
    ("name", "symbol"),
    [
        ("GBPUSDm/H1.csv", "GBPUSDm"),
        ("GBPUSD/H1/2021/01.csv", "GBPUSD"),
        ("gbpusd/bars.csv", "GBPUSD"),
        ("ACME/H1.csv", "ACME"),
    ],
)
def test_a_folder_names_the_symbol_where_the_file_does_not(tmp_path, name, symbol):
    assert read(write_export(tmp_path / name, hourly(50))).symbol == symbol


def test_a_file_named_for_its_timeframe_alone_asks_for_the_symbol(tmp_path):
    path = write_export(tmp_path / "my gold tests/H1.csv", hourly(50))
    with pytest.raises(UserError, match="Name the symbol"):
        read(path)
    assert read(path, symbol="GBPUSD").symbol == "GBPUSD"


def test_an_unknown_symbol_says_what_its_lot_is_taken_for_unless_that_is_given(tmp_path):
    path = write_export(tmp_path / "ACME_H1.csv", hourly(50))
    assert (
        "ACME is not a built-in symbol. It is taken for a share in USD with 10 a lot" in read(path).notes[0]
    )
    path.with_suffix(".toml").write_text("volume_min = 100")
    assert (read(path).specification.contract_size, read(path).notes) == (1, ())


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
