"""Sizing by risk: how many of the broker's least lots a position opens with. The EA's `Sizing.mqh` does the same.

Every figure comes from closed bars, so the order in which symbols tick changes no size.
"""

import numpy as np
import pandas as pd

from offline.core.rules import FUNDS_TOLERANCE, LEAST_USUAL_POINTS, MARGIN_SHARE, Rules, sizing_bars
from offline.core.timeframe import SECONDS
from offline.market import costs
from offline.market.market import Market
from offline.tester.account import Row
from offline.tester.compiled import inlined
from offline.tester.money import margin_cents_per_lot
from offline.tester.pricing import LONG, SHORT

SIZE = np.dtype([("wanted", "f8"), ("most", "f8")])
"""For a bar: least lots for each cent of funds, by the risk and by the margin."""

SIZING = np.dtype(
    [
        ("level_cents", "i8"),  # the funds, if they are not to follow the account
        ("least_share", "f8"),  # of the least lot, below which nothing opens
        ("undersized_orders", "i8"),
        ("needed_cents", "f8"),  # the funds at which all of those would have opened
    ]
)


def usual_points(market: Market, rules: Rules) -> np.ndarray:
    """The mean size of the latest moves from close to close, as known at each open."""
    count = sizing_bars(market.bar_seconds)
    longer = market.with_earlier_bars(count + 1)
    closes = longer.points("close")
    sums = np.append(0, np.abs(np.diff(closes)).cumsum())  # whole numbers, and so exact
    last_closed = (np.arange(len(longer) - len(market), len(longer)) - 1).clip(min=0)
    oldest = (last_closed - count).clip(min=0)
    means = (sums[last_closed] - sums[oldest]) / (last_closed - oldest).clip(min=1)
    # A market that has gone still has not become safe.
    floors = np.maximum(LEAST_USUAL_POINTS, closes[last_closed] * rules.least_move_percent / 100)
    return np.maximum(means, floors)


def closed_point_values(market: Market) -> np.ndarray:
    """What a point is worth to one lot at each open, in the account's currency, by the last close."""
    specification, pair = market.specification, market.conversion
    rates = np.ones(len(market))
    if pair is not None:
        closed_by = pair.trading_seconds() + SECONDS[pair.timeframe]
        rows = (closed_by.searchsorted(market.seconds, side="right") - 1).clip(min=0)
        closes = pair.bars["close"].to_numpy()[rows]
        rates = closes if pair.specification.currency_base == specification.currency_profit else 1 / closes
    elif specification.currency_profit != specification.deposit_currency:
        last_closes = pd.Series(market.history.bars["close"]).shift().bfill()
        rates = 1 / last_closes.to_numpy()[market.first : market.stop]
    return specification.contract_size * specification.point * rates


def sizes_of(market: Market, rules: Rules) -> np.ndarray:
    """A `SIZE` for each bar."""
    specification, sizes = market.specification, np.zeros(len(market), SIZE)
    least_lot = specification.volume_min
    daily_cents = (
        100 * rules.risk_moves * usual_points(market, rules) * closed_point_values(market) * least_lot
    )
    sizes["wanted"] = rules.risk_percent / 100 / daily_cents
    prices, rates = market.bars["open"].to_numpy(), costs.profit_rates(market)[:, LONG]
    margin_cents = least_lot * margin_cents_per_lot(specification, rules.leverage, prices, rates)
    sizes["most"] = MARGIN_SHARE / rules.risk_positions / margin_cents.clip(min=1e-6)
    return sizes


@inlined
def funds_cents(sizing: Row, earlier_balance_cents: int, equity_cents: int) -> float:
    """What the risk is a percent of. Equity moves with every tick, so the balance stands for it while it is near."""
    if sizing.level_cents:
        return float(sizing.level_cents)
    least, most = (1 - FUNDS_TOLERANCE) * equity_cents, (1 + FUNDS_TOLERANCE) * equity_cents
    return min(max(float(earlier_balance_cents), least), most)


@inlined
def size_target(target: Row, account: Row, size: Row, sizing: Row, funds: float, may_trade: bool) -> None:
    """Turn a graph's units into least lots: a side that is held keeps its own, and one that opens is sized."""
    side = LONG if target.longs > target.shorts else SHORT
    count = account.sides[side].units
    if target.longs == target.shorts:
        count = 0
    elif not count and may_trade:
        wanted = funds * size.wanted
        if wanted >= sizing.least_share:
            count = max(1, int(min(np.floor(wanted + 0.5), funds * size.most)))
        else:
            sizing.undersized_orders += 1
            sizing.needed_cents = max(sizing.needed_cents, sizing.least_share / size.wanted)
    target.longs, target.shorts = (count, 0) if side == LONG else (0, count)
