"""The expected reward of the next bar, as a sum of a few simple effects.

An effect is a driver (a measure of the market, through a simple curve) times a gate (a condition, such as a
run of hours or a calm market). `fitting.py` finds them.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from offline.features import market_state as state
from offline.features import table
from offline.model.policy import expose

DIRECTION_COLUMNS = state.columns(state.DIRECTIONS)
PROPORTIONAL_COLUMNS = state.columns([*table.ECHOES, *state.LEVELS])
WEEKDAY_COLUMNS = state.columns(table.WEEKDAY_CYCLE)
CALENDAR_COLUMNS = state.columns(state.CALENDAR)
LEVEL_COLUMNS = state.columns(state.LEVELS)
DIRECTION_GATE_COLUMNS = state.columns(table.DIRECTION_GATES)

# A curve rises from 0 to 1 between two values of a standardised measure.
DRIVER_RISES = ((0.0, 3.0), (0.0, 1.0), (0.5, 0.9), (1.0, 1.4), (1.6, 2.0))
LEVEL_RISES = tuple((middle - 0.2, middle + 0.2) for middle in (-1.2, -0.6, 0.0, 0.6, 1.2))
GATE_RISES = ((-1.2, -0.8), (-0.2, 0.2), (0.8, 1.2))

# That an effect's gate is a run of hours, of weekdays or of the month, a level, or a direction. Otherwise it has none.
PRIOR_OF_GATE_FAMILIES = (0.15, 0.05, 0.05, 0.15, 0.1)


def _rising(values: Tensor, rises: tuple[tuple[float, float], ...]) -> Tensor:
    return torch.cat([((values - low) / (high - low)).clamp(0, 1) for low, high in rises], 1)


def _curves(directions: Tensor) -> Tensor:
    return _rising(directions, DRIVER_RISES) - _rising(-directions, DRIVER_RISES)


def _own(values: Tensor) -> list[Tensor]:
    """The columns of a trader's own features, if there are any."""
    return [values[:, state.SIZE :]] if values.shape[1] > state.SIZE else []


def drivers(values: Tensor) -> Tensor:
    """A constant comes first, then the weekdays. Those of a trader's own features are last."""
    proportions = (values[:, PROPORTIONAL_COLUMNS] / 3).clamp(-1, 1)
    curves, own = _curves(values[:, DIRECTION_COLUMNS]), map(_curves, _own(values))
    return torch.cat(
        [torch.ones_like(values[:, :1]), values[:, WEEKDAY_COLUMNS], curves, proportions, *own], 1
    )


def conditions(values: Tensor) -> Tensor:
    """What gates are made of: a constant, the calendar, then thresholds."""
    levels = _rising(values[:, LEVEL_COLUMNS], LEVEL_RISES)
    directions = _rising(values[:, DIRECTION_GATE_COLUMNS], GATE_RISES)
    own = (_rising(each, LEVEL_RISES) for each in _own(values))
    return torch.cat(
        [torch.ones_like(values[:, :1]), values[:, CALENDAR_COLUMNS], levels, directions, *own], 1
    )


class Effect(NamedTuple):
    weights: Tensor
    """(drivers, conditions): its posterior mean."""
    driver: int
    gate: Tensor
    """With `driver`, its leading pair: a sum of conditions, with the sign of the pair's slope."""
    symbols: tuple[str, ...] = ()
    """Those that share it."""


class Forecast(nn.Module):
    """`Readings.values` to the expected move of a bar, in usual moves."""

    weights: Tensor
    emphasis: Tensor
    """A further gate on the whole sum, for an edge that takes two conditions."""

    def __init__(self, own_count: int = 0) -> None:
        super().__init__()
        blank = torch.zeros(1, state.SIZE + own_count)
        self.register_buffer("weights", torch.zeros(drivers(blank).shape[1], conditions(blank).shape[1]))
        self.register_buffer("emphasis", torch.zeros(conditions(blank).shape[1], 1))
        self.effects: list[Effect] = []
        self.emphases: list[Effect] = []
        """What the last fit added to `weights` and to `emphasis`."""

    def forward(self, values: Tensor) -> Tensor:
        driving, holding = expose("drivers", drivers(values)), expose("conditions", conditions(values))
        emphasis = expose("emphasis", 1 + (holding @ self.emphasis)[:, 0])
        return expose("forecast", ((driving @ self.weights) * holding).sum(1) * emphasis)


class Gates(NamedTuple):
    mix: Tensor
    """(conditions, gates): each gate as a sum of conditions."""
    square: Tensor
    """Its square likewise, taking thresholds as sharp."""
    prior: Tensor


def _runs(cycle: Tensor) -> Tensor:
    """Every run of up to half a cycle's conditions, as their sum. The longer runs are the complements of these."""
    size = cycle.shape[1]
    runs = [
        (start + torch.arange(length)) % size for length in range(1, size // 2 + 1) for start in range(size)
    ]
    return torch.stack([cycle[:, run].sum(1) for run in runs], 1)


def gates(count: int) -> Gates:
    """Always; and for each condition: only when it holds, only when it does not, and reversed when it does not.

    `count` is that of the conditions. Those of a trader's own features share the prior of the directions.
    """
    # The parts of `conditions`, in its order.
    sizes = [1, *map(len, table.CYCLES), len(state.LEVELS) * len(LEVEL_RISES)]
    always, *cycles, levels, directions = torch.eye(count).split([*sizes, count - sum(sizes)], 1)
    families = [*map(_runs, cycles), levels, directions]
    held = torch.cat(families, 1)
    prior = torch.cat(
        [
            torch.full((family.shape[1],), share / family.shape[1] / 3)
            for family, share in zip(families, PRIOR_OF_GATE_FAMILIES, strict=True)
        ]
    )
    return Gates(
        torch.cat([always, held, always - held, 2 * held - always], 1),
        torch.cat([always, held, always - held, always.expand_as(held)], 1),
        torch.cat([torch.tensor([1 - sum(PRIOR_OF_GATE_FAMILIES)]), prior, prior, prior]),
    )
