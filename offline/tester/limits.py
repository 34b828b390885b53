"""The EA's loss limits, which act on every tick, followed through a bar.

A bar does not say in which order its prices came, so the costliest is taken: for the larger side, which raises the
peak, as far as no level is met; against it; for what is left of the account; and against it again. A limit closes at
the first point that reaches it.
"""

import numpy as np

from offline.tester.account import NEVER, Row, deal_rate, margin_cents, result_cents
from offline.tester.compiled import inlined, outlined
from offline.tester.deals import (
    LOSS_LIMIT,
    STOP_LOSS,
    STOP_OUT,
    TAKE_PROFIT,
    close_units,
    exit_charge_cents,
    recount,
)
from offline.tester.money import whole_cents
from offline.tester.step import larger_side, outcome, settle

LIMITS = np.dtype(
    [
        ("day", "i8"),
        ("day_start_cents", "i8"),
        ("peak_cents", "i8"),
        ("moments_unhalted", "i8"),
        ("paused", "?"),  # for the rest of the day
        ("halted", "?"),
    ],
    align=True,
)
TOLERANCE_CENTS = 1e-5  # the EA's
STILL_OPEN = STOP_OUT  # the reason that `outcome` gives for a position that has met no level


def new_limits(peak_equity: float) -> np.ndarray:
    limits = np.zeros(1, LIMITS)
    limits["day"], limits["peak_cents"] = NEVER, round(peak_equity * 100)
    return limits


@inlined
def _floor_cents(start_cents: int, share: float) -> float:
    return start_cents * (1 - share) + TOLERANCE_CENTS if share else -np.inf


@outlined
def limit_reached(limits: Row, terms: Row, day: int, equity_cents: int) -> bool:
    """Take note of the equity at one tick, and say whether the account must be flat."""
    if day != limits.day:
        limits.day, limits.day_start_cents, limits.paused = day, equity_cents, False
    limits.peak_cents = max(limits.peak_cents, equity_cents)
    if equity_cents <= _floor_cents(limits.day_start_cents, terms.daily_loss_share):
        limits.paused = True
    if equity_cents <= _floor_cents(limits.peak_cents, terms.drawdown_share):
        limits.halted = True
    return limits.paused or limits.halted


@outlined
def live_through(
    account: Row, limits: Row, bars: np.ndarray, terms: Row, now: int, journal: np.ndarray
) -> None:
    """From the orders at the open of bar `now` to its close."""
    top = _first_rise(account, limits, bars, terms, now)
    _fall(account, limits, bars, terms, now, top, journal)
    settle(account, bars, terms, now, np.False_, journal)
    quote = bars[now].sides[larger_side(account)]
    best = quote.exit - quote.best
    limit_reached(limits, terms, limits.day, _equity_after(account, bars, terms, now, best))
    _fall(account, limits, bars, terms, now, best, journal)


@inlined
def _price_after(bar: Row, side: int, larger: int, fall_points: float) -> float:
    """A fall is from the open, and against the larger side."""
    return bar.sides[side].exit + (-fall_points if side == larger else fall_points)


@outlined
def _equity_after(account: Row, bars: np.ndarray, terms: Row, now: int, fall_points: float) -> int:
    """With the stops and take profits on the way filled."""
    equity = account.balance_cents + account.swap_cents + account.other_equity_cents
    larger = larger_side(account)
    for side in range(2):
        held, quote = account.sides[side], bars[now].sides[side]
        price = _price_after(bars[now], side, larger, fall_points)
        for slot in range(held.count):
            position = held.positions[slot]
            reached, reason = outcome(quote, position, price, np.False_)
            equity += result_cents(terms, quote, position, position.units, reached)
            if reason != STILL_OPEN:
                charge = exit_charge_cents(terms, reached, deal_rate(terms, quote, reached))
                equity -= whole_cents(position.units * charge)
    return equity


