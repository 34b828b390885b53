"""Choosing among variants that need no fit, such as a rule's numbers: each fold from all the bars before it."""

import pkgutil
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from offline.core.progress import Progress
from offline.core.settings import RESIZABLE
from offline.core.timeframe import DAY
from offline.judge.variants import best, overfitting_probability
from offline.learn.shared.settings import Settings
from offline.market.basket import Markets

OF_THE_ACCOUNT = (*RESIZABLE, "leverage")
"""A learner's sweep trades an account of its own, on which these make no difference."""


class Swept(NamedTuple):
    choices: list[Settings]
    """For each fold, and then for the refit."""
    overfitting_probability: float | None


def can_be_swept(settings: Settings, varied: Sequence[str]) -> bool:
    return bool(settings.chosen_learner.sweep and varied) and not {"learner", *OF_THE_ACCOUNT} & set(varied)


def sweep(markets: Markets, variants: Sequence[Settings], starts: Sequence[int], progress: Progress) -> Swept:
    """`starts` are the folds' first moments. A choice sees prices up to the open of the moment before."""
    last_seen = np.append(starts, len(markets)) - 1
    day_starts = np.flatnonzero(np.diff(markets.seconds // DAY, prepend=-1))
    marks = np.union1d(day_starts, last_seen)
    profits_between = pkgutil.resolve_name(variants[0].chosen_learner.sweep)
    daily = profits_between(markets, variants, starts[0], marks, progress)
    days_seen = marks.searchsorted(last_seen)
    choices = [variants[best(daily[:days])] for days in days_seen]
    return Swept(choices, overfitting_probability(daily[days_seen[0] :]))
