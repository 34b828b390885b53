"""The forecast's smooth effects as rules that a trader can read."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from offline.explore.setups.setup import HOLDS, SHORT, SIDES, Exit
from offline.explore.setups.text import Case, Clause, expression, rule_of
from offline.features.compiled import Features
from offline.features.market_state import CHUNK_ROWS
from offline.learn.goexplore.effect_text import cycle_columns, effect_cases, gate_parts
from offline.learn.goexplore.forecast import Effect, conditions, drivers
from offline.learn.goexplore.records import held_sides
from offline.learn.goexplore.shares import packed_weights
from offline.learn.goexplore.trader import Trader
from offline.market.graph_input import graph_bars
from offline.market.market import Market

SAMPLED_BARS = 4 * CHUNK_ROWS
"""The latest training bars, on which an effect is compared with its printed rule."""
WEAK_EMPHASIS = 0.5
"""A rule leaves out the bars on which the emphasis is below this share of that on the others."""
NEARLY_BEST = 0.9
"""A rule has the shortest hold that is expected to earn this share of the best."""
STRONG_SHARE = 0.5
"""Effects that are one rule are strong at the hours or days where their sum has this share of its largest size."""


def effect_rules(trader: Trader, market: Market) -> list[dict[str, Any]]:
    forecast = trader.forecast
    if not forecast.effects:
        return []
    sample = _Sample(trader, market)
    emphasised = [clause for emphasis in forecast.emphases for clause in sample.emphasised(emphasis)]
    return [sample.rule(sample.joined(group), emphasised) for group in _groups(forecast.effects)]


def _groups(effects: list[Effect]) -> list[list[Effect]]:
    """Effects of one driver on one cycle draw a single profile, in which one may only cancel a part of another."""
    groups: dict[object, list[Effect]] = {}
    for place, effect in enumerate(effects):
        cycle = cycle_columns(effect.gate)
        groups.setdefault((effect.driver, cycle, effect.symbols) if cycle else place, []).append(effect)
    return list(groups.values())


class _Sample:
    def __init__(self, trader: Trader, market: Market) -> None:
        self.scaling, self.risk_price, self.market = trader.state, trader.risk_price, market
        self.long_only = trader.long_only
        self.bars = torch.from_numpy(
            graph_bars(market.slice(-SAMPLED_BARS), trader.state.window, trader.state.context)
        )
        values, usual_points, cost_points = self.scaling(self.bars)
        self.costs = (cost_points / usual_points).numpy()
        self.drivers, self.conditions = drivers(values), conditions(values)
        self.emphasis = 1 + (self.conditions @ trader.forecast.emphasis)[:, 0]

    def emphasised(self, emphasis: Effect) -> list[Clause]:
        """Where the effects count, if this emphasis all but switches them off elsewhere."""
        parts = gate_parts(emphasis.gate, self.scaling)
        if len(parts) < 2:
            return []
        sizes = [float(self.emphasis[self._holds([part.clauses])].mean().nan_to_num(1)) for part in parts]
        return list(parts[int(np.argmax(sizes))].clauses) if min(sizes) < WEAK_EMPHASIS * max(sizes) else []

    def joined(self, group: list[Effect]) -> Effect:
        first, *others = group
        if not others:
            return first
        weights, cycle = (
            sum((each.weights for each in others), first.weights),
            list(cycle_columns(first.gate)),
        )
        driver, places = self.drivers[:, first.driver], self.conditions[:, cycle]
        slopes = (self._moves(weights) * driver) @ places / (driver.square() @ places).clamp(min=1e-6)
        gate = torch.zeros(len(first.gate))
        gate[cycle] = slopes.sign() * (slopes.abs() > STRONG_SHARE * slopes.abs().max())
        return Effect(weights, first.driver, gate, first.symbols)

    def rule(self, effect: Effect, emphasised: list[Clause]) -> dict[str, Any]:
        moves = self._moves(effect.weights).numpy()
        plain = effect_cases(effect, self.scaling)
        if self.long_only:
            plain[SHORT] = []
        narrowed: dict[int, list[Case]] = {
            side: [list(dict.fromkeys([*case, *emphasised])) for case in own] for side, own in plain.items()
        }
        # An emphasis may belong to one effect, and lie wholly apart from another.
        cases = max(plain, narrowed, key=lambda each: _likeness(self._signals(each), moves))
        signals = self._signals(cases)
        # The policy keeps a position while the effect fades, to save the cost of the next entry. So does the rule.
        nets = {hold: max(0.0, self._expected_net(signals, Exit(hold), moves)) for hold in HOLDS}
        exit = Exit(min(hold for hold, net in nets.items() if net >= NEARLY_BEST * max(nets.values())))
        return rule_of(cases, exit) | {
            "kind": "effect",
            "symbols": list(effect.symbols),
            "weights": packed_weights(effect.weights.cpu().numpy()),
        }

    def _moves(self, weights: Tensor) -> Tensor:
        used = weights.any(1).cpu()
        return ((self.drivers[:, used] @ weights.cpu()[used]) * self.conditions).sum(1) * self.emphasis

    def _holds(self, cases: list[Case]) -> Tensor:
        texts = [expression(cases) if cases else "0"]
        return Features(self.market, texts, self.scaling.window, self.scaling.context)(self.bars)[:, 0] != 0

    def _signals(self, cases: dict[int, list[Case]]) -> np.ndarray:
        return np.column_stack([self._holds(cases[side]) for side in SIDES])

    def _expected_net(self, signals: np.ndarray, exit: Exit, moves: np.ndarray) -> float:
        no_levels = np.ones(len(moves))
        sides = held_sides(signals, exit, no_levels, no_levels)
        opened = (sides != 0) & (np.diff(sides, prepend=0) != 0)
        return float(np.sum(sides * moves - self.risk_price * np.abs(sides)) - self.costs[opened].sum())


def _likeness(signals: np.ndarray, moves: np.ndarray) -> float:
    """In proportion to the cosine between the signals and the moves that the effect expects."""
    sides = (signals * SIDES).sum(1)
    return float(np.sum(sides * moves) / np.sqrt(max(1, np.abs(sides).sum())))
