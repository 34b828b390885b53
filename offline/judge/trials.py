"""Trials, and how many independent ones they amount to."""

from collections.abc import Sequence
from datetime import datetime
from typing import Self

import numpy as np

from offline.core.records import Record, key
from offline.core.timeframe import DAY
from offline.judge.runs import bar_profits, by_day
from offline.market.basket import Markets
from offline.tester.run import Backtest

DRAWS = 5000
REFRESH_CORRELATION = 0.8


class Trial(Record):
    """What a run traded on its held-out days, whatever its settings, its code or its symbol's name."""

    key: str
    symbol: str
    first_tested: datetime
    last_tested: datetime
    net_profit: float
    days: tuple[int, ...]
    """Since 1970, on the trading clock."""
    profits: tuple[float, ...]
    """Of each day. Empty where they are not known, and the trial then counts in full."""

    @classmethod
    def of(cls, tested: Markets, backtest: Backtest) -> Self:
        days = tuple(np.unique(tested.seconds // DAY).tolist())
        profits = tuple((by_day(tested, bar_profits(backtest)).round(2) + 0.0).tolist())
        return cls(
            key=key(days, profits),
            symbol=tested.symbol,
            first_tested=tested.time(0),
            last_tested=tested.time(-1),
            net_profit=backtest.statistics["net_profit"],
            days=days,
            profits=profits,
        )

    @property
    def traded(self) -> bool:
        return bool(self.net_profit) or any(self.profits)

    def shares_dates_with(self, other: Self) -> bool:
        return self.days[0] <= other.days[-1] and other.days[0] <= self.days[-1]


def effective_count(trials: Sequence[Trial]) -> float:
    """How many independent runs would give luck as many chances as these do. At least 1."""
    traded = [trial for trial in trials if trial.traded]
    known = sorted((trial for trial in traded if len(set(trial.profits)) > 1), key=lambda each: each.days[-1])
    if len(traded) < 2 or not known:
        return float(max(len(traded), 1))
    results, tested = _by_day(known)
    results = results[~_refreshed(results, tested, [trial.days[-1] for trial in known])]
    results /= np.linalg.norm(results, axis=1, keepdims=True)
    correlations = np.eye(len(results) + len(traded) - len(known))
    # A run and its opposite are two chances, and no more.
    correlations[: len(results), : len(results)] = (results @ results.T).clip(min=0)
    return round(_independent_equivalent(correlations), 1)


def _by_day(trials: Sequence[Trial]) -> tuple[np.ndarray, np.ndarray]:
    """(trials, days): each day's profit less the trial's mean, and 1 on the days that it was tested on."""
    days = np.unique(np.concatenate([trial.days for trial in trials]))
    results, tested = np.zeros((2, len(trials), len(days)))
    for row, trial in enumerate(trials):
        columns = days.searchsorted(trial.days)
        results[row, columns], tested[row, columns] = np.array(trial.profits) - np.mean(trial.profits), 1
    return results, tested


def _refreshed(results: np.ndarray, tested: np.ndarray, last_days: list[int]) -> np.ndarray:
    """The trials that a later one carries on: it ends later, and traded nearly the same on most of its days.

    A refresh takes the place of one earlier trial, so it never wipes out a search among many.
    """
    energy = results**2 @ tested.T  # of each trial, on the days that it shares with each other one
    correlations = results @ results.T / np.sqrt(energy * energy.T).clip(min=1e-12)
    shared = tested @ tested.T / tested.sum(axis=1, keepdims=True)
    refreshed = np.zeros(len(results), bool)
    for later, last_day in enumerate(last_days):
        candidates = (np.array(last_days) < last_day) & (shared[later] > 0.5) & ~refreshed
        likeness = correlations[later] * candidates
        refreshed[likeness.argmax()] |= likeness.max() >= REFRESH_CORRELATION
    return refreshed


def _independent_equivalent(correlations: np.ndarray) -> float:
    """The number of independent normal draws whose best is, on average, as high as the best of these."""
    count = len(correlations)
    draws = np.random.default_rng(0).standard_normal((DRAWS, count))
    draws = np.concatenate([draws, -draws])
    best_of_first = np.maximum.accumulate(draws, axis=1).mean(axis=0)
    sizes, directions = np.linalg.eigh(correlations)
    square_root = directions * np.sqrt(sizes.clip(min=0)) @ directions.T
    square_root /= np.linalg.norm(square_root, axis=0)
    best = (draws @ square_root).max(axis=1).mean()
    return float(np.exp(np.interp(best, best_of_first, np.log(np.arange(1, count + 1)))))
