"""The default learner: explore (Phase 1), learn from the archive (Phase 2), fine-tune on rewards (Phase 3)."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from offline.core.errors import UserError
from offline.core.progress import Progress
from offline.core.rules import Rules
from offline.explore.search import explore
from offline.features import market_state
from offline.features.market_state import CHUNK_ROWS, MarketState, Readings
from offline.learn.goexplore import GoExploreSettings
from offline.learn.goexplore.forecast import Forecast, fit_forecast
from offline.learn.shared.estimates import Estimates
from offline.learn.shared.experience import Experience, at_standard_size, experience, training_rules
from offline.learn.shared.rewards import HELD, Rewards
from offline.market.graph_input import graph_bars
from offline.market.market import Market
from offline.model.export import weights_of
from offline.model.folder import Model
from offline.model.policy import Policy, decision, net_units
from offline.tester.pricing import LONG, SHORT

HIDDEN = 64
BATCH_ROWS = 512
LEARNING_RATE = 3e-3
ROUNDS = 8
FEWEST_UPDATES = 60  # a round
TRACE_DECAY = 0.7
TEACHER_WEIGHTS = (0.5, 0.25)  # in the first rounds of Phase 3; then none
TEACHER_ROLLOUTS = 32


class Trader(Policy):
    """Values being long and being short against being flat, and takes the best after the cost of opening."""

    window = market_state.WINDOW
    forecast_size: Tensor

    def __init__(self, market: Market, max_units: int) -> None:
        super().__init__()
        self.max_units = max_units
        self.state, self.forecast = MarketState(market), Forecast()
        self.register_buffer("forecast_size", torch.ones(1))
        self.layers = nn.Sequential(
            nn.Linear(market_state.SIZE + 2, HIDDEN),
            nn.ReLU(),
            nn.Linear(HIDDEN, HIDDEN),
            nn.ReLU(),
            nn.Linear(HIDDEN, 2),
        )

    def inputs(self, view: Readings, forecast: Tensor) -> Tensor:
        cost = view.cost_points / view.move_points
        return torch.cat([view.values / 4, torch.stack([forecast / self.forecast_size, cost.log()], 1)], 1)

    def forward(self, bars: Tensor, account: Tensor) -> Tensor:
        view = self.state(bars)
        cost_points = view.cost_points[:, None]
        value_points = self.layers(self.inputs(view, self.forecast(view.values))) * cost_points
        estimates = Estimates.of(view, self.state.scale, bars)
        side, worth_points = estimates.best_side(value_points, net_units(account) / self.max_units)
        return decision(self.max_units * side, worth_points / cost_points)


def learn(market: Market, settings: GoExploreSettings, progress: Progress) -> Policy:
    rules = training_rules(settings, market)
    steps = experience(market, rules, Trader.window)
    trader = Trader(market, rules.max_units)
    view = trader.state.read(market)
    estimates = Estimates.of(view, trader.state.scale, torch.from_numpy(graph_bars(market, Trader.window)))
    rewards = Rewards.of(market, rules, steps, estimates.at(steps.rows))
    view = Readings(*(part[steps.rows].to(settings.device) for part in view))
    if settings.init:
        _start_from(trader, settings.init, settings.freeze_layers)
    trader.to(settings.device)

    taught = None if settings.phases == "rewards" else _teacher(trader, market, settings, steps, progress)
    spans = view.values.new_tensor(steps.spans)
    if settings.phases != "archive" and not settings.freeze_layers:
        bar_moves = spans.new_tensor(rewards.moves) / spans
        trader.findings["effects"] = fit_forecast(trader.forecast, view.values, bar_moves, spans, progress)
    forecast = torch.cat([trader.forecast(chunk) for chunk in view.values.split(CHUNK_ROWS)])
    if settings.phases != "archive" and not forecast.any():
        return _stay_out(trader)

    trader.forecast_size.fill_(float(forecast.square().mean().sqrt()) or 1.0)
    inputs, costs = trader.inputs(view, forecast), view.cost_points[:, None]
    optimiser = torch.optim.AdamW(trader.layers.parameters(), LEARNING_RATE, weight_decay=0.1, fused=True)
    if taught is not None:
        _regress(trader.layers, optimiser, inputs, taught, LEARNING_RATE)
        progress("Phase 2: the archive", 1, 1)
    expected = rewards.expecting((forecast * spans).cpu().numpy())
    for done in range(0 if settings.phases == "archive" else ROUNDS):
        with torch.no_grad():
            value_points = (trader.layers(inputs) * costs).cpu()
        sides, _ = rewards.estimates.best_side(value_points, HELD)
        targets = costs.new_tensor(expected.targets(value_points, sides, TRACE_DECAY)) / costs
        if taught is not None and done < len(TEACHER_WEIGHTS):
            targets = targets.lerp(taught, TEACHER_WEIGHTS[done])
        _regress(trader.layers, optimiser, inputs, targets, LEARNING_RATE * (1 - done / ROUNDS))
        progress("Phase 3: the policy", done + 1, ROUNDS)
    return trader


def _teacher(
    trader: Trader, market: Market, settings: GoExploreSettings, steps: Experience, progress: Progress
) -> Tensor:
    """Phase 1's best path as values: its side is worth twice the cost, so it is followed where it is likely."""
    one_unit = at_standard_size(settings, market)
    found = explore(market, one_unit.replace(rollouts=settings.rollouts or TEACHER_ROLLOUTS), progress)
    rules = Rules.resolve(settings, market.specification, market.timeframe)
    at_own_size = found.scaled(rules.lot * rules.max_units / (one_unit.lot or 1))
    trader.findings["exploration"] = at_own_size.findings(market)
    side = np.sign(found.units[steps.bars, LONG] - found.units[steps.bars, SHORT])
    return trader.forecast_size.new_tensor(2 * np.column_stack([side, -side]))


def _start_from(trader: Trader, folder: Path, frozen_layers: int) -> None:
    """Take another model's forecast and network; the scaling stays this market's. The forecast is layer 1."""
    model = Model.load(folder)
    stored = weights_of(model.graph)
    own = {name: value for name, value in trader.state_dict().items() if not name.startswith("state.")}
    if any(name not in stored or stored[name].shape != value.shape for name, value in own.items()):
        raise UserError(f"--init needs a model of this version's goexplore learner, and {folder} is not one.")
    trader.load_state_dict({name: torch.tensor(stored[name]) for name in own}, strict=False)
    trader.layers[: 2 * max(0, frozen_layers - 1)].requires_grad_(False)


def _stay_out(trader: Trader) -> Trader:
    for parameter in trader.layers[-1].parameters():
        nn.init.zeros_(parameter)
    return trader


def _regress(
    layers: nn.Module, optimiser: torch.optim.Optimizer, inputs: Tensor, targets: Tensor, rate: float
) -> None:
    optimiser.param_groups[0]["lr"] = rate
    passes = -(-FEWEST_UPDATES * BATCH_ROWS // len(inputs))
    order = torch.cat([torch.randperm(len(inputs)) for _ in range(passes)])
    for batch in order.to(inputs.device).split(BATCH_ROWS):
        optimiser.zero_grad()
        nn.functional.mse_loss(layers(inputs[batch]), targets[batch]).backward()
        optimiser.step()
