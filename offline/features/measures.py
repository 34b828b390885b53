"""A few measures of the market that have names, for learners whose rules a trader reads.

They are ratios of sums of whole points, so one window gives exactly what the whole history gives, and no
rounding can carry a value across a threshold.
"""

import numpy as np
import torch
from torch import Tensor, nn

from offline.core import contract
from offline.features import calendar
from offline.features.market_state import WINDOW, Readings
from offline.features.scale import Scale
from offline.features.series import highest, lagged, means, previous
from offline.market.market import Market

MOVE_SPANS = (1, 2, 4, 8, 12, 16, 24, 32, 64, 128)
AVERAGE_SPANS = (20, 50)
CHANNEL_SPANS = (24, 120)
VOLATILITY_SPANS = (8, 32)

NAMES = (
    *(f"{span}-bar move" for span in MOVE_SPANS),
    *(f"close less its {span}-bar average" for span in AVERAGE_SPANS),
    *(f"percent of the {span}-bar range" for span in CHANNEL_SPANS),
    *(f"{span}-bar volatility" for span in VOLATILITY_SPANS),
    "hour",
)
VOLATILITY, HOUR = len(NAMES) - 2, len(NAMES) - 1


class Measures(nn.Module):
    """Bars to a `Readings` with a column for each of `NAMES`. Moves and volatility are in usual moves of a bar."""

    def __init__(self, market: Market) -> None:
        super().__init__()
        self.scale = Scale(market)

    def forward(self, bars: Tensor) -> Readings:
        decided = slice(WINDOW - 1, None)
        usual, cost_points = self.scale.move_points(bars)[decided], self.scale.cost_points(bars)[decided]
        high, low, close = (
            self.scale.points(bars, column) for column in (contract.HIGH, contract.LOW, contract.CLOSE)
        )
        tops = torch.stack([highest(high, span) for span in CHANNEL_SPANS], 1)
        bottoms = -torch.stack([highest(-low, span) for span in CHANNEL_SPANS], 1)
        moves = close[:, None] - torch.cat([lagged(close, MOVE_SPANS), means(close, AVERAGE_SPANS)], 1)
        volatility = means((close - previous(close)).abs(), VOLATILITY_SPANS)
        columns = [
            moves[decided].float() / usual[:, None],
            (100 * (close.float()[:, None] - bottoms) / (tops - bottoms).clamp(min=1))[decided],
            volatility[decided].float() / usual[:, None],
            calendar.hour(bars[decided, contract.TIME]).float()[:, None],
        ]
        return Readings(torch.cat(columns, 1), usual, cost_points)


def weekdays(bars: Tensor) -> Tensor:
    """Of each decision's last closed bar."""
    return calendar.weekday(bars[WINDOW - 1 :, contract.TIME])


def level_edges(values: Tensor, count: int) -> Tensor:
    """(rows, measures) to (measures, count - 1): what parts each measure into equally common levels."""
    return torch.from_numpy(
        np.quantile(values.numpy(), np.arange(1, count) / count, axis=0, method="lower").T
    )


def levels(values: Tensor, edges: Tensor) -> Tensor:
    """How many of its edges each value is above."""
    return (values[:, :, None] > edges).long().sum(2)
