"""A table that a trader can read: levels of two market measures by weekday, learned by Q-learning or SARSA."""

import copy
import itertools
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from offline.core.progress import Progress
from offline.core.rules import Rules
from offline.features import measures
from offline.features.calendar import WEEKDAYS
from offline.features.market_state import WINDOW
from offline.learn.qtable import QTableSettings, findings
from offline.learn.qtable.rules import describe
from offline.learn.shared.experience import FEWEST_DECISIONS, Experience, experience
from offline.learn.shared.shrinkage import scaled_moves, shrunk, totals
from offline.market.graph_input import graph_bars
from offline.market.market import Market
from offline.model.policy import Policy, decision, net_units
from offline.tester.compiled import inlined, kernel
from offline.tester.pricing import LONG, SHORT
from offline.tester.run import Run

OUT, GREEDY = 2, -1  # the third action; no detour from the best one
SARSA_EPSILON = 0.1
SMALLEST_STEP = 0.01
ONLINE_ROWS = 24  # between the online table's updates

# A cell's reward is a sum of effects, coarse to fine: the axes that each spans, and its prior. A prior is small
# where the measures were picked from many.
FIRST, SECOND, WEEKDAY = range(3)
ONE_MEASURE = 1 / len(measures.NAMES)
EFFECTS = (
    ((), 0.1),
    ((FIRST,), 0.3 * ONE_MEASURE),
    ((SECOND,), 0.3 * ONE_MEASURE),
    ((WEEKDAY,), 0.05),
    ((FIRST, SECOND), 0.3 * ONE_MEASURE**2),
    ((FIRST, WEEKDAY), 0.05 * ONE_MEASURE),
    ((SECOND, WEEKDAY), 0.05 * ONE_MEASURE),
    ((FIRST, SECOND, WEEKDAY), 0.05 * ONE_MEASURE**2),
)


class Lessons(NamedTuple):
    """A row for each tradable bar. Amounts are in usual moves."""

    cells: np.ndarray
    moves: np.ndarray
    swaps: np.ndarray
    costs: np.ndarray

    def part(self, first: int, stop: int) -> "Lessons":
        return Lessons(*(column[first:stop] for column in self))


class Table:
    """The worth of long and of short in each cell, over staying out and before the cost of opening."""

    def __init__(self, settings: QTableSettings) -> None:
        self.shape = (settings.qtable_levels, settings.qtable_levels, WEEKDAYS)
        count = int(np.prod(self.shape))
        self.values, self.updates = np.zeros((count, 2)), np.zeros(count)
        self.totals = np.zeros((3, count))
        self.discount = 1 - 1 / settings.lifetime_bars
        self.epsilon = SARSA_EPSILON if settings.qtable_update == "sarsa" else 0.0
        self.random = np.random.default_rng(settings.seed)

    def observe(self, cells: np.ndarray, moves: np.ndarray) -> None:
        self.totals += totals(cells, len(self.values), moves, np.ones(len(moves)))

    def rewards(self) -> tuple[np.ndarray, float]:
        """Each cell's expected move, and the log evidence that cells matter."""
        visits, sums, squares = self.totals.reshape(3, *self.shape)
        expected, log_evidence = np.zeros(self.shape), 0.0
        for axes, prior in EFFECTS:
            pooled = tuple({FIRST, SECOND, WEEKDAY} - set(axes))
            parts = (part.sum(pooled, keepdims=True) for part in (visits, sums - visits * expected, squares))
            effect = shrunk(prior, *parts)
            expected, log_evidence = expected + effect.means, log_evidence + effect.log_evidence
        return expected.ravel(), log_evidence

    def sweep(self, lessons: Lessons) -> None:
        """One pass. The last row only serves as the state after the one before it."""
        cells, _, swaps, costs = lessons
        explores = self.random.random(len(cells)) < self.epsilon
        detours = np.where(explores, self.random.integers(3, size=len(cells)), GREEDY)
        rewards = self.rewards()[0][cells, None] * [1, -1] + swaps
        _sweep(self.values, self.updates, cells, rewards, costs, detours, self.discount)


