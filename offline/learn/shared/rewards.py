"""What long and short are worth to a policy under the replica's rules, with the noise taken out.

A learner gives the move that it expects of each row, and its policy's choices. The rest comes from `Holds`.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from offline.core.rules import Rules
from offline.learn.shared.estimates import Estimates
from offline.learn.shared.experience import Experience
from offline.learn.shared.holds import SIGNS, Holds, holds_of
from offline.learn.shared.returns import lambda_returns, whole_returns
from offline.learn.shared.shrinkage import shrunk
from offline.market.market import Market

REWARD_LIMIT = 6.0  # usual moves
PRIOR_OF_A_LEVEL_EFFECT = 0.5

HELD = torch.tensor([1.0, -1.0, 0.0])
"""The positions from which `Expected.targets` needs a policy's choice: long, short and flat."""
FLAT = 2

LevelEffect = np.ndarray
"""What meeting a level earns, in usual moves. A row for stops and one for take profits, each with a constant and
a multiple of the gain that was expected of the row in which it is met."""


def cut_moves(steps: Experience, usual_points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The `moves`, `limits` and `shocks` of `Rewards`."""
    whole_moves, limits = steps.move_points / usual_points, REWARD_LIMIT * np.sqrt(steps.spans)
    moves = whole_moves.clip(-limits, limits)
    return moves, limits, whole_moves - moves


class Rewards(NamedTuple):
    """A row for each row of an `Experience`."""

    holds: Holds
    estimates: Estimates
    moves: np.ndarray
    """In usual moves, with shocks cut short so that no single bar passes for a pattern. Nearly all noise."""
    limits: np.ndarray
    """Where they are cut."""
    shocks: np.ndarray
    """What is cut off."""
    volatility: np.ndarray
    """The log of the usual move over the price, which says how near a level is."""

    @classmethod
    def of(cls, market: Market, rules: Rules, steps: Experience, estimates: Estimates) -> "Rewards":
        """`estimates` has a row for each of `steps`."""
        usual_points = estimates.usual_points.numpy()
        volatility = np.log(usual_points / market.points("open")[steps.bars].clip(min=1))
        return cls(holds_of(market, rules, steps), estimates, *cut_moves(steps, usual_points), volatility)

    def at(self, rows: slice) -> "Rewards":
        """Given a level effect, their targets depend on nothing after the open of the next row."""
        holds = Holds(*(column[rows] for column in self.holds))
        columns = self.moves, self.limits, self.shocks, self.volatility
        return Rewards(holds, self.estimates.at(rows), *(column[rows] for column in columns))

    def level_effect(self, expected_moves: np.ndarray) -> LevelEffect:
        """A level cuts off the rest of a row's move, which is as noisy as any. So all the cases are pooled."""
        holds, last_rows = self.holds, self._last_rows()
        limits = self.limits[last_rows]
        earned = (holds.level_points / self.estimates.usual_points.numpy()[last_rows]).clip(-limits, limits)
        expected_gains = SIGNS * expected_moves[last_rows]
        stopped, taken = holds.at_level & ~holds.in_profit, holds.at_level & holds.in_profit
        return np.array(
            [_shrunk_line(expected_gains[met], earned[met], last_rows[met]) for met in (stopped, taken)]
        )

    def expecting(
        self, expected_moves: np.ndarray, level_effect: LevelEffect | None = None, risk_price: float = 0.0
    ) -> "Expected":
        """`expected_moves` is the part of `moves` that the learner has evidence for.

        `risk_price` is charged for each row through which a position is held, in usual moves.
        """
        if level_effect is None:
            level_effect = self.level_effect(expected_moves)
        holds, last_rows = self.holds, self._last_rows()
        usual_points = self.estimates.usual_points.numpy()
        constants, slopes = level_effect.T[:, holds.in_profit.astype(int)]
        level_gains = (constants + slopes * SIGNS * expected_moves[last_rows]) * holds.at_level
        # A bar's spread is its least, so a cost below the policy's own estimate is not counted on.
        cost_points = np.maximum(holds.cost_points, self.estimates.cost_points.numpy()[:, None])
        holds = holds._replace(cost_points=cost_points, level_points=level_gains * usual_points[last_rows])
        gains = SIGNS * expected_moves[:, None] - risk_price
        return Expected(holds, self.estimates, gains, self.volatility)

    def _last_rows(self) -> np.ndarray:
        """The last row through which each position is held."""
        rows = len(self.moves)
        return (np.arange(rows)[:, None] + self.holds.held_rows - 1).clip(0, rows - 1)


class Expected:
    """`Rewards` in which expected gains have taken the place of the moves."""

    def __init__(self, holds: Holds, estimates: Estimates, gains: np.ndarray, volatility: np.ndarray) -> None:
        """`gains` is in usual moves, with a column for each side."""
        self.holds, self.estimates = holds, estimates
        self.without_levels = holds._replace(
            held_rows=holds.longest_rows, at_level=np.zeros_like(holds.at_level)
        )
        self.usual_points = np.column_stack([estimates.usual_points.double().numpy()] * 2)
        self.closing_points = np.column_stack([estimates.closing_points().double().numpy()] * 2)
        self.gain_points = gains * self.usual_points + holds.carry_points
        # Scaled by this, a return passes the estimated cost just where it passed the one that is charged.
        self.cost_ratios = estimates.cost_points.numpy()[:, None] / holds.cost_points
        self.volatility = np.column_stack([volatility - volatility.mean()] * 2)
        self.gain_terms = self._by_volatility(np.ones_like(gains), gains, np.abs(gains))

    def targets(self, value_points: Tensor, sides: Tensor, trace_decay: float) -> np.ndarray:
        """Better `value_points`: what long and short earn over staying flat for the row, before opening costs.

        `sides` is what the policy chooses by those values: 1, -1 or 0 at each row, from each position of `HELD`.
        With a `trace_decay` of 1 the targets are whole returns, and with 0 they lean on the next row's values.
        """
        chosen, values = sides.numpy(), np.ascontiguousarray(value_points.numpy(), float)
        opens = (chosen[:, FLAT, None] == SIGNS) & self.holds.may_open
        keeps = chosen[:, :FLAT] == SIGNS

        def in_usual_moves(holds: Holds) -> np.ndarray:
            returns = (
                whole_returns(holds, self.gain_points, opens, keeps) * self.cost_ratios - self.closing_points
            )
            return lambda_returns(holds, returns, values, opens, keeps, trace_decay) / self.usual_points

        plain = in_usual_moves(self.without_levels)
        change = self._usual_change(plain, in_usual_moves(self.holds) - plain)
        return (plain + change) * self.usual_points

    def _usual_change(self, plain: np.ndarray, change: np.ndarray) -> np.ndarray:
        """The part of what levels change that follows from the gain, the return without levels and the volatility.

        Which positions meet their level is luck, and a learner would trade on that too.
        """
        terms = np.vstack([self.gain_terms, self._by_volatility(plain)])
        # `einsum` adds up in one order on any number of cores, which a matrix product does not.
        products, sums = np.einsum("ik,jk", terms, terms), np.einsum("ik,k", terms, change.ravel())
        weights = np.linalg.lstsq(products, sums, rcond=None)[0]
        return np.einsum("i,ik", weights, terms).reshape(change.shape)

    def _by_volatility(self, *terms: np.ndarray) -> np.ndarray:
        """A flat row for each term, and one for its product with the volatility."""
        return np.array([scaled.ravel() for term in terms for scaled in (term, term * self.volatility)])


def _shrunk_line(causes: np.ndarray, effects: np.ndarray, rows: np.ndarray) -> tuple[float, float]:
    """The constant and slope of `effects` on `causes`. Cases of one row share their luck, and count as one."""
    if not len(rows):
        return 0.0, 0.0

    def multiple_of(exposure: np.ndarray) -> float:
        products = np.bincount(rows, exposure * effects)
        totals = np.array([[np.sum(exposure**2)], [products.sum()], [np.sum(products**2)]])
        return float(shrunk(PRIOR_OF_A_LEVEL_EFFECT, *totals).means[0])

    deviation = causes.std() + 1e-6
    slope = multiple_of((causes - causes.mean()) / deviation) / deviation
    return multiple_of(np.ones(len(rows))) - slope * causes.mean(), slope
