"""A table that a trader can read: levels of two market measures by weekday, learned by Q-learning or SARSA."""

import copy
import itertools
from typing import Any

import numpy as np
import torch
from torch import Tensor

from offline.core.progress import Progress
from offline.core.rules import Rules
from offline.features import measures
from offline.features.calendar import WEEKDAYS
from offline.features.market_state import window_with
from offline.learn.qtable import QTableSettings, findings
from offline.learn.qtable.rules import describe
from offline.learn.shared.estimates import Estimates
from offline.learn.shared.experience import FEWEST_DECISIONS, experience, training_rules
from offline.learn.shared.rewards import HELD, Expected, Rewards
from offline.learn.shared.shrinkage import shrunk, totals
from offline.market.graph_input import graph_bars
from offline.market.market import Market
from offline.model.policy import Policy, decision, net_units
from offline.tester.pricing import LONG, SHORT
from offline.tester.run import Run

SARSA_EPSILON = 0.1
DISCOUNT = 0.98  # a row; the further ahead, the less a cell tells
UPDATES_A_PASS = 4  # each looks one row further ahead
REMEMBERED_VISITS = 100  # what a cell's value weighs against the online table's new rows, at most
ONLINE_ROWS = 24  # between the online table's updates
SETTLING_ROWS = 48  # how long the online table waits for a row's return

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


class Table:
    """What long and short earn in each cell, over staying out and before the cost of opening."""

    def __init__(self, settings: QTableSettings) -> None:
        self.shape = (settings.qtable_levels, settings.qtable_levels, WEEKDAYS)
        count = int(np.prod(self.shape))
        self.values = np.zeros((count, 2))  # in usual moves
        self.totals = np.zeros((3, count))
        self.epsilon = SARSA_EPSILON if settings.qtable_update == "sarsa" else 0.0
        self.random = np.random.default_rng(settings.seed)

    def observe(self, cells: np.ndarray, moves: np.ndarray) -> None:
        self.totals += totals(cells, len(self.values), moves, np.ones(len(moves)))

    def expected_moves(self) -> tuple[np.ndarray, float]:
        """Each cell's expected move, and the log evidence that cells matter."""
        visits, sums, squares = self.totals.reshape(3, *self.shape)
        expected, log_evidence = np.zeros(self.shape), 0.0
        for axes, prior in EFFECTS:
            pooled = tuple({FIRST, SECOND, WEEKDAY} - set(axes))
            parts = (part.sum(pooled, keepdims=True) for part in (visits, sums - visits * expected, squares))
            effect = shrunk(prior, *parts)
            expected, log_evidence = expected + effect.means, log_evidence + effect.log_evidence
        return expected.ravel(), log_evidence

    def update(self, cells: np.ndarray, expected: Expected, settled_rows: int) -> None:
        """Move the values towards the returns of the first `settled_rows`. The rest are what follows those."""
        usual_points = expected.usual_points
        value_points = torch.from_numpy(self.values[cells] * usual_points)
        sides, _ = expected.estimates.best_side(value_points, HELD)
        explores = self.random.random(len(cells)) < self.epsilon
        sides[torch.from_numpy(explores)] = sides.new_tensor(self.random.integers(-1, 2, (explores.sum(), 1)))
        ahead_points = expected.targets(value_points, sides, trace_decay=0.0) - expected.gain_points
        errors = (expected.gain_points + DISCOUNT * ahead_points - value_points.numpy()) / usual_points

        cells, count = cells[:settled_rows], len(self.values)
        visits = np.bincount(cells, minlength=count)
        weights = np.minimum(self.totals[0], visits + REMEMBERED_VISITS).clip(min=1)
        for side in (LONG, SHORT):
            self.values[:, side] += np.bincount(cells, errors[:settled_rows, side], count) / weights


