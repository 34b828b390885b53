"""Varied settings: which there are, which is best so far, and how likely that is to mislead."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.stats import rankdata

from offline.core.errors import UserError
from offline.core.settings import AnySettings

MOST_VARIANTS = 100
BLOCKS = 16
FIXED = {
    "seed": "Use --seeds: the luckiest seed is never chosen.",
    "preset": "Vary the settings themselves, such as learner.",
    **dict.fromkeys(("deposit", "device", "init", "context"), "Give it one value a run."),
}


def combinations(settings: AnySettings, vary: Mapping[str, Sequence[Any]]) -> list[AnySettings]:
    """Every combination, once."""
    for name, values in vary.items():
        if name in FIXED:
            raise UserError(f"{name} cannot be varied. {FIXED[name]}")
        if isinstance(values, str) or len(values) < 2:
            raise UserError(f"--vary {name} needs two values or more, as in --vary lifetime_bars=24,48.")
    if (count := math.prod(map(len, vary.values()))) > MOST_VARIANTS:
        raise UserError(f"--vary makes {count:,} combinations, and the limit is {MOST_VARIANTS}. Vary less.")
    changes = (dict(zip(vary, values, strict=True)) for values in itertools.product(*vary.values()))
    return list(dict.fromkeys(settings.checked(dict(settings) | change, "--vary") for change in changes))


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
    chosen_on, rest = (_sharpe(half @ sums, half @ squares, half @ days) for half in (halves, 1 - halves))
    ranks = rankdata(rest, axis=1)[np.arange(len(halves)), chosen_on.argmax(axis=1)]
    return float((ranks <= (daily.shape[1] + 1) / 2).mean())
