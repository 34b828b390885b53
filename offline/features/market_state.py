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
LEAST_DEVIATION, LEAST_OWN_DEVIATION = 1e-3, 1e-12  # a trader's own feature may be in any unit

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


def distinct(texts: Sequence[str]) -> tuple[str, ...]:
    """Canonical, and each once."""
    return tuple(dict.fromkeys(parse(text).text for text in texts))


def window_with(own: Sequence[str], least: int = WINDOW) -> int:
    return max([least, *(parse(text).window for text in own)])


def columns(names: Sequence[str]) -> slice | list[int]:
    """Where these are among `NAMES`: a slice where one will do, which copies nothing."""
    places = [NAMES.index(name) for name in names]
    adjoining = list(range(places[0], places[0] + len(places)))
    return slice(places[0], places[-1] + 1) if places == adjoining else places


class Reader(nn.Module):
    """Bars to the `Readings` of a list of features, and then of a trader's `own`.

    Only those may need a longer window, or other symbols. The bars must have the closes of its `context`, which begins
    with the one that is given.
    """

    window = WINDOW

    def __init__(
        self, market: Market, texts: Sequence[str], own: Sequence[str] = (), context: Sequence[str] = ()
    ) -> None:
        super().__init__()
        self.own = distinct(own)
        self.features = Features(market, [*texts, *self.own], WINDOW, context)
        self.window, self.context = self.features.window, self.features.context
        for expression in map(parse, texts):
            if expression.window > WINDOW or expression.context:
                raise UserError(
                    f"`{expression.text}` needs more than {WINDOW} closed bars of the traded symbol, which are all "
                    "that a Reader has. Use Features, which has a window and a context of its own."
                )

    @property
    def scale(self) -> Scale:
        return self.features.scale

    def latest(self, bars: Tensor) -> Tensor:
        """The bars of the same decisions, for what reads only `WINDOW` of them."""
        return bars[self.window - WINDOW :]

    def forward(self, bars: Tensor) -> Readings:
        chart, decided = self.features.chart(bars), slice(self.window - 1, None)
        return Readings(self.features.of(chart), chart.usual_points[decided, 0], chart.cost_points[decided])

    def read(self, market: Market) -> Readings:
        """`forward` on all of a market, in pieces, so that the working memory stays small."""
        return Readings(
            *(torch.cat(parts) for parts in zip(*map(self, _chunks(market, self.features)), strict=True))
        )


class MarketState(Reader):
    """Readings for a network: features standardised on the market that it is made with, others as they are, and a
    trader's own standardised too."""

    centre: Tensor
    deviation: Tensor

    def __init__(
        self,
        market: Market,
        standardised: Sequence[str] = STANDARDISED,
        as_they_are: Sequence[str] = CALENDAR,
        own: Sequence[str] = (),
    ) -> None:
        super().__init__(market, [*standardised, *as_they_are], own)
        scalings = [
            _scaling(market, standardised, LEAST_DEVIATION),
            (torch.zeros(len(as_they_are)), torch.ones(len(as_they_are))),
        ]
        if self.own:
            scalings.append(_scaling(market, self.own, LEAST_OWN_DEVIATION))
        centres, deviations = zip(*scalings, strict=True)
        self.register_buffer("centre", torch.cat(centres))
        self.register_buffer("deviation", torch.cat(deviations))

    def forward(self, bars: Tensor) -> Readings:
        raw = super().forward(bars)
        return raw._replace(values=((raw.values - self.centre) / self.deviation).clamp(-LIMIT, LIMIT))


def _scaling(market: Market, texts: Sequence[str], least_deviation: float) -> tuple[Tensor, Tensor]:
    """Each one's centre, and its deviation from that."""
    measure = Features(market, texts, WINDOW)
    raw = torch.cat([measure(bars) for bars in _chunks(market, measure)])
    # What flips with the chart keeps its zero, so that a rise and a fall of one size look alike.
    levels = [not parse(text).flips for text in texts]
    centre = torch.zeros(len(texts))
    centre[levels] = torch.from_numpy(np.quantile(raw.numpy().T[levels], 0.5, axis=1, method="lower"))
    return centre, (raw - centre).square().mean(0).sqrt().clamp(min=least_deviation)


def _chunks(market: Market, features: Features) -> tuple[Tensor, ...]:
    window = features.window
    bars = torch.from_numpy(graph_bars(market, window, features.context))
    return tuple(
        bars[row : row + CHUNK_ROWS + window - 1] for row in range(0, len(bars) - window + 1, CHUNK_ROWS)
    )
