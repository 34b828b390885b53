"""What the broker closes by itself on an account of any number of symbols, each at the row of its `path`.

Bars do not say whether the symbols' adverse extremes came together, so they are taken to.
"""

import numpy as np

from offline.tester.account import holds, is_hedged, margin_cents
from offline.tester.compiled import inlined, outlined
from offline.tester.deals import STOP_LOSS, TAKE_PROFIT, recount
from offline.tester.pricing import LONG, SHORT
from offline.tester.step import exposed_equity_cents, fill_levels, stays_above


@inlined
def stop_out_cents(accounts: np.ndarray, terms: np.ndarray) -> float:
    """The equity at which the broker closes everything."""
    margin, share = 0, 0.0
    for symbol in range(len(accounts)):
        margin += margin_cents(accounts[symbol], terms[symbol]) - accounts[symbol].other_margin_cents
        share = max(share, terms[symbol].stop_out_share)
    return share * margin


@inlined
def balance_cents(accounts: np.ndarray) -> int:
    total = 0
    for symbol in range(len(accounts)):
        total += accounts[symbol].balance_cents
    return total


@inlined
def holders(accounts: np.ndarray) -> int:
    """How many symbols have a position."""
    count = 0
    for symbol in range(len(accounts)):
        count += holds(accounts[symbol])
    return count


@inlined
def settle_all(
    accounts: np.ndarray, bars: np.ndarray, terms: np.ndarray, at_open: np.bool_, journals: np.ndarray
) -> None:
    """`step.settle` for the whole account."""
    if not _calm(accounts, bars) and _settle_once(accounts, bars, terms, at_open, journals):
        _settle_once(accounts, bars, terms, at_open, journals)


@inlined
def _calm(accounts: np.ndarray, bars: np.ndarray) -> bool:
    """Whether it is certain that no level and no stop-out comes into play in these rows."""
    spare_cents = 0
    for symbol in range(len(accounts)):
        account = accounts[symbol]
        if not stays_above(bars[account.path.row], account.floors[LONG], account.floors[SHORT]):
            return False
        spare_cents += account.balance_cents + account.swap_cents - account.risk_cents
    return spare_cents > 0


@outlined
def _settle_once(
    accounts: np.ndarray, bars: np.ndarray, terms: np.ndarray, at_open: np.bool_, journals: np.ndarray
) -> bool:
    """True if what is left has lost part of a hedge."""
    try_stop_out(accounts, bars, terms, at_open)
    lost_hedge = fill_all(accounts, bars, terms, at_open, STOP_LOSS, journals)
    return fill_all(accounts, bars, terms, at_open, TAKE_PROFIT, journals) or lost_hedge


@outlined
def try_stop_out(accounts: np.ndarray, bars: np.ndarray, terms: np.ndarray, at_open: np.bool_) -> None:
    equity = 0
    for symbol in range(len(accounts)):
        account = accounts[symbol]
        equity += exposed_equity_cents(account, bars[account.path.row], terms[symbol], at_open)
    if holders(accounts) and equity <= stop_out_cents(accounts, terms):
        for symbol in range(len(accounts)):
            accounts[symbol].stopped_out = 1


@outlined
def fill_all(
    accounts: np.ndarray,
    bars: np.ndarray,
    terms: np.ndarray,
    at_open: np.bool_,
    wanted: int,
    journals: np.ndarray,
) -> bool:
    """`step.fill_levels` for each symbol. True if what is left has lost part of a hedge."""
    lost_hedge = False
    for symbol in range(len(accounts)):
        account, long, short = accounts[symbol], accounts[symbol].sides[LONG], accounts[symbol].sides[SHORT]
        # Levels fill when their bar ends, so that no policy sees them early.
        if holds(account) and (account.path.moves or account.stopped_out):
            units, hedged = long.units + short.units, is_hedged(account)
            fill_levels(account, bars, terms[symbol], account.path.row, at_open, wanted, journals[symbol])
            recount(account)
            lost_hedge |= hedged and 0 < long.units + short.units < units
    return lost_hedge
