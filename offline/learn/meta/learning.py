"""Meta-labelling: XGBoost gives signals, and a supervisor trained on their returns skips or sizes each."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from offline.core.errors import UserError, import_extra
from offline.core.progress import Progress
from offline.core.rules import Rules
from offline.features import measures
from offline.features.compiled import Features
from offline.features.market_state import WINDOW, Readings, window_with
from offline.learn.meta import MetaSettings, findings, signals
from offline.learn.meta.supervisor import Signals, Supervisor, Worth
from offline.learn.meta.trees import Trees
from offline.learn.shared.estimates import Estimates
from offline.learn.shared.experience import FEWEST_DECISIONS, experience, training_rules
from offline.learn.shared.rewards import Rewards
from offline.market import costs
from offline.market.graph_input import graph_bars
from offline.market.market import Market
from offline.model.policy import Policy, decision, net_units
from offline.model.runtime import every_position
from offline.tester.pricing import LONG, SHORT
from offline.tester.run import Run

SIGNAL_SHARE = 0.6  # of the bars, those with the strongest lean
OWN_CONTEXT = ("side", "hour", "weekday", "volatility", "spread")
CONTEXT_SPANS = (1, 4, 16)
CHUNK_ROWS = 4096


class MetaPolicy(Policy):
    trees: Trees
    supervisor: Supervisor
    signal_lean: float

    def __init__(self, market: Market, settings: MetaSettings, max_units: int) -> None:
        super().__init__()
        self.settings, self.max_units = settings, max_units
        self.supervised_by = tuple(dict.fromkeys(settings.context))
        """The symbols whose moves the supervisor sees."""
        self.reader = measures.Measures(market, settings.feature, self.supervised_by)
        self.window, self.context = self.reader.window, self.reader.context
        moves = [f"change({name!r}.close, {span})" for name in self.supervised_by for span in CONTEXT_SPANS]
        self.context_moves = Features(market, moves, WINDOW, self.context)

    def context_names(self) -> list[str]:
        return [
            *OWN_CONTEXT,
            *(f"{name} {span}-bar move" for name in self.supervised_by for span in CONTEXT_SPANS),
        ]

    def signals(self, bars: Tensor, readings: Readings, probabilities: Tensor) -> Signals:
        lean, bars = _lean(probabilities), self.reader.latest(bars)
        sides = torch.sign(lean.clamp(min=0) if self.settings.long_only else lean)
        cost = readings.cost_points / readings.move_points
        hour, volatility = readings.values[:, measures.HOUR], readings.values[:, measures.VOLATILITY]
        context = [torch.stack([sides, hour, measures.weekdays(bars).float(), volatility, cost], 1)]
        if self.supervised_by:
            context.append(self.context_moves(bars) * sides[:, None])
        estimates = Estimates.of(readings, self.reader.scale, bars)
        return Signals(sides, lean * sides / self.signal_lean, torch.cat(context, 1), estimates)

    def forward(self, bars: Tensor, account: Tensor) -> Tensor:
        readings = self.reader(bars)
        return self.supervised(self.signals(bars, readings, self.trees(readings.values)), account)

    def supervised(self, found: Signals, account: Tensor) -> Tensor:
        worth = found.worth(self.supervisor(found))
        return self._follow(found, self.supervisor.shares(worth), worth, account)

    def unsupervised(self, found: Signals, account: Tensor) -> Tensor:
        shares = (found.strengths >= 1).float()
        worth = Worth(opening=shares, keeping=found.strengths, keeping_other=torch.zeros_like(shares))
        return self._follow(found, shares, worth, account)

    def _follow(self, found: Signals, shares: Tensor, worth: Worth, account: Tensor) -> Tensor:
        units = found.follow(worth, torch.ceil(shares * self.max_units), net_units(account))
        return decision(units, (found.sides * worth.keeping)[:, None].expand_as(units))

    def threshold_points(self, readings: Readings) -> np.ndarray:
        return (
            self.settings.meta_threshold
            * math.sqrt(self.settings.meta_horizon_bars)
            * readings.move_points.numpy()
        )

    def outcomes(self, market: Market, readings: Readings) -> np.ndarray:
        """For each decision; unknown also where no order may be placed."""
        bars = np.arange(len(market) - len(readings.values), len(market))
        labels = signals.outcomes(
            market, bars, self.threshold_points(readings), self.settings.meta_horizon_bars
        )
        return np.where(costs.tradable(market)[bars], labels, signals.UNKNOWN)

    def assess(self, held_out: Market, rules: Rules) -> dict[str, Any]:
        bars = torch.from_numpy(graph_bars(held_out, self.window, self.context))
        readings = self.reader(bars)
        found = self.signals(
            bars, readings, torch.cat([self.trees(part) for part in readings.values.split(CHUNK_ROWS)])
        )
        account, labels = torch.from_numpy(every_position(rules.max_units)), self.outcomes(held_out, readings)

        def judged(decisions: Tensor) -> tuple[findings.Confusion, dict[str, Any]]:
            run, from_flat = Run(held_out, rules), decisions[:, rules.max_units].numpy()
            run.play(np.zeros((len(held_out) - len(decisions), 1, 3)))
            run.play(decisions.numpy())
            sides = np.sign(from_flat[:, LONG] - from_flat[:, SHORT])
            return signals.confusion(labels, sides), run.result().statistics

        confusion, alone = judged(self.unsupervised(found, account))
        supervised_confusion, supervised = judged(self.supervised(found, account))
        return {
            "meta_held_out": findings.MetaHeldOut(
                confusion=confusion,
                supervised_confusion=supervised_confusion,
                with_supervisor=supervised,
                without_supervisor=alone,
            )
        }


def learn(market: Market, settings: MetaSettings, progress: Progress) -> Policy:
    import_extra("xgboost", "xgboost")
    rules = training_rules(settings, market)
    steps = experience(market, rules, window_with(settings.feature))
    policy = MetaPolicy(market, settings, rules.max_units)
    bars = torch.from_numpy(graph_bars(market, policy.window, policy.context))
    readings = policy.reader(bars)
    values, labels = readings.values[steps.rows].numpy(), policy.outcomes(market, readings)[steps.rows]
    folds = list(signals.purged_folds(steps.bars, settings.meta_horizon_bars, policy.window))
    if min((labels[fitted] != signals.UNKNOWN).sum() for fitted, _ in folds) < FEWEST_DECISIONS:
        raise UserError(
            f"Too few bars for meta: {len(market):,} leave a fold with nothing to learn from once it is purged. "
            "Sync more history, widen the dates or lower --meta-horizon-bars."
        )

    probabilities = torch.zeros(len(readings.values), len(signals.LABELS))
    probabilities[steps.rows] = torch.from_numpy(
        signals.out_of_fold(values, labels, folds, settings.seed, progress)
    )
    policy.signal_lean = max(
        1e-6, float(np.quantile(_lean(probabilities)[steps.rows].abs(), 1 - SIGNAL_SHARE))
    )
    booster = signals.boost(values, labels, settings.seed)
    policy.trees = Trees(booster, signals.DEPTH)

    found = policy.signals(bars, readings, probabilities).at(steps.rows)
    policy.supervisor = Supervisor(found)
    heeded = policy.supervisor.fit(found, Rewards.of(market, rules, steps, found.estimates))
    progress("The supervisor", 1, 1)

    gains = booster.get_score(importance_type="total_gain")
    policy.findings["meta"] = findings.Meta(
        horizon_bars=settings.meta_horizon_bars,
        threshold_points=round(float(np.median(policy.threshold_points(readings))), 1),
        long_only=settings.long_only,
        out_of_fold=signals.confusion(labels, (found.sides * (found.strengths >= 1)).numpy()),
        importance={
            policy.reader.names[int(key.removeprefix("f"))]: round(gains[key] / sum(gains.values()), 3)
            for key in sorted(gains, key=gains.__getitem__, reverse=True)
        },
        context=policy.context_names(),
        heeded=[policy.context_names()[column] for column in heeded],
    )
    return policy


def _lean(probabilities: Tensor) -> Tensor:
    return probabilities[:, signals.UP] - probabilities[:, signals.DOWN]
