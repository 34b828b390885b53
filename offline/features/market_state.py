"""The default view of a market: what traders look at, over many horizons, in units of the usual move."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from offline.core import contract
from offline.core.timeframe import DAY, HOUR
from offline.features import calendar, indicators
from offline.features.scale import LONG_RUN, Scale
from offline.features.series import highest, lagged, means, previous, sums
from offline.market.graph_input import graph_bars
from offline.market.market import Market

WINDOW = 256
# Every horizon up to half a day of hourly bars, then four to an octave.
MOVE_SPANS = (*range(1, 13), 14, 16, 20, 24, 28, 32, 40, 48, 56, 64, 80, 96, 120, 160, 200, 240)
CHANNEL_SPANS = (6, 12, 24, 36, 48, 72, 120, 240)
AVERAGE_SPANS = (5, 10, 20, 50, 100, 200)
RUN_SPANS = (2, 3, 4, 5, 8, 16)
ACTIVITY_SPANS = (1, 2, 4, 6, 8, 12, 16, 24, 32, 48, 64, 120)
COARSE_SPANS = (1, 4, 12, 24, 72)
SINGLE_LAGS = (*range(1, 26), 47, 119)
SESSION_ENDS, SESSION_HOURS = tuple(range(0, 24, 2)), 4
ROUND_NUMBER_POINTS = (500, 1000)
LIMIT = 5.0
CHUNK_ROWS = 4096

SIGNED = (
    len(MOVE_SPANS)
    + 2 * len(CHANNEL_SPANS)
    + len(AVERAGE_SPANS)
    + len(RUN_SPANS)
    + 2 * len(COARSE_SPANS)
    + 10
)
ECHOES = len(SINGLE_LAGS) + len(SESSION_ENDS)
LEVELS = 2 * len(ACTIVITY_SPANS) + 2 * len(COARSE_SPANS) + len(CHANNEL_SPANS) + 3
HOURS, WEEKDAYS, MONTH_PARTS = 24, 7, 11
CALENDAR = HOURS + WEEKDAYS + MONTH_PARTS
SIZE = SIGNED + ECHOES + LEVELS + CALENDAR


class Readings(NamedTuple):
    """A row for each decision."""

    values: Tensor
    """`SIGNED` measures that flip with the market's direction, `ECHOES` of past bars and sessions, `LEVELS` of
    activity, then the last closed bar's hour, weekday and part of the month, one-hot."""
    move_points: Tensor
    """The usual size of a bar's move."""
    cost_points: Tensor
    """The expected cost of a round trip."""


def _chunks(market: Market) -> tuple[Tensor, ...]:
    bars = torch.from_numpy(graph_bars(market, WINDOW))
    return tuple(
        bars[row : row + CHUNK_ROWS + WINDOW - 1] for row in range(0, len(bars) - WINDOW + 1, CHUNK_ROWS)
    )


