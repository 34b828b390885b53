"""The tester's arithmetic. Money is in cents of the deposit currency."""

import math

import numpy as np

from offline.core.clock import weekday
from offline.core.errors import UserError
from offline.core.specification import WEEKDAYS, Specification
from offline.core.timeframe import DAY
from offline.tester.compiled import inlined

INTEREST_YEAR_DAYS = 360


@inlined
def whole_cents(cents: float) -> int:
    """Halves go away from zero. Without the tolerance, doubles miss 167 real trades by a cent."""
    return int(cents + math.copysign(0.5 + 1e-7, cents))


@inlined
def profit_cents(entry: float, exit: float, cents_per_point: float, rate: float, rounds_legs: bool) -> int:
    """Prices are in points, negated for a short; `cents_per_point` is in the profit currency.

    `rate` converts that to the deposit currency. The Forex calculation modes round each leg.
    """
    if rounds_legs:
        return whole_cents(
            (whole_cents(exit * cents_per_point) - whole_cents(entry * cents_per_point)) * rate
        )
    return whole_cents((exit - entry) * cents_per_point * rate)


def rollover_nights(seconds: np.ndarray, triple_day: str) -> np.ndarray:
    """The nights of swap booked at each bar's open, given the opens on the trading clock.

    A new day books the last quoted day and, one rollover late, the unquoted days just before that.
    """
    weights = np.ones(7, np.int64)
    if triple_day != "none":
        weights[WEEKDAYS.index("saturday") :] = 0
        weights[WEEKDAYS.index(triple_day)] = 3
    days = seconds // DAY
    elapsed = weights[weekday(np.arange(days[0], days[-1] + 1) * DAY)].cumsum()
    new_days = np.flatnonzero(np.diff(days) > 0) + 1
    nights = np.zeros(len(days), np.int64)
    nights[new_days] = np.diff(elapsed[days[new_days - 1] - days[0]], prepend=0)
    return nights


def _currency_rates(
    specification: Specification, currency: str, prices: np.ndarray, rates: np.ndarray
) -> np.ndarray:
    """Deposit currency for one unit of `currency`, given the symbol's prices and its profit currency's rates."""
    if currency == specification.deposit_currency:
        return np.ones_like(rates)
    if currency == specification.currency_profit:
        return rates
    if currency == specification.currency_base:
        return prices * rates
    raise UserError(
        f"The replica does not model margin or swap in {currency}, which is not the symbol's base or profit "
        "currency, nor the account's."
    )


def swap_cents_per_lot(specification: Specification, prices: np.ndarray, rates: np.ndarray) -> np.ndarray:
    """One night, unrounded; a column for longs, one for shorts. For `interest_open`, per point of entry price."""
    cents = 100 * np.array([specification.swap_long, specification.swap_short])
    point_value = specification.contract_size * specification.point * rates
    yearly_share = cents / 100 / INTEREST_YEAR_DAYS
    match specification.swap_mode:
        case "disabled":
            return np.zeros_like(rates)
        case "points":
            return cents * point_value
        case "interest_current":
            return yearly_share * point_value * prices / specification.point
        case "interest_open":
            return yearly_share * point_value
        case "currency_symbol":
            currency = specification.currency_base
        case "currency_margin":
            currency = specification.currency_margin
        case "currency_profit":
            currency = specification.currency_profit
        case _:
            currency = specification.deposit_currency
    return cents * _currency_rates(specification, currency, prices, rates)


def margin_cents_per_lot(
    specification: Specification, leverage: int, prices: np.ndarray, rates: np.ndarray
) -> np.ndarray:
    """Unrounded, for a position opened at `prices`."""
    mode, currency = specification.calc_mode, specification.currency_margin
    amount = np.full_like(prices, specification.margin_initial or specification.contract_size)
    if not specification.margin_initial and not mode.startswith("forex"):
        amount *= prices * (specification.tick_value_ratio if mode == "cfd_index" else 1.0)
        # The price is in the profit currency already; a broker that names the asset here means just that.
        if currency == specification.currency_base:
            currency = specification.currency_profit
    if mode in ("forex", "cfd_leverage"):
        amount /= leverage
    return 100 * amount * specification.margin_rate * _currency_rates(specification, currency, prices, rates)
