"""What features are measured against: the usual move of a bar, and the cost of a round trip."""

import numpy as np
import torch
from torch import Tensor, nn

from offline.core import contract
from offline.core.specification import HOURS_A_WEEK
from offline.core.timeframe import DAY
from offline.features import calendar
from offline.features.series import means
from offline.market import costs
from offline.market.market import Market
from offline.market.measured import hour_of_week, hourly_spread_points

LONG_RUN = 240
COST_BARS = 24


def usual_move_points(moves: Tensor) -> Tensor:
    """(rows,) moves from close to close, in points, to (rows, 1): their usual size."""
    return means(moves.abs(), [LONG_RUN]).float().clamp(min=0.5)


class Scale(nn.Module):
    """Bars to whole points. Each method gives a value for every row of the bars."""

    measured_points: Tensor | None

    def __init__(self, market: Market) -> None:
        super().__init__()
        self.symbol, specification = market.symbol, market.specification
        self.points_per_price = 10.0**specification.digits
        self.typical_points = specification.typical_cost_points
        self.typical_share = specification.typical_cost_percent / 100
        surcharged = costs.surcharged(market).mean() * (market.bar_seconds >= DAY)
        self.surcharge = float(costs.ROLLOVER_SURCHARGE * surcharged)
        self.commission_points = float(costs.commission_points(market)[-LONG_RUN:].mean())
        self.knows_commission = specification.commission_entry is not None
        self.slippage_points, self.bar_seconds = 2 * specification.slippage_points, market.bar_seconds
        self.register_buffer("measured_points", _measured_at_next_open(market))

    def points(self, bars: Tensor, column: int) -> Tensor:
        return torch.round(bars[:, column] * self.points_per_price)

    def cost_points(self, bars: Tensor) -> Tensor:
        """Of a round trip. An estimate, since the next bar's spread is not known yet."""
        usual = self._usual_points(bars) + self.surcharge * self._typical_points(bars)
        return usual + self.widening_points(bars) + self.slippage_points

    def widening_points(self, bars: Tensor) -> Tensor:
        """How much more than usual the next open costs, as ticks showed for its hour of the week."""
        if self.measured_points is None:
            return torch.zeros_like(bars[:, contract.TIME]).float()
        next_open = bars[:, contract.TIME] + self.bar_seconds
        measured = self.measured_points[calendar.weekday(next_open) * 24 + calendar.hour(next_open)]
        return (measured + self.commission_points - self._usual_points(bars)).clamp(min=0)

    def _typical_points(self, bars: Tensor) -> Tensor:
        return (self.points(bars, contract.CLOSE).float() * self.typical_share).clamp(min=self.typical_points)

    def _usual_points(self, bars: Tensor) -> Tensor:
        """As the replica charges: the typical cost stands in only for a spread or a commission that is not known."""
        recorded, typical = self.points(bars, contract.SPREAD), self._typical_points(bars)
        spread = means(recorded, [COST_BARS])[:, 0].float()
        if not self.knows_commission:
            return torch.maximum(spread + self.commission_points, typical)
        unrecorded = means((recorded <= 0).double(), [COST_BARS])[:, 0].float()
        return spread + self.commission_points + unrecorded * (typical - self.commission_points).clamp(min=1)


def _measured_at_next_open(market: Market) -> Tensor | None:
    """For each hour of the week, the spread of the first hour from then on in which the market has bars.

    It includes a commission that is not stated, but that the ticks imply.
    """
    if not market.specification.hourly_spread_points:
        return None
    bars = np.bincount(hour_of_week(market.seconds), minlength=HOURS_A_WEEK)
    open_hours = np.flatnonzero(bars > bars.max() / 10)
    next_hours = open_hours[open_hours.searchsorted(np.arange(HOURS_A_WEEK)) % len(open_hours)]
    spreads = np.ceil(hourly_spread_points(market.history)[next_hours])
    return torch.tensor(spreads + costs.implied_commission_points(market)[-1], dtype=torch.float32)
