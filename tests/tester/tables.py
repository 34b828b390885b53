"""Bars and targets in, deals out. Prices are in points above 1.10000, and the spread is 10 points."""

import numpy as np
import pandas as pd

from offline import Settings
from offline.core.rules import Rules
from offline.tester.run import run_targets
from tests.markets import EURUSD, market_of

BASE = 110_000
TUESDAY_MORNING = "2024-01-09 10:00"
FLAT = (0, 0)


def table_bars(prices, times=None, spread=10, base=BASE, digits=5):
    """A price is an open at which the bar stays, or (open, high, low, close)."""
    rows = np.array([price if isinstance(price, tuple) else (price,) * 4 for price in prices])
    bars = pd.DataFrame((base + rows) / 10**digits, columns=["open", "high", "low", "close"])
    times = pd.to_datetime(times) if times else pd.date_range(TUESDAY_MORNING, periods=len(rows), freq="h")
    bars.insert(0, "time", times)
    return bars.assign(tick_volume=100, spread=spread)


def rules_of(market, **settings):
    unlimited = {"stop_loss_percent": 0, "max_daily_loss_percent": 0, "max_drawdown_percent": 0}
    return Rules.resolve(Settings(**unlimited | settings), market.specification, market.timeframe)


def run(market, targets, max_spread_points=0, **settings):
    rules = rules_of(market, **settings).replace(max_spread_points=max_spread_points)
    return run_targets(market, rules, np.array(targets))


def trade(prices, targets, times=None, *, terms=None, spread=10, clock="ny+7", timeframe="H1", **settings):
    bars = table_bars(prices, times, spread)
    return run(
        market_of(bars, EURUSD.replace(**terms or {}), timeframe=timeframe, clock=clock), targets, **settings
    )


def deals(backtest, *more):
    """(bar, type, direction, lots, price, profit), then the columns in `more`."""
    frame = backtest.deals
    bars = backtest.equity["time"].searchsorted(frame["time"], side="right") - 1
    prices = (frame["price"] * 1e5).round() - BASE
    columns = (frame[name] for name in ("profit", *more))
    return list(zip(bars, frame["type"], frame["direction"], frame["volume"], prices, *columns, strict=True))
