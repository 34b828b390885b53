"""One side at a time on one symbol, with only the equity at some bars kept: the quick run of a sweep."""

import numpy as np

from offline.tester.account import equity_cents
from offline.tester.compiled import outlined
from offline.tester.pricing import LONG, SHORT
from offline.tester.step import act, advance, must_be_flat


@outlined
def mark_equity(
    accounts: np.ndarray,
    bars: np.ndarray,
    all_terms: np.ndarray,
    sides: np.ndarray,
    may_open: np.ndarray,
    units: np.ndarray,
    marks: np.ndarray,
    cents: np.ndarray,
) -> None:
    """Fill `cents` with the one account's equity at the open of each of `marks`, before its orders.

    The run starts at the first of those bars. `sides` are 1, 0 or -1, and a position opens with its bar's `units`.
    """
    account, terms = accounts[0], all_terms[0]
    for mark in range(len(marks)):
        for now in range(marks[max(mark - 1, 0)], marks[mark]):
            row = np.uint64(now)
            held = account.sides[LONG].units - account.sides[SHORT].units
            is_kept = sides[row] * held > 0
            wanted = held if is_kept else sides[row] * units[row] * may_open[row]
            if wanted != held or must_be_flat(account, bars[row], terms, now):
                act(account, bars, terms, now, wanted, -wanted, None)
            advance(account, bars, terms, now, None)
        cents[mark] = equity_cents(account, bars[marks[mark]], terms)
