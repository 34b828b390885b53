"""Closed bars as the table's functions read them. What several of them share is computed once."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, TypeVar

import torch
from torch import Tensor

from offline.core import contract
from offline.core.timeframe import DAY
from offline.features import calendar, indicators
from offline.features.function import Spans
from offline.features.scale import LONG_RUN, Scale, usual_move_points
from offline.features.series import as_columns, channels, means, previous

Value = TypeVar("Value")


class Chart:
    """Each series has a row for each bar. `open`, `high`, `low`, `close` and `moves` are in whole points."""

    def __init__(
        self, bars: Tensor, scale: Scale, schedule: calendar.Schedule, context: tuple[str, ...]
    ) -> None:
        self.bars, self.scale, self.schedule, self.context = bars, scale, schedule, context
        self.bar_seconds = scale.bar_seconds
        self.open, self.high, self.low, self.close = (
            scale.points(bars, column)
            for column in (contract.OPEN, contract.HIGH, contract.LOW, contract.CLOSE)
        )
        self.moves = self.close - previous(self.close)
        self.seconds, self.volume = bars[:, contract.TIME], bars[:, contract.TICK_VOLUME]
        self._known: dict[Hashable, Any] = {}

    def once(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        value = self._known.pop(key, None)
        self._known[key] = value = compute() if value is None else value
        return value

    def keep_latest(self, count: int) -> None:
        """Of what `once` has computed, forget all but what was last asked for."""
        while len(self._known) > count:
            del self._known[next(iter(self._known))]

    def constant(self, number: float) -> Tensor:
        return torch.zeros_like(self.seconds) + number

    def close_of(self, symbol: str) -> Tensor:
        if symbol == self.scale.symbol and symbol not in self.context:
            return self.in_price(self.close)
        return self.bars[:, len(contract.BAR_COLUMNS) + self.context.index(symbol)]

    def in_price(self, points: Tensor) -> Tensor:
        return points.double() / self.scale.points_per_price

    def in_usual_moves(self, points: Tensor) -> Tensor:
        return as_columns(points).float() / self.usual_points

    @cached_property
    def usual_points(self) -> Tensor:
        """(rows, 1): the usual size of a bar's move."""
        return usual_move_points(self.moves)

    @cached_property
    def usual_volume(self) -> Tensor:
        """(rows, 1)."""
        return means(self.volume, [LONG_RUN]).clamp(min=1e-9)

    @cached_property
    def cost_points(self) -> Tensor:
        return self.scale.cost_points(self.bars)

    @cached_property
    def last(self) -> Tensor:
        """(rows, 1): the close in float, as `channels` are."""
        return self.close.float()[:, None]

    @cached_property
    def height(self) -> Tensor:
        """Of the candle, plus a point so that it is never 0."""
        return (self.high - self.low).float() + 1

    @cached_property
    def true_range(self) -> Tensor:
        return indicators.true_range(self.high, self.low, self.close)

    @cached_property
    def macd(self) -> tuple[Tensor, Tensor]:
        return indicators.macd(self.close)

    @cached_property
    def earlier_bars_today(self) -> Tensor:
        return calendar.quotient(self.seconds.long() % DAY, self.bar_seconds)

    def channels(self, spans: Spans) -> tuple[Tensor, Tensor]:
        """The highest high and the lowest low of each span."""
        return self.once(("channels", spans), lambda: channels(self.high, self.low, spans))

    def activity(self, spans: Spans) -> Tensor:
        """The mean size of the moves of each span, plus a tenth of the usual one so that it has a logarithm."""
        return self.once(
            ("activity", spans), lambda: means(self.moves.abs(), spans).float() + 0.1 * self.usual_points
        )

    def phase(self, spacing_points: int) -> Tensor:
        """Where the close is between two round numbers, as an angle."""
        return self.once(
            ("phase", spacing_points),
            lambda: (self.close.long() % spacing_points).float() * (2 * torch.pi / spacing_points),
        )
