"""Go-Explore on one stretch of bars: select a cell, return to it, explore from it, update the archive.

A cell is (bar, long units, short units), scored by equity. The frontier sweeps through time, so a cell is
final by the time it is selected, and only the accounts of the next few bars need to be kept.
"""

import random
from typing import NamedTuple

import numpy as np

from offline.tester.account import Row, unrounded_equity_cents
from offline.tester.compiled import inlined, kernel, outlined
from offline.tester.pricing import LONG, SHORT
from offline.tester.step import CLOSE, action_target, step

FLAT = 0
LINK = np.dtype([("parent", "i2"), ("length", "i2"), ("actions", "u4")])
"""How a cell was reached: from cell `parent`, `length` bars earlier, by `actions` at two bits each."""

ALWAYS_CLOSE = int("10" * 16, 2)
assert ALWAYS_CLOSE & 3 == CLOSE


class Archive(NamedTuple):
    """Row `i` of `links` and `flat_cents` is bar `i` of the stretch; the others hold bar `i` in row `i % len`."""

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
        weights[cell] = 1 / (np.sqrt(visits[cell] + 1) * (1 + (best - scores[cell]) / tolerance_cents) ** 2)
        total += weights[cell]
    return total


@inlined
def return_to(archive: Archive, row: int, cell: int, walker: np.ndarray) -> None:
    walker[0] = archive.accounts[row, cell]


@inlined
def random_actions(length: int) -> int:
    """Each action repeats the one before it half the time, and is otherwise drawn afresh."""
    bits = int(np.int64(random.getrandbits(63)))
    actions = action = bits & 3
    for index in range(1, length):
        bits >>= 3
        action = action if bits & 4 else bits & 3
        actions |= action << 2 * index
    return actions


@inlined
def update(archive: Archive, row: int, walker: np.ndarray, score: float, side_cells: int) -> int:
    """Keep the walker's account if it is the best yet in its cell. Returns that cell, or -1."""
    cell = walker[0].sides[LONG].units * side_cells + walker[0].sides[SHORT].units
    archive.visits[row, cell] += 1
    if score <= archive.scores[row, cell]:
        return -1
    archive.accounts[row, cell], archive.scores[row, cell], archive.visits[row, cell] = walker[0], score, 0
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
    walker: np.ndarray,
) -> None:
    account, rows = walker[0], len(archive.scores)
    row = bar % rows
    return_to(archive, row, parent, walker)
    for taken in range(length):
        now = first + bar + taken
        longs, shorts = action_target(account, actions >> 2 * taken & 3)
        step(account, bars, terms, now, longs, shorts, None)
        row = row + 1 if row + 1 < rows else 0
        score = unrounded_equity_cents(account, bars[now + 1], terms)
        cell = update(archive, row, walker, score, terms.max_units + 1)
        if cell >= 0:
            link = archive.links[bar + taken + 1, cell]
            link.parent, link.length, link.actions = parent, taken + 1, actions


@kernel
def sweep(
    archive: Archive,
    bars: np.ndarray,
    all_terms: np.ndarray,
    first: int,
    rollouts: int,
    tolerance_cents: float,
    seed: int,
) -> int:
    """Move the frontier over the stretch that starts at bar `first`. Returns the steps taken."""
    random.seed(seed)
    count, rows = len(archive.links) - 1, len(archive.scores)
    weights, walker = np.empty(archive.scores.shape[1]), archive.accounts[0, :1].copy()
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
                actions, taken = (random_actions(length), length) if turn else (ALWAYS_CLOSE, 1)
                explore(archive, bars, all_terms[0], first, bar, cell, actions, taken, walker)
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
            actions[bar + taken] = link.actions >> 2 * taken & 3
