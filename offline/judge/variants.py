"""Varied settings: which there are, which is best so far, and how likely that is to mislead."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from offline.core.errors import UserError

MOST_VARIANTS, MOST_RULES = 100, 5000
BLOCKS = 16
RATIOS_AT_ONCE = 50_000  # so that they stay in the processor's cache
FIXED = {
    "seed": "Use --seeds: the luckiest seed is never chosen.",
    "preset": "Vary the settings themselves, such as learner.",
    **dict.fromkeys(("deposit", "device", "init", "context"), "Give it one value a run."),
    "parameters": "Name each, as in --vary fast=10,20.",
}


def combinations(vary: Mapping[str, Sequence[Any]], most: int = MOST_VARIANTS) -> list[dict[str, Any]]:
    """Every choice of one value for each name."""
    for name, values in vary.items():
        if name in FIXED:
            raise UserError(f"{name} cannot be varied. {FIXED[name]}")
        if isinstance(values, str) or len(values) < 2:
            raise UserError(f"--vary {name} needs two values or more, as in --vary lifetime_bars=24,48.")
    if (count := math.prod(map(len, vary.values()))) > most:
        raise UserError(f"--vary makes {count:,} combinations, and the limit is {most:,}. Vary less.")
    return [dict(zip(vary, values, strict=True)) for values in itertools.product(*vary.values())]


def _sharpe(sums: np.ndarray, squares: np.ndarray, days: np.ndarray | int) -> np.ndarray:
    mean = sums / days
    return mean / np.sqrt(np.maximum(squares / days - mean**2, 1e-12))


def best(daily: np.ndarray) -> int:
    """The column of (days, variants) profits with the highest Sharpe ratio; the first of equals."""
    return int(_sharpe(daily.sum(axis=0), np.square(daily).sum(axis=0), len(daily)).argmax())


def overfitting_probability(daily: np.ndarray) -> float | None:
    """Combinatorially symmetric cross-validation (Bailey et al., 2017). None if there is nothing to choose."""
    if len(daily) < BLOCKS or not np.ptp(daily, axis=1).any():
        return None
    blocks = np.array_split(daily, BLOCKS)
    sums, squares = (np.array([(block**power).sum(axis=0) for block in blocks]) for power in (1, 2))
    days = np.array([[len(block)] for block in blocks])
    halves = np.eye(BLOCKS)[np.array(list(itertools.combinations(range(BLOCKS), BLOCKS // 2)))].sum(axis=1)

    def ratios(chosen: np.ndarray) -> np.ndarray:
        return _sharpe(chosen @ sums, chosen @ squares, chosen @ days)

    # A half and the rest are each chosen on once, so the first halves hold every pair.
    first_halves, misled = halves[: len(halves) // 2], 0
    for some in np.array_split(first_halves, math.ceil(len(first_halves) * daily.shape[1] / RATIOS_AT_ONCE)):
        one, other = ratios(some), ratios(1 - some)
        misled += _count_misled(one, other) + _count_misled(other, one)
    return misled / len(halves)


def _count_misled(chosen_on: np.ndarray, rest: np.ndarray) -> int:
    """The rows in which the best variant of `chosen_on` is no better than the median of `rest`."""
    later = np.take_along_axis(rest, chosen_on.argmax(axis=1, keepdims=True), axis=1)
    return int(((rest < later).sum(axis=1) <= (rest > later).sum(axis=1)).sum())
