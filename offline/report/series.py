"""A backtest's curves and totals, in the shapes that the page draws."""

import base64
import zlib
from typing import Any

import numpy as np
import pandas as pd

from offline.core.clock import weekday
from offline.core.timeframe import DAY, HOUR
from offline.market.market import Market
from offline.report.trades import deal_bars, entry_deals
from offline.tester.deals import DIRECTIONS
from offline.tester.run import Backtest

CURVE_BUCKETS = 600
DAY_NAMES: tuple[str, ...] = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")


def extremes(values: np.ndarray, buckets: int = CURVE_BUCKETS) -> np.ndarray:
    """The places to keep of a long curve: its ends, and the lowest and highest of each bucket, in order."""
    size = -(-len(values) // buckets)
    rows = np.pad(values, (0, -len(values) % size), mode="edge").reshape(-1, size)
    starts = np.arange(len(rows)) * size
    return np.unique(np.r_[0, starts + rows.argmin(axis=1), starts + rows.argmax(axis=1), len(values) - 1])


def milliseconds(times: Any) -> np.ndarray:
    return np.asarray(times, "datetime64[ms]").astype(np.int64)


def curves(times: np.ndarray, **named: np.ndarray) -> dict[str, Any]:
    """Thinned at the same times, so that one hover reads them all."""
    kept = np.unique(np.concatenate([extremes(values) for values in named.values()]))
    thinned = {name: values[kept].round(4).tolist() for name, values in named.items()}
    return thinned | {"times": milliseconds(times[kept]).tolist()}


def closed_equity(backtest: Backtest) -> np.ndarray:
    """Equity at each bar's open, and then the final balance."""
    return np.append(backtest.equity["equity"], backtest.deposit + backtest.statistics["net_profit"])


def drawdown_percent(equity: np.ndarray, deposit: float) -> np.ndarray:
    return 100 * (equity / np.maximum.accumulate(np.maximum(equity, deposit)) - 1)


def monthly(market: Market, profits: np.ndarray, seen: np.ndarray) -> dict[int, dict[int, dict[str, Any]]]:
    """Year, then month from 1, to its `profit` and whether any of its bars was `seen` in training."""
    months, groups = np.unique(market.times.astype("datetime64[M]"), return_inverse=True)
    years: dict[int, dict[int, dict[str, Any]]] = {}
    for month, profit, count in zip(
        months.tolist(), np.bincount(groups, profits), np.bincount(groups, seen), strict=True
    ):
        years.setdefault(month.year, {})[month.month] = {"profit": round(profit, 2), "seen": bool(count)}
    return years


def habits(market: Market, backtest: Backtest, results: np.ndarray) -> dict[str, dict[str, list]]:
    """By hour and by weekday of the trading clock: how often each side is held, and what entries then made."""
    deals = backtest.deals
    entered = deal_bars(market, deals)[entry_deals(deals)]
    held = pd.DataFrame({side: backtest.equity[f"{side}_lots"] > 0 for side in ("long", "short")})
    periods = {"weekday": (weekday(market.seconds), DAY_NAMES)}
    if market.bar_seconds < DAY:
        periods["hour"] = (market.seconds % DAY // HOUR, tuple(f"{hour:02d}" for hour in range(24)))
    found = {}
    for period, (groups, labels) in periods.items():
        present = np.unique(groups)
        totals = {side: shares.to_numpy() for side, shares in (100 * held.groupby(groups).mean()).items()}
        for name, weights in (("profit", results), ("trades", deals["direction"] != "in")):
            totals[name] = np.bincount(groups[entered], weights, len(labels))[present]
        found[period] = {name: values.round(2).tolist() for name, values in totals.items()}
        found[period]["labels"] = [labels[group] for group in present]
    return found


def deflated(data: bytes) -> str:
    return base64.b64encode(zlib.compress(data, 1)).decode("ascii")


def packed(values: Any, unit: float = 1) -> dict[str, Any]:
    """Whole multiples of `unit`, as the deflated differences between them, in the narrowest type that fits."""
    wholes = np.rint(np.asarray(values, float) / unit)
    steps = np.diff(wholes, prepend=wholes[:1])
    widest = np.abs(steps).max(initial=0)
    kind = next((f"int{bits}" for bits in (8, 16, 32) if widest < 2 ** (bits - 1)), "float64")
    return {
        "first": wholes[:1].sum(),
        "unit": unit,
        "type": kind,
        "steps": deflated(steps.astype(kind).tobytes()),
    }


def candles(market: Market, backtest: Backtest, results: np.ndarray) -> dict[str, Any]:
    """Every bar and every deal, with the net `results` of the trades; the page draws those in view."""
    deals, specification = backtest.deals, market.specification
    comment_codes, comments = pd.factorize(deals["comment"])
    return {
        "digits": specification.digits,
        "comments": comments.tolist(),
        "directions": DIRECTIONS,
        "bars": {
            "time": packed(milliseconds(market.times), 1000),
            **{
                name: packed(market.bars[name], specification.point)
                for name in ("open", "high", "low", "close")
            },
        },
        "deals": {
            "bar": packed(deal_bars(market, deals)),
            "entry": packed(entry_deals(deals)),
            "buys": packed(deals["type"] == "buy"),
            "direction": packed(pd.Index(DIRECTIONS).get_indexer(deals["direction"])),
            "comment": packed(comment_codes),
            "volume": packed(deals["volume"], specification.volume_step),
            "price": packed(deals["price"], specification.point),
            **{name: packed(deals[name], 0.01) for name in ("profit", "swap", "commission")},
            "result": packed(results, 0.01),
        },
    }
