"""What the replica makes of a position, found by opening one on each side of every row and holding it.

No rule of trading is stated here. Our orders do not move prices, so one run for each row serves every policy.
"""

from typing import NamedTuple

import numpy as np

from offline.core.rules import Rules
from offline.learn.shared.experience import STANDARD_DEPOSIT, Experience, standard_lot
from offline.market import costs
from offline.market.market import Market
from offline.tester.account import Row, new_accounts
from offline.tester.compiled import inlined, outlined
from offline.tester.pricing import LONG, SHORT, price_market
from offline.tester.step import act, advance, finish

SIGNS = np.array([1, -1])
"""What a rise is to a long and to a short."""

HOLD = np.dtype(
    [
        ("opened", "?"),
        ("at_level", "?"),  # its stop or take profit closed it, and no order
        ("closing_bar", "i8"),  # the bar whose open finds it closed, or closes it
        ("result_cents", "i8"),
    ],
    align=True,
)


class Holds(NamedTuple):
    """A row for each row of an `Experience`, and a column for longs and one for shorts. Points are per unit."""

    may_open: np.ndarray
    cost_points: np.ndarray
    """Of opening here and closing at once."""
    carry_points: np.ndarray
    """What holding through the row earns besides the move: the swap, less any rise in the cost of closing."""
    held_rows: np.ndarray
    """For how many rows the rules let a position that opens here be held."""
    longest_rows: np.ndarray
    """The same if it had no stop or take profit."""
    at_level: np.ndarray
    """Whether it meets its stop or take profit. If not, the rules then keep the account flat for one row."""
    level_points: np.ndarray
    """What meeting that level earns over holding to the end of the row."""
    in_profit: np.ndarray
    """Whether it closes at a better price than it could have when it opened."""


def holds_of(market: Market, rules: Rules, steps: Experience) -> Holds:
    """At the standard size, so margin and the account's loss limits play no part."""
    rules = rules.replace(lot=standard_lot(market), max_units=1, deposit=STANDARD_DEPOSIT)
    bars, next_bars, last_bars = steps.bars, steps.bars + steps.spans, np.full_like(steps.bars, len(market))

    may_open = _hold(market, rules, bars, bars)[0]["opened"]

    # The spread limit is left out from here on: a position may be held through a row where none may open.
    rules = rules.replace(max_spread_points=0)
    without_levels = rules.replace(stop_loss_percent=0.0, take_profit_percent=0.0)
    cost_points = -_hold(market, without_levels, bars, bars)[1]
    one_row, one_row_points = _hold(market, without_levels, bars, next_bars)
    gain_points = one_row_points + cost_points
    longest, _ = _hold(market, without_levels, bars, last_bars)

    holds, result_points = _hold(market, rules, bars, last_bars)
    first_rows, end_rows = np.arange(len(bars))[:, None], bars.searchsorted(holds["closing_bar"])
    gained = np.vstack([[0, 0], gain_points.cumsum(0)])
    without_level_points = np.take_along_axis(gained, end_rows, 0) - gained[:-1] - cost_points
    return Holds(
        may_open=may_open,
        cost_points=cost_points,
        carry_points=(gain_points - SIGNS * steps.move_points[:, None]) * one_row["opened"],
        held_rows=end_rows - first_rows,
        longest_rows=bars.searchsorted(longest["closing_bar"]) - first_rows,
        at_level=holds["at_level"],
        level_points=(result_points - without_level_points) * holds["at_level"],
        in_profit=result_points > -cost_points,
    )


def _hold(
    market: Market, rules: Rules, first_bars: np.ndarray, last_bars: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Positions that open at `first_bars` and close at `last_bars` at the latest, and their results in points."""
    bars, terms = price_market(market, rules)
    holds = np.zeros((len(first_bars), 2), HOLD)
    _hold_each(new_accounts(1, terms), bars, terms, first_bars, last_bars, holds)
    specification = market.specification
    cents_per_point = 100 * rules.lot * specification.contract_size * specification.point
    closing_bars = holds["closing_bar"].clip(max=len(market) - 1)
    rates = np.take_along_axis(costs.profit_rates(market), closing_bars, 0)
    return holds, holds["result_cents"] / (cents_per_point * rates)


@outlined
def _hold_each(
    accounts: np.ndarray,
    bars: np.ndarray,
    all_terms: np.ndarray,
    first_bars: np.ndarray,
    last_bars: np.ndarray,
    holds: np.ndarray,
) -> None:
    account = accounts[0]
    deposit_cents = account.balance_cents
    for row in range(len(holds)):
        for side in range(2):
            hold = holds[row, side]
            _hold_one(account, bars, all_terms[0], side, first_bars[row], last_bars[row], hold)
            hold.result_cents = account.balance_cents - deposit_cents
            account.balance_cents = deposit_cents


@inlined
def _hold_one(
    account: Row, bars: np.ndarray, terms: Row, side: int, first_bar: int, last_bar: int, hold: Row
) -> None:
    """It finds the account flat, and leaves it so."""
    now, held = first_bar, account.sides[side]
    while True:
        act(account, bars, terms, now, int(side == LONG), int(side == SHORT), None)
        hold.opened |= held.units > 0
        if not held.units or now == last_bar:
            break
        advance(account, bars, terms, now, None)
        now += 1
        hold.at_level = not held.units
        if hold.at_level or now == last_bar:
            break
    finish(account, bars, terms, now, None)
    hold.closing_bar = now
