"""Graphs run along the moments of a replica's run."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from offline.core import contract
from offline.core.rules import Rules
from offline.market.basket import Markets
from offline.market.graph_input import graph_bars
from offline.market.market import Market
from offline.model.folder import Model
from offline.model.peers import PeerBars, beside, with_peers_units
from offline.model.runtime import CHUNK_BARS, decide, every_position
from offline.tester.replay import core_count
from offline.tester.run import Backtest, Run

FLAT = np.zeros((1, 1, len(contract.DECISION_COLUMNS)), np.float32)


class Graph:
    """One symbol's graph on one market. `peers` are those of its manifest, by their places in the run."""

    def __init__(
        self, member: Model, market: Market, rules: Rules, peers: Mapping[int, Market] | None = None
    ) -> None:
        manifest = member.manifest
        self.session, self.window, self.reads_account = (
            member.session,
            manifest.window,
            manifest.reads_account,
        )
        self.bars = graph_bars(market, self.window, manifest.context)
        self.decided_bars = max(0, len(self.bars) - self.window + 1)
        self.waiting_bars = len(market) - self.decided_bars
        self.positions = every_position(rules.max_units)[:: rules.max_units if rules.risk_percent else 1]
        self.peers = {place: PeerBars(market, peer) for place, peer in (peers or {}).items()}

    def table(self, bars: np.ndarray, account: np.ndarray) -> np.ndarray:
        """The decisions at `bars`, which are in order, for each state of `account`. Flat until there is a window."""
        rows = bars - self.waiting_bars
        table = np.zeros((len(rows), len(account), len(contract.DECISION_COLUMNS)), np.float32)
        if len(decided := rows[rows >= 0]):
            first, last = decided[0], decided[-1]
            decisions = decide(self.session, self.bars[first : last + self.window], account)
            table[rows >= 0] = decisions[decided - first]
        return table

    def decision(self, bar: int, symbol: int, states: np.ndarray) -> np.ndarray:
        """A table of one bar and one state. `states` has every symbol's. Flat until all have a window."""
        row = bar - self.waiting_bars
        own = self.bars[row : row + self.window] if row >= 0 else self.bars[:0]
        bars = beside(own, [peer.window(bar, self.window) for peer in self.peers.values()])
        if len(bars) < self.window:
            return FLAT
        account = with_peers_units(states[[symbol]], [states[[place]] for place in self.peers])
        return decide(self.session, bars, account)


def play(graphs: Sequence[Graph], markets: Markets, rules: Sequence[Rules], peak_equity: float) -> Backtest:
    run = Run(markets, rules, peak_equity)
    latest_bars = run.portfolio.latest_bars[:-1]
    if any(graph.reads_account for graph in graphs):
        for bars, opens in zip(latest_bars, run.portfolio.opens[:-1], strict=True):
            states, decisions = run.state(), [FLAT] * len(graphs)
            for symbol in np.flatnonzero(opens).tolist():  # the others take no order
                decisions[symbol] = graphs[symbol].decision(bars[symbol], symbol, states)
            run.play(*decisions)
        return run.result()

    def tables(first: int) -> list[np.ndarray]:
        chunk = latest_bars[first : first + CHUNK_BARS]
        return [graph.table(bars, graph.positions) for graph, bars in zip(graphs, chunk.T, strict=True)]

    with ThreadPoolExecutor(core_count()) as pool:
        for each in pool.map(tables, range(0, len(latest_bars), CHUNK_BARS)):
            run.play(*each)
    return run.result()
