"""Opening and closing positions, and the journal of deals. A `journal` of None compiles to no recording."""

from typing import NamedTuple

import numpy as np

from offline.tester.account import NEVER, NO_FLOOR, Row, deal_rate, gain_points, result_cents
from offline.tester.compiled import inlined, outlined
from offline.tester.money import whole_cents
from offline.tester.pricing import LONG, SHORT

IN, OUT, IN_OUT = range(3)
DIRECTIONS = ("in", "out", "in/out")
ORDER, STOP_LOSS, TAKE_PROFIT, STOP_OUT, END_OF_TEST, LOSS_LIMIT, PROFIT_TARGET = range(7)
COMMENTS = ("", "sl", "tp", "so", "end of test", "loss limit", "profit target")

DEAL = np.dtype(
    [
        *((name, "i4") for name in ("bar", "opened", "side", "direction", "reason")),
        ("units", "i8"),
        ("price", "f8"),
        *((name, "i8") for name in ("commission_cents", "swap_cents", "profit_cents", "balance_cents")),
    ],
    align=True,
)
# A bar opens at most two positions, each of which closes once, and closes at most two in part.
MOST_DEALS_A_BAR = 6

Journal = np.ndarray | None


class Distances(NamedTuple):
    """From an order's price to its stop loss and its take profit. Infinite for none; NaN for the rules' own."""

    stop_points: float
    take_points: float


class Levels(NamedTuple):
    """What an order gives its position, and what it raises the account's `floors` to."""

    stop: float
    take: float
    floor: int
    other_floor: int


@inlined
def _distance_points(asked_points: float, default_percent: float, price: float) -> float:
    if not np.isnan(asked_points):
        return asked_points
    return np.floor(abs(price) * default_percent / 100 + 0.5) if default_percent else np.inf


@inlined
def _levels(terms: Row, quote: Row, stop_points: float, take_points: float) -> Levels:
    stop = quote.entry - _distance_points(stop_points, terms.stop_loss_percent, quote.entry)
    take = quote.entry + _distance_points(take_points, terms.take_profit_percent, quote.entry)
    # One side's rise to its target is the other side's fall.
    return Levels(stop, take, int(max(stop, quote.floor)), int(max(-take, NO_FLOOR)))


@inlined
def order_levels(terms: Row, bar: Row, asked: Distances | None) -> tuple[Levels, Levels]:
    """For a buy and for a sell at this bar's open: at the distances asked for, or the rules' percentages."""
    stop_points = take_points = np.nan
    if asked is not None:
        stop_points, take_points = asked.stop_points, asked.take_points
    return (
        _levels(terms, bar.sides[LONG], stop_points, take_points),
        _levels(terms, bar.sides[SHORT], stop_points, take_points),
    )


def new_journal(bars: int) -> np.ndarray:
    return np.zeros(MOST_DEALS_A_BAR * bars, DEAL)


@inlined
def _next_deal(account: Row, journal: np.ndarray, now: int, direction: int, reason: int) -> Row:
    deal = journal[account.deals]
    account.deals += 1
    deal.bar, deal.direction, deal.reason = now, direction, reason
    deal.units = deal.commission_cents = deal.swap_cents = deal.profit_cents = 0
    return deal


@inlined
def _fill_in(
    deal: Row, account: Row, side: int, position: Row, units: int, price: float, commission: int
) -> None:
    deal.side, deal.opened, deal.price, deal.balance_cents = (
        side,
        position.opened,
        price,
        account.balance_cents,
    )
    deal.units += units
    deal.commission_cents -= commission


