import numpy as np
import pandas as pd
import torch

from offline.features import article
from offline.market.graph_input import graph_bars
from tests.markets import random_market

ACCOUNTS = torch.tensor(
    [[3, 1, 5, 9000, 9010, 50, 14, -2], [0, 0, 0, 500, 500, 0, 0, 0]], dtype=torch.float64
)


def plain_values(bars):
    close, typical = bars["close"], (bars["high"] + bars["low"] + bars["close"]) / 3
    gains, losses = ((sign * close.diff()).clip(lower=0).ewm(alpha=1 / 14).mean() for sign in (1, -1))
    deviation = typical.rolling(14).apply(lambda last: np.abs(last - last.mean()).mean(), raw=True)
    main = close.ewm(span=12, adjust=False).mean() - close.ewm(span=26, adjust=False).mean()
    columns = [
        *(bars[name] - bars["open"] for name in ("close", "high", "low")),
        bars["tick_volume"] / 1000,
        bars["time"].dt.hour,
        bars["time"].dt.strftime("%w").astype(int),
        bars["time"].dt.month,
        100 - 100 / (1 + gains / losses),
        (typical - typical.rolling(14).mean()) / (0.015 * deviation),
        (np.maximum(bars["high"], close.shift()) - np.minimum(bars["low"], close.shift())).rolling(14).mean(),
        main,
        main.rolling(9).mean(),
    ]
    return pd.concat(columns, axis=1).to_numpy()


def test_the_state_is_twenty_closed_bars_newest_first_then_the_account():
    market = random_market(520)
    plain = plain_values(market.bars)
    for bar in (400, 490, 519):
        window = graph_bars(market.slice(bar, bar + 1), article.WINDOW)
        state = article.state(torch.from_numpy(window), ACCOUNTS, lot=0.01).numpy()
        assert state.shape == (1, 2, 249)
        expected = plain[bar - 20 : bar][::-1]
        errors = np.abs(state[0, :, :240].reshape(2, 20, 12) - expected) / np.abs(expected).max(0)
        assert errors.max() < 1e-4
        np.testing.assert_allclose(
            state[0, :, 240:],
            [[9000, 9010, 8960, 18020, 12, 0.03, 0.01, 14, -2], [500, 500, 500, 0, 0, 0, 0, 0, 0]],
        )
