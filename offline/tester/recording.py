"""The kernels of a recorded run: it obeys the loss limits, and notes the account at every moment."""

import numpy as np

from offline.core import contract
from offline.tester.account import Row, equity_cents, floating_cents, margin_cents
from offline.tester.broker import balance_cents
from offline.tester.compiled import inlined, outlined
from offline.tester.pricing import LONG, SHORT
from offline.tester.shared_account import act_within_limits, advance_all

HOLD = -1
"""A target that keeps what is held."""

POINT = np.dtype([(f"{name}_cents", "i8") for name in ("balance", "equity", "lowest", "highest")])
HOLDING = np.dtype([("longs", "i8"), ("shorts", "i8"), ("state", "i8")])
"""A symbol's units after the orders of a moment, and which of the choices it took."""


@outlined
def record(
    accounts: np.ndarray,
    limits: np.ndarray,
    places: np.ndarray,
    bars: np.ndarray,
    terms: np.ndarray,
    choices: np.ndarray,
    journals: np.ndarray,
    targets: np.ndarray,
    holdings: np.ndarray,
    curve: np.ndarray,
) -> None:
    """`choices` is (moments, symbols, states) targets: one state, or one for each net position from the shortest.

    Row 0 of `places`, and of the last three arrays, which it fills, is the present moment.
    """
    for moment in range(len(choices)):
        here = places[moment]
        for symbol in range(len(accounts)):
            account, target = accounts[symbol], targets[moment, symbol]
            state = _state(account, terms[symbol], choices.shape[2])
            holdings[moment, symbol].state = state
            targets[moment, symbol] = choices[moment, symbol, state]
            if target.longs == HOLD:
                target.longs, target.shorts = account.sides[LONG].units, account.sides[SHORT].units
        act_within_limits(accounts, limits, here, bars, terms, targets[moment], journals)

        curve[moment].balance_cents = balance_cents(accounts)
        curve[moment].equity_cents = equity_cents(accounts[0], bars[here[0].row], terms[0])
        for symbol in range(len(accounts)):
            holding, sides = holdings[moment, symbol], accounts[symbol].sides
            holding.longs, holding.shorts = sides[LONG].units, sides[SHORT].units

        limits[0].lowest_cents = limits[0].highest_cents = curve[moment].equity_cents
        advance_all(accounts, limits, here, places[moment + 1], bars, terms, journals)
        curve[moment].lowest_cents, curve[moment].highest_cents = (
            limits[0].lowest_cents,
            limits[0].highest_cents,
        )
        if not limits[0].ending:
            limits[0].moments_unhalted += 1


@inlined
def _state(account: Row, terms: Row, states: int) -> int:
    above_shortest = account.sides[LONG].units - account.sides[SHORT].units + terms.max_units
    return above_shortest * (states - 1) // (2 * terms.max_units)


@outlined
def observe(
    accounts: np.ndarray, bars: np.ndarray, terms: np.ndarray, rows: np.ndarray, states: np.ndarray
) -> None:
    """Fill the graph's `account` input for each record, at its own row and under its own terms."""
    for index in range(len(accounts)):
        account, bar, own_terms, state = accounts[index], bars[rows[index]], terms[index], states[index]
        state[contract.LONG_UNITS] = account.sides[LONG].units
        state[contract.SHORT_UNITS] = account.sides[SHORT].units
        state[contract.AGE_BARS] = max(0, rows[index] - account.oldest)
        state[contract.BALANCE] = account.balance_cents / 100
        state[contract.EQUITY] = equity_cents(account, bar, own_terms) / 100
        state[contract.MARGIN] = margin_cents(account, own_terms) / 100
        state[contract.LONG_PROFIT] = floating_cents(account, bar, own_terms, LONG) / 100
        state[contract.SHORT_PROFIT] = floating_cents(account, bar, own_terms, SHORT) / 100