class MarketState(nn.Module):
    """Bars to a `Readings`. Its scaling is fitted to the market that it is made with."""

    window = WINDOW
    centre: Tensor
    spread: Tensor

    def __init__(self, market: Market) -> None:
        super().__init__()
        self.scale, self.bar_seconds = Scale(market), market.bar_seconds
        self.register_buffer("centre", torch.zeros(SIZE - CALENDAR))
        self.register_buffer("spread", torch.ones(SIZE - CALENDAR))
        raw = torch.cat([self._measures(bars)[0] for bars in _chunks(market)])
        self.centre[-LEVELS:] = raw[:, -LEVELS:].median(0).values
        self.spread.copy_((raw - self.centre).square().mean(0).sqrt().clamp(min=1e-3))

    def forward(self, bars: Tensor) -> Readings:
        raw, move_points = self._measures(bars)
        seconds = bars[WINDOW - 1 :, contract.TIME]
        month_part = torch.div(calendar.month_and_day(seconds)[1] - 1, 3, rounding_mode="trunc")
        values = [
            ((raw - self.centre) / self.spread).clamp(-LIMIT, LIMIT),
            calendar.one_hot(calendar.hour(seconds), HOURS),
            calendar.one_hot(calendar.weekday(seconds), WEEKDAYS),
            calendar.one_hot(month_part, MONTH_PARTS),
        ]
        return Readings(torch.cat(values, 1), move_points, self.scale.cost_points(bars)[WINDOW - 1 :])

    def read(self, market: Market) -> Readings:
        """`forward` on all of a market, in pieces, so that the working memory stays small."""
        return Readings(*(torch.cat(parts) for parts in zip(*map(self, _chunks(market)), strict=True)))

    def _session_moves(self, close: Tensor, seconds: Tensor) -> Tensor:
        """The move over the latest whole stretch of hours that ended at each of `SESSION_ENDS`."""
        since = (seconds.long()[:, None] + self.bar_seconds - torch.tensor(SESSION_ENDS) * HOUR) % DAY
        ended = torch.div(since, self.bar_seconds, rounding_mode="trunc")
        began = ended + max(1, SESSION_HOURS * HOUR // self.bar_seconds)
        return lagged(close, ended.clamp(max=LONG_RUN)) - lagged(close, began.clamp(max=LONG_RUN))

    def _measures(self, bars: Tensor) -> tuple[Tensor, Tensor]:
        opens, high, low, close = (
            self.scale.points(bars, column) for column in range(contract.OPEN, contract.CLOSE + 1)
        )
        moves, seconds = close - previous(close), bars[:, contract.TIME]
        usual = self.scale.move_points(bars)[:, None]
        volume = bars[:, contract.TICK_VOLUME]
        usual_volume = means(volume, [LONG_RUN]).clamp(min=1e-9)
        volumes = (means(volume, COARSE_SPANS) / usual_volume).float()
        tops = torch.stack([highest(high, span) for span in CHANNEL_SPANS], 1)
        bottoms = -torch.stack([highest(-low, span) for span in CHANNEL_SPANS], 1)
        last = close.float()[:, None]
        main, signal = indicators.macd(close)
        activity = means(moves.abs(), ACTIVITY_SPANS).float() + 0.1 * usual
        bars_today = torch.div(seconds.long() % DAY, self.bar_seconds, rounding_mode="trunc")
        day_open = lagged(opens, bars_today.clamp(max=LONG_RUN)[:, None])
        phases = [(close.long() % points).float() * (2 * math.pi / points) for points in ROUND_NUMBER_POINTS]
        body, height = (close - opens).float(), (high - low).float() + 1

        signed_points = [
            close[:, None] - lagged(close, MOVE_SPANS),
            close[:, None] - means(close, AVERAGE_SPANS),
            sums(high + low - opens - close, COARSE_SPANS),  # upper wicks less lower wicks
            sums(moves * volume, COARSE_SPANS) / usual_volume,
            close[:, None] - day_open,
            (opens - previous(close))[:, None],
            torch.stack([main, main - signal], 1),
        ]
        signed_ratios = [
            (2 * last - tops - bottoms) / (tops - bottoms + 1),
            (last > previous(tops)).float() - (last < previous(bottoms)).float(),
            sums(torch.sign(moves), RUN_SPANS).float(),
            torch.stack([indicators.rsi(close) - 50, indicators.cci(high, low, close)], 1),
            torch.stack(
                [body / height, (2 * close - high - low).float() / height, *map(torch.sin, phases)], 1
            ),
        ]
        levels = [
            (activity / usual).log(),
            activity.log(),
            (means(indicators.true_range(high, low, close), COARSE_SPANS).float() / usual + 0.1).log(),
            (volumes + 0.1).log(),
            ((tops - bottoms) / usual + 0.1).log(),
            torch.stack([body.abs() / height, *map(torch.cos, phases)], 1),
        ]
        columns = [
            *(points.float() / usual for points in signed_points),
            *signed_ratios,
            lagged(moves, SINGLE_LAGS).float() / usual,
            self._session_moves(close, seconds).float() / usual,
            *levels,
        ]
        return torch.cat(columns, 1)[WINDOW - 1 :], usual[WINDOW - 1 :, 0]
