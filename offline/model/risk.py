"""How much an account moves in a day under a model, as measured on its training bars. Sizing by risk rests on it."""

import math

import numpy as np

from offline.core.rules import Rules, all_day_moves
from offline.core.settings import NO_LIMITS
from offline.core.timeframe import DAY
from offline.market.basket import Markets
from offline.market.market import Market
from offline.model.backtest import all_rules_on, backtest
from offline.model.folder import Manifest, Model
from offline.tester.sizing import usual_points
from offline.tester.statistics import by_day

MEASURED_BARS, MEASURED_DAYS = 10_000, 60
"""The latest so many, whichever is more."""
FEWEST_DAYS = 10
LEAST_SHARE_OF_A_DAY = 0.2
"""However briefly it holds, no position is more than five times one that could be held all day."""
LEAST_SHARE_OF_USUAL = 0.4
"""Of the median usual move. A market that is stiller than that is sized as if it were not."""
AMPLE_DEPOSIT = 1e12


def with_measured_risk(model: Model, training: Markets) -> Model:
    """Every position is given the same usual move, and the symbols' results are added up day by day.

    So the figure holds how often each is in the market, and how their results are correlated.
    """
    if model.manifest.reads_account:
        return model
    recent = training.slice(-max(MEASURED_BARS, MEASURED_DAYS * DAY // training.bar_seconds))
    ample = [rules.replace(**NO_LIMITS, deposit=AMPLE_DEPOSIT) for rules in all_rules_on(recent, model)]
    parts, sides, gains = backtest(model, recent, ample).parts, [], []
    if any(
        not np.isin(part.decisions[side], (0, rules.max_units)).all()
        for part, rules in zip(parts, ample, strict=True)
        for side in ("long_units", "short_units")
    ):
        return model
    floors = {market.symbol: least_move_percent(market, model.manifest.rules) for market in training.markets}
    for market, part, rules in zip(recent.markets, parts, ample, strict=True):
        sides.append(np.sign(part.equity["long_lots"] - part.equity["short_lots"]).to_numpy())
        moves = np.diff(market.points("open"), append=market.points("close")[-1])
        usual = usual_points(market, rules.replace(least_move_percent=floors[market.symbol]))
        gains.append(sides[-1] * moves / usual)
    positions = recent.added_up(map(np.abs, sides))
    daily_moves = _daily_moves(recent, recent.added_up(gains), positions)
    has_traded = positions.any()

    def with_risk(manifest: Manifest) -> Manifest:
        rules = manifest.rules.replace(
            risk_moves=round(daily_moves, 4),
            risk_positions=int(positions.max()) if has_traded else len(model.members),
            least_move_percent=floors[manifest.symbol],
        )
        return manifest.replace(rules=rules)

    return model.changed(with_risk)


def least_move_percent(market: Market, rules: Rules) -> float:
    recent = market.slice(-MEASURED_BARS)
    shares = usual_points(recent, rules) / recent.points("open").clip(min=1)
    return float(f"{100 * LEAST_SHARE_OF_USUAL * np.median(shares):.4g}")


def _daily_moves(markets: Markets, gains: np.ndarray, positions: np.ndarray) -> float:
    """With too few days to go by, every symbol is taken to be held all day."""
    all_day, days = all_day_moves(markets.bar_seconds), markets.seconds // DAY
    daily_gains = by_day(days, gains)[by_day(days, positions) > 0]
    if len(daily_gains) < FEWEST_DAYS:
        return all_day * math.sqrt(len(markets.markets))
    days_a_bar = min(5, max(1, markets.bar_seconds // DAY))
    return max(math.sqrt(np.mean(daily_gains**2) / days_a_bar), LEAST_SHARE_OF_A_DAY * all_day)
