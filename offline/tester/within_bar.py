"""The EA's loss limits and profit target, which act on every tick, followed through a bar.

A bar does not say in which order its prices came, so the costliest is taken: for the larger side, which raises the
peak, as far as no level is met; against it; for what is left of the account; and against it again. A limit closes at
the first point that reaches it. Several symbols take each of these steps together.

The target comes as late as it can: on the second rise, after the stops and before the take profits.
"""

import numpy as np

from offline.tester.account import Row
from offline.tester.broker import balance_cents, fill_all, holders, settle_all, stop_out_cents, try_stop_out
from offline.tester.compiled import inlined, outlined
from offline.tester.deals import LOSS_LIMIT, PROFIT_TARGET, STOP_LOSS, TAKE_PROFIT
from offline.tester.limits import (
    TARGET_REACHED,
    final_floor_cents,
    nearest_floor_cents,
    note_losses,
    note_profit,
    target_cents,
)
from offline.tester.paths import (
    DOWN,
    UP,
    aim,
    best_fall,
    close_at_end,
    equity_after,
    stop_at_level,
    worst_fall,
)
from offline.tester.step import larger_side


@outlined
def live_through(
    accounts: np.ndarray, limits: Row, bars: np.ndarray, terms: np.ndarray, journals: np.ndarray
) -> None:
    """From the orders at the open of each symbol's row to its close."""
    if holders(accounts):
        _first_rise(accounts, limits, bars, terms)
        _fall(accounts, limits, bars, terms, journals)
        if terms[0].target_share:
            _settle_towards_target(accounts, limits, bars, terms, journals)
        else:
            settle_all(accounts, bars, terms, np.False_, journals)
    for symbol in range(len(accounts)):
        accounts[symbol].path.start = best_fall(accounts[symbol], bars)
    best_cents = _equity_at_start(accounts, bars, terms)
    limits.highest_cents = max(limits.highest_cents, best_cents)
    limits.lowest_cents = min(limits.lowest_cents, best_cents)
    note_losses(limits, terms[0], best_cents)
    if holders(accounts):
        _fall(accounts, limits, bars, terms, journals)
    limits.last_balance_cents = balance_cents(accounts)
    if not holders(accounts):
        note_profit(limits, terms[0], limits.last_balance_cents, True)


@inlined
def _start_at_open(accounts: np.ndarray) -> None:
    for symbol in range(len(accounts)):
        accounts[symbol].path.start = 0.0


@inlined
def _equity_at_start(accounts: np.ndarray, bars: np.ndarray, terms: np.ndarray) -> int:
    equity = 0
    for symbol in range(len(accounts)):
        account = accounts[symbol]
        equity += equity_after(account, bars[account.path.row], terms[symbol], account.path.start)
    return equity


@inlined
def _aim_at_worst(accounts: np.ndarray, bars: np.ndarray, terms: np.ndarray) -> int:
    """Gives the lowest equity on the way."""
    equity = 0
    for symbol in range(len(accounts)):
        account = accounts[symbol]
        equity += aim(account, bars[account.path.row], terms[symbol], worst_fall(account, bars), DOWN)
    return equity


@outlined
def _fall_ends_trading(accounts: np.ndarray, limits: Row, bars: np.ndarray, terms: np.ndarray) -> bool:
    """Whether a fall straight from the open meets a final limit or the stop-out."""
    _start_at_open(accounts)
    floor_cents = nearest_floor_cents(limits, terms[0])
    if _aim_at_worst(accounts, bars, terms) <= floor_cents:
        equity = stop_at_level(accounts, bars, terms, floor_cents, DOWN)
    else:
        equity = 0
        for symbol in range(len(accounts)):
            account = accounts[symbol]
            equity += equity_after(account, bars[account.path.row], terms[symbol], worst_fall(account, bars))
    return equity <= max(final_floor_cents(limits, terms[0]), stop_out_cents(accounts, terms))


@inlined
def _start_short_of_levels(accounts: np.ndarray, bars: np.ndarray) -> bool:
    """As high as each price rises before a stop or a take profit fills. False if none rises."""
    rises = False
    for symbol in range(len(accounts)):
        account = accounts[symbol]
        bar, larger = bars[account.path.row], larger_side(account)
        held, other = account.sides[larger], account.sides[1 - larger]
        rise = -best_fall(account, bars)
        for slot in range(held.count):
            rise = min(rise, held.positions[slot].take - bar.sides[larger].exit - 1)
        for slot in range(other.count):
            rise = min(rise, bar.sides[1 - larger].exit - other.positions[slot].stop - 1)
        account.path.start = -max(rise, 0.0)
        rises |= rise > 0
    return rises


@outlined
def _start_at_top(accounts: np.ndarray, limits: Row, bars: np.ndarray, terms: np.ndarray) -> bool:
    """Short of the levels, and a point short of the target. False if no price rises."""
    rises = _start_short_of_levels(accounts, bars)
    goal_cents = target_cents(limits, terms[0], False)
    if np.isinf(goal_cents) or _equity_at_start(accounts, bars, terms) < goal_cents:
        return rises
    for symbol in range(len(accounts)):
        path = accounts[symbol].path
        path.start, path.end = 0.0, path.start
    stop_at_level(accounts, bars, terms, goal_cents, UP)
    for symbol in range(len(accounts)):
        path = accounts[symbol].path
        path.start = min(0.0, path.end + 1)
    return rises


