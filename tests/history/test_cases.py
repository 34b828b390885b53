"""Files that were once misread, each in the form of a public one."""

import pytest

from offline.history import read, usable


@pytest.mark.parametrize(
    ("name", "symbol", "timeframe", "count"),
    [
        ("midnight_spike/DOGEUSDT_H1.csv", "DOGEUSDT", "H1", 240),
        ("XAUUSDm/H1.csv", "XAUUSDm", "H1", 240),
        ("HISTDATA_COM_ASCII_SPXUSD_M12024.zip", "SPXUSD", "M1", 200),
        ("EURUSD_Daily.xlsx", "EURUSD", "D1", 120),
        ("russian/EURUSD_H1.csv", "EURUSD", "H1", 2160),
        ("BTC_USDT-1h.feather", "BTCUSDT", "H1", 2000),
        ("BTC_USDT-1h.json", "BTCUSDT", "H1", 2000),
    ],
)
def test_every_bar_is_read_and_usable(reference_data, name, symbol, timeframe, count):
    history = usable(read(reference_data / "cases" / name))
    assert (history.symbol, history.timeframe, len(history.bars)) == (symbol, timeframe, count)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("ACME_closes_bands.csv", "no open, high or low column"),
        ("ACME_closes_macd.csv", "no open, high or low column"),
        ("EURUSDh1_points.csv", "in whole points"),
        ("ETCBTC_H1.csv", "converted with BTCUSD,"),
        ("DEUIDXEUR_H1.csv", "Profit in EUR"),
    ],
)
def test_sync_names_what_is_wrong_or_missing(goexplore, reference_data, name, words):
    outcome = goexplore("sync", "--file", reference_data / "cases" / name)
    assert words in outcome.out + outcome.err