class TablePolicy(Policy):
    window = WINDOW
    pair: Tensor
    edges: Tensor
    values: Tensor

    def __init__(self, view: measures.Measures, pair: list[int], edges: Tensor, table: Table, max_units: int):
        super().__init__()
        self.view, self.table, self.max_units = view, table, max_units
        self.goes_on_learning = False
        self.register_buffer("pair", torch.tensor(pair))
        self.register_buffer("edges", edges[pair])
        self.register_buffer("values", torch.zeros(table.values.shape))

    def look(self, bars: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Each decision's cell, usual move in points, and cost in usual moves."""
        values, usual, cost_points = self.view(bars)
        levels = measures.levels(values[:, self.pair], self.edges)
        cells = _cells(levels[:, FIRST], levels[:, SECOND], measures.weekdays(bars), self.table)
        return cells, usual, cost_points / usual

    def forward(self, bars: Tensor, account: Tensor) -> Tensor:
        cells, _, costs = self.look(bars)
        return self.choose(self.values[cells], costs, net_units(account))

    def choose(self, values: Tensor, costs: Tensor, held: Tensor) -> Tensor:
        long = values[:, LONG, None] - costs[:, None] * (held <= 0).float()
        short = values[:, SHORT, None] - costs[:, None] * (held >= 0).float()
        best = torch.maximum(long, short)
        return decision(self.max_units * torch.sign(long - short) * (best > 0).float(), best)

    def assess(self, held_out: Market, rules: Rules) -> dict[str, Any]:
        if not self.goes_on_learning or len(held_out) < 2 * FEWEST_DECISIONS:
            return {}
        frozen, online = (self.trade(held_out, rules, learning).result() for learning in (False, True))
        return {"qtable_online": findings.QTableOnline(frozen=frozen.statistics, online=online.statistics)}

    def trade(self, market: Market, rules: Rules, learning: bool) -> Run:
        """Play `market` on a copy of the table, which learns only from rewards that closed bars have settled."""
        steps = experience(market, rules, WINDOW)
        cells, usual, costs = self.look(torch.from_numpy(graph_bars(market, WINDOW)))
        lessons = _lessons(steps, cells[steps.rows], usual[steps.rows], costs[steps.rows])
        table, run = copy.deepcopy(self.table), Run(market, rules)
        run.play(np.zeros((len(market) - len(cells), 1, 3)))
        held = torch.arange(-rules.max_units, rules.max_units + 1)
        starts = [0, *steps.rows[ONLINE_ROWS::ONLINE_ROWS], len(cells)]
        for block, (first, stop) in enumerate(itertools.pairwise(starts)):
            if learning and block:
                # The row just before this block is rewarded at this open, which no closed bar has yet.
                settled = lessons.part(max(0, (block - 1) * ONLINE_ROWS - 1), block * ONLINE_ROWS)
                table.observe(settled.cells[:-1], settled.moves[:-1])
                table.sweep(settled)
            values = torch.from_numpy(table.values).float()[cells[first:stop]]
            run.play(self.choose(values, costs[first:stop], held).numpy())
        return run


def learn(market: Market, settings: QTableSettings, progress: Progress) -> Policy:
    rules = Rules.resolve(settings, market.specification, market.timeframe)
    steps = experience(market, rules, WINDOW)
    view, bars = measures.Measures(market), torch.from_numpy(graph_bars(market, WINDOW))
    values, usual, cost_points = (part[steps.rows] for part in view(bars))
    edges = measures.level_edges(values, settings.qtable_levels)
    levels, weekdays = measures.levels(values, edges), measures.weekdays(bars)[steps.rows]

    def observed(pair: tuple[int, int]) -> tuple[Table, Lessons]:
        table = Table(settings)
        cells = _cells(levels[:, pair[FIRST]], levels[:, pair[SECOND]], weekdays, table)
        lessons = _lessons(steps, cells, usual, cost_points / usual)
        table.observe(lessons.cells, lessons.moves)
        return table, lessons

    pairs = itertools.permutations(range(len(measures.NAMES)), 2)
    pair = max(pairs, key=lambda pair: observed(pair)[0].rewards()[1])
    table, lessons = observed(pair)
    for done in range(settings.qtable_passes):
        table.sweep(lessons)
        progress("Filling the table", done + 1, settings.qtable_passes)

    policy = TablePolicy(view, list(pair), edges, table, rules.max_units)
    policy.values.copy_(torch.from_numpy(table.values))
    policy.goes_on_learning = settings.qtable_online
    usual_points = float(usual.median())
    policy.findings["qtable"] = describe(
        settings,
        [measures.NAMES[index] for index in pair],
        policy.edges.tolist(),
        table.values.reshape(*table.shape, 2) * usual_points,
        table.totals[0].reshape(table.shape),
        float(np.median(lessons.costs)) * usual_points,
        usual_points,
    )
    return policy


def _cells(first: Tensor, second: Tensor, weekdays: Tensor, table: Table) -> Tensor:
    return (first * table.shape[SECOND] + second) * WEEKDAYS + weekdays


def _lessons(steps: Experience, cells: Tensor, usual: Tensor, costs: Tensor) -> Lessons:
    points = usual.numpy()
    return Lessons(
        cells.numpy(), scaled_moves(steps, points), steps.swap_points / points[:, None], costs.numpy()
    )


@inlined
def _worth(values: np.ndarray, cost: float, held: int, action: int) -> float:
    """Of taking `action`, or the best one, from `held`."""
    long, short = values[LONG] - cost * (held != LONG), values[SHORT] - cost * (held != SHORT)
    if action == GREEDY:
        return max(long, short, 0.0)
    return 0.0 if action == OUT else long if action == LONG else short


@kernel
def _sweep(
    values: np.ndarray,
    updates: np.ndarray,
    cells: np.ndarray,
    rewards: np.ndarray,
    costs: np.ndarray,
    detours: np.ndarray,
    discount: float,
) -> None:
    """Our orders do not move prices, so each bar updates both sides. Without `detours` this is Q-learning."""
    for row in range(len(cells) - 1):
        cell, after, cost, action = cells[row], values[cells[row + 1]], costs[row + 1], detours[row + 1]
        updates[cell] += 1
        rate = max(SMALLEST_STEP, updates[cell] ** -0.7)
        out = _worth(after, cost, OUT, action)
        long, short = _worth(after, cost, LONG, action) - out, _worth(after, cost, SHORT, action) - out
        values[cell, LONG] += rate * (rewards[row, LONG] + discount * long - values[cell, LONG])
        values[cell, SHORT] += rate * (rewards[row, SHORT] + discount * short - values[cell, SHORT])
