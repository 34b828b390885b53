"""The default learner's policy, as it is exported."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from offline.core.errors import UserError
from offline.core.rules import Rules
from offline.core.timeframe import HOUR
from offline.explore.setups import families
from offline.explore.setups.setup import Setup
from offline.features import market_state
from offline.features.function import LONGEST_WINDOW
from offline.features.market_state import MarketState, Readings
from offline.learn.goexplore import signals
from offline.learn.goexplore.forecast import Forecast
from offline.learn.goexplore.records import with_records
from offline.learn.goexplore.signals import Expectations, Signals
from offline.learn.shared.estimates import Estimates
from offline.market.market import Market
from offline.model.policy import Policy, decision, expose, net_units
from offline.tester.pricing import LONG

HIDDEN = 64
HOURLY_RISK_PRICE = 0.01
"""What a position must be expected to gain in each hourly bar that it is held, in usual moves.

That is an annual Sharpe ratio of about 0.6 while in the market. Without it, a policy that expects nothing would stay
in, to save the cost of a later entry.
"""
RISK_SHARE = 0.06
"""And at least this share of what the policy typically expects of a bar: idle bars would dilute a strong edge."""
PORTFOLIO_RISK_SHARE = 0.5
"""In a portfolio, at least this share of a held bar's mean net gain: a bar that earns less lowers the Sharpe ratio."""
FORECAST_COLUMN = market_state.SIZE  # of the network's first layer


def window_for(own: Sequence[str]) -> int:
    """With a trader's own features."""
    window = max(market_state.WINDOW, market_state.window_with(own, families.WINDOW) + signals.LATER_BARS)
    if window > LONGEST_WINDOW:
        raise UserError(
            f"--feature may read {LONGEST_WINDOW - signals.LATER_BARS:,} closed bars with this learner, whose "
            f"signals last up to {signals.LATER_BARS} more. Shorten it, or give a longer --timeframe."
        )
    return window


class Inputs(NamedTuple):
    """A row for each decision."""

    market: Tensor
    prospects: Tensor
    taught: Tensor
    """(rows, 2): what long and short are worth by the present signals and the next bar's forecast, in costs."""


def _typical(moves: Tensor) -> float:
    """Their size, where they have any."""
    return float(moves.square().sum() / moves.abs().sum().clamp(min=1e-9))


class Trader(Policy):
    """Values being long and being short against being flat, and takes the best after the cost of opening.

    A value is what the setups expect until their signals end and the forecast of the next bar, plus a network's
    correction: for the signals and forecasts to come, and for the rules.
    """

    forecast_size: Tensor

    def __init__(
        self, market: Market, max_units: int, long_only: bool = False, own: Sequence[str] = ()
    ) -> None:
        super().__init__()
        self.max_units, self.long_only = max_units, long_only
        self.risk_price = HOURLY_RISK_PRICE * math.sqrt(market.bar_seconds / HOUR)
        self.state = MarketState(market, own=own)
        self.forecast, self.window, self.context = (
            Forecast(len(self.state.own)),
            window_for(own),
            self.state.context,
        )
        self.signals: Signals | None = None
        self.register_buffer("forecast_size", torch.ones(1))
        self.layers = nn.Sequential(
            nn.Linear(market_state.SIZE + 2, HIDDEN),
            nn.ReLU(),
            nn.Linear(HIDDEN, HIDDEN),
            nn.ReLU(),
            nn.Linear(HIDDEN, 2),
        )
        self.from_prospects = nn.Linear(signals.PROSPECTS, HIDDEN, bias=False)
        # It starts from the forecast alone, and with no correction: what the bars do not teach, the seed must not.
        nn.init.zeros_(self.market_weights)
        nn.init.uniform_(self.layers.get_parameter("0.weight")[:, FORECAST_COLUMN], -0.5, 0.5)
        self.drop_correction()

    @property
    def market_weights(self) -> Tensor:
        return self.layers.get_parameter("0.weight")[:, :FORECAST_COLUMN]

    def follow(self, market: Market, setups: Sequence[Mapping[Setup, float]]) -> None:
        """It then watches just the symbols that these setups and its own features read."""
        self.signals = Signals(market, setups, self.state.context) if setups else None
        self.context = self.signals.features.context if self.signals else self.state.context

    def price_risk(self, expected_moves: Tensor) -> None:
        self.risk_price = max(self.risk_price, RISK_SHARE * _typical(expected_moves))

    def price_shared_risk(self, expected_moves: Tensor, costs: Tensor) -> None:
        """From the net gain of simply following the stronger half of `expected_moves`. All is in usual moves."""
        sides = expected_moves.sign() * (expected_moves.abs() > _typical(expected_moves) / 2)
        opened = (sides != 0) & (sides != sides.roll(1))
        net_gain = (sides @ expected_moves - costs[opened].sum()) / sides.abs().sum().clamp(min=1)
        self.risk_price = max(self.risk_price, PORTFOLIO_RISK_SHARE * float(net_gain))

    def drop_correction(self) -> None:
        for parameter in self.layers[-1].parameters():
            nn.init.zeros_(parameter)

    def expectations(self, bars: Tensor) -> Expectations:
        if self.signals is not None:
            return self.signals(bars[self.window - self.signals.window :])
        nothing = torch.zeros_like(bars[self.window - 1 :, :1]).float()
        return Expectations(nothing, nothing[:, 0], nothing.expand(-1, signals.PROSPECTS))

    def inputs(
        self, readings: Readings, estimates: Estimates, forecast: Tensor, expected: Expectations
    ) -> Inputs:
        cost = expose("cost_points", readings.cost_points) / expose("usual_points", readings.move_points)
        market = torch.cat(
            [
                readings.values[:, : market_state.SIZE] / 4,
                torch.stack([forecast / self.forecast_size, cost.log()], 1),
            ],
            1,
        )
        ahead = expected.ahead + forecast
        # A value leaves out the cost of closing in a wide hour, which `Estimates` adds back.
        charge = self.risk_price + estimates.closing_points().to(cost.device) / readings.move_points
        taught = (torch.stack([ahead, -ahead], 1) - charge[:, None]) / cost[:, None]
        return Inputs(market, expected.prospects, taught)

    def values(self, inputs: Inputs) -> Tensor:
        """(rows, 2), in costs."""
        first, *rest = self.layers
        hidden = first(inputs.market) + self.from_prospects(inputs.prospects)
        for layer in rest:
            hidden = layer(hidden)
        return inputs.taught + hidden

    def best_side(self, estimates: Estimates, value_points: Tensor, held: Tensor) -> tuple[Tensor, Tensor]:
        if not self.long_only:
            return estimates.best_side(value_points, held)
        worth_points = estimates.worth_points(value_points[:, LONG], held.clamp(0, 1))
        return (worth_points > 0).float(), worth_points

    def assess(self, held_out: Market, rules: Rules) -> dict[str, Any]:
        return {"rules": with_records(self.findings["rules"], "held_out", held_out, rules)}

    def forward(self, bars: Tensor, account: Tensor) -> Tensor:
        state_bars = bars[self.window - self.state.window :]
        readings = self.state(state_bars)
        cost_points = readings.cost_points[:, None]
        estimates = Estimates.of(readings, self.state.scale, self.state.latest(state_bars))
        inputs = self.inputs(readings, estimates, self.forecast(readings.values), self.expectations(bars))
        side, worth_points = self.best_side(
            estimates, self.values(inputs) * cost_points, net_units(account) / self.max_units
        )
        return decision(self.max_units * side, worth_points / cost_points)
