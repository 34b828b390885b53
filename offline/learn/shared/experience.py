"""What every learner learns from: the bars where a decision can be made, and how the market then moves."""

import math
from dataclasses import dataclass

import numpy as np

from offline.core.errors import UserError
from offline.core.rules import Rules
from offline.core.settings import AnySettings, CommonSettings
from offline.market import costs
from offline.market.market import Market
from offline.model.description import spread_limit_points

FEWEST_DECISIONS = 50
STANDARD_DEPOSIT = 1e12


@dataclass(frozen=True)
class Experience:
    """A row for each tradable bar with a full window.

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


def training_rules(settings: CommonSettings, market: Market) -> Rules:
    """The rules of the model that will be trained on `market`, its spread limit among them."""
    rules = Rules.resolve(settings, market.specification, market.timeframe)
    return rules.replace(max_spread_points=spread_limit_points(market))


def standard_lot(market: Market) -> float:
    """The largest order, which rounding to cents hardly touches."""
    specification = market.specification
    return specification.volume_step * math.floor(specification.volume_max / specification.volume_step + 1e-6)


def at_standard_size(settings: AnySettings, market: Market) -> AnySettings:
    """One unit of the standard lot, and no lack of margin.

    A learner that sees money is trained so. The size then changes how much is traded, and never when.
    """
    lot = standard_lot(market)
    return settings.replace(lot=lot, max_position=lot, deposit=STANDARD_DEPOSIT)


def experience(market: Market, rules: Rules, window: int) -> Experience:
    warm_up = max(0, window - market.first)
    bars = np.flatnonzero(costs.tradable(market, rules.rollover_end_hour)[warm_up:]) + warm_up
    if len(bars) < FEWEST_DECISIONS:
        raise UserError(
            f"Too few bars to train on: {len(market):,}. This learner reads {window} before each decision and "
            f"needs {FEWEST_DECISIONS} tradable ones after those. Sync more history or widen the dates."
        )
    ends = np.append(bars[1:], len(market))
    # A spread that widens pushes the bid down by half as much, which is no move of the market.
    opens = market.points("open") + costs.widening_points(market) / 2
    prices = np.append(opens, market.points("close")[-1])
    return Experience(bars, bars - warm_up, ends - bars, prices[ends] - prices[bars])
