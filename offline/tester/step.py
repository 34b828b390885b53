"""The step function: the one statement of the account's rules, listed in order in docs/replica.md.

`act` trades at a bar's open. `advance` lives through the bar and arrives at the next open, undecided.
"""

import numpy as np

from offline.tester.account import (
    MAX_POSITIONS,
    Row,
    equity_cents,
    hedged_margin_cents,
    margin_cents,
    result_cents,
)
from offline.tester.compiled import inlined, outlined
from offline.tester.deals import (
    END_OF_TEST,
    STOP_LOSS,
    STOP_OUT,
    TAKE_PROFIT,
    Distances,
    Journal,
    Levels,
    close_on_totals,
    close_units,
    open_units,
    order_levels,
    recount,
    reduce_to,
)
from offline.tester.money import whole_cents
from offline.tester.pricing import LONG, SHORT


@inlined
def step(
    account: Row,
    bars: np.ndarray,
    terms: Row,
    now: int,
    longs: int,
    shorts: int,
    journal: Journal,
    distances: Distances | None = None,
) -> None:
    act(account, bars, terms, now, longs, shorts, journal, distances)
    advance(account, bars, terms, now, journal)


@inlined
def must_be_flat(account: Row, bar: Row, terms: Row, now: int) -> bool:
    return bar.weekend or account.stopped_out != 0 or now - account.oldest >= terms.lifetime_bars


@inlined
def act(
    account: Row,
    bars: np.ndarray,
    terms: Row,
    now: int,
    longs: int,
    shorts: int,
    journal: Journal,
    distances: Distances | None = None,
) -> None:
    """Bring the account to `longs` and `shorts` units, as far as the rules allow. What opens carries `distances`."""
    bar = bars[np.uint64(now)]
    if bar.tradable:
        longs, shorts = max(longs, 0), max(shorts, 0)
        if must_be_flat(account, bar, terms, now):
            longs = shorts = 0
        if bar.wide:
            longs, shorts = _hold_back(account, terms, longs, shorts)
        if terms.max_units > MAX_POSITIONS:
            longs = _within_positions(account, terms, LONG, longs)
            shorts = _within_positions(account, terms, SHORT, shorts)
        trade(account, bars, terms, now, longs, shorts, journal, distances, None)


@inlined
def _within_limits(terms: Row, longs: int, shorts: int) -> tuple[int, int]:
    longs, shorts = min(longs, terms.max_units), min(shorts, terms.max_units)
    if terms.netting:
        return max(longs - shorts, 0), max(shorts - longs, 0)
    return longs, shorts


@outlined
def _hold_back(account: Row, terms: Row, longs: int, shorts: int) -> tuple[int, int]:
    """The target without what would open or add."""
    longs, shorts = _within_limits(terms, longs, shorts)
    held_longs, held_shorts = account.sides[LONG].units, account.sides[SHORT].units
    account.held_back_orders += (longs > held_longs) + (shorts > held_shorts)
    return min(longs, held_longs), min(shorts, held_shorts)


@outlined
def _within_positions(account: Row, terms: Row, side: int, units: int) -> int:
    """A side's target, without an order that there is no room for."""
    held = account.sides[side]
    if held.count == MAX_POSITIONS and min(units, terms.max_units) > held.units:
        account.surplus_orders += 1
        return held.units
    return units


