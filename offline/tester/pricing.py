"""A market and its rules as the step function reads them: all that depends on no account and no order.

A short's prices are stored negated, so one piece of code serves both sides: a higher price is always a gain.
Prices are whole points, held in doubles because a netting position's average price is not whole.
"""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from offline.core.clock import Clock
from offline.core.rules import TARGET_CUSHION_PERCENT, WEEKEND_START, Rules
from offline.core.timeframe import HOUR
from offline.market import costs
from offline.market.market import Market
from offline.market.period import Period
from offline.tester import money

LONG, SHORT = 0, 1

QUOTE = np.dtype(
    [
        ("entry", "f8"),  # where a position opens at the bar's open
        ("exit", "f8"),  # and where one closes
        ("worst", "f8"),  # the extreme exits within the bar
        ("best", "f8"),
        ("rate", "f8"),  # profit currency to deposit currency
        ("margin_cents", "f8"),  # these three are for one unit, unrounded
        ("commission_cents", "f8"),
        ("swap_cents", "f8"),
        ("lowest", "i8"),  # these three let the step function skip checks: see `_bound_risks`
        ("floor", "i8"),
        ("risk_cents", "i8"),
    ],
    align=True,
)
BAR = np.dtype(
    [
        ("sides", QUOTE, 2),
        ("day", "i4"),  # of the daily loss limit
        ("tradable", "?"),
        ("in_session", "?"),  # a loss limit closes here, even at the rollover
        ("wide", "?"),  # the spread is over the limit
        ("weekend", "?"),
        ("rollover", "?"),
    ],
    align=True,
)
TERMS = np.dtype(
    [
        ("max_units", "i8"),
        ("lifetime_bars", "i8"),
        ("deposit_cents", "i8"),
        ("cents_per_point", "f8"),  # of one unit, in the profit currency
        ("points_per_price", "f8"),
        ("stop_loss_percent", "f8"),  # what an order carries by default
        ("take_profit_percent", "f8"),
        ("exit_commission_cents", "f8"),
        ("exit_commission_share", "f8"),
        ("slippage_points", "f8"),
        ("hedged_share", "f8"),
        ("stop_out_share", "f8"),
        ("daily_loss_share", "f8"),
        ("drawdown_share", "f8"),
        ("starting_cents", "i8"),
        ("max_loss_share", "f8"),
        ("target_share", "f8"),
        ("cushion_share", "f8"),
        ("netting", "?"),
        ("larger_leg", "?"),
        ("rounds_legs", "?"),
        ("converts_at_deal", "?"),
        ("swap_on_entry_price", "?"),
        ("adds_up", "?"),  # no deal's result is rounded, so running totals give it exactly
    ],
    align=True,
)


class PricedMarket(NamedTuple):
    """`bars` has one more row than the market: the last close, where a test ends. `terms` has one."""

    bars: np.ndarray
    terms: np.ndarray


_latest: WeakKeyDictionary[Market, tuple[Rules, PricedMarket]] = WeakKeyDictionary()


def price_market(market: Market, rules: Rules) -> PricedMarket:
    if market not in _latest or _latest[market][0] != rules:
        priced = PricedMarket(_bars(market, rules), _terms(market, rules))
        _bound_risks(*priced)
        _latest[market] = rules, priced
    return _latest[market][1]


def limit_days(market: Period, rules: Rules) -> np.ndarray:
    """The day of the daily loss limit in which each bar opens, named by the hour since 1970 at which it began."""
    return Clock.parse(rules.day_reset_clock).day_starts(market.seconds, rules.day_reset_hour) // HOUR


def _cents_per_point(market: Market, rules: Rules) -> float:
    specification = market.specification
    return float(f"{100 * rules.lot * specification.contract_size * specification.point:.12g}")


def _commission(market: Market, rules: Rules, stated: float | None) -> tuple[float, float]:
    """As cents a unit, and as a share of the deal's value."""
    amount = (stated or 0.0) * market.cost_factor
    return (
        (0.0, amount / 100)
        if market.specification.commission_unit == "percent"
        else (100 * amount * rules.lot, 0.0)
    )


def _slippage_points(market: Market, rules: Rules) -> float:
    """It is booked with each deal's commission, so that prices stay those of the bars."""
    return rules.slippage_points * market.cost_factor


