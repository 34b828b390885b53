"""A DataFrame is read as a file is."""

import numpy as np
import pandas as pd
import pytest

from offline import Market, UserError
from tests.markets import random_bars

BARS = random_bars(1500, start="2021-02-01")  # summer time begins within them
PRICES = ["open", "high", "low", "close"]
INDEXED = BARS.set_index("time")
IN_NEW_YORK = INDEXED.set_axis((INDEXED.index - pd.Timedelta(hours=7)).tz_localize("America/New_York"))
YAHOO = (
    IN_NEW_YORK[["close", "high", "low", "open", "tick_volume"]]
    .set_axis(["Close", "High", "Low", "Open", "Volume"], axis=1)
    .tz_convert("Europe/London")
    .rename_axis("Datetime")
)
TICKERS = pd.concat({"GBPUSD=X": YAHOO * 1.2, "EURUSD=X": YAHOO}, axis=1, names=["Ticker", "Price"])
FRAMES = {
    "a column of times": BARS,
    "an index without a name": INDEXED.rename_axis(None),
    "both": BARS.set_index("time", drop=False),
    "capitals and text": BARS.astype({"time": str}).rename(columns=str.upper),
    "newest first": BARS[::-1],
    "rows numbered like a spreadsheet's days": BARS.set_axis(np.arange(len(BARS)) + 40_000),
    "seconds": INDEXED.set_axis(INDEXED.index.as_unit("s").asi8),
    "periods": INDEXED.to_period("h"),
    "single precision": INDEXED.astype("float32"),
    "nullable types": INDEXED.convert_dtypes(),
    "objects": BARS.astype(object),
    "indicators": INDEXED.assign(sma=INDEXED["close"].rolling(9).mean(), up=True, notes=[[1]] * len(BARS)),
    "New York": IN_NEW_YORK,
    "Tokyo": IN_NEW_YORK.tz_convert("Asia/Tokyo"),
    "India": IN_NEW_YORK.tz_convert("Asia/Kolkata"),
    "server time labelled UTC": INDEXED.tz_localize("UTC"),
    "yfinance's history": YAHOO.assign(**{"Adj Close": 1.0, "Dividends": 0.0, "Stock Splits": 0.0}),
    "yfinance's download": TICKERS.swaplevel(axis=1),
    "yfinance by ticker": TICKERS,
    "yfinance without an index": TICKERS.swaplevel(axis=1).reset_index(),
    "symbols in the index": pd.concat({"GBPUSD": INDEXED * 1.2, "EURUSD": INDEXED}, names=["symbol"]),
}


@pytest.mark.parametrize("name", FRAMES)
def test_every_usual_layout_gives_the_same_bars_at_the_same_instants(name):
    before = FRAMES[name].copy()
    market = Market.from_frame(FRAMES[name], "EURUSD")
    np.testing.assert_array_equal(market.seconds, BARS["time"].to_numpy("datetime64[s]").astype(int))
    pd.testing.assert_frame_equal(market.bars[[*PRICES, "tick_volume"]], BARS[[*PRICES, "tick_volume"]])
    assert market.specification.digits == 5
    pd.testing.assert_frame_equal(FRAMES[name], before)


def test_a_flawed_frame_gets_the_audit_of_its_file(tmp_path):
    flawed = pd.concat([BARS, BARS[50:53]], ignore_index=True)
    flawed.loc[100, "close"], flawed.loc[200, "high"] = np.nan, 1.0
    flawed.to_csv(tmp_path / "EURUSD.csv", index=False)
    file, frame = (
        Market.load(tmp_path / "EURUSD.csv", timeframe="H4"),
        Market.from_frame(flawed, "EURUSD", timeframe="H4"),
    )
    pd.testing.assert_frame_equal(frame.bars, file.bars)
    assert frame.assumptions == file.assumptions
    assert {"Duplicates", "Incomplete rows"} <= {note.split(":")[0] for note in frame.assumptions}


def test_a_frame_takes_terms_a_clock_a_conversion_pair_and_its_own_ticker():
    assert Market.from_frame(TICKERS[["EURUSD=X"]]).specification.currency_base == "EUR"
    pound = Market.from_frame(BARS, "GBPUSD")
    cross = Market.from_frame(
        BARS, "EURGBP", others=[pound], clock="eu", specification={"commission_entry": 3}
    )
    assert (cross.conversion.symbol, str(cross.clock)) == ("GBPUSD", "london+2")
    assert cross.specification.commission_entry == 3


@pytest.mark.parametrize(
    ("frame", "symbol", "message"),
    [
        (BARS, None, "which symbol"),
        (BARS["close"], "EURUSD", "not Series"),
        (BARS[:0], "EURUSD", "no bars"),
        (pd.DataFrame(), "EURUSD", "no bars"),
        (INDEXED[["close"]], "EURUSD", "no open, high or low"),
        (BARS[PRICES], "EURUSD", "no column of dates"),
        (TICKERS, None, "several symbols"),
        (TICKERS, "USDCHF", "several symbols"),
        (pd.concat([INDEXED, INDEXED], axis=1), "EURUSD", "several symbols"),
    ],
)
def test_a_frame_that_is_not_one_symbols_bars_is_refused(frame, symbol, message):
    with pytest.raises(UserError, match=message):
        Market.from_frame(frame, symbol)
