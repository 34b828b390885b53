"""What every view of a market is measured against: the usual move of a bar, and the cost of a round trip."""

import torch
from torch import Tensor, nn

from offline.features.series import means, previous
from offline.market import costs
from offline.market.market import Market
from offline.market.timeframe import DAY
from offline.model import contract

LONG_RUN = 240
COST_BARS = 24


class Scale(nn.Module):
    """Bars to whole points. Each method gives a value for every row of the bars."""

    def __init__(self, market: Market) -> None:
        super().__init__()
        specification = market.specification
        self.points_per_price = 10.0**specification.digits
        self.typical_points = specification.typical_cost_points
        self.typical_share = specification.typical_cost_percent / 100
        surcharged = costs.at_rollover(market.seconds).mean() * (market.bar_seconds >= DAY)
        self.surcharge = float(costs.ROLLOVER_SURCHARGE * surcharged)
        self.commission_points = float(costs.commission_points(market)[-LONG_RUN:].mean())

    def points(self, bars: Tensor, column: int) -> Tensor:
        return torch.round(bars[:, column] * self.points_per_price)

    def move_points(self, bars: Tensor) -> Tensor:
        close = self.points(bars, contract.CLOSE)
        return means((close - previous(close)).abs(), [LONG_RUN])[:, 0].float().clamp(min=0.5)

    def cost_points(self, bars: Tensor) -> Tensor:
        """An estimate from closed bars, since the next bar's spread is not known yet."""
        spread = means(self.points(bars, contract.SPREAD), [COST_BARS])[:, 0].float()
        typical = (self.points(bars, contract.CLOSE).float() * self.typical_share).clamp(
            min=self.typical_points
        )
        return torch.maximum(spread + self.commission_points, typical) + self.surcharge * typical