def _bars(market: Market, rules: Rules) -> np.ndarray:
    specification = market.specification
    spread = market.spread_points

    def exits(column: str, short_column: str) -> np.ndarray:
        return np.column_stack([market.points(column), -(market.points(short_column) + spread)])

    priced = np.zeros(len(market) + 1, BAR)
    bars, quotes = priced[:-1], priced["sides"][:-1]
    quotes["exit"], quotes["worst"], quotes["best"] = (
        exits("open", "open"),
        exits("low", "high"),
        exits("high", "low"),
    )
    quotes["entry"] = entry = quotes["exit"] + spread[:, None]
    quotes["rate"] = rates = costs.profit_rates(market)
    points = np.abs(entry)

    margin = money.margin_cents_per_lot(specification, rules.leverage, points * specification.point, rates)
    quotes["margin_cents"] = rules.lot * margin
    fixed, share = _commission(market, rules, specification.commission_entry)
    charged_points = (
        share * points + costs.shortfall_points(market)[:, None] + _slippage_points(market, rules)
    )
    quotes["commission_cents"] = fixed + charged_points * _cents_per_point(market, rules) * rates

    nights = money.rollover_nights(market.seconds, specification.swap_triple_day)
    swap = money.swap_cents_per_lot(specification, np.abs(quotes["exit"]) * specification.point, rates)
    quotes["swap_cents"] = rules.lot * nights[:, None] * np.where(swap < 0, swap * market.cost_factor, swap)

    bars["day"], bars["rollover"], bars["tradable"] = (
        limit_days(market, rules),
        nights > 0,
        costs.tradable(market, rules.rollover_end_hour),
    )
    bars["in_session"] = costs.in_session(market)
    if rules.max_spread_points:
        # At the real costs: a test at doubled costs must pay them, not be kept out by them.
        bars["wide"] = market.with_costs(1.0).spread_points > rules.max_spread_points
    if rules.close_before_weekend:
        bars["weekend"] = costs.seconds_of_week(market.seconds) + market.bar_seconds > WEEKEND_START

    priced[-1] = priced[-2]
    priced["sides"]["exit"][-1], priced["sides"]["swap_cents"][-1] = exits("close", "close")[-1], 0
    priced["rollover"][-1] = priced["tradable"][-1] = False
    return priced


def _terms(market: Market, rules: Rules) -> np.ndarray:
    specification = market.specification
    cents_per_point = _cents_per_point(market, rules)
    converted = specification.currency_profit != specification.deposit_currency
    exit_cents, exit_share = _commission(market, rules, specification.commission_exit)
    whole_lot_margin = specification.margin_initial or specification.contract_size
    converts_at_deal = converted and market.conversion is None
    values = {
        "max_units": rules.max_units,
        "lifetime_bars": rules.lifetime_bars,
        "deposit_cents": round(rules.deposit * 100),
        "cents_per_point": cents_per_point,
        "points_per_price": 10**specification.digits,
        "stop_loss_percent": rules.stop_loss_percent,
        "take_profit_percent": rules.take_profit_percent,
        "exit_commission_cents": exit_cents,
        "exit_commission_share": exit_share,
        "slippage_points": _slippage_points(market, rules),
        "hedged_share": min(2.0, specification.margin_hedged / whole_lot_margin),
        "stop_out_share": specification.stop_out_percent / 100,
        "daily_loss_share": rules.max_daily_loss_percent / 100,
        "drawdown_share": rules.max_drawdown_percent / 100,
        "starting_cents": round((rules.starting_balance or rules.deposit) * 100),
        "max_loss_share": rules.max_loss_percent / 100,
        "target_share": rules.profit_target_percent / 100,
        "cushion_share": TARGET_CUSHION_PERCENT / 100,
        "netting": rules.netting,
        "larger_leg": specification.margin_hedged_use_leg,
        "rounds_legs": specification.calc_mode.startswith("forex") and not converts_at_deal,
        "converts_at_deal": converts_at_deal,
        "swap_on_entry_price": specification.swap_mode == "interest_open",
        "adds_up": cents_per_point.is_integer()
        and not (converted or rules.netting or specification.commission_exit or rules.slippage_points),
    }
    return np.array([tuple(values[name] for name in TERMS.names or ())], TERMS)


def _bound_risks(bars: np.ndarray, all_terms: np.ndarray) -> None:
    """While prices stay above `floor`, a unit opened at a bar ties up less than `risk_cents`, in loss and margin.

    That holds for any floor. The one taken looks ahead, to just below the lowest price of a lifetime, so that the
    step function seldom has to check.
    """
    terms, quotes = all_terms[0], bars["sides"]
    next_exits = np.concatenate([quotes["exit"][1:], quotes["exit"][-1:]])
    quotes["lowest"] = np.minimum(quotes["worst"], np.minimum(quotes["exit"], next_exits))
    latest_first = pd.DataFrame(quotes["lowest"][::-1])
    lifetime_lows = latest_first.rolling(terms["lifetime_bars"] + 1, min_periods=1).min().to_numpy()[::-1]
    quotes["floor"] = lifetime_lows - 1

    highest_rate = quotes["rate"].max()
    if terms["converts_at_deal"]:
        highest_rate = max(highest_rate, terms["points_per_price"] / quotes["lowest"][:, LONG].min())
    loss_cents = (quotes["entry"] - quotes["floor"]) * terms["cents_per_point"] * highest_rate
    rounding_cents = 2 * highest_rate + 4
    quotes["risk_cents"] = loss_cents + 2 * quotes["margin_cents"] + rounding_cents