class TablePolicy(Policy):
    pair: Tensor
    edges: Tensor
    values: Tensor
    level_effect: np.ndarray

    def __init__(self, view: measures.Measures, pair: list[int], edges: Tensor, table: Table, max_units: int):
        super().__init__()
        self.view, self.table, self.max_units = view, table, max_units
        self.window, self.context, self.goes_on_learning = view.window, view.context, False
        self.register_buffer("pair", torch.tensor(pair))
        self.register_buffer("edges", edges[pair])
        self.register_buffer("values", torch.zeros(table.values.shape))

    def look(self, bars: Tensor) -> tuple[Tensor, Estimates]:
        """Each decision's cell, and what it knows of the next open."""
        view, bars = self.view(bars), self.view.latest(bars)
        levels = measures.levels(view.values[:, self.pair], self.edges)
        cells = _cells(levels[:, FIRST], levels[:, SECOND], measures.weekdays(bars), self.table)
        return cells, Estimates.of(view, self.view.scale, bars)

    def forward(self, bars: Tensor, account: Tensor) -> Tensor:
        cells, estimates = self.look(bars)
        return self.choose(self.values[cells], estimates, net_units(account))

    def choose(self, values: Tensor, estimates: Estimates, held_units: Tensor) -> Tensor:
        usual_points = estimates.usual_points[:, None]
        side, worth_points = estimates.best_side(values * usual_points, held_units / self.max_units)
        return decision(self.max_units * side, worth_points / usual_points)

    def assess(self, held_out: Market, rules: Rules) -> dict[str, Any]:
        if not self.goes_on_learning or len(held_out) < 2 * FEWEST_DECISIONS:
            return {}
        frozen, online = (self.trade(held_out, rules, learning).result() for learning in (False, True))
        return {"qtable_online": findings.QTableOnline(frozen=frozen.statistics, online=online.statistics)}

    def trade(self, market: Market, rules: Rules, learning: bool) -> Run:
        """Play `market` on a copy of the table, which learns only from rewards that closed bars have settled."""
        steps = experience(market, rules, self.window)
        cells, estimates = self.look(torch.from_numpy(graph_bars(market, self.window, self.context)))
        rewards = Rewards.of(market, rules, steps, estimates.at(steps.rows))
        row_cells = cells[steps.rows].numpy()
        table, run = copy.deepcopy(self.table), Run(market, rules)
        run.play(np.zeros((len(market) - len(cells), 1, 3)))
        held = torch.arange(-rules.max_units, rules.max_units + 1)
        starts = [0, *steps.rows[ONLINE_ROWS::ONLINE_ROWS], len(cells)]
        for block, (first, stop) in enumerate(itertools.pairwise(starts)):
            if learning and block:
                # The row just before this block is rewarded at this open, which no closed bar has yet.
                self._learn_online(table, row_cells, rewards, known_rows=block * ONLINE_ROWS - 1)
            values = torch.from_numpy(table.values).float()[cells[first:stop]]
            run.play(self.choose(values, estimates.at(slice(first, stop)), held).numpy())
        return run

    def _learn_online(self, table: Table, cells: np.ndarray, rewards: Rewards, known_rows: int) -> None:
        """Take in the moves of the latest block, and the returns of the block that has now settled."""
        latest = slice(max(0, known_rows - ONLINE_ROWS), known_rows)
        table.observe(cells[latest], rewards.moves[latest])
        if (settled := known_rows - SETTLING_ROWS) > 0:
            first = max(0, settled - ONLINE_ROWS)
            cells, rewards = cells[first:known_rows], rewards.at(slice(first, known_rows))
            expected = rewards.expecting(table.expected_moves()[0][cells], self.level_effect)
            table.update(cells, expected, settled - first)


def learn(market: Market, settings: QTableSettings, progress: Progress) -> Policy:
    rules = training_rules(settings, market)
    steps = experience(market, rules, window_with(settings.feature))
    view = measures.Measures(market, settings.feature)
    bars = torch.from_numpy(graph_bars(market, view.window, view.context))
    seen, bars = view(bars), view.latest(bars)
    rewards = Rewards.of(market, rules, steps, Estimates.of(seen, view.scale, bars).at(steps.rows))
    edges = measures.level_edges(seen.values[steps.rows], settings.qtable_levels)
    levels, weekdays = measures.levels(seen.values[steps.rows], edges), measures.weekdays(bars)[steps.rows]

    def observed(pair: tuple[int, int]) -> tuple[Table, np.ndarray]:
        table = Table(settings)
        cells = _cells(levels[:, pair[FIRST]], levels[:, pair[SECOND]], weekdays, table).numpy()
        table.observe(cells, rewards.moves)
        return table, cells

    pairs = itertools.permutations(range(len(view.names)), 2)
    pair = max(pairs, key=lambda pair: observed(pair)[0].expected_moves()[1])
    table, cells = observed(pair)
    expected_moves = table.expected_moves()[0][cells]
    level_effect = rewards.level_effect(expected_moves)
    expected = rewards.expecting(expected_moves, level_effect)
    for done in range(settings.qtable_passes):
        for _ in range(UPDATES_A_PASS):
            table.update(cells, expected, len(cells))
        progress("Filling the table", done + 1, settings.qtable_passes)

    policy = TablePolicy(view, list(pair), edges, table, rules.max_units)
    policy.values.copy_(torch.from_numpy(table.values))
    policy.goes_on_learning, policy.level_effect = settings.qtable_online, level_effect
    usual, cost_points, _ = rewards.estimates
    usual_points = float(usual.median())
    policy.findings["qtable"] = describe(
        settings,
        [view.names[index] for index in pair],
        policy.edges.tolist(),
        table.values.reshape(*table.shape, 2) * usual_points,
        table.totals[0].reshape(table.shape),
        float(np.median(cost_points / usual)) * usual_points,
        usual_points,
    )
    return policy


def _cells(first: Tensor, second: Tensor, weekdays: Tensor, table: Table) -> Tensor:
    return (first * table.shape[SECOND] + second) * WEEKDAYS + weekdays
