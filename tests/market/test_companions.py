"""The other symbols that `Market.load` finds beside a file."""

import pandas as pd
import pytest

from offline import Market
from offline.core.errors import UserError
from offline.market.graph_input import graph_bars
from tests.markets import random_bars


def test_a_resampled_cross_converts_with_its_pairs_finer_bars(tmp_path):
    random_bars(600, 1, level=170_000).to_csv(tmp_path / "GBPCAD_H1.csv", index=False)
    pair = random_bars(600, 2, level=130_000)
    pair.to_csv(tmp_path / "USDCAD_H1.csv", index=False)
    market = Market.load(tmp_path / "GBPCAD_H1.csv", timeframe="H4")
    assert market.conversion_prices()[0] == pytest.approx(pair["open"][::4].to_numpy())


def test_context_whose_clock_could_be_hours_out_is_refused_until_it_is_stated(tmp_path):
    random_bars(600, 1).to_csv(tmp_path / "EURUSD_H1.csv", index=False)
    coin = random_bars(900, 2, level=3_000_000, digits=2)
    coin["time"] = pd.date_range("2021-01-04", periods=900, freq="h")
    coin.to_csv(tmp_path / "BTCUSD_H1.csv", index=False)

    def first_close(**reading):
        market = Market.load(tmp_path / "EURUSD_H1.csv", context=["BTCUSD"], **reading)
        return graph_bars(market, 1, ["BTCUSD"])[5, -1]

    with pytest.raises(UserError, match="BTCUSD do not show their clock"):
        first_close()
    assert first_close(clock="ny+7") == coin["close"][5]
    (tmp_path / "BTCUSD_H1.toml").write_text('clock = "utc"')
    assert first_close(clock="ny+7") == coin["close"][3]