@inlined
def _first_rise(accounts: np.ndarray, limits: Row, bars: np.ndarray, terms: np.ndarray) -> None:
    """Raise the peak before any stop fills, and start the paths from there."""
    rises = _start_at_top(accounts, limits, bars, terms)
    equity = _equity_at_start(accounts, bars, terms)
    limits.highest_cents = max(limits.highest_cents, equity)
    _start_at_open(accounts)
    # Where trading ends anyway, a higher peak would only end it sooner, with more left.
    if not rises or equity <= limits.peak_cents or _fall_ends_trading(accounts, limits, bars, terms):
        return
    if _equity_at_start(accounts, bars, terms) <= nearest_floor_cents(limits, terms[0]):
        return  # the costs of the orders at the open have reached a limit
    limits.peak_cents = equity
    _start_at_top(accounts, limits, bars, terms)


@inlined
def _fall(
    accounts: np.ndarray, limits: Row, bars: np.ndarray, terms: np.ndarray, journals: np.ndarray
) -> None:
    """Move to the extremes that hurt the larger sides, and close where a limit is reached."""
    lowest_cents = _aim_at_worst(accounts, bars, terms)
    limits.lowest_cents = min(limits.lowest_cents, lowest_cents)
    if lowest_cents <= nearest_floor_cents(limits, terms[0]):
        _close_at_limit(accounts, limits, bars, terms, journals)


@outlined
def _close_at_limit(
    accounts: np.ndarray, limits: Row, bars: np.ndarray, terms: np.ndarray, journals: np.ndarray
) -> None:
    equity = stop_at_level(accounts, bars, terms, nearest_floor_cents(limits, terms[0]), DOWN)
    if equity <= stop_out_cents(accounts, terms):
        return  # the broker's stop-out comes first
    for symbol in range(len(accounts)):
        account, bar = accounts[symbol], bars[accounts[symbol].path.row]
        if bar.in_session:
            close_at_end(account, bars, terms[symbol], LOSS_LIMIT, journals[symbol])
        else:  # the EA can only watch
            at_limit = equity_after(account, bar, terms[symbol], account.path.end)
            at_worst = equity_after(account, bar, terms[symbol], worst_fall(account, bars))
            equity += min(0, at_worst - at_limit)
    note_losses(limits, terms[0], equity)


@outlined
def _settle_towards_target(
    accounts: np.ndarray, limits: Row, bars: np.ndarray, terms: np.ndarray, journals: np.ndarray
) -> None:
    """`settle_all`, with a rise between the stops and the take profits, and one for what they leave."""
    try_stop_out(accounts, bars, terms, np.False_)
    lost_hedge = fill_all(accounts, bars, terms, np.False_, STOP_LOSS, journals)
    _rise_to_target(accounts, limits, bars, terms, journals)
    if fill_all(accounts, bars, terms, np.False_, TAKE_PROFIT, journals) or lost_hedge:
        try_stop_out(accounts, bars, terms, np.False_)
        fill_all(accounts, bars, terms, np.False_, STOP_LOSS, journals)
    _rise_to_target(accounts, limits, bars, terms, journals)


@inlined
def _sure_fall(account: Row, bars: np.ndarray) -> float:
    """Where a symbol's price is known to be while the others' are too: at its close, or no lower than its worst."""
    worst, row, larger = worst_fall(account, bars), account.path.row, larger_side(account)
    if not account.path.moves:
        return worst
    to_next_row = bars[row].sides[larger].exit - bars[row + 1].sides[larger].exit
    return max(best_fall(account, bars), min(to_next_row, worst))


@outlined
def _rise_to_target(
    accounts: np.ndarray, limits: Row, bars: np.ndarray, terms: np.ndarray, journals: np.ndarray
) -> None:
    """Several symbols' best prices may not have come together, so they go only as far as their closes."""
    holding, equity = holders(accounts), 0
    _start_at_open(accounts)
    for symbol in range(len(accounts)):
        account, bar = accounts[symbol], bars[accounts[symbol].path.row]
        if holding == 1 and account.path.moves:
            equity += aim(account, bar, terms[symbol], best_fall(account, bars), UP)
        else:
            account.path.end = _sure_fall(account, bars)
            equity += equity_after(account, bar, terms[symbol], account.path.end)
    goal_cents = target_cents(limits, terms[0], False)
    if not holding or equity < goal_cents:
        return
    limits.peak_cents = max(limits.peak_cents, stop_at_level(accounts, bars, terms, goal_cents, UP))
    limits.ending = TARGET_REACHED
    for symbol in range(len(accounts)):
        if bars[accounts[symbol].path.row].in_session:
            close_at_end(accounts[symbol], bars, terms[symbol], PROFIT_TARGET, journals[symbol])