@inlined
def trade(
    account: Row,
    bars: np.ndarray,
    terms: Row,
    now: int,
    longs: int,
    shorts: int,
    journal: Journal,
    distances: Distances | None,
    known_levels: tuple[Levels, Levels] | None,
) -> None:
    """The orders of `act`, once it is known that the bar takes them and that there is room.

    A caller with many accounts at one bar works out `order_levels` once, and passes them as `known_levels`.
    """
    bar, long, short = bars[np.uint64(now)], account.sides[LONG], account.sides[SHORT]
    longs, shorts = _within_limits(terms, longs, shorts)
    reverses = terms.netting and longs * short.units + shorts * long.units > 0
    if reverses and not _can_reverse(account, bar, terms, longs, shorts):
        _count_refusal(account, journal)
        return
    if journal is None and terms.adds_up and longs + shorts == 0:
        close_on_totals(account, bar, terms)
        return
    if (longs < long.units) | (shorts < short.units):
        reduce_to(account, bars, terms, now, longs, shorts, journal)
    for side in range(2):
        quote, units = bar.sides[side], (shorts if side else longs) - account.sides[side].units
        if units <= 0:
            continue
        if _calm(account, bar, units * quote.risk_cents) or _can_open(account, bar, terms, side, units):
            levels = order_levels(terms, bar, distances) if known_levels is None else known_levels
            open_units(account, quote, terms, now, side, units, levels[side], journal)
        else:
            _count_refusal(account, journal)


@inlined
def _count_refusal(account: Row, journal: Journal) -> None:
    if journal is not None:  # counting would cost `replay` a twentieth of its speed
        account.refused_orders += 1


@inlined
def advance(account: Row, bars: np.ndarray, terms: Row, now: int, journal: Journal) -> None:
    calm = _calm(account, bars[np.uint64(now)], 0)
    if not calm:
        settle(account, bars, terms, now, np.False_, journal)
    arrive(account, bars, terms, now + 1, calm, journal)


@inlined
def arrive(account: Row, bars: np.ndarray, terms: Row, now: int, calm: bool, journal: Journal) -> None:
    """Swap and gaps at the open of bar `now`. `calm` is whether it is known that no gap matters."""
    bar = bars[np.uint64(now)]
    if bar.rollover:
        book_swap(account, bar, terms)
        calm = calm and spare_cents(account) > 0
    if not calm:
        settle(account, bars, terms, now, np.True_, journal)


@outlined
def finish(
    account: Row, bars: np.ndarray, terms: Row, now: int, journal: Journal, reason: int = END_OF_TEST
) -> None:
    """End a test at the open of row `now`, which is the last close where the bars end. Newest first."""
    long, short = account.sides[LONG], account.sides[SHORT]
    longs_left, shorts_left = long.count, short.count
    while longs_left + shorts_left:
        newest_long = long.positions[longs_left - 1].opened if longs_left else -1
        newest_short = short.positions[shorts_left - 1].opened if shorts_left else -1
        if newest_short >= newest_long:
            shorts_left -= 1
            side, position = SHORT, short.positions[shorts_left]
        else:
            longs_left -= 1
            side, position = LONG, long.positions[longs_left]
        quote = bars[now].sides[side]
        close_units(account, quote, terms, now, side, position, position.units, quote.exit, reason, journal)
    recount(account)


@inlined
def _calm(account: Row, bar: Row, more_risk_cents: int) -> bool:
    """Whether it is certain that no level and no margin rule comes into play, from this open to the next."""
    above = stays_above(bar, account.floors[LONG], account.floors[SHORT])
    return above & (spare_cents(account) > more_risk_cents)


@inlined
def stays_above(bar: Row, long_floor: int, short_floor: int) -> bool:
    return (bar.sides[LONG].lowest > long_floor) & (bar.sides[SHORT].lowest > short_floor)


@inlined
def spare_cents(account: Row) -> int:
    """The least that the account has free while prices stay above its floors."""
    others_free_cents = account.other_equity_cents - account.other_margin_cents
    return account.balance_cents + account.swap_cents + others_free_cents - account.risk_cents


@outlined
def _can_open(account: Row, bar: Row, terms: Row, side: int, units: int) -> bool:
    held, other = account.sides[side], account.sides[1 - side]
    cents = held.margin_cents + units * bar.sides[side].margin_cents
    needed = hedged_margin_cents(terms, held.units + units, cents, other.units, other.margin_cents)
    return equity_cents(account, bar, terms) >= needed + account.other_margin_cents


