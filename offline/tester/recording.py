"""The kernels of a recorded run: it obeys the loss limits, and notes the account at every moment."""

import numpy as np

from offline.core import contract
from offline.tester.account import Row, equity_cents, floating_cents, margin_cents
from offline.tester.broker import balance_cents
from offline.tester.compiled import inlined, outlined
from offline.tester.pricing import LONG, SHORT
from offline.tester.shared_account import act_within_limits, advance_all, finish_ended
from offline.tester.sizing import funds_cents, size_target

POINT = np.dtype([(f"{name}_cents", "i8") for name in ("balance", "equity", "lowest", "highest")])
HOLDING = np.dtype([(name, "i8") for name in ("longs", "shorts", "state", "balance_cents", "equity_cents")])
"""A symbol after the orders of a moment: its units, which of the choices it took, and its own part of the money."""


@outlined
def record(
    accounts: np.ndarray,
    limits: np.ndarray,
    places: np.ndarray,
    bars: np.ndarray,
    terms: np.ndarray,
    choices: np.ndarray,
    states: np.ndarray,
    sizes: np.ndarray,
    sizings: np.ndarray,
    journals: np.ndarray,
    targets: np.ndarray,
    holdings: np.ndarray,
    curve: np.ndarray,
) -> None:
    """`choices` is (moments, symbols, states) targets. Each symbol has its number of `states`, as for `Run.play`.

    `sizes` has a row for each of `bars`, or none for fixed lots. Row 0 of `places`, and of the last three arrays,
    which it fills, is the present moment.
    """
    for moment in range(len(choices)):
        here = places[moment]
        finish_ended(accounts, here, bars, terms, journals)
        for symbol in range(len(accounts)):
            state = _state(accounts[symbol], terms[symbol], states[symbol], len(sizes) > 0)
            holdings[moment, symbol].state = state
            targets[moment, symbol] = choices[moment, symbol, state]
        if len(sizes):
            _size_all(accounts, here, bars, terms, sizes, sizings, journals, targets[moment])
        act_within_limits(accounts, limits, here, bars, terms, targets[moment], journals)

        curve[moment].balance_cents = balance_cents(accounts)
        for symbol in range(len(accounts)):
            holding, account = holdings[moment, symbol], accounts[symbol]
            holding.longs, holding.shorts = account.sides[LONG].units, account.sides[SHORT].units
            curve[moment].equity_cents = equity_cents(account, bars[here[symbol].row], terms[symbol])
            holding.balance_cents = account.balance_cents
            holding.equity_cents = curve[moment].equity_cents - account.other_equity_cents

        limits[0].lowest_cents = limits[0].highest_cents = curve[moment].equity_cents
        advance_all(accounts, limits, here, places[moment + 1], bars, terms, journals)
        curve[moment].lowest_cents, curve[moment].highest_cents = (
            limits[0].lowest_cents,
            limits[0].highest_cents,
        )
        if not limits[0].ending:
            limits[0].moments_unhalted += 1


@inlined
def _state(account: Row, terms: Row, states: int, by_risk: bool) -> int:
    net_units = account.sides[LONG].units - account.sides[SHORT].units
    if by_risk:  # any position is a whole one
        net_units = np.sign(net_units) * terms.max_units
    return (net_units + terms.max_units) * (states - 1) // (2 * terms.max_units)


@outlined
def _size_all(
    accounts: np.ndarray,
    here: np.ndarray,
    bars: np.ndarray,
    terms: np.ndarray,
    sizes: np.ndarray,
    sizings: np.ndarray,
    journals: np.ndarray,
    targets: np.ndarray,
) -> None:
    earlier_cents = balance_cents(accounts)
    for symbol in range(len(accounts)):
        # Stops that a gap has filled at this very open.
        last = accounts[symbol].deals - 1
        while here[symbol].opens and last >= 0 and journals[symbol, last].bar == here[symbol].row:
            deal, last = journals[symbol, last], last - 1
            earlier_cents -= deal.profit_cents + deal.swap_cents + deal.commission_cents
    funds = funds_cents(sizings[0], earlier_cents, equity_cents(accounts[0], bars[here[0].row], terms[0]))
    for symbol in range(len(accounts)):
        row = here[symbol].row
        may_trade = here[symbol].opens and bars[row].tradable
        size_target(targets[symbol], accounts[symbol], sizes[row], sizings[symbol], funds, may_trade)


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
