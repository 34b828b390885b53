"""The account's equity while prices move within a row, and the first point at which it meets a level.

Each symbol goes from the start of its `path` to the end, and all cover the same share of their way at once.
"""

import numpy as np

from offline.tester.account import Row, deal_rate, holds, is_hedged, result_cents
from offline.tester.compiled import inlined, outlined
from offline.tester.deals import STOP_LOSS, STOP_OUT, TAKE_PROFIT, close_units, exit_charge_cents, recount
from offline.tester.money import whole_cents
from offline.tester.step import larger_side, outcome

STILL_OPEN = STOP_OUT  # the reason that `outcome` gives for a position that has met no level
DOWN, UP = 1, -1  # the ways that equity can go to meet a level, as the sign of the fall


@inlined
def worst_fall(account: Row, bars: np.ndarray) -> float:
    quote = bars[account.path.row].sides[larger_side(account)]
    return quote.exit - quote.worst if holds(account) else 0.0


@inlined
def best_fall(account: Row, bars: np.ndarray) -> float:
    quote = bars[account.path.row].sides[larger_side(account)]
    return quote.exit - quote.best if holds(account) else 0.0


@inlined
def _price_after(bar: Row, side: int, larger: int, fall_points: float) -> float:
    return bar.sides[side].exit + (-fall_points if side == larger else fall_points)


@outlined
def equity_after(account: Row, bar: Row, terms: Row, fall_points: float) -> int:
    """The symbol's own part, with the stops and take profits on the way filled."""
    equity = account.balance_cents + account.swap_cents
    larger = larger_side(account)
    for side in range(2):
        held, quote = account.sides[side], bar.sides[side]
        price = _price_after(bar, side, larger, fall_points)
        for slot in range(held.count):
            position = held.positions[slot]
            reached, reason = outcome(quote, position, price, np.False_)
            equity += result_cents(terms, quote, position, position.units, reached)
            if reason != STILL_OPEN:
                charge = exit_charge_cents(terms, reached, deal_rate(terms, quote, reached))
                equity -= whole_cents(position.units * charge)
    return equity


@inlined
def _fall_to_level(account: Row, bar: Row, slot: int, way: int) -> float:
    """To the stop loss or the take profit of one of the larger side's positions."""
    larger = larger_side(account)
    position = account.sides[larger].positions[slot]
    return bar.sides[larger].exit - (position.stop if way == DOWN else position.take)


@inlined
def _on_the_way(path: Row, fall_points: float, way: int) -> bool:
    return way * path.start <= way * fall_points < way * path.end


@inlined
def aim(account: Row, bar: Row, terms: Row, end_points: float, way: int) -> int:
    """End the path where the symbol's equity has gone furthest that `way`, and give that equity.

    That is at `end_points`, or on a hedge at a level beyond which the other side prevails.
    """
    path = account.path
    path.end, furthest = end_points, equity_after(account, bar, terms, end_points)
    if is_hedged(account):
        turn = end_points
        for slot in range(account.sides[larger_side(account)].count):
            at_level = _fall_to_level(account, bar, slot, way)
            if _on_the_way(path, at_level, way):
                equity = equity_after(account, bar, terms, at_level)
                if way * equity < way * furthest:
                    turn, furthest = at_level, equity
        path.end = turn
    return furthest


@inlined
def _fall_at(path: Row, step: float, steps: float) -> float:
    return path.start + np.trunc((path.end - path.start) * step / steps)


@outlined
def _meets(
    accounts: np.ndarray,
    bars: np.ndarray,
    terms: np.ndarray,
    step: float,
    steps: float,
    level: float,
    way: int,
) -> bool:
    equity = 0
    for symbol in range(len(accounts)):
        account = accounts[symbol]
        fall_points = _fall_at(account.path, step, steps)
        equity += equity_after(account, bars[account.path.row], terms[symbol], fall_points)
    return way * equity <= way * level


@outlined
def stop_at_level(accounts: np.ndarray, bars: np.ndarray, terms: np.ndarray, level: float, way: int) -> int:
    """Cut short paths whose ends meet `level` at the first point that does, and give the equity there."""
    steps = 1.0  # of a point each, on the longest path
    for symbol in range(len(accounts)):
        steps = max(steps, abs(accounts[symbol].path.end - accounts[symbol].path.start))
    met = steps
    # On a hedge equity can turn at a position's level, and halving could step over that.
    for symbol in range(len(accounts)):
        account, path = accounts[symbol], accounts[symbol].path
        for slot in range(account.sides[larger_side(account)].count):
            at_level = _fall_to_level(account, bars[path.row], slot, way)
            if _on_the_way(path, at_level, way):
                step = np.ceil((at_level - path.start) * steps / (path.end - path.start))
                if step < met and _meets(accounts, bars, terms, step, steps, level, way):
                    met = step
    short_of_it = -1.0
    while met - short_of_it > 1:
        middle = (short_of_it + met) // 2
        if _meets(accounts, bars, terms, middle, steps, level, way):
            met = middle
        else:
            short_of_it = middle
    equity = 0
    for symbol in range(len(accounts)):
        account, path = accounts[symbol], accounts[symbol].path
        path.end = _fall_at(path, met, steps)
        equity += equity_after(account, bars[path.row], terms[symbol], path.end)
    return equity


@outlined
def close_at_end(account: Row, bars: np.ndarray, terms: Row, cause: int, journal: np.ndarray) -> None:
    """First what has met its own level on the path, then the rest, for the reason `cause`."""
    larger, now = larger_side(account), account.path.row
    for wanted in (STOP_LOSS, TAKE_PROFIT, cause):
        for side in range(2):
            held, quote = account.sides[side], bars[now].sides[side]
            price = _price_after(bars[now], side, larger, account.path.end)
            for slot in range(held.count):
                position = held.positions[slot]
                reached, reason = outcome(quote, position, price, np.False_)
                if wanted == (cause if reason == STILL_OPEN else reason):
                    close_units(
                        account, quote, terms, now, side, position, position.units, reached, wanted, journal
                    )
    recount(account)
