"""What an agent sees of a market. The same module fills the environment and runs inside the exported graph."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from offline.core.errors import UserError
from offline.features import market_state as state
from offline.market.market import Market

COMPACT_MOVE_SPANS = (1, 2, 4, 8, 12, 16, 24, 32, 48, 96)
COMPACT_ACTIVITY_SPANS = (8, 32)
HOUR_HARMONICS = (1, 2, 3)
HOUR_AMPLITUDE = 2.0  # or the many correlated moves drown the hour out


class View(nn.Module):
    """Closed bars to a row of values for each decision, scaled to the market that it is made with."""

    window = state.WINDOW
    limit = state.LIMIT
    mix: Tensor | None

    def __init__(self, market: Market, name: str) -> None:
        super().__init__()
        if name not in ("compact", "full"):
            raise UserError(f"view must be 'compact', 'full' or a torch module, not {name!r}.")
        self.state = state.MarketState(market)
        self.register_buffer("mix", _compact_mix() if name == "compact" else None)

    def forward(self, bars: Tensor) -> Tensor:
        seen = self.state(bars)
        values = seen.values if self.mix is None else seen.values @ self.mix
        cost = (seen.cost_points / seen.move_points).clamp(max=self.limit)
        return torch.cat([values, cost[:, None]], 1)


def _compact_mix() -> Tensor:
    """(full, compact): moves and activity over a few horizons, and the hour as waves."""
    unit = torch.eye(state.SIZE)
    moves = np.searchsorted(state.MOVE_SPANS, COMPACT_MOVE_SPANS)
    activity = state.SIGNED + state.ECHOES + np.searchsorted(state.ACTIVITY_SPANS, COMPACT_ACTIVITY_SPANS)
    hours = HOUR_AMPLITUDE * unit[:, -state.CALENDAR :][:, : state.HOURS]
    angles = torch.outer(torch.arange(state.HOURS) * 2 * math.pi / state.HOURS, torch.tensor(HOUR_HARMONICS))
    return torch.cat([unit[:, moves], unit[:, activity], hours @ angles.sin(), hours @ angles.cos()], 1)
