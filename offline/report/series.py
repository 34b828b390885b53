"""A backtest's curves and totals, in the shapes that the page draws."""

import base64
import zlib
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from offline.core.clock import weekday
from offline.core.timeframe import DAY, HOUR
from offline.judge.runs import bar_profits
from offline.market.basket import Markets
from offline.market.market import Market
from offline.report.trades import deal_bars, entry_deals
from offline.tester.deals import DIRECTIONS
from offline.tester.run import Backtest

DAY_NAMES: tuple[str, ...] = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")


def milliseconds(times: Any) -> np.ndarray:
    return np.asarray(times, "datetime64[ms]").astype(np.int64)


def closed_equity(backtest: Backtest) -> np.ndarray:
    """Equity at each bar's open, and then the final balance."""
    return np.append(backtest.equity["equity"], backtest.deposit + backtest.statistics["net_profit"])


def profit_curve(backtest: Backtest) -> np.ndarray:
    return closed_equity(backtest) - backtest.deposit


def equity_curves(markets: Markets, backtest: Backtest, holding: Backtest) -> dict[str, Any]:
    """Every open, and the last close; the page thins those in view."""
    times = np.append(markets.times, markets.times[-1] + np.timedelta64(markets.bar_seconds, "s"))
    return {
        "time": packed(milliseconds(times), 1000),
        "policy": packed(profit_curve(backtest), 0.01),
        "holding": packed(profit_curve(holding), 0.01),
    }


class Result(NamedTuple):
    """Of a month or a year."""

    profit: float
    percent: float
    seen: bool
    """Whether any of its bars was trained on."""


def by_period(markets: Markets, parts: Sequence[Backtest], seen: np.ndarray, unit: str) -> dict[date, Result]:
    """By month ("M") or by year ("Y"), of `parts` end to end. Where lots follow the equity, so does the percent."""
    periods, groups = np.unique(markets.times.astype(f"datetime64[{unit}]"), return_inverse=True)
    profits = np.bincount(groups, np.concatenate([bar_profits(part) for part in parts]))
    returns = profits / parts[0].deposit
    if parts[0].compounds:
        returns = np.expm1(np.bincount(groups, np.concatenate([_log_returns(part) for part in parts])))
    columns = profits.round(2), 100 * returns, np.bincount(groups, seen) > 0
    results = map(Result, *(column.tolist() for column in columns))
    return dict(zip(periods.tolist(), results, strict=True))


def _log_returns(backtest: Backtest) -> np.ndarray:
    equity = backtest.deposit + np.append(0, bar_profits(backtest).cumsum())
    return np.diff(np.log(equity.clip(min=0.01)))


def best_and_worst(months: Mapping[date, Result]) -> dict[str, date]:
    """Among the months that were not trained on, if they differ."""
    unseen = sorted(
        (month for month in months if not months[month].seen), key=lambda month: months[month].percent
    )
    if not unseen or months[unseen[0]].profit == months[unseen[-1]].profit:
        return {}
    return {"best": unseen[-1], "worst": unseen[0]}


def habits(markets: Markets, backtest: Backtest, results: Sequence[np.ndarray]) -> dict[str, dict[str, list]]:
    """By hour and by weekday of the trading clock: the entries on each side, and what they made.

    `results` has the `net_results` of each symbol.
    """
    deals = pd.concat(
        _timed(market, part.deals).assign(result=own)
        for market, part, own in zip(markets.markets, backtest.parts, results, strict=True)
        if len(own)
    )
    opens, entered, made = deals["direction"] != "out", deals["entered"].to_numpy(), deals["made"].to_numpy()
    columns = {
        "long": (made, opens & (deals["type"] == "buy")),
        "short": (made, opens & (deals["type"] == "sell")),
        "profit": (entered, deals["result"]),
    }
    periods = {"weekday": (weekday, DAY_NAMES)}
    if markets.bar_seconds < DAY:
        periods["hour"] = (_hour, tuple(f"{hour:02d}" for hour in range(24)))
    found = {}
    for period, (group_of, labels) in periods.items():
        present = np.unique(group_of(markets.seconds))
        found[period] = {
            name: np.bincount(group_of(seconds), weights, len(labels))[present].round(2).tolist()
            for name, (seconds, weights) in columns.items()
        }
        found[period]["labels"] = [labels[group] for group in present]
    return found


def _timed(market: Market, deals: pd.DataFrame) -> pd.DataFrame:
    """With the bars of each deal and of its entry, as seconds on the trading clock."""
    made = market.seconds[deal_bars(market, deals)]
    return deals.assign(made=made, entered=made[entry_deals(deals)])


def _hour(seconds: np.ndarray) -> np.ndarray:
    return seconds % DAY // HOUR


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


def candles(
    market: Market, backtest: Backtest, results: np.ndarray, moments: np.ndarray, positions: pd.Series
) -> dict[str, Any]:
    """Every bar and every deal of one symbol; the page draws those in view.

    `results` are the trades' net ones. `moments` are the bars' places among the account's, and `positions` the
    deals' position numbers there, indexed by their rows among the account's deals.
    """
    deals, specification = backtest.deals, market.specification
    comment_codes, comments = pd.factorize(deals["comment"])
    return {
        "digits": specification.digits,
        "comments": comments.tolist(),
        "directions": DIRECTIONS,
        "bars": {
            "time": packed(milliseconds(market.times), 1000),
            "moment": packed(moments),
            **{
                name: packed(market.bars[name], specification.point)
                for name in ("open", "high", "low", "close")
            },
        },
        "deals": {
            "bar": packed(deal_bars(market, deals)),
            "row": packed(positions.index),
            "position": packed(positions),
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
