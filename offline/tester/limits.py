"""The EA's loss limits, which act on every tick, followed through a bar.

A bar does not say in which order its prices came, so the costliest is taken: for the larger side, which raises the
peak, as far as no level is met; against it; for what is left of the account; and against it again. A limit closes at
the first point that reaches it. Several symbols take each of these steps together.
"""

import numpy as np

from offline.tester.account import NEVER, Row
from offline.tester.broker import holders, settle_all, stop_out_cents
from offline.tester.compiled import inlined, outlined
from offline.tester.deals import LOSS_LIMIT
from offline.tester.paths import DOWN, aim, best_fall, close_at_end, equity_after, stop_at_level, worst_fall
from offline.tester.step import larger_side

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


def new_limits(peak_equity: float) -> np.ndarray:
    limits = np.zeros(1, LIMITS)
    limits["day"], limits["peak_cents"] = NEVER, round(peak_equity * 100)
    return limits


@inlined
def _floor_cents(start_cents: int, share: float) -> float:
    return start_cents * (1 - share) + TOLERANCE_CENTS if share else -np.inf


@inlined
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
    accounts: np.ndarray, limits: Row, bars: np.ndarray, terms: np.ndarray, journals: np.ndarray
) -> None:
    """From the orders at the open of each symbol's row to its close."""
    if holders(accounts):
        _first_rise(accounts, limits, bars, terms)
        _fall(accounts, limits, bars, terms, journals)
        settle_all(accounts, bars, terms, np.False_, journals)
    for symbol in range(len(accounts)):
        accounts[symbol].path.start = best_fall(accounts[symbol], bars)
    limit_reached(limits, terms[0], limits.day, _equity_at_start(accounts, bars, terms))
    if holders(accounts):
        _fall(accounts, limits, bars, terms, journals)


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


@inlined
def _final_floor_cents(limits: Row, terms: Row) -> float:
    """At which trading ends for good."""
    return _floor_cents(limits.peak_cents, terms.drawdown_share)


@inlined
def _nearer_floor_cents(limits: Row, terms: Row) -> float:
    return max(
        _floor_cents(limits.day_start_cents, terms.daily_loss_share), _final_floor_cents(limits, terms)
    )


@outlined
def _fall_ends_trading(accounts: np.ndarray, limits: Row, bars: np.ndarray, terms: np.ndarray) -> bool:
    """Whether a fall straight from the open meets a final limit or the stop-out."""
    _start_at_open(accounts)
    floor_cents = _nearer_floor_cents(limits, terms[0])
    if _aim_at_worst(accounts, bars, terms) <= floor_cents:
        equity = stop_at_level(accounts, bars, terms, floor_cents, DOWN)
    else:
        equity = 0
        for symbol in range(len(accounts)):
            account = accounts[symbol]
            equity += equity_after(account, bars[account.path.row], terms[symbol], worst_fall(account, bars))
    return equity <= max(_final_floor_cents(limits, terms[0]), stop_out_cents(accounts, terms))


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


@inlined
def _first_rise(accounts: np.ndarray, limits: Row, bars: np.ndarray, terms: np.ndarray) -> None:
    """Raise the peak before any stop fills, and start the paths from there."""
    rises = _start_short_of_levels(accounts, bars)
    equity = _equity_at_start(accounts, bars, terms)
    _start_at_open(accounts)
    # Where trading ends anyway, a higher peak would only end it sooner, with more left.
    if not rises or equity <= limits.peak_cents or _fall_ends_trading(accounts, limits, bars, terms):
        return
    if _equity_at_start(accounts, bars, terms) <= _nearer_floor_cents(limits, terms[0]):
        return  # the costs of the orders at the open have reached a limit
    limits.peak_cents = equity
    _start_short_of_levels(accounts, bars)


@inlined
def _fall(
    accounts: np.ndarray, limits: Row, bars: np.ndarray, terms: np.ndarray, journals: np.ndarray
) -> None:
    """Move to the extremes that hurt the larger sides, and close where a limit is reached."""
    if _aim_at_worst(accounts, bars, terms) <= _nearer_floor_cents(limits, terms[0]):
        _close_at_limit(accounts, limits, bars, terms, journals)


@outlined
def _close_at_limit(
    accounts: np.ndarray, limits: Row, bars: np.ndarray, terms: np.ndarray, journals: np.ndarray
) -> None:
    equity = stop_at_level(accounts, bars, terms, _nearer_floor_cents(limits, terms[0]), DOWN)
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
    limit_reached(limits, terms[0], limits.day, equity)