@outlined
def _can_reverse(account: Row, bar: Row, terms: Row, longs: int, shorts: int) -> bool:
    needed = whole_cents(longs * bar.sides[LONG].margin_cents + shorts * bar.sides[SHORT].margin_cents)
    return equity_cents(account, bar, terms) >= needed + account.other_margin_cents


@outlined
def book_swap(account: Row, bar: Row, terms: Row) -> None:
    for side in range(2):
        held = account.sides[side]
        for slot in range(held.count):
            position = held.positions[slot]
            scale = abs(position.entry) if terms.swap_on_entry_price else 1.0
            cents = whole_cents(bar.sides[side].swap_cents * position.units * scale)
            position.swap_cents += cents
            account.swap_cents += cents


@inlined
def larger_side(account: Row) -> int:
    return LONG if account.sides[LONG].units >= account.sides[SHORT].units else SHORT


@inlined
def outcome(quote: Row, position: Row, price: float, at_open: np.bool_) -> tuple[float, int]:
    """Where a position stands once its exit price has moved to `price`, and why it closed; STOP_OUT if not."""
    if price <= position.stop:
        # A gap goes against the trader both ways: a stop fills at the open, a take profit at its level.
        return price if at_open else min(position.stop, quote.exit), STOP_LOSS
    if price >= position.take:
        return position.take, TAKE_PROFIT
    return price, STOP_OUT


@outlined
def settle(account: Row, bars: np.ndarray, terms: Row, now: int, at_open: np.bool_, journal: Journal) -> None:
    """What the broker closes by itself, at the bar's open or within the bar.

    A bar does not say which extreme came first, so the stop-out is tried first, then stops, then take profits.
    """
    long, short = account.sides[LONG], account.sides[SHORT]
    units, hedged = long.units + short.units, long.units > 0 and short.units > 0
    if units == 0:
        return
    _settle_once(account, bars, terms, now, at_open, journal)
    if hedged and 0 < long.units + short.units < units:  # what is left has lost its hedge
        _settle_once(account, bars, terms, now, at_open, journal)


@outlined
def _settle_once(
    account: Row, bars: np.ndarray, terms: Row, now: int, at_open: np.bool_, journal: Journal
) -> None:
    equity = exposed_equity_cents(account, bars[now], terms, at_open) + account.other_equity_cents
    if equity <= terms.stop_out_share * margin_cents(account, terms):
        account.stopped_out = 1
    for wanted in range(STOP_LOSS, TAKE_PROFIT + 1):
        fill_levels(account, bars, terms, now, at_open, wanted, journal)
    recount(account)


@inlined
def exposed_equity_cents(account: Row, bar: Row, terms: Row, at_open: np.bool_) -> int:
    """The symbol's own part of the equity, at the open or at the extreme that hurts its larger side."""
    exposed = larger_side(account)
    equity = account.balance_cents + account.swap_cents
    for side in range(2):
        held, quote = account.sides[side], bar.sides[side]
        price = quote.exit if at_open else quote.worst if side == exposed else quote.best
        for slot in range(held.count):
            position = held.positions[slot]
            reached, _ = outcome(quote, position, price, at_open)
            equity += result_cents(terms, quote, position, position.units, reached)
    return equity


@inlined
def fill_levels(
    account: Row, bars: np.ndarray, terms: Row, now: int, at_open: np.bool_, wanted: int, journal: Journal
) -> None:
    """Close what has met its stop loss, or its take profit; after a stop-out, everything. `recount` must follow."""
    exposed = larger_side(account)
    for side in range(2):
        held, quote = account.sides[side], bars[now].sides[side]
        adverse = side == exposed if account.stopped_out else wanted == STOP_LOSS
        price = quote.exit if at_open else quote.worst if adverse else quote.best
        for slot in range(held.count):
            position = held.positions[slot]
            reached, reason = outcome(quote, position, price, at_open)
            if position.units and (reason == wanted or account.stopped_out):
                close_units(
                    account, quote, terms, now, side, position, position.units, reached, reason, journal
                )
