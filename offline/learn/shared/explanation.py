"""What a learner can say of its model, for `explain` and the report. docs/explain.md has the keys of a rule."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np


@dataclass(frozen=True)
class Explanation:
    summary: str
    rules: Sequence[Mapping[str, Any]] = ()
    """Strongest first, each with at least `long`, `short`, `hold_bars` and `text`."""
    candidates: Sequence[Mapping[str, Any]] = ()
    """Rules that it does not trade, each with its `obstacle` and the `reason` in words."""
    notes: Sequence[str] = ()


class Expectation(NamedTuple):
    """What the graph computes at some bars, a row for each."""

    rule_points: np.ndarray
    """A column for each rule: the rise that it expects of the bar."""
    cost_points: np.ndarray
    """Of a round trip. The graph's score is the worth of its better side over being flat, in these costs."""
