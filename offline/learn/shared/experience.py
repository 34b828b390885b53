"""What every learner learns from: the bars where a decision can be made, and what each position then earns."""

import math
from dataclasses import dataclass

import numpy as np

from offline.core.errors import UserError
from offline.core.rules import Rules
from offline.core.settings import AnySettings
from offline.market import costs
from offline.market.market import Market
from offline.tester.pricing import LONG, price_market

FEWEST_DECISIONS = 50
STANDARD_DEPOSIT = 1e12


@dataclass(frozen=True)
class Experience:
    """A row for each tradable bar with a full window. Amounts are in points, for one unit.

    A row lasts until the next tradable open. What happens to the bid at the rollover and is undone before
    trading resumes therefore never looks like a reward.
    """

    bars: np.ndarray
    """Indices into the market."""
    rows: np.ndarray
    """Indices into what a policy gives for `graph_bars(market, window)`."""
    spans: np.ndarray
    """How many bars each row lasts."""
    move_points: np.ndarray
    swap_points: np.ndarray
    """A column for longs, one for shorts."""
    cost_points: np.ndarray
    """Spread and both commissions, for a position opened here."""


def at_standard_size(settings: AnySettings, market: Market) -> AnySettings:
    """One unit of the largest order, which rounding to cents hardly touches, and no lack of margin.

    A learner that sees money is trained so. The size then changes how much is traded, and never when.
    """
    specification = market.specification
    lot = specification.volume_step * math.floor(specification.volume_max / specification.volume_step + 1e-6)
    return settings.replace(lot=lot, max_position=lot, deposit=STANDARD_DEPOSIT)


def experience(market: Market, rules: Rules, window: int) -> Experience:
    priced, terms = price_market(market, rules.replace(lot=1.0))  # another lot would round otherwise
    warm_up = max(0, window - market.first)
    bars = np.flatnonzero(priced["tradable"][warm_up:]) + warm_up
    if len(bars) < FEWEST_DECISIONS:
        raise UserError(
            f"Too few bars to train on: {len(market):,}. This learner reads {window} before each decision and "
            f"needs {FEWEST_DECISIONS} tradable ones after those. Sync more history or widen the dates."
        )
    ends = np.append(bars[1:], len(market))
    quotes, terms = priced["sides"], terms[0]
    long = quotes[:, LONG]
    cents_per_point = terms["cents_per_point"] * quotes["rate"]
    swaps = (
        quotes["swap_cents"]
        / cents_per_point
        * (np.abs(quotes["exit"]) if terms["swap_on_entry_price"] else 1)
    )
    booked = swaps.cumsum(axis=0)
    commission = (long["commission_cents"] + terms["exit_commission_cents"]) / cents_per_point[:, LONG]
    cost = long["entry"] - long["exit"] + commission + terms["exit_commission_share"] * long["exit"]
    cost += terms["slippage_points"]
    # A spread that widens pushes the bid down by half as much, which is no move of the market.
    prices = long["exit"] + np.append(costs.widening_points(market), 0) / 2
    moves = prices[ends] - prices[bars]
    return Experience(bars, bars - warm_up, ends - bars, moves, booked[ends] - booked[bars], cost[bars])
