"""Setups as part of the graph: what their variants together expect of the coming bars."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from offline.explore.setups import families
from offline.explore.setups.setup import HOLDS, SIDES, Setup
from offline.features.compiled import Features
from offline.features.series import lagged, maxima
from offline.market.market import Market
from offline.model.policy import expose

LATER_BARS = max(HOLDS) - 1
WINDOW = families.WINDOW + LATER_BARS
"""A signal's own window, and the bars for which it may last. A trader's own feature can need more."""
NO_LEVEL = 1e9
PROSPECTS = 5


class Expectations(NamedTuple):
    """A row for each decision. Moves are in usual moves."""

    by_setup: Tensor
    """(rows, setups): the move that each expects of the next bar."""
    ahead: Tensor
    """The move that they expect until their present signals end."""
    prospects: Tensor
    """(rows, `PROSPECTS`): what tells whether more signals will follow, scaled for a network."""


class Signals(nn.Module):
    """A leg is a variant on one side. `setups` has each one's variants, with the move that each expects."""

    def __init__(
        self, market: Market, setups: Sequence[Mapping[Setup, float]], context: Sequence[str] = ()
    ) -> None:
        super().__init__()
        legs = [
            (number, variant, side, size)
            for number, variants in enumerate(setups)
            for variant, size in variants.items()
            for side in variant.sides
        ]
        tests = list(
            dict.fromkeys((each, side) for _, variant, side, _ in legs for each in variant.conditions)
        )
        measures = sorted({(each.measure.family.name, each.measure.text(side)) for each, side in tests})
        texts = [text for _, text in measures]
        self.features = Features(market, texts, families.WINDOW, context)
        self.window = self.features.window + LATER_BARS

        # Every test is put as "above", by turning the others over.
        ways = [1.0 if each.above else -1.0 for each, _ in tests]
        self.columns = [texts.index(each.measure.text(side)) for each, side in tests]
        self.signs = torch.tensor(
            [way * each.measure.sign(side) for way, (each, side) in zip(ways, tests, strict=True)]
        )
        self.thresholds = torch.tensor(
            [way * each.threshold for way, (each, _) in zip(ways, tests, strict=True)]
        )
        self.needs = torch.tensor(
            [
                [side == own and each in variant.conditions for _, variant, own, _ in legs]
                for each, side in tests
            ]
        ).float()

        numbers, variants, sides, sizes = zip(*legs, strict=True)
        self.sides, self.moves = (
            torch.tensor(sides).float(),
            torch.tensor(sides) * torch.tensor(sizes).float(),
        )
        self.moves_by_setup = nn.functional.one_hot(torch.tensor(numbers), len(setups)) * self.moves[:, None]
        self.sizes_by_side = torch.stack([(side * self.moves).clamp(min=0) for side in SIDES], 1)
        self.usual_size = max(sum(variants.values()) for variants in setups)

        holds, stops, targets = torch.tensor([variant.exit for variant in variants]).T.float()
        self.ages = range(int(holds.max()))
        self.bars_left = (holds - torch.tensor(self.ages)[:, None]).clamp(min=0)
        self.has_levels = bool(stops.any() or targets.any())
        stops, targets = (torch.where(each > 0, each, NO_LEVEL) for each in (stops, targets))
        is_long = self.sides > 0
        self.highest, self.lowest = (
            torch.where(is_long, targets, stops),
            -torch.where(is_long, stops, targets),
        )

    def forward(self, bars: Tensor) -> Expectations:
        chart = self.features.chart(bars)
        fails = self.features.of(chart)[:, self.columns] * self.signs <= self.thresholds
        failures = fails.float() @ self.needs
        fires = (failures < 0.5).float()
        bars_left = lagged(fires, self.ages) * self.bars_left  # (rows, ages, legs)
        if self.has_levels:
            signalled = slice(self.features.window - 1, None)
            bars_left = bars_left * self._within_levels(
                chart.last[signalled, 0], chart.usual_points[signalled, 0]
            )
        decided = slice(LATER_BARS, None)
        bars_left, fires, failures = bars_left[decided].amax(1), fires[decided], failures[decided]

        by_setup = expose("setup_moves", bars_left.clamp(max=1) @ self.moves_by_setup)
        nearness = torch.exp(-failures) @ self.sizes_by_side
        prospects = torch.stack([fires @ self.moves, by_setup.sum(1), bars_left.sqrt() @ self.moves], 1)
        return Expectations(
            by_setup,
            bars_left @ self.moves,
            torch.cat([prospects, nearness], 1) / self.usual_size,
        )

    def _within_levels(self, closes: Tensor, usual_points: Tensor) -> Tensor:
        """(rows, ages, legs): whether every close since a signal of that age has kept between its stop and target."""
        at_signal, usual = lagged(closes, self.ages), lagged(usual_points, self.ages)
        spans = [age + 1 for age in self.ages]
        rise, fall = (
            (maxima(closes, spans) - at_signal) / usual,
            (-maxima(-closes, spans) - at_signal) / usual,
        )
        return ((rise[:, :, None] < self.highest) & (fall[:, :, None] > self.lowest)).float()
