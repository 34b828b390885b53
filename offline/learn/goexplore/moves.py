"""A market's moves as the search weighs them."""

import numpy as np

from offline.explore.setups.outcomes import Outcomes, noise_scales
from offline.learn.shared.estimates import Estimates
from offline.learn.shared.experience import Experience
from offline.learn.shared.rewards import cut_moves
from offline.market.market import Market

SEARCHED_BARS = range(1000, 150_000)
"""With fewer in all the search is left out, and of more in one symbol it takes the latest."""
MOST_SEARCHED_BARS = 1_000_000  # of all the symbols


def most_searched(symbol_count: int) -> int:
    """Of each symbol's decisions."""
    return min(SEARCHED_BARS.stop, MOST_SEARCHED_BARS // symbol_count)


def outcomes_of(market: Market, steps: Experience, estimates: Estimates) -> Outcomes:
    """`estimates` has a row for each decision."""
    usual_points, decisions = estimates.usual_points.numpy(), len(estimates.usual_points)
    moves, shocks, tradable = np.zeros(decisions), np.zeros(decisions), np.zeros(decisions, bool)
    moves[steps.rows], _, shocks[steps.rows] = cut_moves(steps, usual_points[steps.rows])
    tradable[steps.rows], usual_points = True, usual_points.astype(float)
    scales = noise_scales(market.slice(-decisions), usual_points, moves, tradable)
    last_closes = market.history.bars["close"].to_numpy()[market.stop - 1 - decisions : market.stop - 1]
    closes = (last_closes / market.specification.point).round()
    return Outcomes(moves, scales, closes, usual_points, estimates.cost_points.double().numpy(), shocks)
