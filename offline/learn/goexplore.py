"""The default learner: explore (Phase 1), learn from the archive (Phase 2), fine-tune on rewards (Phase 3)."""

import numpy as np
import torch
from torch import Tensor, nn

from offline.explore.search import explore
from offline.features import market_state
from offline.features.market_state import MarketState
from offline.learn.experience import experience
from offline.learn.forecast import CHUNK_ROWS, Forecast, fit_forecast
from offline.market.market import Market
from offline.model.policy import Policy, decision, net_units
from offline.progress import Progress
from offline.settings import Settings
from offline.tester.compiled import kernel
from offline.tester.rules import Rules
from offline.tester.tape import LONG, SHORT

HIDDEN = 64
BATCH_ROWS = 512
LEARNING_RATE = 3e-3
ROUNDS = 8
FEWEST_UPDATES = 60  # a round
TRACE_DECAY = 0.7
TEACHER_WEIGHTS = (0.5, 0.25)  # in the first rounds of Phase 3; then none
TEACHER_ROLLOUTS = 32
REWARD_LIMIT = 6.0  # usual moves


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

    def inputs(self, view: market_state.View, forecast: Tensor) -> Tensor:
        cost = view.cost_points / view.move_points
        return torch.cat([view.values / 4, torch.stack([forecast / self.forecast_size, cost.log()], 1)], 1)

    def forward(self, bars: Tensor, account: Tensor) -> Tensor:
        view = self.state(bars)
        values = self.layers(self.inputs(view, self.forecast(view.values))) * view.cost_points[:, None]
        held, cost = net_units(account), view.cost_points[:, None]
        # Per unit: the part of a full position that is not held yet pays the cost.
        long = values[:, LONG, None] - cost * (1 - held.clamp(0, self.max_units) / self.max_units)
        short = values[:, SHORT, None] - cost * (1 - (-held).clamp(0, self.max_units) / self.max_units)
        best = torch.maximum(long, short)
        return decision(self.max_units * torch.sign(long - short) * (best > 0).float(), best / cost)


def learn(market: Market, settings: Settings, progress: Progress) -> Policy:
    rules = Rules.resolve(settings, market.specification, market.timeframe)
    steps = experience(market, rules, Trader.window)
    trader = Trader(market, rules.max_units)
    view = market_state.View(
        *(
            part[steps.rows].to(settings.device)
            for part in trader.state(torch.from_numpy(market.graph_bars(trader.window)))
        )
    )
    trader.to(settings.device)
    usual, costs = view.move_points, view.cost_points

    def tensor(array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(settings.device, torch.float32)

    teacher = torch.zeros_like(costs)
    if settings.phases != "rewards":
        found = explore(market, settings.replace(rollouts=settings.rollouts or TEACHER_ROLLOUTS), progress)
        trader.findings["exploration"] = found.findings(market)
        teacher = tensor(np.sign(found.units[steps.bars, LONG] - found.units[steps.bars, SHORT]))
    # Worth twice its cost: the policy follows the best path's side where that is more likely than not.
    taught = 2 * torch.stack([teacher, -teacher], 1)

    spans, effects = tensor(steps.spans), 0
    if settings.phases != "archive":
        limit = REWARD_LIMIT * spans.sqrt()
        rewards = (tensor(steps.move_points) / usual).clamp(-limit, limit) / spans
        effects = fit_forecast(trader.forecast, view.values, rewards, spans, progress)
        trader.findings["effects"] = effects
    forecast = torch.cat([trader.forecast(chunk) for chunk in view.values.split(CHUNK_ROWS)])
    trader.forecast_size.fill_(float(forecast.square().mean().sqrt()) or 1.0)
    inputs = trader.inputs(view, forecast)
    optimiser = torch.optim.AdamW(trader.layers.parameters(), LEARNING_RATE, weight_decay=0.1, fused=True)

    if settings.phases != "rewards":
        _regress(trader.layers, optimiser, inputs, taught, LEARNING_RATE)
        progress("Phase 2: the archive", 1, 1)
    if settings.phases == "archive":
        return trader
    if not effects:
        _stay_out(trader)
        return trader
    expected_points = (forecast * usual * spans).cpu().numpy()
    for done in range(ROUNDS):
        with torch.no_grad():
            values = (trader.layers(inputs) * costs[:, None]).cpu().numpy()
        targets = (
            tensor(_returns(values, expected_points, steps.swap_points, costs.cpu().numpy())) / costs[:, None]
        )
        if settings.phases == "all" and done < len(TEACHER_WEIGHTS):
            targets = targets.lerp(taught, TEACHER_WEIGHTS[done])
        _regress(trader.layers, optimiser, inputs, targets, LEARNING_RATE * (1 - done / ROUNDS))
        progress("Phase 3: the policy", done + 1, ROUNDS)
    return trader


def _stay_out(trader: Trader) -> None:
    for parameter in trader.layers[-1].parameters():
        nn.init.zeros_(parameter)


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


@kernel
def _returns(values: np.ndarray, moves: np.ndarray, swaps: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """The lambda-return of each side at each row over that of staying flat, if `values` decide from then on.

    Our orders do not move prices, so one backward pass rewards every action from every position.
    """
    returns = np.zeros(values.shape)
    ahead = np.zeros(2)
    for row in range(len(moves) - 1, -1, -1):
        returns[row, LONG] = moves[row] + swaps[row, LONG] + ahead[LONG]
        returns[row, SHORT] = -moves[row] + swaps[row, SHORT] + ahead[SHORT]
        from_flat = 0.0
        for held in (-1, LONG, SHORT):
            best, outcome = 0.0, 0.0
            for side in (LONG, SHORT):
                value = values[row, side] - costs[row] * (side != held)
                if value > best:
                    best, outcome = value, value + TRACE_DECAY * (returns[row, side] - values[row, side])
            if held < 0:
                from_flat = outcome
            else:
                ahead[held] = outcome - from_flat
    return returns
