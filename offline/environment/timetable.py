"""When the symbols of an account usually take orders.

The environment shows which symbols open a bar at each moment. An EA cannot know that of another symbol, whose first
tick may be yet to come. So a graph goes by what was usual at that time of the week.
"""

import numpy as np
import torch
from torch import Tensor, nn

from offline.core.timeframe import WEEK
from offline.tester.portfolio import Portfolio

LEARNED_WEEKS = 52


class Timetable(nn.Module):
    """For the moments at which one symbol takes orders: from the open of the latest closed bar, to every flag."""

    flags: Tensor

    def __init__(self, timeline: Portfolio, symbol: int) -> None:
        super().__init__()
        self.symbol, self.bar_seconds = symbol, timeline.markets[0].bar_seconds
        flags, latest_opens = _moments(timeline, symbol)
        recent = latest_opens > latest_opens.max(initial=0) - LEARNED_WEEKS * WEEK
        votes = np.zeros((WEEK // self.bar_seconds + 1, len(timeline.markets)))
        np.add.at(votes, self._slots(torch.from_numpy(latest_opens[recent])).numpy(), flags[recent] - 0.5)
        self.register_buffer("flags", torch.from_numpy(votes >= 0).float())

    def forward(self, latest_opens: Tensor) -> Tensor:
        return self.flags[self._slots(latest_opens)]

    def unusual_moments(self, timeline: Portfolio) -> np.ndarray:
        """The seconds at which the symbol takes orders, and the environment's flags are not the usual ones."""
        flags, latest_opens = _moments(timeline, self.symbol)
        differs = (self(torch.from_numpy(latest_opens)).numpy() != flags).any(axis=1)
        return timeline.seconds[takes_orders(timeline)[:, self.symbol]][differs]

    def _slots(self, seconds: Tensor) -> Tensor:
        return torch.div(seconds.long() % WEEK, self.bar_seconds, rounding_mode="trunc")


def takes_orders(timeline: Portfolio) -> np.ndarray:
    """(moments, symbols): the environment's flags."""
    return timeline.opens & timeline.bars["tradable"][timeline.places["row"]]


def _moments(timeline: Portfolio, symbol: int) -> tuple[np.ndarray, np.ndarray]:
    """Where `symbol` takes orders: every symbol's flag, and the open of the latest closed bar of any."""
    flags = takes_orders(timeline)
    last_closed = timeline.latest_bars + timeline.closed - 1
    opens = [
        market.history_seconds[(market.first + bars).clip(min=0)]
        for market, bars in zip(timeline.markets, last_closed.T, strict=True)
    ]
    return flags[flags[:, symbol]], np.max(opens, axis=0)[flags[:, symbol]]
