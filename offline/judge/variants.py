"""Varied settings: which there are, which is best so far, and how likely that is to mislead."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from offline.core.errors import UserError

MOST_VARIANTS, MOST_RULES = 100, 5000
BLOCKS = 16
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


def _merit(sums: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """Over the same days it ranks variants as their Sharpe ratios do, and is quicker."""
    return sums * np.abs(sums) / (squares + 1e-12)


def best(daily: np.ndarray) -> int:
    """The column of (days, variants) profits with the highest Sharpe ratio; the first of equals."""
    return int(_merit(daily.sum(axis=0), np.square(daily).sum(axis=0)).argmax())


def overfitting_probability(daily: np.ndarray) -> float | None:
    """Combinatorially symmetric cross-validation (Bailey et al., 2017). None if there is nothing to choose."""
    if len(daily) < BLOCKS or not np.ptp(daily, axis=1).any():
        return None
    # Half of the blocks is a subset of the early ones, and one of the late ones. The bits of a number name each.
    blocks, subsets = np.array_split(daily, BLOCKS), np.arange(2 ** (BLOCKS // 2))
    early, late = _subset_totals(blocks[: BLOCKS // 2]), _subset_totals(blocks[BLOCKS // 2 :])
    sizes, misled = np.bitwise_count(subsets), 0
    for subset in subsets[: len(subsets) // 2]:  # the others are the rests of these
        partners = subsets[sizes == BLOCKS // 2 - sizes[subset]]
        one = _merit(*(early[:, [subset]] + late[:, partners]))
        other = _merit(*(early[:, [~subset]] + late[:, ~partners]))
        misled += _count_misled(one, other) + _count_misled(other, one)
    return misled / math.comb(BLOCKS, BLOCKS // 2)


def _subset_totals(blocks: Sequence[np.ndarray]) -> np.ndarray:
    """(2, subsets, variants): the sums of the profits, and of their squares."""
    totals = np.zeros((2, 1, blocks[0].shape[1]))
    for block in blocks:
        own = np.stack([block.sum(axis=0), np.square(block).sum(axis=0)])
        totals = np.concatenate([totals, totals + own[:, None]], axis=1)
    return totals


def _count_misled(chosen_on: np.ndarray, rest: np.ndarray) -> int:
    """The rows in which the best variant of `chosen_on` is no better than the median of `rest`."""
    later = np.take_along_axis(rest, chosen_on.argmax(axis=1, keepdims=True), axis=1)
    return int(((rest < later).sum(axis=1) <= (rest > later).sum(axis=1)).sum())
