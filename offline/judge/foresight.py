"""Results that betray look-ahead, in positions whose making cannot be seen.

A true edge shifts the odds of the next bars a little. Knowing the future makes some kind of bet nearly certain,
or gets one distant bar right more often than the nearest. Each mark is well beyond the strongest planted edges.
"""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from offline.core.timeframe import DAY
from offline.judge.runs import bar_profits, by_day
from offline.judge.sharpe import NORMAL
from offline.judge.verdict import CONFIDENCE, HIGHEST_SHARPE
from offline.market.market import Market
from offline.tester.run import Backtest
from offline.tester.statistics import daily_sharpe_ratio

CHANCE_DEVIATIONS = 4.5  # thousands of bets are looked at
MOST_LEAD_BARS = 2000
NEAR_SHARE, FAR_SHARE, CERTAIN_SHARE = 0.87, 0.68, 0.95
LARGEST_MOVES = (0.002, 0.01, 0.05)
HIGHEST_CORRELATION, FEWEST_HORIZONS, LONGEST_HORIZON = 0.4, 50, 64 * DAY
HIGHEST_UNSEEN_SHARPE = HIGHEST_SHARPE / 2


def foresight(market: Market, shares: np.ndarray, unlimited: Backtest) -> str | None:
    """The first sign, in words. `shares` of the largest position are asked for at each bar's open."""
    closes = market.points("close")
    moves = np.diff(closes, prepend=market.points("open")[0])
    signs = (
        *_known_bars(shares, moves),
        *_known_large_moves(shares, moves),
        *_known_outcomes(shares, moves),
        *_known_levels(market, shares, moves),
        *_too_good(market, unlimited),
    )
    return next(iter(signs), None)


def _beyond_chance(right: np.ndarray, count: np.ndarray, share: float) -> np.ndarray:
    return (right >= share * count) & (2 * right - count > CHANCE_DEVIATIONS * np.sqrt(count))


def _nearly_certain(gains: np.ndarray) -> str | None:
    right, count = (gains > 0).sum(), (gains != 0).sum()
    return f"{right:,} of {count:,}" if _beyond_chance(right, count, CERTAIN_SHARE) else None


def _sums_by_lead(bets: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    size = 2 * len(bets)
    products = np.fft.irfft(np.fft.rfft(bets, size).conj() * np.fft.rfft(outcomes, size), size)
    return products[: min(MOST_LEAD_BARS, len(bets))].round()


def _known_bars(shares: np.ndarray, moves: np.ndarray) -> Iterator[str]:
    """A window that reaches into the future changes its mind as each new bar enters its far end."""
    changes, directions = np.sign(np.diff(shares, prepend=0.0)), np.sign(moves)
    for orders in (changes, changes * (changes == np.sign(shares))):  # all, and those that open or add
        count = _sums_by_lead(np.abs(orders), np.abs(directions))
        right = (count + _sums_by_lead(orders, directions)) / 2
        rate = right / count.clip(min=1)
        above_nearest = (rate - rate[0]) * np.sqrt(2 * count) > CHANCE_DEVIATIONS / 2
        known = _beyond_chance(right, count, NEAR_SHARE) | (
            _beyond_chance(right, count, FAR_SHARE) & above_nearest
        )
        if known.any():
            lead = int((rate * known).argmax())
            bar = f"the bar {lead + 1:,} bars ahead" if lead else "the next bar"
            yield f"{right[lead]:,.0f} of {count[lead]:,.0f} orders have the direction of {bar}"


def _known_large_moves(shares: np.ndarray, moves: np.ndarray) -> Iterator[str]:
    for share in LARGEST_MOVES:
        large = np.abs(moves) >= np.quantile(np.abs(moves), 1 - share)
        if score := _nearly_certain((shares * moves)[large]):
            yield f"it is on the right side of {score} of the largest moves that it holds through"


def _known_outcomes(shares: np.ndarray, moves: np.ndarray) -> Iterator[str]:
    holds = np.cumsum(np.diff(np.sign(shares), prepend=0.0) != 0)
    if score := _nearly_certain(np.bincount(holds, np.sign(shares) * moves)):
        yield f"{score} positions gain before costs"


def _known_levels(market: Market, shares: np.ndarray, moves: np.ndarray) -> Iterator[str]:
    """A centred mean knows where prices will be on average. Over many months a true trend can seem to as well."""
    longest = min(len(moves) // FEWEST_HORIZONS, LONGEST_HORIZON // market.bar_seconds)
    closes = pd.Series((moves - moves.mean()).cumsum())
    for bars in 2 ** np.arange(1, longest.bit_length()):
        coming = np.sign(closes.rolling(bars).mean().shift(1 - bars) - closes.shift()).fillna(0).to_numpy()
        if np.ptp(shares) and (correlation := np.corrcoef(shares, coming)[0, 1]) > HIGHEST_CORRELATION:
            yield f"its correlation with where prices go in the next {bars:,} bars is {correlation:.2f}"


def _too_good(market: Market, unlimited: Backtest) -> Iterator[str]:
    daily, ratio = by_day(market, bar_profits(unlimited)), unlimited.statistics["our_sharpe_ratio"]
    if ratio > HIGHEST_UNSEEN_SHARPE:
        z_score = daily_sharpe_ratio(daily) * math.sqrt(len(daily))
        if ratio * (1 - NORMAL.inv_cdf(CONFIDENCE) / z_score) > HIGHEST_UNSEEN_SHARPE:
            yield f"its Sharpe ratio is {ratio:.1f}"
