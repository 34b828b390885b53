"""The default learner: search for setups (Phase 1), keep what stands out (Phase 2), fine-tune on rewards (Phase 3)."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from offline.core import contract
from offline.core.progress import Progress
from offline.explore.setups import families
from offline.explore.setups.candidates import Candidate, adopted
from offline.explore.setups.discovery import Discovery, discover
from offline.explore.setups.outcomes import Outcomes, noise_scales
from offline.features import market_state
from offline.features.market_state import CHUNK_ROWS, Readings
from offline.learn.goexplore import GoExploreSettings
from offline.learn.goexplore.findings import rule_findings, setup_findings
from offline.learn.goexplore.forecast import Forecast, fit_forecast, trust
from offline.learn.goexplore.signals import Expectations, Signals
from offline.learn.goexplore.trader import Inputs, Trader
from offline.learn.goexplore.transfer import STORED, Variants, start_from, stored
from offline.learn.shared.estimates import Estimates
from offline.learn.shared.experience import experience, training_rules
from offline.learn.shared.rewards import HELD, Rewards
from offline.learn.shared.seedless import seedless
from offline.market.graph_input import graph_bars
from offline.market.market import Market
from offline.model.policy import Policy

BATCH_ROWS = 512
LEARNING_RATE = 3e-3
ROUNDS = 8
FEWEST_UPDATES = 60  # a round
TRACE_DECAY = 0.8
INPUT_PENALTY = 1e-3
"""On the squared weights of the market's measures, most of which say nothing of what is to come."""
SEARCHED_BARS = range(1000, 150_000)
"""With fewer the search is left out, and of more it takes the latest."""


def learn(market: Market, settings: GoExploreSettings, progress: Progress) -> Policy:
    return _Training(market, settings, progress).run()


class _Knowledge(NamedTuple):
    """What the bars say of the market. No seed changes it."""

    setups: list[Variants]
    forecast: Forecast
    forecasts: Tensor
    """Of a bar at each step."""
    findings: dict[str, Any]


