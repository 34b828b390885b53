"""Small synthetic markets."""

import numpy as np
import pandas as pd

from offline.core.clock import Clock
from offline.core.specification import Specification
from offline.history.history import History
from offline.market.market import Market

EURUSD = Specification(
    digits=5,
    contract_size=100_000,
    currency_base="EUR",
    currency_profit="USD",
    currency_margin="EUR",
    swap_long=-7.0,
    swap_short=2.0,
    commission_entry=0.0,
    typical_cost_points=10,
    daily_move_percent=0.5,
)


def weekday_hours(count, start="2021-01-04"):
    times = pd.date_range(start, periods=count * 7 // 5 + 100, freq="h")
    return times[times.day_of_week < 5][:count]


def market_of(bars, specification=EURUSD, symbol="EURUSD", timeframe="H1", clock="ny+7", others=()):
    return Market.of(History(symbol, timeframe, bars, specification, Clock.parse(clock)), others)


def random_bars(count, seed=0, edge=None, start="2021-01-04", level=110_000, digits=5, spread=12):
    """Hourly bars that move about 100 points each. `edge(past moves, time)` is the next expected move."""
    rng = np.random.default_rng(seed)
    times = weekday_hours(count, start)
    moves = rng.normal(0, 100, count).round()
    if edge:
        for index, time in enumerate(times):
            moves[index] += round(edge(moves[:index], time))
    path = level + np.concatenate([[0], moves.cumsum()])
    opens, closes = path[:-1], path[1:]
    above, below = np.abs(rng.normal(0, 50, (2, count))).round()
    prices = {
        "open": opens,
        "high": np.maximum(opens, closes) + above,
        "low": np.minimum(opens, closes) - below,
        "close": closes,
    }
    return pd.DataFrame(
        {
            "time": times,
            **{name: points / 10**digits for name, points in prices.items()},
            "tick_volume": rng.integers(500, 3000, count),
            "spread": spread,
        }
    )


def random_market(count, seed=0, edge=None, **changes):
    """`changes` are to EURUSD's specification."""
    return market_of(random_bars(count, seed, edge), EURUSD.replace(**changes))


def momentum(moves, time):
    """An edge that a few thousand bars reveal."""
    return 40 * np.tanh(moves[-6:].sum() / 250)


def with_prices(bars, opens, closes, seed=0):
    """The same bars with other opens and closes, and fresh wicks."""
    above, below = np.abs(np.random.default_rng(seed).normal(0, 50e-5, (2, len(bars))))
    highs, lows = np.maximum(opens, closes) + above, np.minimum(opens, closes) - below
    prices = {"open": opens, "high": highs, "low": lows, "close": closes}
    return bars.assign(**{name: np.round(values, 5) for name, values in prices.items()})


def with_opens_that_move(bars):
    """Each open is a tick from the last close, as on a real feed."""
    ticks = np.random.default_rng(1).integers(-1, 2, len(bars)) * 1e-5
    return with_prices(bars, bars["open"] + ticks, bars["close"])
