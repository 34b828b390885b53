"""What a policy knows of the next open, and how it chooses a side by its values. This is part of the graph."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from offline.core.errors import UserError
from offline.features.chart import Chart
from offline.features.market_state import WINDOW, Readings
from offline.features.scale import Scale
from offline.features.table import USUAL_WINDOW
from offline.tester.pricing import LONG, SHORT


class Estimates(NamedTuple):
    """A row for each decision, from closed bars alone."""

    usual_points: Tensor
    """The usual move of a bar."""
    cost_points: Tensor
    """Of a round trip that opens there."""
    widening_points: Tensor
    """The part of that cost which is due to the hour's wider spread."""

    @classmethod
    def of(cls, readings: Readings, scale: Scale, bars: Tensor) -> "Estimates":
        return cls(readings.move_points, readings.cost_points, scale.widening_points(bars)[WINDOW - 1 :])

    @classmethod
    def on(cls, chart: Chart, window: int) -> "Estimates":
        """With the rows of `Features` that have this `window`."""
        if window < USUAL_WINDOW:
            raise UserError(
                f"The usual move reads {USUAL_WINDOW} bars, and the window is {window}. "
                f"Make the features with least_window={USUAL_WINDOW}."
            )
        columns = chart.usual_points[:, 0], chart.cost_points, chart.scale.widening_points(chart.bars)
        return cls(*(column[window - 1 :] for column in columns))

    def at(self, rows: np.ndarray | slice) -> "Estimates":
        return Estimates(*(column[rows] for column in self))

    def closing_points(self) -> Tensor:
        """Of a wider spread, half falls on whoever closes in that hour, and half on whoever opens."""
        return self.widening_points / 2

    def worth_points(self, value_points: Tensor, held_shares: Tensor) -> Tensor:
        """(rows, states): what a side is worth over being flat, where a share of a full position is held."""
        keeping_points = value_points + self.closing_points()
        return keeping_points[:, None] - self.cost_points[:, None] * (1 - held_shares)

    def best_side(self, value_points: Tensor, held_shares: Tensor) -> tuple[Tensor, Tensor]:
        """1, -1 or 0, and the worth of the better of long and short. A short's share is negative."""
        long = self.worth_points(value_points[:, LONG], held_shares.clamp(0, 1))
        short = self.worth_points(value_points[:, SHORT], (-held_shares).clamp(0, 1))
        best = torch.maximum(long, short)
        return torch.sign(long - short) * (best > 0).float(), best
