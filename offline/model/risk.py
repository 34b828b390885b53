"""How much an account moves in a day under a model, as measured on its training bars. Sizing by risk rests on it."""

import math

import numpy as np

from offline.core.rules import Rules, all_day_moves
from offline.core.settings import NO_LIMITS
from offline.core.timeframe import DAY
from offline.market.basket import Markets
from offline.market.market import Market
from offline.model.backtest import all_rules_on, backtest, members_on
from offline.model.folder import Manifest, Model
from offline.tester.sizing import usual_points
from offline.tester.statistics import by_day

MEASURED_BARS, MEASURED_DAYS = 10_000, 60
"""The latest so many, whichever is more."""
OWN_BARS = 500
"""Of each symbol's latest, these are measured even if its history ended before that."""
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
    recent = _recent(training)
    ample = [rules.replace(**NO_LIMITS, deposit=AMPLE_DEPOSIT) for rules in all_rules_on(recent, model)]
    parts = backtest(model, recent, ample).parts
    if any(
        not np.isin(part.decisions[side], (0, rules.max_units)).all()
        for part, rules in zip(parts, ample, strict=True)
        for side in ("long_units", "short_units")
    ):
        return model
    floors = {market.symbol: least_move_percent(market, model.manifest.rules) for market in training.markets}
    sides, moves = np.zeros((2, len(parts), len(recent)))
    deciding = np.zeros(sides.shape, bool)
    for row, (market, member) in enumerate(zip(recent.markets, members_on(model, recent), strict=True)):
        moments, lots = recent.moments_of(market), parts[row].equity
        usual = usual_points(market, ample[row].replace(least_move_percent=floors[market.symbol]))
        moves[row, moments] = np.diff(market.points("open"), append=market.points("close")[-1]) / usual
        sides[row, moments] = np.sign(lots["long_lots"] - lots["short_lots"])
        if len(decided := moments[max(0, member.manifest.window - market.first) :]):
            deciding[row, decided[0] : decided[-1] + 1] = True
    positions = np.abs(sides).sum(axis=0)
    daily_moves = _daily_moves(recent, sides, moves, deciding)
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


def _recent(training: Markets) -> Markets:
    first = len(training) - max(MEASURED_BARS, MEASURED_DAYS * DAY // training.bar_seconds)
    own_firsts = (int(training.moments_of(market)[-OWN_BARS:][0]) for market in training.markets)
    return training.slice(max(0, min(first, *own_firsts)))


def _daily_moves(markets: Markets, sides: np.ndarray, moves: np.ndarray, deciding: np.ndarray) -> float:
    """The arrays are (symbols, moments). All the symbols will trade at once, though their histories differ.

    So each pair is measured on the days that both had. With too few, both are taken to be held all day, on the sides
    that add to the risk.
    """
    all_day, days = all_day_moves(markets.bar_seconds), markets.seconds // DAY
    gains = np.array([by_day(days, each) for each in sides * moves])
    has_positions = by_day(days, np.abs(sides).sum(axis=0)) > 0
    counted = np.array([(by_day(days, each) > 0) & has_positions for each in deciding], float)
    shared_days = counted @ counted.T
    days_a_bar = min(5, max(1, markets.bar_seconds // DAY))
    measured = gains @ gains.T / shared_days.clip(min=1) / days_a_bar
    assumed = all_day**2 * np.abs(_correlations(moves))
    variance = np.where(shared_days >= FEWEST_DAYS, measured, assumed).sum()
    return math.sqrt(max(variance, (LEAST_SHARE_OF_A_DAY * all_day) ** 2))


def _correlations(moves: np.ndarray) -> np.ndarray:
    """Of each pair of symbols, at the moments when both moved."""
    squares = moves**2 @ (moves != 0).T
    correlations = moves @ moves.T / np.sqrt(squares * squares.T).clip(min=1e-12)
    np.fill_diagonal(correlations, 1)
    return correlations
