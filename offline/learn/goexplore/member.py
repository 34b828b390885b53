"""One symbol's part in the default learner's training: its rows, what it inherits, and its Phase 3."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from offline.explore.setups import families
from offline.explore.setups.candidates import Candidate, adopted
from offline.explore.setups.outcomes import Outcomes
from offline.explore.setups.peers import Searched
from offline.features import market_state
from offline.features.market_state import CHUNK_ROWS, Readings
from offline.learn.goexplore import GoExploreSettings
from offline.learn.goexplore.fitting import trust
from offline.learn.goexplore.moves import outcomes_of
from offline.learn.goexplore.signals import Expectations
from offline.learn.goexplore.trader import Inputs, Trader
from offline.learn.goexplore.transfer import Variants, start_from, usable_setups
from offline.learn.goexplore.watching import Watched
from offline.learn.shared.estimates import Estimates
from offline.learn.shared.experience import experience, training_rules
from offline.learn.shared.rewards import HELD, Rewards
from offline.market.graph_input import graph_bars
from offline.market.market import Market

BATCH_ROWS = 512
LEARNING_RATE = 3e-3
ROUNDS = 8
FEWEST_UPDATES = 60  # a round
TRACE_DECAY = 0.8
INPUT_PENALTY = 1e-3
"""On the squared weights of the market's measures, most of which say nothing of what is to come."""


class Member:
    """`readings`, `spans` and `rewards` have a row for each of `steps`: the decisions at which an order is possible."""

    def __init__(self, market: Market, trader: Trader, settings: GoExploreSettings) -> None:
        self.market, self.trader, self.settings = market, trader, settings
        rules = training_rules(settings, market)
        self.steps = steps = experience(market, rules, self.trader.window)
        self.bars = torch.from_numpy(graph_bars(market, self.trader.window))
        self.decisions = len(self.bars) - self.trader.window + 1
        readings = Readings(*(part[-self.decisions :] for part in trader.state.read(market)))
        self.estimates = Estimates.of(
            readings, trader.state.scale, self.bars[self.trader.window - market_state.WINDOW :]
        )
        self.rewards = Rewards.of(market, rules, steps, self.estimates.at(steps.rows))
        self.readings = Readings(*(part[steps.rows].to(settings.device) for part in readings))
        self.spans = self.readings.values.new_tensor(steps.spans)
        self.stored_setups = (
            start_from(trader, settings.init, market.symbol, settings.freeze_layers) if settings.init else []
        )
        trader.to(settings.device)

    def by_decision(self, by_step: np.ndarray) -> np.ndarray:
        values = np.zeros(self.decisions)
        values[self.steps.rows] = by_step
        return values

    def per_bar(self, by_step: np.ndarray) -> Tensor:
        return self.spans.new_tensor(by_step) / self.spans

    @cached_property
    def outcomes(self) -> Outcomes:
        return outcomes_of(self.market, self.steps, self.estimates)

    def searched(self, decisions: int, watched: Watched) -> Searched:
        """Its latest decisions."""
        bars, decisions = (
            graph_bars(self.market, self.trader.window, watched.context),
            min(decisions, self.decisions),
        )
        window = market_state.window_with(self.settings.feature, families.WINDOW)
        return Searched(
            self.market, bars[-(decisions + window - 1) :], watched.context, watched.families, window
        )

    def inherit(self, watched: Watched) -> tuple[list[Candidate], np.ndarray]:
        """The setups of `--init`, each as far as it is trusted here, and the moves that they explain."""
        kept, explained = [], np.zeros(self.decisions)
        for variants in usable_setups(self.stored_setups, watched.families.values()):
            self.trader.follow(self.market, [variants])
            known = self._expectations().by_setup[:, 0]
            moves = known.new_tensor(self.rewards.moves - explained[self.steps.rows])
            share = 1.0 if self.settings.freeze_layers else float(trust(known, moves, 1 / self.spans))
            if share:
                pattern = self.by_decision(known.cpu().numpy())
                kept.append(adopted(variants, share, pattern, self.outcomes))
                explained += share * pattern
        return kept, explained

    def teach(self, setups: Sequence[Variants], forecast: Tensor, in_portfolio: bool) -> None:
        """Phase 3. `forecast` is of a bar at each step."""
        self.trader.follow(self.market, setups)
        if self.settings.phases != "archive" and (forecast.any() or setups):
            self._fine_tune(forecast, in_portfolio)
        else:
            self.trader.drop_correction()

    def _expectations(self) -> Expectations:
        bars = torch.from_numpy(graph_bars(self.market, self.trader.window, self.trader.context))
        starts = range(0, self.decisions, CHUNK_ROWS)
        chunks = (
            self.trader.expectations(bars[row : row + CHUNK_ROWS + self.trader.window - 1]) for row in starts
        )
        columns = (torch.cat(parts)[self.steps.rows] for parts in zip(*chunks, strict=True))
        return Expectations(*(column.to(self.settings.device) for column in columns))

    def _fine_tune(self, forecast: Tensor, in_portfolio: bool) -> None:
        trader, expectations = self.trader, self._expectations()
        trader.forecast_size.fill_(float(forecast.square().mean().sqrt()) or 1.0)
        expected_moves = forecast * self.spans + expectations.by_setup.sum(1)
        trader.price_risk(expected_moves / self.spans)
        if in_portfolio:
            trader.price_shared_risk(
                expected_moves / self.spans, self.readings.cost_points / self.readings.move_points
            )
        inputs = trader.inputs(self.readings, self.rewards.estimates, forecast, expectations)
        costs = self.readings.cost_points[:, None]
        expected = self.rewards.expecting(expected_moves.cpu().numpy(), risk_price=trader.risk_price)
        optimiser = torch.optim.AdamW(trader.parameters(), LEARNING_RATE, weight_decay=0.1, fused=True)
        for done in range(ROUNDS):
            with torch.no_grad():
                value_points = (trader.values(inputs) * costs).cpu()
            sides, _ = trader.best_side(self.rewards.estimates, value_points, HELD)
            targets = costs.new_tensor(expected.targets(value_points, sides, TRACE_DECAY)) / costs
            _regress(trader, optimiser, inputs, targets, done)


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
