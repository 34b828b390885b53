"""What opening each side of each row leads to under a policy, over staying flat for that row.

Every array has a column for longs and one for shorts. `opens` is where the policy opens a side if it is flat,
and `keeps` where it keeps a side that it holds.
"""

import numpy as np

from offline.learn.shared.holds import Holds
from offline.tester.compiled import kernel


@kernel
def whole_returns(holds: Holds, gain_points: np.ndarray, opens: np.ndarray, keeps: np.ndarray) -> np.ndarray:
    """Before the cost of opening. A position lasts until the policy leaves it or the rules end it."""
    rows = len(gain_points)
    returns = np.zeros((rows, 2))
    gains_from = np.zeros((rows + 1, 2))  # the sum of the gains from each row on
    flat_from = np.zeros(rows + 2)  # what the policy earns from each row on, if it arrives there flat
    leaves_at = np.full(2, rows)
    for row in range(rows - 1, -1, -1):
        flat_from[row] = flat_from[row + 1]
        for side in range(2):
            gains_from[row, side] = gains_from[row + 1, side] + gain_points[row, side]
            end = row + holds.held_rows[row, side]
            if leaves_at[side] < end:
                end = leaves_at[side]
                afterwards = flat_from[end]
            elif holds.at_level[row, side]:
                afterwards = holds.level_points[row, side] + flat_from[end]
            else:
                afterwards = flat_from[end + 1]
            while_held = gains_from[row, side] - gains_from[end, side]
            returns[row, side] = while_held + afterwards - flat_from[row + 1]
            if opens[row, side]:
                flat_from[row] += returns[row, side] - holds.cost_points[row, side]
            if not keeps[row, side]:
                leaves_at[side] = row
    return returns


@kernel
def lambda_returns(
    holds: Holds,
    returns: np.ndarray,
    values: np.ndarray,
    opens: np.ndarray,
    keeps: np.ndarray,
    trace_decay: float,
) -> np.ndarray:
    """Each whole return less the luck of the rows after it, which is how far their returns are from `values`.

    Values are those of a position that has just opened. Putting them in the place of later returns, as is
    usual, would make a position young again at every row. Taking out only their errors keeps its age and levels.
    """
    targets = returns.copy()
    luck = np.zeros(2)
    for row in range(len(returns) - 2, -1, -1):
        after, luck_if_flat = row + 1, 0.0
        for side in range(2):
            blend = values[after, side] + trace_decay * (targets[after, side] - values[after, side])
            luck[side] = returns[after, side] - blend
            luck_if_flat += luck[side] * opens[after, side]
        for side in range(2):
            held_rows = holds.held_rows[row, side]
            if held_rows > 1 and keeps[after, side]:
                targets[row, side] -= luck[side] - luck_if_flat
            elif held_rows == 1 and not holds.at_level[row, side]:  # it must sit the next row out
                targets[row, side] += luck_if_flat
    return targets
