"""Go-Explore on one segment of bars: select a cell, return to it, explore from it, update the archive.

A cell is (bar, long units, short units), scored by equity. The frontier moves through time, so a cell is
final by the time it is selected, and only the accounts of the next few bars need to be kept.
"""

import random
from typing import NamedTuple

import numpy as np

from offline.tester.account import Row, copy_account, unrounded_equity_cents
from offline.tester.actions import CLOSE, action_target
from offline.tester.compiled import inlined, kernel, outlined
from offline.tester.pricing import LONG, SHORT
from offline.tester.step import step

FLAT = 0
LINK = np.dtype([("parent", "i2"), ("length", "i2"), ("actions", "u4")])
"""How a cell was reached: from cell `parent`, `length` bars earlier, by `actions` at two bits each."""


class Archive(NamedTuple):
    """Row `i` of `links` and `flat_cents` is bar `i` of the segment; the others hold bar `i` in row `i % len`."""

    links: np.ndarray
    flat_cents: np.ndarray
    accounts: np.ndarray
    scores: np.ndarray
    visits: np.ndarray


def new_archive(start: np.ndarray, bars: int, max_units: int, rollout_bars: int) -> Archive:
    cells = (max_units + 1) ** 2
    live = (rollout_bars + 1, cells)
    archive = Archive(
        np.zeros((bars + 1, cells), LINK),
        np.zeros(bars + 1),
        np.zeros(live, start.dtype),
        np.full(live, -np.inf),
        np.zeros(live),
    )
    archive.accounts[0, FLAT], archive.scores[0, FLAT] = start[0], start["balance_cents"][0]
    return archive


@outlined
def select(scores: np.ndarray, visits: np.ndarray, weights: np.ndarray, tolerance_cents: float) -> float:
    """Weigh the frontier's cells: the seldom visited, as in the paper, and those near the best. Returns the sum."""
    best, total = -np.inf, 0.0
    for score in scores:
        best = max(best, score)
    for cell in range(len(scores)):
        shortfall = (best - scores[cell]) / tolerance_cents
        weights[cell] = 1 / (np.sqrt(visits[cell] + 1) * (1 + shortfall) ** 2)
        total += weights[cell]
    return total


@inlined
def return_to(archive: Archive, row: int, cell: int, account: Row, terms: Row) -> None:
    copy_account(archive.accounts[row, cell], account, terms)


@inlined
def action_at(actions: int, index: int) -> int:
    return (actions >> 2 * index) & 3


@inlined
def random_actions(length: int) -> int:
    """Each action repeats the one before it half the time, and is otherwise drawn afresh."""
    bits = int(np.int64(random.getrandbits(63)))
    actions = action = bits & 3
    for index in range(1, length):
        bits >>= 3
        repeats = bits & 4
        action = action if repeats else bits & 3
        actions |= action << 2 * index
    return actions


@inlined
def update(archive: Archive, row: int, account: Row, score: float, terms: Row) -> int:
    """Keep the account if it is the best yet in its cell. Returns that cell, or -1."""
    cell = account.sides[LONG].units * (terms.max_units + 1) + account.sides[SHORT].units
    archive.visits[row, cell] += 1
    if score <= archive.scores[row, cell]:
        return -1
    copy_account(account, archive.accounts[row, cell], terms)
    archive.scores[row, cell], archive.visits[row, cell] = score, 0
    return cell


@inlined
def explore(
    archive: Archive,
    bars: np.ndarray,
    terms: Row,
    first: int,
    bar: int,
    parent: int,
    actions: int,
    length: int,
    account: Row,
) -> None:
    """Return `account` to the cell `parent`, take `length` of `actions`, and offer each result to the archive."""
    rows = len(archive.scores)
    row = bar % rows
    return_to(archive, row, parent, account, terms)
    for taken in range(length):
        now = first + bar + taken
        longs, shorts = action_target(account, action_at(actions, taken))
        step(account, bars, terms, now, longs, shorts, None)
        row = row + 1 if row + 1 < rows else 0
        score = unrounded_equity_cents(account, bars[now + 1], terms)
        cell = update(archive, row, account, score, terms)
        if cell >= 0:
            link = archive.links[bar + taken + 1, cell]
            link.parent, link.length, link.actions = parent, taken + 1, actions


@kernel
def search_segment(
    archive: Archive,
    bars: np.ndarray,
    all_terms: np.ndarray,
    first: int,
    rollouts: int,
    tolerance_cents: float,
    seed: int,
) -> int:
    """Move the frontier over the segment that starts at bar `first`. Returns the steps taken."""
    random.seed(seed)
    count, rows = len(archive.links) - 1, len(archive.scores)
    weights, spare_accounts = np.empty(archive.scores.shape[1]), archive.accounts[0, :1].copy()
    steps = 0
    for bar in range(count):
        row, length = bar % rows, min(rows - 1, count - bar)
        archive.flat_cents[bar] = archive.scores[row, FLAT]
        share = rollouts / select(archive.scores[row], archive.visits[row], weights, tolerance_cents)
        due = random.random()
        for cell in range(len(weights)):
            if weights[cell] == 0:
                continue
            # Every cell also tries closing at once, so the flat cell always holds the best banked profit.
            due += weights[cell] * share + 1
            for turn in range(int(due)):
                actions, taken = (random_actions(length), length) if turn else (CLOSE, 1)
                explore(archive, bars, all_terms[0], first, bar, cell, actions, taken, spare_accounts[0])
                steps += taken
            due %= 1
        archive.scores[row], archive.visits[row] = -np.inf, 0
    return steps


@outlined
def trace(links: np.ndarray, bar: int, cell: int, actions: np.ndarray) -> None:
    """Fill `actions[:bar]` with the path to a cell."""
    while bar > 0:
        link = links[bar, cell]
        bar, cell = bar - link.length, link.parent
        for taken in range(link.length):
            actions[bar + taken] = action_at(link.actions, taken)
