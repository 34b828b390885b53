"""What the peers learn from: the product's named features, with each bar entered once more upside down."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch

from benchmarks.markets import planted_tool
from offline.core import contract
from offline.features.compiled import Features
from offline.features.table import COARSE_SPANS, each
from offline.market.graph_input import graph_bars
from offline.market.market import Market

SPANS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 72, 100, 140, 200)
MEASURES = [
    *each("move({})", SPANS),
    *each("above_average({})", SPANS[3:]),
    *each("place_in_range({})", SPANS),
    *each("wicks({})", SPANS[:10]),
    *each("log_volatility({})", SPANS[:12]),
    *each("log_volume({})", SPANS[:12]),
    *each("log_range({})", SPANS[2:-1]),
    *each("volume_flow({})", COARSE_SPANS),
    *each("net_rises({})", (4, 16)),
    *("day_move", "macd", "rsi_above_50", "cci(14)", "body"),
]
"""Every kind of measure that setups.py draws from is here, over all its spans."""
CALENDAR = ["hour", "weekday"]
HOLDS = (1, 2, 3)
LARGEST_MOVE = 4
"""In expected sizes. Larger moves are cut to this, so that a few shocks do not decide."""


class Table(NamedTuple):
    """A row for each tradable bar, as it is (`side` 1), and then for each upside down (`side` -1)."""

    features: pd.DataFrame
    moves: np.ndarray
    """From the bar's open to the next, in usual moves."""
    costs: np.ndarray
    """The spread, in usual moves."""
    weights: np.ndarray
    """One over the variance that is expected of the move."""

    def part(self, bars: slice) -> "Table":
        rows = np.arange(len(self.moves)).reshape(2, -1)[:, bars].ravel()
        return Table(self.features.iloc[rows], self.moves[rows], self.costs[rows], self.weights[rows])

    @property
    def bar_count(self) -> int:
        return len(self.moves) // 2


Learn = Callable[[Table, pd.DataFrame], np.ndarray]
"""From the training table and the features of the unseen bars to the side to hold on each of those bars."""


def held_sides(buys: np.ndarray, hold: int) -> np.ndarray:
    """From the rows of a table that signal a buy to the side held on each bar."""
    longs, shorts = pd.DataFrame(buys.reshape(2, -1).T).rolling(hold, min_periods=1).max().to_numpy().T
    return longs - shorts


def trade_with(learn: Learn, bars: Path, split: str, equity: Path) -> None:
    """Write what `learn` holds from `split` on, in the form that planted.py scores."""
    tool, market = planted_tool(), Market.load(bars)
    table, times = table_of(market, split)
    first_unseen = times.searchsorted(pd.Timestamp(split))
    # The last training bar's move ends at an unseen open.
    sides = learn(table.part(slice(first_unseen - 1)), table.part(slice(first_unseen, None)).features)
    held = pd.Series(sides, times[first_unseen:]).reindex(market.between(split).times, fill_value=0)
    lots = {"long_lots": tool.LOT * (held > 0), "short_lots": tool.LOT * (held < 0)}
    equity.parent.mkdir(exist_ok=True)
    pd.DataFrame(lots).to_csv(equity, index_label="time")


def table_of(market: Market, split: str) -> tuple[Table, pd.DatetimeIndex]:
    texts = [*MEASURES, *CALENDAR, "usual_move"]
    compiled = Features(market, texts)
    bars = graph_bars(market, compiled.window)
    upright, mirrored = (
        pd.DataFrame(compiled(torch.from_numpy(chart)).numpy(), columns=texts).assign(side=side)
        for side, chart in ((1, bars), (-1, _upside_down(bars)))
    )
    decided = market.slice(-len(upright))
    times, opens = pd.DatetimeIndex(decided.times), decided.bars["open"].to_numpy()
    usual = upright["usual_move"].to_numpy()
    moves = np.diff(opens, append=opens[-1]) / usual
    costs = decided.spread_points * market.specification.point / usual
    sizes = _expected_sizes(moves, upright, times < split)
    moves = moves.clip(-LARGEST_MOVE * sizes, LARGEST_MOVE * sizes)

    tradable = ~times.hour.isin(planted_tool().NO_TRADE_HOURS)
    features = pd.concat([upright[tradable], mirrored[tradable]], ignore_index=True)
    moves, costs, weights = moves[tradable], costs[tradable], sizes[tradable] ** -2
    table = Table(
        features.drop(columns="usual_move"),
        np.concatenate([moves, -moves]),
        np.tile(costs, 2),
        np.tile(weights, 2),
    )
    return table, times[tradable]


def _upside_down(bars: np.ndarray) -> np.ndarray:
    prices = [contract.OPEN, contract.HIGH, contract.LOW, contract.CLOSE]
    mirrors = [contract.OPEN, contract.LOW, contract.HIGH, contract.CLOSE]
    turned = bars.copy()
    turned[:, prices] = 2 * bars[:, contract.HIGH].max() - bars[:, mirrors]
    return turned


def _expected_sizes(moves: np.ndarray, features: pd.DataFrame, training: np.ndarray) -> np.ndarray:
    """From the hour and from recent activity, by a regression on the training bars."""
    activity = features[["log_volatility(2)", "log_volatility(24)", "log_volume(1)"]]
    inputs = np.column_stack([pd.get_dummies(features["hour"]), activity]).astype(float)
    log_sizes = np.log(np.abs(moves) + 0.2)
    coefficients = np.linalg.lstsq(inputs[training], log_sizes[training])[0]
    return np.exp(inputs @ coefficients)
