"""The step function for an account with any number of symbols, along a `Portfolio`'s moments.

Each symbol has an account record of its own, and sees the rest of the account through that record's `other_`
fields. `here` and `following` are the symbols' places at this moment and at the next.
"""

import numpy as np

from offline.tester.account import equity_cents, margin_cents
from offline.tester.broker import balance_cents, holders, settle_all
from offline.tester.compiled import inlined, outlined
from offline.tester.deals import END_OF_TEST, Distances, reduce_to
from offline.tester.limits import limit_reached
from offline.tester.step import act, advance, book_swap, finish
from offline.tester.within_bar import live_through

TARGET = np.dtype([("longs", "i8"), ("shorts", "i8"), ("stop_points", "f8"), ("take_points", "f8")])
"""The units that a symbol is to hold, and the `Distances` that any order for them carries."""


def new_targets(shape: tuple[int, ...]) -> np.ndarray:
    """Flat, with the rules' own stop and take profit."""
    targets = np.zeros(shape, TARGET)
    targets["stop_points"] = targets["take_points"] = np.nan
    return targets


@inlined
def act_all(
    accounts: np.ndarray,
    here: np.ndarray,
    bars: np.ndarray,
    terms: np.ndarray,
    targets: np.ndarray,
    journals: np.ndarray,
) -> None:
    """Trade the symbols that open a bar now, in their order. Each finds the margin that those before it left."""
    several = len(accounts) > 1
    equity, margin = equity_and_margin(accounts, here, bars, terms) if several else (0, 0)
    for symbol in range(len(accounts)):
        account, row, target = accounts[symbol], here[symbol].row, targets[symbol]
        if not here[symbol].opens:
            continue
        if several:
            account.other_equity_cents += equity - equity_cents(account, bars[row], terms[symbol])
            account.other_margin_cents += margin - margin_cents(account, terms[symbol])
        distances = Distances(target.stop_points, target.take_points)
        act(account, bars, terms[symbol], row, target.longs, target.shorts, journals[symbol], distances)
        if several:
            equity, margin = (
                equity_cents(account, bars[row], terms[symbol]),
                margin_cents(account, terms[symbol]),
            )
    _share(accounts, here, bars, terms)


@inlined
def act_within_limits(
    accounts: np.ndarray,
    limits: np.ndarray,
    here: np.ndarray,
    bars: np.ndarray,
    terms: np.ndarray,
    targets: np.ndarray,
    journals: np.ndarray,
) -> None:
    """`act_all`, unless a loss limit or the target wants the account flat."""
    first_bar = bars[here[0].row]
    day = first_bar.day
    for symbol in range(1, len(accounts)):
        if here[symbol].opens:
            day = bars[here[symbol].row].day
    equity, flat = equity_cents(accounts[0], first_bar, terms[0]), not holders(accounts)
    if limit_reached(limits[0], terms[0], day, equity, balance_cents(accounts), flat):
        _close_all_in_session(accounts, here, bars, terms, journals)
    else:
        act_all(accounts, here, bars, terms, targets, journals)


@outlined
def _close_all_in_session(
    accounts: np.ndarray, here: np.ndarray, bars: np.ndarray, terms: np.ndarray, journals: np.ndarray
) -> None:
    """What a loss limit does at an open. The other symbols wait for their own."""
    for symbol in range(len(accounts)):
        row = here[symbol].row
        if here[symbol].opens and bars[row].in_session:
            reduce_to(accounts[symbol], bars, terms[symbol], row, 0, 0, journals[symbol])
    _share(accounts, here, bars, terms)


@inlined
def advance_all(
    accounts: np.ndarray,
    limits: np.ndarray | None,
    here: np.ndarray,
    following: np.ndarray,
    bars: np.ndarray,
    terms: np.ndarray,
    journals: np.ndarray,
) -> None:
    """Live until the next moment, under the loss `limits` if there are any. A stop-out closes every symbol.

    The symbols move a row at a time, and arrive together. So each waits for as long as it can, and none is on a
    bar that has yet to open while the others live through theirs.
    """
    most_rows = 0
    for symbol in range(len(accounts)):
        most_rows = max(most_rows, following[symbol].row - here[symbol].row)
        accounts[symbol].path.row = here[symbol].row
    for rows_left in range(most_rows, 0, -1):
        if limits is None and len(accounts) == 1:  # the same, and quicker
            advance(accounts[0], bars, terms[0], following[0].row - rows_left, journals[0])
            continue
        for symbol in range(len(accounts)):
            path = accounts[symbol].path
            path.moves = following[symbol].row - path.row == rows_left
        if limits is None:
            settle_all(accounts, bars, terms, np.False_, journals)
        else:
            live_through(accounts, limits[0], bars, terms, journals)
        _arrive_all(accounts, bars, terms, journals)
    _share(accounts, following, bars, terms)


@inlined
def _arrive_all(accounts: np.ndarray, bars: np.ndarray, terms: np.ndarray, journals: np.ndarray) -> None:
    """Swap and gaps at the next rows."""
    for symbol in range(len(accounts)):
        account, path = accounts[symbol], accounts[symbol].path
        path.row += path.moves
        if path.moves and bars[path.row].rollover:
            book_swap(account, bars[path.row], terms[symbol])
    settle_all(accounts, bars, terms, np.True_, journals)


@outlined
def finish_all(
    accounts: np.ndarray, here: np.ndarray, bars: np.ndarray, terms: np.ndarray, journals: np.ndarray
) -> None:
    for symbol in range(len(accounts)):
        finish(accounts[symbol], bars, terms[symbol], here[symbol].row, journals[symbol], END_OF_TEST)
    _share(accounts, here, bars, terms)


@inlined
def finish_ended(
    accounts: np.ndarray, here: np.ndarray, bars: np.ndarray, terms: np.ndarray, journals: np.ndarray
) -> None:
    """The test of a symbol whose history is shorter than the others' ends at its last close."""
    for symbol in range(len(accounts)):
        if here[symbol].ends:
            finish(accounts[symbol], bars, terms[symbol], here[symbol].row, journals[symbol], END_OF_TEST)
            _share(accounts, here, bars, terms)


@inlined
def equity_and_margin(
    accounts: np.ndarray, here: np.ndarray, bars: np.ndarray, terms: np.ndarray
) -> tuple[int, int]:
    """The whole account's, in cents. Every kernel here leaves each symbol's record knowing them."""
    return equity_cents(accounts[0], bars[here[0].row], terms[0]), margin_cents(accounts[0], terms[0])


@inlined
def _share(accounts: np.ndarray, places: np.ndarray, bars: np.ndarray, terms: np.ndarray) -> None:
    """Tell each symbol what the others add."""
    if len(accounts) == 1:
        return
    equity = margin = 0
    for symbol in range(len(accounts)):
        account = accounts[symbol]
        account.other_equity_cents = account.other_margin_cents = 0
        own_equity = equity_cents(account, bars[places[symbol].row], terms[symbol])
        own_margin = margin_cents(account, terms[symbol])
        account.other_equity_cents, account.other_margin_cents = -own_equity, -own_margin
        equity, margin = equity + own_equity, margin + own_margin
    for symbol in range(len(accounts)):
        accounts[symbol].other_equity_cents += equity
        accounts[symbol].other_margin_cents += margin
