"""What a learner reads of a market: lists of features from the table, with the usual move and the cost."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from offline.core.errors import UserError
from offline.features import table
from offline.features.compiled import Features
from offline.features.expression import parse
from offline.features.scale import Scale
from offline.market.graph_input import graph_bars
from offline.market.market import Market

LIMIT = 5.0  # standard deviations
CHUNK_ROWS = 4096

DIRECTIONS = [text for text in table.MEASURES if parse(text).flips]
LEVELS = [text for text in table.MEASURES if not parse(text).flips]
STANDARDISED = [*DIRECTIONS, *table.ECHOES, *LEVELS]
CALENDAR = list(itertools.chain(*table.CYCLES))
NAMES = [*STANDARDISED, *CALENDAR]
"""The default learner's columns."""
SIZE = len(NAMES)

_LISTED = [*NAMES, *table.COMPACT_MEASURES, *table.COMPACT_CALENDAR, *table.READABLE_MEASURES]
WINDOW = max(256, *(parse(text).window for text in _LISTED))
"""The closed bars behind each decision of a learner that reads one of the table's lists."""


class Readings(NamedTuple):
    """A row for each decision."""

    values: Tensor
    """A column for each feature."""
    move_points: Tensor
    """The usual size of a bar's move."""
    cost_points: Tensor
    """The expected cost of a round trip."""


def columns(names: Sequence[str]) -> slice | list[int]:
    """Where these are among `NAMES`: a slice where one will do, which copies nothing."""
    places = [NAMES.index(name) for name in names]
    adjoining = list(range(places[0], places[0] + len(places)))
    return slice(places[0], places[-1] + 1) if places == adjoining else places


class Reader(nn.Module):
    """Bars to the `Readings` of a list of features."""

    window = WINDOW

    def __init__(self, market: Market, texts: Sequence[str]) -> None:
        super().__init__()
        self.features = Features(market, texts, WINDOW)
        for expression in map(parse, texts):
            if expression.window > WINDOW or expression.context:
                raise UserError(
                    f"`{expression.text}` needs more than {WINDOW} closed bars of the traded symbol, which are all "
                    "that a Reader has. Use Features, which has a window and a context of its own."
                )

    @property
    def scale(self) -> Scale:
        return self.features.scale

    def forward(self, bars: Tensor) -> Readings:
        chart, decided = self.features.chart(bars), slice(WINDOW - 1, None)
        return Readings(self.features.of(chart), chart.usual_points[decided, 0], chart.cost_points[decided])

    def read(self, market: Market) -> Readings:
        """`forward` on all of a market, in pieces, so that the working memory stays small."""
        return Readings(*(torch.cat(parts) for parts in zip(*map(self, _chunks(market)), strict=True)))


class MarketState(Reader):
    """Readings for a network: features standardised on the market that it is made with, then others as they are."""

    centre: Tensor
    deviation: Tensor

    def __init__(
        self,
        market: Market,
        standardised: Sequence[str] = STANDARDISED,
        as_they_are: Sequence[str] = CALENDAR,
    ) -> None:
        super().__init__(market, [*standardised, *as_they_are])
        measure = Features(market, standardised, WINDOW)
        raw = torch.cat([measure(bars) for bars in _chunks(market)])
        # What flips with the chart keeps its zero, so that a rise and a fall of one size look alike.
        levels = [not parse(text).flips for text in standardised]
        centre = torch.zeros(len(standardised))
        centre[levels] = torch.from_numpy(np.quantile(raw.numpy().T[levels], 0.5, axis=1, method="lower"))
        deviation = (raw - centre).square().mean(0).sqrt().clamp(min=1e-3)
        self.register_buffer("centre", torch.cat([centre, torch.zeros(len(as_they_are))]))
        self.register_buffer("deviation", torch.cat([deviation, torch.ones(len(as_they_are))]))

    def forward(self, bars: Tensor) -> Readings:
        raw = super().forward(bars)
        return raw._replace(values=((raw.values - self.centre) / self.deviation).clamp(-LIMIT, LIMIT))


def _chunks(market: Market) -> tuple[Tensor, ...]:
    bars = torch.from_numpy(graph_bars(market, WINDOW))
    return tuple(
        bars[row : row + CHUNK_ROWS + WINDOW - 1] for row in range(0, len(bars) - WINDOW + 1, CHUNK_ROWS)
    )