@outlined
def _first_breach(
    account: Row, bars: np.ndarray, terms: Row, now: int, start_points: float, floor_cents: float
) -> float:
    """The least fall, from `start_points` on, that takes equity to the floor; infinite if the bar has none."""
    larger = larger_side(account)
    held, quote = account.sides[larger], bars[now].sides[larger]
    # Equity is lowest at the extreme, or at a stop beyond which the other side's gains prevail.
    deepest, breached = quote.exit - quote.worst, np.inf
    if _equity_after(account, bars, terms, now, deepest) <= floor_cents:
        breached = deepest
    for slot in range(held.count):
        at_stop = quote.exit - held.positions[slot].stop
        on_the_way = start_points <= at_stop < min(deepest, breached)
        if on_the_way and _equity_after(account, bars, terms, now, at_stop) <= floor_cents:
            breached = at_stop
    safe = start_points - 1
    while np.isfinite(breached) and breached - safe > 1:
        middle = (safe + breached) // 2
        if _equity_after(account, bars, terms, now, middle) <= floor_cents:
            breached = middle
        else:
            safe = middle
    return breached


@inlined
def _nearer_floor_cents(limits: Row, terms: Row) -> float:
    return max(
        _floor_cents(limits.day_start_cents, terms.daily_loss_share),
        _floor_cents(limits.peak_cents, terms.drawdown_share),
    )


@outlined
def _fall_ends_trading(account: Row, limits: Row, bars: np.ndarray, terms: Row, now: int) -> bool:
    """Whether a fall straight from the open meets the drawdown limit or the stop-out."""
    quote = bars[now].sides[larger_side(account)]
    breach = _first_breach(account, bars, terms, now, 0.0, _nearer_floor_cents(limits, terms))
    equity = _equity_after(account, bars, terms, now, min(breach, quote.exit - quote.worst))
    stop_out_cents = terms.stop_out_share * margin_cents(account, terms)
    return equity <= max(_floor_cents(limits.peak_cents, terms.drawdown_share), stop_out_cents)


@outlined
def _first_rise(account: Row, limits: Row, bars: np.ndarray, terms: Row, now: int) -> float:
    """Raise the peak before any stop fills, and return how far that took the price, as a negative fall."""
    bar, larger = bars[now], larger_side(account)
    held, other = account.sides[larger], account.sides[1 - larger]
    rise = bar.sides[larger].best - bar.sides[larger].exit
    for slot in range(held.count):
        rise = min(rise, held.positions[slot].take - bar.sides[larger].exit - 1)
    for slot in range(other.count):
        rise = min(rise, bar.sides[1 - larger].exit - other.positions[slot].stop - 1)
    equity = _equity_after(account, bars, terms, now, -rise)
    # Where trading ends anyway, a higher peak would only end it sooner, with more left.
    if rise <= 0 or equity <= limits.peak_cents or _fall_ends_trading(account, limits, bars, terms, now):
        return 0.0
    if _equity_after(account, bars, terms, now, 0.0) <= _nearer_floor_cents(limits, terms):
        return 0.0  # the costs of the orders at the open have reached a limit
    limits.peak_cents = equity
    return -rise


@outlined
def _fall(
    account: Row,
    limits: Row,
    bars: np.ndarray,
    terms: Row,
    now: int,
    start_points: float,
    journal: np.ndarray,
) -> None:
    """Move from `start_points` to the extreme that hurts the larger side, and close where a limit is reached."""
    fall_points = _first_breach(account, bars, terms, now, start_points, _nearer_floor_cents(limits, terms))
    if np.isinf(fall_points):
        return
    bar, equity = bars[now], _equity_after(account, bars, terms, now, fall_points)
    if equity <= terms.stop_out_share * margin_cents(account, terms):
        return  # the broker's stop-out comes first
    if bar.in_session:
        _close_all(account, bars, terms, now, fall_points, journal)
    else:  # the EA can only watch
        quote = bar.sides[larger_side(account)]
        equity = min(equity, _equity_after(account, bars, terms, now, quote.exit - quote.worst))
    limit_reached(limits, terms, limits.day, equity)


@outlined
def _close_all(
    account: Row, bars: np.ndarray, terms: Row, now: int, fall_points: float, journal: np.ndarray
) -> None:
    """First what has met its own level on the way, then the rest."""
    larger = larger_side(account)
    for wanted in (STOP_LOSS, TAKE_PROFIT, LOSS_LIMIT):
        for side in range(2):
            held, quote = account.sides[side], bars[now].sides[side]
            price = _price_after(bars[now], side, larger, fall_points)
            for slot in range(held.count):
                position = held.positions[slot]
                reached, reason = outcome(quote, position, price, np.False_)
                if wanted == (LOSS_LIMIT if reason == STILL_OPEN else reason):
                    close_units(
                        account, quote, terms, now, side, position, position.units, reached, wanted, journal
                    )
    recount(account)
