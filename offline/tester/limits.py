"""The EA's loss limits and profit target: the equity at which each lies, and what reaching it does."""

import numpy as np

from offline.tester.account import NEVER, Row
from offline.tester.compiled import inlined

LIMITS = np.dtype(
    [
        ("day", "i8"),
        ("day_start_cents", "i8"),
        ("day_balance_cents", "i8"),  # the higher of those before and after the day's first tick
        ("last_balance_cents", "i8"),
        ("peak_cents", "i8"),
        ("lowest_cents", "i8"),  # the equity's extremes, since a recorded run last set them
        ("highest_cents", "i8"),
        ("moments_unhalted", "i8"),
        ("ending", "i8"),  # what has stopped trading for good
        ("paused", "?"),  # for the rest of the day
    ],
    align=True,
)
DRAWDOWN, MAX_LOSS, TARGET_REACHED = range(1, 4)
ENDINGS = {DRAWDOWN: "drawdown limit", MAX_LOSS: "maximum loss limit", TARGET_REACHED: "profit target"}
TOLERANCE_CENTS = 1e-5  # the EA's


def new_limits(peak_equity: float) -> np.ndarray:
    limits = np.zeros(1, LIMITS)
    limits["day"], limits["peak_cents"] = NEVER, round(peak_equity * 100)
    return limits


@inlined
def _floor_cents(start_cents: int, share: float) -> float:
    return start_cents * (1 - share) + TOLERANCE_CENTS if share else -np.inf


@inlined
def _daily_floor_cents(limits: Row, terms: Row) -> float:
    if not (terms.max_loss_share and terms.daily_loss_share):
        return _floor_cents(limits.day_start_cents, terms.daily_loss_share)
    # A funded account. Firms differ in what the day starts from and what the percent is of: this is the strictest.
    start_cents = max(limits.day_start_cents, limits.day_balance_cents)
    allowed_cents = terms.daily_loss_share * min(start_cents, terms.starting_cents)
    return start_cents - allowed_cents + TOLERANCE_CENTS


@inlined
def final_floor_cents(limits: Row, terms: Row) -> float:
    """At which trading ends for good."""
    return max(
        _floor_cents(limits.peak_cents, terms.drawdown_share),
        _floor_cents(terms.starting_cents, terms.max_loss_share),
    )


@inlined
def nearest_floor_cents(limits: Row, terms: Row) -> float:
    return max(_daily_floor_cents(limits, terms), final_floor_cents(limits, terms))


@inlined
def target_cents(limits: Row, terms: Row, flat: bool) -> float:
    """Infinite if there is none left to reach."""
    if limits.ending or not terms.target_share:
        return np.inf
    share = terms.target_share + (0.0 if flat else terms.cushion_share)
    return terms.starting_cents * (1 + share) - TOLERANCE_CENTS


@inlined
def note_losses(limits: Row, terms: Row, equity_cents: int) -> None:
    limits.peak_cents = max(limits.peak_cents, equity_cents)
    if equity_cents <= _daily_floor_cents(limits, terms):
        limits.paused = True
    if not limits.ending and equity_cents <= final_floor_cents(limits, terms):
        lost_most = equity_cents <= _floor_cents(terms.starting_cents, terms.max_loss_share)
        limits.ending = MAX_LOSS if lost_most else DRAWDOWN


@inlined
def note_profit(limits: Row, terms: Row, equity_cents: int, flat: bool) -> None:
    if equity_cents >= target_cents(limits, terms, flat):
        limits.ending = TARGET_REACHED


@inlined
def limit_reached(
    limits: Row, terms: Row, day: int, equity_cents: int, balance_cents: int, flat: bool
) -> bool:
    """Take note of the account at a bar's open, and say whether it must be flat."""
    if day != limits.day:
        limits.day, limits.day_start_cents, limits.paused = day, equity_cents, False
        limits.day_balance_cents = max(balance_cents, limits.last_balance_cents)
    note_losses(limits, terms, equity_cents)
    note_profit(limits, terms, equity_cents, flat)
    return limits.paused or limits.ending != 0
