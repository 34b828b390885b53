"""meta's first model: XGBoost on whether the price passes a threshold, up or down, within a horizon."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from offline.core.errors import import_extra
from offline.core.progress import Progress
from offline.learn.meta.findings import Confusion
from offline.market import costs
from offline.market.market import Market

LABELS = ("down", "neither", "up")
DOWN, NEITHER, UP = range(len(LABELS))
UNKNOWN = -1

FOLDS = 5
ROUNDS = 100
DEPTH = 2
# Neighbouring bars share most of their outcome, so the trees are shallow and their leaves large.
SMALLEST_LEAF_SHARE = 0.04
PARAMETERS = {
    "objective": "multi:softprob",
    "num_class": len(LABELS),
    "base_score": 0.0,
    "max_depth": DEPTH,
    "max_bin": 16,
    "eta": 0.04,
    "colsample_bynode": 0.5,
    "nthread": 1,
}


def outcomes(market: Market, bars: np.ndarray, threshold_points: np.ndarray, horizon_bars: int) -> np.ndarray:
    """Which threshold a tradable open passes first after each of `bars`; UNKNOWN where the market ends too soon."""
    opens = market.points("open")
    later = np.append(np.where(costs.tradable(market), opens, np.nan), np.full(horizon_bars, np.nan))
    labels = np.full(len(bars), NEITHER)
    for ahead in range(horizon_bars, 0, -1):
        move = later[bars + ahead] - opens[bars]
        labels[move >= threshold_points], labels[move <= -threshold_points] = UP, DOWN
    return np.where(bars + horizon_bars < len(market), labels, UNKNOWN)


def purged_folds(bars: np.ndarray, horizon_bars: int, window: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Rows to fit and rows to predict. No fitted row's window or horizon holds a move that a predicted row bets on."""
    for predicted in np.array_split(np.arange(len(bars)), FOLDS):
        first, last = bars[predicted[[0, -1]]]
        apart = (bars + horizon_bars < first) | (bars - window > last + horizon_bars)
        yield np.flatnonzero(apart), predicted


def boost(values: np.ndarray, labels: np.ndarray, seed: int) -> Any:
    xgboost = import_extra("xgboost", "xgboost")
    known = labels != UNKNOWN
    # A row weighs about 0.4 in a softmax's second derivative.
    parameters = PARAMETERS | {"seed": seed, "min_child_weight": 0.4 * SMALLEST_LEAF_SHARE * known.sum()}
    return xgboost.train(parameters, xgboost.DMatrix(values[known], labels[known], nthread=1), ROUNDS)


def out_of_fold(
    values: np.ndarray,
    labels: np.ndarray,
    folds: list[tuple[np.ndarray, np.ndarray]],
    seed: int,
    progress: Progress,
) -> np.ndarray:
    """Each row's probabilities, from trees that never saw it."""
    parts = []
    for fitted, predicted in folds:
        parts.append(boost(values[fitted], labels[fitted], seed).inplace_predict(values[predicted]))
        progress("Signals, out of fold", len(parts), len(folds))
    return np.concatenate(parts)


def confusion(labels: np.ndarray, sides: np.ndarray) -> Confusion:
    """`sides` is 1 for a signal up, -1 for one down and 0 for none."""
    known, size = labels != UNKNOWN, len(LABELS)
    pairs = labels[known] * size + sides[known].astype(int) + NEITHER
    counts = np.bincount(pairs, minlength=size**2).reshape(size, size)
    called = [DOWN, UP]
    signals = counts.sum(0)[called]
    precision = base_rate = None
    if signals.any():
        precision = float(counts.diagonal()[called].sum() / signals.sum())
        base_rate = float(counts.sum(1)[called] @ signals / counts.sum() / signals.sum())
    return Confusion(labels=list(LABELS), counts=counts.tolist(), precision=precision, base_rate=base_rate)
