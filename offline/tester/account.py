"""The account as one fixed-size record, so that saving and restoring it is a copy; and how it is valued."""

from typing import Any

import numpy as np

from offline.core.rules import MAX_UNITS
from offline.tester.compiled import inlined, outlined
from offline.tester.money import profit_cents, whole_cents
from offline.tester.pricing import LONG, SHORT

Row = Any
"""One element of a structured array, which numba reads and writes by field name."""

NEVER = np.iinfo(np.int32).max
NO_FLOOR = -(2**62)
MAX_POSITIONS = MAX_UNITS  # on each side

POSITION = np.dtype(
    [
        ("entry", "f8"),
        ("stop", "f8"),  # the prices at which the broker closes it; infinite for none
        ("take", "f8"),
        ("swap_cents", "i8"),
        ("margin_cents", "f8"),
        ("units", "i8"),
        ("opened", "i8"),  # a row of the bars
    ]
)
SIDE = np.dtype(
    [
        ("units", "i8"),
        ("count", "i8"),
        ("entries", "f8"),  # the sum of entry price times units
        ("margin_cents", "f8"),
        ("positions", POSITION, MAX_POSITIONS),  # oldest first
    ]
)
PATH = np.dtype(
    [
        ("row", "i8"),
        ("moves", "i8"),  # whether it leaves that row in this step
        ("start", "f8"),  # falls: points from the open, against the larger side
        ("end", "f8"),
    ]
)
"""Where a symbol is while the account lives through a row."""
ACCOUNT = np.dtype(
    [
        ("balance_cents", "i8"),
        ("swap_cents", "i8"),
        ("oldest", "i8"),  # the bar at which the oldest position opened
        # While each side's price stays above its floor, no position that opened since the account was last flat
        # meets its stop or target, and together they tie up less than `risk_cents`.
        ("floors", "i8", 2),
        ("risk_cents", "i8"),
        ("stopped_out", "i8"),
        ("deals", "i8"),  # how many the journal holds
        ("other_equity_cents", "i8"),  # what other symbols on the same account add
        ("other_margin_cents", "i8"),
        ("sides", SIDE, 2),
        ("refused_orders", "i4"),  # opening orders: for lack of margin,
        ("held_back_orders", "i4"),  # by the spread limit,
        ("surplus_orders", "i8"),  # and beyond `MAX_POSITIONS`
        ("path", PATH),
    ]
)


def new_accounts(count: int, terms: np.ndarray) -> np.ndarray:
    accounts = np.zeros(count, ACCOUNT)
    accounts["balance_cents"] = terms["deposit_cents"][0]
    accounts["oldest"], accounts["floors"] = NEVER, NO_FLOOR
    return accounts


@inlined
def copy_account(source: Row, copy: Row, terms: Row) -> None:
    """Much quicker than copying the record, which is mostly room for positions that these terms never allow."""
    slots = 1 if terms.netting else min(terms.max_units, MAX_POSITIONS)
    copy.balance_cents, copy.swap_cents = source.balance_cents, source.swap_cents
    copy.oldest, copy.risk_cents = source.oldest, source.risk_cents
    copy.stopped_out, copy.deals = source.stopped_out, source.deals
    copy.other_equity_cents, copy.other_margin_cents = source.other_equity_cents, source.other_margin_cents
    copy.refused_orders, copy.held_back_orders = source.refused_orders, source.held_back_orders
    copy.surplus_orders, copy.path = source.surplus_orders, source.path
    for side in range(2):
        held, copied = source.sides[side], copy.sides[side]
        copy.floors[side] = source.floors[side]
        copied.units, copied.count = held.units, held.count
        copied.entries, copied.margin_cents = held.entries, held.margin_cents
        for slot in range(slots):
            copied.positions[slot] = held.positions[slot]


@inlined
def holds(account: Row) -> bool:
    return account.sides[LONG].units + account.sides[SHORT].units > 0


@inlined
def is_hedged(account: Row) -> bool:
    return account.sides[LONG].units > 0 and account.sides[SHORT].units > 0


@inlined
def deal_rate(terms: Row, quote: Row, price: float) -> float:
    return terms.points_per_price / abs(price) if terms.converts_at_deal else quote.rate


@inlined
def result_cents(terms: Row, quote: Row, position: Row, units: int, price: float) -> int:
    rate = deal_rate(terms, quote, price)
    return profit_cents(position.entry, price, terms.cents_per_point * units, rate, terms.rounds_legs)


@inlined
def gain_points(held: Row, price: float) -> float:
    """Summed over a side's units."""
    return held.units * price - held.entries


@outlined
def floating_cents(account: Row, bar: Row, terms: Row, side: int) -> int:
    """A side's profit at the bar's open, without swap."""
    held, quote = account.sides[side], bar.sides[side]
    total = 0
    for slot in range(held.count):
        position = held.positions[slot]
        total += result_cents(terms, quote, position, position.units, quote.exit)
    return total


@outlined
def equity_cents(account: Row, bar: Row, terms: Row) -> int:
    total = account.balance_cents + account.swap_cents + account.other_equity_cents
    for side in range(2):
        if account.sides[side].count:
            total += floating_cents(account, bar, terms, side)
    return total


@inlined
def unrounded_equity_cents(account: Row, bar: Row, terms: Row) -> float:
    """From the running totals: within a cent a position of `equity_cents`, and much quicker."""
    long, short = bar.sides[LONG], bar.sides[SHORT]
    points = gain_points(account.sides[LONG], long.exit) * long.rate
    points += gain_points(account.sides[SHORT], short.exit) * short.rate
    return account.balance_cents + account.swap_cents + points * terms.cents_per_point


@inlined
def hedged_margin_cents(terms: Row, units: int, cents: float, other_units: int, other_cents: float) -> int:
    """The margin of two sides together, from each side's units and margin."""
    if terms.larger_leg or units == 0 or other_units == 0:
        return whole_cents(max(cents, other_cents))
    larger = cents / units if units > other_units else other_cents / other_units
    average = (cents + other_cents) / (units + other_units)
    return whole_cents(
        abs(units - other_units) * larger + min(units, other_units) * average * terms.hedged_share
    )


@outlined
def margin_cents(account: Row, terms: Row) -> int:
    long, short = account.sides[LONG], account.sides[SHORT]
    own = hedged_margin_cents(terms, long.units, long.margin_cents, short.units, short.margin_cents)
    return own + account.other_margin_cents
