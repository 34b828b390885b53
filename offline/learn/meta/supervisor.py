"""meta's second model: what a signal is worth in its context, by fitted Q-iteration on its returns."""

from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from offline.features import measures
from offline.learn.shared.shrinkage import shrunk, totals

LEVELS = 7
PRIOR_OF_AN_EDGE = 0.2
PRIOR_OF_CONTEXT = 0.3  # shared among all the measures
ITERATIONS = 40
RIDGE = 1.0


class Signals(NamedTuple):
    """A row for each decision. Amounts are in usual moves."""

    sides: Tensor
    """The way the trees lean: 1, -1, or 0 where that is not allowed."""
    strengths: Tensor
    """How far. From 1 up it is a signal, which may open a position; a weaker lean may only keep one."""
    context: Tensor
    costs: Tensor


class Supervisor(nn.Module):
    """The worth of holding the side of the lean, over staying out and before the cost of opening.

    It is a sum over the strength and each measure of context: for the level that it is at, a constant and a
    multiple of the strength.
    """

    edges: Tensor
    weights: Tensor
    full_size_advantage: Tensor

    def __init__(self, signals: Signals) -> None:
        super().__init__()
        self.register_buffer("edges", measures.level_edges(_seen(signals), LEVELS))
        self.register_buffer("weights", torch.zeros(2, len(self.edges) * LEVELS, dtype=torch.float64))
        self.register_buffer("full_size_advantage", torch.ones(()))

    def slots(self, signals: Signals) -> Tensor:
        return measures.levels(_seen(signals), self.edges) + LEVELS * torch.arange(len(self.edges))

    def forward(self, signals: Signals) -> Tensor:
        slots = self.slots(signals)
        constant, slope = self.weights[0][slots].sum(1), self.weights[1][slots].sum(1)
        return (constant + slope * signals.strengths.double()).float()

    def shares(self, signals: Signals, worth: Tensor) -> Tensor:
        """How much of a full position each signal earns: 0 skips it."""
        advantage = (worth - signals.costs) * (signals.strengths >= 1).float()
        return (advantage / self.full_size_advantage).clamp(0, 1)

    def fit(self, signals: Signals, moves: np.ndarray, swaps: np.ndarray, discount: float) -> list[int]:
        """`moves` and `swaps` are what the side earns until the next row. Returns the heeded columns of context."""
        slots, strengths = self.slots(signals).numpy(), signals.strengths.double().numpy()
        expected, heeded = _expected_moves(slots % LEVELS, strengths, moves)
        design = _design(slots, strengths)
        gram = (design.T @ design).toarray()
        solver = np.linalg.inv(gram + RIDGE * np.eye(len(gram)))
        sides, costs = signals.sides.numpy(), signals.costs.numpy()
        continues = (sides[1:] == sides[:-1]) & (sides[1:] != 0)
        worth = np.zeros(len(moves))
        for _ in range(ITERATIONS):
            # At the next row, holding is worth what it saves over arriving flat.
            saved = worth.clip(min=0) - (worth - costs).clip(min=0) * (strengths >= 1)
            targets = expected + swaps + discount * np.append(saved[1:] * continues, 0)
            weights = solver @ (design.T @ targets)
            worth = design @ weights
        self.weights.copy_(torch.from_numpy(weights).view(2, -1))
        advantages = (worth - costs)[(worth > costs) & (strengths >= 1)]
        if len(advantages):
            self.full_size_advantage.fill_(np.median(advantages))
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
