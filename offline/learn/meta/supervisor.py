"""meta's second model: what a signal is worth in its context, by fitted Q-iteration on its returns."""

from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from offline.features import measures
from offline.learn.shared.estimates import Estimates
from offline.learn.shared.rewards import HELD, Rewards
from offline.learn.shared.shrinkage import shrunk, totals

LEVELS = 7
PRIOR_OF_AN_EDGE = 0.2
PRIOR_OF_CONTEXT = 0.3  # shared among all the measures
ITERATIONS = 40
RIDGE = 1.0

LEAN, OTHER = range(2)  # the side that the trees lean to, and the other one


class Worth(NamedTuple):
    """Over being flat, in usual moves. A row for each decision."""

    opening: Tensor
    """The side of the lean; 0 without a signal."""
    keeping: Tensor
    keeping_other: Tensor
    """The other side never opens, but closing it may be dearer than waiting."""


class Signals(NamedTuple):
    """A row for each decision."""

    sides: Tensor
    """The way the trees lean: 1, -1, or 0 where that is not allowed."""
    strengths: Tensor
    """How far. From 1 up it is a signal, which may open a position; a weaker lean may only keep one."""
    context: Tensor
    estimates: Estimates

    def at(self, rows: np.ndarray) -> "Signals":
        return Signals(self.sides[rows], self.strengths[rows], self.context[rows], self.estimates.at(rows))

    def worth(self, values: Tensor) -> Worth:
        """`values` is the supervisor's."""
        usual_points = self.estimates.usual_points

        def of(side: int, held_share: float) -> Tensor:
            points = self.estimates.worth_points(values[:, side] * usual_points, torch.tensor([held_share]))
            return points[:, 0] / usual_points

        return Worth(of(LEAN, 0.0) * (self.strengths >= 1).float(), of(LEAN, 1.0), of(OTHER, 1.0))

    def follow(self, worth: Worth, opening_units: Tensor, held_units: Tensor) -> Tensor:
        """Net units: open or add up to `opening_units`, and keep what is held while nothing is worth more."""
        sides = self.sides[:, None]
        held = sides * held_units
        units = torch.maximum(opening_units[:, None], held) * (worth.keeping[:, None] > 0).float()
        waits = (held < 0) & (worth.keeping_other > worth.opening.clamp(min=0))[:, None]
        return sides * torch.where(waits, held, units)


class Supervisor(nn.Module):
    """What the side of the lean and the other earn over staying out, in usual moves and before opening costs.

    Each is a sum over the strength and each measure of context: for the level that it is at, a constant and a
    multiple of the strength.
    """

    edges: Tensor
    weights: Tensor
    full_size_advantage: Tensor

    def __init__(self, signals: Signals) -> None:
        super().__init__()
        self.register_buffer("edges", measures.level_edges(_seen(signals), LEVELS))
        self.register_buffer("weights", torch.zeros(2, len(self.edges) * LEVELS, 2, dtype=torch.float64))
        self.register_buffer("full_size_advantage", torch.ones(()))

    def slots(self, signals: Signals) -> Tensor:
        return measures.levels(_seen(signals), self.edges) + LEVELS * torch.arange(len(self.edges))

    def forward(self, signals: Signals) -> Tensor:
        slots = self.slots(signals)
        constant, slope = self.weights[0][slots].sum(1), self.weights[1][slots].sum(1)
        return (constant + slope * signals.strengths.double()[:, None]).float()

    def shares(self, worth: Worth) -> Tensor:
        """How much of a full position each signal earns: 0 skips it."""
        return (worth.opening / self.full_size_advantage).clamp(0, 1)

    def fit(self, signals: Signals, rewards: Rewards) -> list[int]:
        """Returns the heeded columns of context."""
        slots, strengths = self.slots(signals).numpy(), signals.strengths.double().numpy()
        sides, usual_points = signals.sides.numpy(), signals.estimates.usual_points[:, None]
        expected_gains, heeded = _expected_moves(slots % LEVELS, strengths, sides * rewards.moves)
        expected = rewards.expecting(sides * expected_gains)
        design = _design(slots, strengths)
        gram = (design.T @ design).toarray()
        solver = np.linalg.inv(gram + RIDGE * np.eye(len(gram)))
        leans_long = signals.sides[:, None] > 0

        def swapped(columns: Tensor) -> Tensor:
            """From the lean's side and the other to long and short, or back."""
            return torch.where(leans_long, columns, columns.flip(1))

        weights = np.zeros((len(gram), 2))
        for _ in range(ITERATIONS):
            values = torch.from_numpy(design @ weights)
            worth = signals.worth(values)
            chosen = signals.follow(worth, (worth.opening > 0).float(), HELD)
            target_points = expected.targets(swapped(values) * usual_points, chosen, trace_decay=0.0)
            targets = swapped(torch.from_numpy(target_points)) / usual_points * signals.sides[:, None].abs()
            weights = solver @ (design.T @ targets.numpy())
        self.weights.copy_(torch.from_numpy(weights).view_as(self.weights))
        opening = signals.worth(self(signals)).opening
        if (opening > 0).any():
            self.full_size_advantage.fill_(opening[opening > 0].median())
        return [column - 1 for column in heeded if column]


def _seen(signals: Signals) -> Tensor:
    return torch.cat([signals.strengths[:, None], signals.context], 1)


def _design(slots: np.ndarray, strengths: np.ndarray) -> sparse.csr_array:
    rows, columns = slots.shape
    starts = np.arange(rows + 1) * columns
    ones = sparse.csr_array((np.ones(slots.size), slots.ravel(), starts), shape=(rows, columns * LEVELS))
    return sparse.hstack([ones, ones * strengths[:, None]], format="csr")


def _expected_moves(
    levels: np.ndarray, strengths: np.ndarray, moves: np.ndarray
) -> tuple[np.ndarray, list[int]]:
    """The part of `moves` that there is evidence for, and the columns of `levels` that it depends on."""
    exposure = strengths / (np.sqrt(np.mean(strengths**2)) or 1.0)
    overall = shrunk(PRIOR_OF_AN_EDGE, *totals(np.zeros(len(moves), int), 1, moves, exposure))
    expected, heeded = overall.means * exposure, []
    for column, level in enumerate(levels.T):
        effect = shrunk(
            PRIOR_OF_CONTEXT / levels.shape[1], *totals(level, LEVELS, moves - expected, exposure)
        )
        expected = expected + effect.means[level] * exposure
        if effect.probability > 0.5:
            heeded.append(column)
    return expected, heeded
