"""What each bar says for or against a setup that holds a position through it.

Moves have fat tails, and their size changes from hour to hour. A plain sum lets a few wild bars drown the many calm
ones. So each move counts as under Student's t with its own scale, which about doubles the information in real noise.
This only finds setups: what one earns is taken from the plain moves.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from offline.core.timeframe import DAY, HOUR
from offline.explore.setups.moments import Moments
from offline.features.scale import LONG_RUN
from offline.market.market import Market

TAIL_DEGREES = 3
RECENT_BARS = (1, 4, 24)
OWN_SQUARE_SHARE = 0.5
NEWTON_STEPS = 4
FLOOR = 0.1  # usual moves; it gives a size of zero a logarithm


class Outcomes(NamedTuple):
    """A row for each decision of each symbol, in usual moves."""

    moves: np.ndarray
    """Until the next tradable open."""
    scales: np.ndarray
    """Of each move's noise; infinite where no order can be given."""
    closes: np.ndarray
    """The last closed bar's, in points, and its usual move."""
    usual_points: np.ndarray
    cost_points: np.ndarray
    """Of a round trip that opens there."""
    shocks: np.ndarray = np.zeros(1)
    """What was cut off each of `moves`, so that no single bar passes for a pattern."""
    of_symbols: Moments | None = None
    """Without it, the rows are one symbol's."""

    @classmethod
    def joined(cls, parts: Sequence["Outcomes"], moments: Moments) -> "Outcomes":
        """The latest rows of each part, as many as `moments` has of its symbol."""
        counts = np.diff(moments.starts)
        columns = zip(*(part[:-1] for part in parts), strict=True)
        latest = ([each[-count:] for each, count in zip(column, counts, strict=True)] for column in columns)
        moves, scales, closes, usual_points, cost_points, shocks = map(np.concatenate, latest)
        return cls(moves, scales, closes, usual_points, cost_points, shocks, moments)

    @property
    def moments(self) -> Moments:
        return self.of_symbols or Moments([np.arange(len(self.moves))])

    @property
    def tradable(self) -> np.ndarray:
        return np.isfinite(self.scales)

    def less(self, expected_moves: np.ndarray) -> "Outcomes":
        return self._replace(moves=self.moves - expected_moves)

    def scrambled(self, seed: int) -> "Outcomes":
        """Each move is turned over by the toss of a coin, which leaves its size and takes away any edge."""
        return self._replace(moves=self.moves * self.moments.coins(seed))

    def multiples(self, *patterns: np.ndarray) -> np.ndarray:
        """Of each pattern of expected moves, such that their sum fits best. By Newton's method."""
        columns, multiples = np.column_stack(patterns), np.zeros(len(patterns))
        for _ in range(NEWTON_STEPS):
            scores, information = self.less(np.einsum("ki,i", columns, multiples)).weights()
            multiples += _least_squares(columns, information, scores)
        return multiples

    def fit(self, *patterns: np.ndarray) -> float:
        """What the best sum of their multiples adds to the log-likelihood."""
        return self.fits(*patterns)(list(range(len(patterns))))

    def fits(self, *patterns: np.ndarray) -> Callable[[list[int]], float]:
        """From the places of some of the patterns to their `fit`."""
        columns, (scores, information) = np.column_stack(patterns), self.independent_weights()
        products, sums = _normal_equations(columns, information, scores)
        return lambda some: float(sums[some] @ _solved(products[np.ix_(some, some)], sums[some])) / 2

    def double_counted(self, pattern: np.ndarray) -> float:
        """The part of its `fit` that is the same luck in several symbols, which are more alike there than usual."""
        scores, information = self.independent_weights()
        gains = pattern * scores
        as_if_apart = max(np.sum(gains**2), np.sum(pattern**2 * information))
        return self.fit(pattern) * max(0.0, 1 - as_if_apart / max(self.moments.variance(gains), 1e-12))

    def independent_weights(self) -> tuple[np.ndarray, np.ndarray]:
        """`weights` that can be added up over symbols. They weigh evidence, and never size a setup."""
        scores, information = self.weights()
        deviations = np.sqrt(information.clip(min=1e-12))
        standard = scores / deviations
        return self.moments.decorrelation(standard, self.tradable)(standard) * deviations, information

    def weights(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's score for a rise and its information. Their sums' ratio estimates the move that is expected."""
        precisions = 1 / (TAIL_DEGREES * self.scales**2 + self.moves**2)
        scores = precisions * self.moves
        # The slope of a score in the expected move, taken over all rows: one row's own is too noisy.
        slope = np.sum(precisions - 2 * scores**2) / np.sum(precisions)
        information = slope * precisions
        to_likelihood = information.sum() / max(np.sum(scores**2), 1e-12)
        scores, information = scores * to_likelihood, information * to_likelihood
        # Where the scale is too small, as on holidays, the score's own square keeps chance from passing for evidence.
        return scores, (1 - OWN_SQUARE_SHARE) * information + OWN_SQUARE_SHARE * scores**2


def noise_scales(
    market: Market, usual_points: np.ndarray, moves: np.ndarray, tradable: np.ndarray
) -> np.ndarray:
    """From the hour, the ranges before, and the bar's own wicks and volume, on which a drift has no bearing.

    Every argument has a row for each bar of `market`, the one through which the move runs.
    """
    ranges = pd.Series(market.points("high") - market.points("low")) / usual_points
    wicks = ranges - np.abs(market.points("close") - market.points("open")) / usual_points
    volumes = market.bars["tick_volume"]
    volumes = volumes / volumes.rolling(LONG_RUN, min_periods=1).mean().clip(lower=1)
    earlier = [ranges.rolling(span, min_periods=1).mean().shift(fill_value=1) for span in RECENT_BARS]
    sizes = np.log(np.column_stack([*earlier, wicks.clip(lower=0), volumes.clip(lower=0)]) + FLOOR)
    causes = np.hstack([sizes, np.eye(DAY // HOUR)[market.seconds % DAY // HOUR]])
    log_sizes = np.log(np.abs(moves) + 2 * FLOOR)
    log_scales = np.einsum("ki,i", causes, _least_squares(causes, tradable, tradable * log_sizes))
    return np.where(tradable, np.exp(log_scales).clip(min=2 * FLOOR), np.inf)


def _least_squares(columns: np.ndarray, weights: np.ndarray, weighted_values: np.ndarray) -> np.ndarray:
    return _solved(*_normal_equations(columns, weights, weighted_values))


def _normal_equations(
    columns: np.ndarray, weights: np.ndarray, weighted_values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`einsum` adds up in one order on any number of cores, which a matrix product does not."""
    products = np.einsum("ki,kj", columns * weights[:, None], columns)
    return products, np.einsum("ki,k", columns, weighted_values)


def _solved(products: np.ndarray, sums: np.ndarray) -> np.ndarray:
    return np.linalg.lstsq(products, sums, rcond=1e-9)[0]
