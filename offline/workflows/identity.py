"""Keys that are equal exactly when two runs are the same run."""

import pandas as pd

from offline.core.records import key
from offline.learn.shared.settings import Settings
from offline.market.basket import Markets
from offline.market.market import Market
from offline.model.folder import Model


def market_key(markets: Markets) -> str:
    """All that a fit or a backtest can read: warm-up bars, other symbols, the terms and the clock."""
    traded = {market.symbol for market in markets.markets}
    return key([_own_key(market, traded) for market in markets.markets], str(markets.clock))


def _own_key(market: Market, traded: set[str]) -> str:
    histories = [market.history, *(other for other in market.others.values() if other.symbol not in traded)]
    last = market.time(-1)
    contents = [
        (
            history.symbol,
            history.timeframe,
            str(history.clock),
            history.specification.model_dump(),
            # Every row's hash includes its time, so their sum loses no order.
            pd.util.hash_pandas_object(
                history.bars[history.bars["time"] <= last] if history is market.history else history.bars,
                index=False,
            ).sum(),
        )
        for history in histories
    ]
    return key(contents, market.first, market.cost_factor)


def settings_key(settings: Settings) -> str:
    """The `init` model counts by what it is, not by where it lies."""
    start = settings.init and Model.load(settings.init).manifest.graph_hash
    return key(settings.model_dump(exclude={"init"}), start)