@inlined
def open_units(
    account: Row,
    quote: Row,
    terms: Row,
    now: int,
    side: int,
    units: int,
    levels: Levels,
    journal: Journal,
) -> None:
    held = account.sides[side]
    margin = units * quote.margin_cents
    held.units += units
    held.entries += units * quote.entry
    held.margin_cents += margin
    if terms.netting and held.count:
        position = held.positions[0]
        position.entry, position.units = held.entries / held.units, held.units
        position.margin_cents = held.margin_cents
    else:
        position = held.positions[np.uint64(held.count)]
        held.count += 1
        position.entry, position.units, position.margin_cents = quote.entry, units, margin
        position.swap_cents, position.opened = 0, now
    position.stop, position.take = levels.stop, levels.take
    account.oldest = min(account.oldest, now)
    account.floors[side] = max(account.floors[side], levels.floor)
    account.floors[1 - side] = max(account.floors[1 - side], levels.other_floor)
    account.risk_cents += units * quote.risk_cents
    commission = whole_cents(units * quote.commission_cents) if quote.commission_cents else 0
    account.balance_cents -= commission
    if journal is not None:
        deal = journal[max(0, account.deals - 1)]
        if terms.netting and account.deals and deal.bar == now and deal.reason == ORDER:
            deal.direction = IN_OUT
        else:
            deal = _next_deal(account, journal, now, IN, ORDER)
        _fill_in(deal, account, side, position, units, quote.entry, commission)


@inlined
def exit_charge_cents(terms: Row, price: float, rate: float) -> float:
    """The commission and slippage of closing one unit, unrounded."""
    points = terms.exit_commission_share * abs(price) + terms.slippage_points
    return terms.exit_commission_cents + points * terms.cents_per_point * rate


@outlined
def close_units(
    account: Row,
    quote: Row,
    terms: Row,
    now: int,
    side: int,
    position: Row,
    units: int,
    price: float,
    reason: int,
    journal: Journal,
) -> None:
    """Book one closing deal. The caller runs `recount` once it has closed all it means to."""
    share = units / position.units
    profit, swap = (
        result_cents(terms, quote, position, units, price),
        whole_cents(position.swap_cents * share),
    )
    commission = whole_cents(units * exit_charge_cents(terms, price, deal_rate(terms, quote, price)))
    account.balance_cents += profit + swap - commission
    account.swap_cents -= swap
    position.swap_cents -= swap
    position.margin_cents *= 1 - share
    position.units -= units
    if journal is not None:
        deal = _next_deal(account, journal, now, OUT, reason)
        deal.profit_cents, deal.swap_cents = profit, swap
        _fill_in(deal, account, side, position, units, price, commission)


@inlined
def _clear(held: Row) -> None:
    held.units = held.count = 0
    held.entries = held.margin_cents = 0.0


@inlined
def _clear_risk(account: Row) -> None:
    account.floors[LONG] = account.floors[SHORT] = NO_FLOOR
    account.risk_cents = 0


@outlined
def recount(account: Row) -> None:
    """Drop closed positions, and rebuild the running totals from the rest."""
    account.oldest = NEVER
    for side in range(2):
        held = account.sides[side]
        count = held.count
        _clear(held)
        for slot in range(count):
            position = held.positions[slot]
            if position.units:
                held.units += position.units
                held.entries += position.units * position.entry
                held.margin_cents += position.margin_cents
                account.oldest = min(account.oldest, position.opened)
                held.positions[held.count] = position
                held.count += 1
    if account.oldest == NEVER:
        _clear_risk(account)


@outlined
def reduce_to(
    account: Row, bars: np.ndarray, terms: Row, now: int, longs: int, shorts: int, journal: Journal
) -> None:
    """Close what is held beyond `longs` and `shorts` at the bar's open, oldest first."""
    for side in range(2):
        held, quote = account.sides[side], bars[now].sides[side]
        surplus = held.units - (shorts if side else longs)
        for slot in range(held.count):
            position = held.positions[slot]
            units = min(surplus, position.units)
            if units > 0:
                close_units(account, quote, terms, now, side, position, units, quote.exit, ORDER, journal)
                surplus -= units
    recount(account)


@inlined
def close_on_totals(account: Row, bar: Row, terms: Row) -> None:
    """What `reduce_to` flat comes to where `terms.adds_up`, without visiting the positions."""
    long, short = account.sides[LONG], account.sides[SHORT]
    points = gain_points(long, bar.sides[LONG].exit) + gain_points(short, bar.sides[SHORT].exit)
    account.balance_cents += int(points * terms.cents_per_point) + account.swap_cents
    account.swap_cents, account.oldest = 0, NEVER
    _clear_risk(account)
    _clear(long)
    _clear(short)
