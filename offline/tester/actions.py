"""Numbered actions, and the target that each one means.

A set of actions is a table with a row for each. A side's target is its held units times `keeps`, plus what the
action adds. The kernels and the exported graphs read the same tables.
"""

import numpy as np

from offline.tester.account import Row
from offline.tester.compiled import inlined
from offline.tester.pricing import LONG, SHORT

ACTION = np.dtype([("keeps", "i8"), ("added_longs", "i8"), ("added_shorts", "i8")])

BUY, SELL, CLOSE, WAIT = range(4)
ARTICLE_ACTIONS = np.array([(1, 1, 0), (1, 0, 1), (0, 0, 0), (1, 0, 0)], ACTION)


def action_table(kind: str, max_units: int) -> np.ndarray:
    """The "article"'s; one for each net position in "units"; or a "target" of fully short, flat or fully long."""
    if kind == "article":
        return ARTICLE_ACTIONS
    net_units = range(-max_units, max_units + 1, max_units if kind == "target" else 1)
    return np.array([(0, max(net, 0), max(-net, 0)) for net in net_units], ACTION)


@inlined
def target_of(account: Row, action: Row) -> tuple[int, int]:
    """The long and short units that a row of a table asks for."""
    longs = account.sides[LONG].units * action.keeps + action.added_longs
    shorts = account.sides[SHORT].units * action.keeps + action.added_shorts
    return longs, shorts


@inlined
def action_target(account: Row, action: int) -> tuple[int, int]:
    """The same for one of the article's four."""
    return target_of(account, ARTICLE_ACTIONS[action])