class _Training:
    """`readings`, `spans` and `rewards` have a row for each of `steps`: the decisions at which an order is possible."""

    def __init__(self, market: Market, settings: GoExploreSettings, progress: Progress) -> None:
        self.market, self.settings, self.progress = market, settings, progress
        rules = training_rules(settings, market)
        self.steps = steps = experience(market, rules, Trader.window)
        self.trader = trader = Trader(market, rules.max_units)
        self.bars = torch.from_numpy(graph_bars(market, Trader.window))
        self.decisions = len(self.bars) - Trader.window + 1
        readings = Readings(*(part[-self.decisions :] for part in trader.state.read(market)))
        self.estimates = Estimates.of(
            readings, trader.state.scale, self.bars[Trader.window - market_state.WINDOW :]
        )
        self.rewards = Rewards.of(market, rules, steps, self.estimates.at(steps.rows))
        self.readings = Readings(*(part[steps.rows].to(settings.device) for part in readings))
        self.spans = self.readings.values.new_tensor(steps.spans)
        self.inherited = start_from(trader, settings.init, settings.freeze_layers) if settings.init else []
        trader.to(settings.device)
        self.fits_forecast = (
            settings.phases != "archive" and not settings.freeze_layers and self.rewards.moves.any()
        )
        if not (self.fits_forecast or settings.freeze_layers):
            trader.forecast.weights.zero_()  # nothing would test the inherited effects on these bars
        self.inherited_weights = trader.forecast.weights.clone()
        self.forecasts: Tensor | None = None

    def run(self) -> Trader:
        trader, knowledge = self.trader, seedless(self._learn_the_market)
        trader.forecast, trader.findings = knowledge.forecast, dict(knowledge.findings)
        trader.signals = Signals(self.market, knowledge.setups) if knowledge.setups else None
        if self.settings.phases != "archive" and (knowledge.forecasts.any() or knowledge.setups):
            self._fine_tune(knowledge.forecasts)
        else:
            trader.drop_correction()
        trader.findings |= rule_findings(trader, self.market, self.settings)
        return trader

    def _learn_the_market(self) -> _Knowledge:
        settings, (kept, explained) = self.settings, self._inherit()
        discovery = None
        if (
            settings.phases != "rewards"
            and self.decisions >= SEARCHED_BARS.start
            and not settings.freeze_layers
        ):
            discovery = self._discover(explained)
            kept += discovery.kept
        forecasts = self._fit_forecast(explained) if self.forecasts is None else self.forecasts
        setups = [each.variants for each in kept]
        findings = self.trader.findings | setup_findings(kept, discovery) | {STORED: stored(setups)}
        return _Knowledge(setups, self.trader.forecast, forecasts, findings)

    def _inherit(self) -> tuple[list[Candidate], np.ndarray]:
        """The setups of `--init`, each as far as it is trusted here, and the moves that they explain."""
        kept, explained = [], np.zeros(self.decisions)
        for variants in self.inherited:
            self.trader.signals = Signals(self.market, [variants])
            known = self._expectations().by_setup[:, 0]
            moves = known.new_tensor(self.rewards.moves - explained[self.steps.rows])
            share = 1.0 if self.settings.freeze_layers else float(trust(known, moves, 1 / self.spans))
            if share:
                pattern = self._by_decision(known.cpu().numpy())
                kept.append(adopted(variants, share, pattern, self.outcomes))
                explained += share * pattern
        return kept, explained

    def _discover(self, inherited_moves: np.ndarray) -> Discovery:
        count = min(self.decisions, SEARCHED_BARS.stop)

        def smooth_effects(explained: np.ndarray) -> np.ndarray:
            self.forecasts = self._fit_forecast(
                inherited_moves + np.pad(explained, (self.decisions - count, 0))
            )
            return self._by_decision((self.forecasts * self.spans).cpu().numpy())[-count:]

        outcomes = Outcomes(*(column[-count:] for column in self.outcomes.less(inherited_moves)))
        bars = self.bars[-(count + families.WINDOW - 1) :].numpy()
        return discover(self.market, bars, outcomes, smooth_effects, self.progress)

    def _by_decision(self, by_step: np.ndarray) -> np.ndarray:
        values = np.zeros(self.decisions, by_step.dtype if by_step.dtype == bool else float)
        values[self.steps.rows] = by_step
        return values

    @cached_property
    def outcomes(self) -> Outcomes:
        decided = self.market.slice(-self.decisions)
        usual_points = self.estimates.usual_points.double().numpy()
        moves = self._by_decision(self.rewards.moves)
        tradable = self._by_decision(np.ones(len(self.spans), bool))
        return Outcomes(
            moves,
            noise_scales(decided, usual_points, moves, tradable),
            self.trader.state.scale.points(self.bars, contract.CLOSE)[-self.decisions :].numpy(),
            usual_points,
            self.estimates.cost_points.double().numpy(),
            self._by_decision(self.rewards.shocks),
        )

    def _fit_forecast(self, explained: np.ndarray) -> Tensor:
        """Of a bar at each step, from what is left of the moves once setups have `explained` theirs."""
        forecast, values = self.trader.forecast, self.readings.values
        if self.fits_forecast:
            forecast.weights.copy_(self.inherited_weights)
            bar_moves = self.spans.new_tensor(self.rewards.moves - explained[self.steps.rows]) / self.spans
            shocks = self.spans.new_tensor(self.rewards.shocks) / self.spans
            self.trader.findings["effects"] = fit_forecast(
                forecast, values, bar_moves, shocks, self.spans, self.progress
            )
        return torch.cat([forecast(chunk) for chunk in values.split(CHUNK_ROWS)])

    def _expectations(self) -> Expectations:
        starts = range(0, self.decisions, CHUNK_ROWS)
        chunks = (
            self.trader.expectations(self.bars[row : row + CHUNK_ROWS + Trader.window - 1]) for row in starts
        )
        columns = (torch.cat(parts)[self.steps.rows] for parts in zip(*chunks, strict=True))
        return Expectations(*(column.to(self.settings.device) for column in columns))

    def _fine_tune(self, forecast: Tensor) -> None:
        trader, expectations = self.trader, self._expectations()
        trader.forecast_size.fill_(float(forecast.square().mean().sqrt()) or 1.0)
        expected_moves = forecast * self.spans + expectations.by_setup.sum(1)
        trader.price_risk(expected_moves / self.spans)
        inputs = trader.inputs(self.readings, self.rewards.estimates, forecast, expectations)
        costs = self.readings.cost_points[:, None]
        expected = self.rewards.expecting(expected_moves.cpu().numpy(), risk_price=trader.risk_price)
        optimiser = torch.optim.AdamW(trader.parameters(), LEARNING_RATE, weight_decay=0.1, fused=True)
        for done in range(ROUNDS):
            with torch.no_grad():
                value_points = (trader.values(inputs) * costs).cpu()
            sides, _ = self.rewards.estimates.best_side(value_points, HELD)
            targets = costs.new_tensor(expected.targets(value_points, sides, TRACE_DECAY)) / costs
            _regress(trader, optimiser, inputs, targets, done)
            self.progress("Phase 3: the policy", done + 1, ROUNDS)


def _regress(
    trader: Trader, optimiser: torch.optim.Optimizer, inputs: Inputs, targets: Tensor, rounds_done: int
) -> None:
    """The learning rate falls evenly through all the rounds, to nothing."""
    passes = -(-FEWEST_UPDATES * BATCH_ROWS // len(targets))
    order = torch.cat([torch.randperm(len(targets)) for _ in range(passes)])
    batches = order.to(targets.device).split(BATCH_ROWS)
    for done, batch in enumerate(batches):
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - (rounds_done + done / len(batches)) / ROUNDS)
        optimiser.zero_grad()
        error = nn.functional.mse_loss(
            trader.values(Inputs(*(part[batch] for part in inputs))), targets[batch]
        )
        (error + INPUT_PENALTY * trader.market_weights.square().sum()).backward()
        optimiser.step()
