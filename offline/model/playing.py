"""Graphs run along the moments of a replica's run."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from offline.core import contract
from offline.core.rules import Rules
from offline.market.basket import Markets
from offline.market.graph_input import graph_bars
from offline.market.market import Market
from offline.model.folder import Model
from offline.model.runtime import CHUNK_BARS, decide, every_position
from offline.tester.replay import core_count
from offline.tester.run import Backtest, Run


class Graph:
    """One symbol's graph on one market."""

    def __init__(self, member: Model, market: Market, rules: Rules) -> None:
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

    def table(self, bars: np.ndarray, account: np.ndarray) -> np.ndarray:
        """The decisions at `bars`, which are in order, for each state of `account`. Flat until there is a window."""
        rows = bars - self.waiting_bars
        table = np.zeros((len(rows), len(account), len(contract.DECISION_COLUMNS)), np.float32)
        if len(decided := rows[rows >= 0]):
            first, last = decided[0], decided[-1]
            decisions = decide(self.session, self.bars[first : last + self.window], account)
            table[rows >= 0] = decisions[decided - first]
        return table


def play(graphs: Sequence[Graph], markets: Markets, rules: Sequence[Rules], peak_equity: float) -> Backtest:
    run = Run(markets, rules, peak_equity)
    latest_bars = run.portfolio.latest_bars[:-1]
    if any(graph.reads_account for graph in graphs):
        for bars in latest_bars:
            states = run.state()
            run.play(*(graph.table(bars[[symbol]], states[[symbol]]) for symbol, graph in enumerate(graphs)))
        return run.result()

    def tables(first: int) -> list[np.ndarray]:
        chunk = latest_bars[first : first + CHUNK_BARS]
        return [graph.table(bars, graph.positions) for graph, bars in zip(graphs, chunk.T, strict=True)]

    with ThreadPoolExecutor(core_count()) as pool:
        for each in pool.map(tables, range(0, len(latest_bars), CHUNK_BARS)):
            run.play(*each)
    return run.result()
