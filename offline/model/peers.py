"""The inputs of a graph that reads the bars and positions of its portfolio's other symbols."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from offline.core import contract
from offline.market.graph_input import context_gaps, graph_bars
from offline.market.market import Market

UNITS = [contract.LONG_UNITS, contract.SHORT_UNITS]


class PeerBars:
    """A peer's whole history in the graph's columns, and how much of it is closed at each bar of `market`."""

    def __init__(self, market: Market, peer: Market) -> None:
        self.rows = closed_bars(dataclasses.replace(peer, first=0, stop=len(peer.history.bars)), 0)
        opens = np.maximum.accumulate(peer.history_seconds)
        opened = opens.searchsorted(market.seconds, side="right")
        is_open = (opened > 0) & (market.seconds < opens[opened - 1] + peer.bar_seconds)
        self.closed = opened - is_open

    def window(self, bar: int, count: int) -> np.ndarray:
        """The last `count` rows that are closed at the open of `bar`. Fewer, if the history has no more."""
        return self.rows[max(0, self.closed[bar] - count) : self.closed[bar]]


def closed_bars(market: Market, earlier: int) -> np.ndarray:
    """In the graph's columns: all of `market`, after as many as there are of the `earlier` bars before it."""
    return graph_bars(dataclasses.replace(market, stop=market.stop + 1), earlier)


def beside(own: np.ndarray, peers: Sequence[np.ndarray]) -> np.ndarray:
    """The `bars` input. The symbols' rows are aligned at the end, and cut to the shortest."""
    count = min(map(len, [own, *peers]))
    return np.hstack([rows[len(rows) - count :] for rows in (own, *peers)])


def with_peers_units(account: np.ndarray, peers: Sequence[np.ndarray]) -> np.ndarray:
    """The `account` input, from the plain one of the symbol and those of its peers."""
    return np.hstack([account, *(each[:, UNITS] for each in peers)])


def peer_gaps(market: Market, peers: Sequence[Market]) -> list[str]:
    """As for context symbols: a sentence for each history that is too short. One on a wrong clock is refused."""
    watching = dataclasses.replace(market, others={peer.symbol: peer.history for peer in peers})
    gaps = context_gaps(watching, watching.others)
    if peers:
        graph_bars(watching, 1, watching.others)  # for its checks of the clocks
    return gaps
