"""A market and its rules as the step function reads them: all that does not depend on the account.

A short's prices are stored negated, so one piece of code serves both sides: a higher price is always a gain.
Prices are whole points, held in doubles because a netting position's average price is not whole.
"""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from offline.core.rules import WEEKEND_START, Rules
from offline.core.timeframe import DAY
from offline.market import costs
from offline.market.market import Market
from offline.tester import money
from offline.tester.compiled import outlined

LONG, SHORT = 0, 1
LONGEST_CALM_BARS = 256

QUOTE = np.dtype(
    [
        ("entry", "f8"),  # where a position opens at the bar's open
        ("exit", "f8"),  # and where one closes
        ("worst", "f8"),  # the extreme exits within the bar
        ("best", "f8"),
        ("stop", "f8"),  # the levels of a position that opens here
        ("take", "f8"),
        ("rate", "f8"),  # profit currency to deposit currency
        ("margin_cents", "f8"),  # these three are for one unit, unrounded
        ("commission_cents", "f8"),
        ("swap_cents", "f8"),
        ("alert", "i8"),  # see `_bound_risks`
        ("risk_cents", "i8"),
    ]
)
BAR = np.dtype(
    [
        ("sides", QUOTE, 2),
        ("day", "i4"),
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
        ("exit_commission_cents", "f8"),
        ("exit_commission_share", "f8"),
        ("slippage_points", "f8"),
        ("hedged_share", "f8"),
        ("stop_out_share", "f8"),
        ("daily_loss_share", "f8"),
        ("drawdown_share", "f8"),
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
    for level, sign, percent in (
        ("stop", -1, rules.stop_loss_percent),
        ("take", 1, rules.take_profit_percent),
    ):
        quotes[level] = entry + sign * (np.floor(points * percent / 100 + 0.5) if percent else np.inf)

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
        market.seconds // DAY,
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
    values = {
        "max_units": rules.max_units,
        "lifetime_bars": rules.lifetime_bars,
        "deposit_cents": round(rules.deposit * 100),
        "cents_per_point": cents_per_point,
        "points_per_price": 10**specification.digits,
        "exit_commission_cents": exit_cents,
        "exit_commission_share": exit_share,
        "slippage_points": _slippage_points(market, rules),
        "hedged_share": min(2.0, specification.margin_hedged / whole_lot_margin),
        "stop_out_share": specification.stop_out_percent / 100,
        "daily_loss_share": rules.max_daily_loss_percent / 100,
        "drawdown_share": rules.max_drawdown_percent / 100,
        "netting": rules.netting,
        "larger_leg": specification.margin_hedged_use_leg,
        "rounds_legs": specification.calc_mode.startswith("forex"),
        "converts_at_deal": converted and market.conversion is None,
        "swap_on_entry_price": specification.swap_mode == "interest_open",
        "adds_up": cents_per_point.is_integer()
        and not (converted or rules.netting or specification.commission_exit or rules.slippage_points),
    }
    return np.array([tuple(values[name] for name in TERMS.names or ())], TERMS)


@outlined
def _bound_risks(bars: np.ndarray, all_terms: np.ndarray) -> None:
    """For a unit opened at each bar: until bar `alert` it meets no level, and ties up less than `risk_cents`.

    This looks ahead, but only lets the step function skip checks that would find nothing.
    """
    terms = all_terms[0]
    for now in range(len(bars)):
        for side in range(2):
            opened = bars[now].sides[side]
            alert, loss = now, 0.0
            while alert < min(len(bars), now + terms.lifetime_bars + 1, now + LONGEST_CALM_BARS):
                quote = bars[alert].sides[side]
                if quote.worst <= opened.stop or quote.best >= opened.take:
                    break
                rate = terms.points_per_price / abs(quote.worst) if terms.converts_at_deal else quote.rate
                loss = max(loss, (opened.entry - quote.worst) * rate)
                alert += 1
            loss = max(loss, (opened.entry - opened.exit) * opened.rate)
            opened.alert = alert
            opened.risk_cents = (
                int(loss * terms.cents_per_point + 2 * opened.margin_cents + 2 * opened.rate) + 4
            )
