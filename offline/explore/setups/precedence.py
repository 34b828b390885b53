"""Whether a setup or a smooth effect gets the credit for moves that either could explain.

A setup casts a shadow in which the forecast finds effects, and an effect one in which the search finds setups. Each
was picked from millions, so each pays its own prior before they are compared.
"""

import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from offline.explore.setups.outcomes import Outcomes


class SmoothEffect(NamedTuple):
    moves: np.ndarray
    """What it expects, a row for each of `Outcomes`."""
    charge: float
    """What its prior takes from its fit."""


SmoothEffects = Callable[[np.ndarray], list[SmoothEffect]]
"""From the moves that setups explain to the effects that are then found."""


def total(effects: Sequence[SmoothEffect], outcomes: Outcomes) -> np.ndarray:
    return sum((each.moves for each in effects), np.zeros(len(outcomes.moves)))


def going_first(
    effects: Sequence[SmoothEffect], sides: np.ndarray, evidence: float, outcomes: Outcomes
) -> list[SmoothEffect]:
    """The effects beside which a setup must still stand out. `evidence` is that of its `sides` alone.

    All of them, unless the likeliest account of the moves has the setup in it. Then only those in that account.
    """
    if not effects:
        return []
    fit_of = outcomes.fits(*(each.moves for each in effects), sides)
    setup = len(effects)
    charges = np.array([*(each.charge for each in effects), fit_of([setup]) - evidence])
    places = range(len(charges))
    accounts = (list(each) for size in places for each in itertools.combinations(places, size + 1))
    likeliest = max(accounts, key=lambda account: fit_of(account) - charges[account].sum())
    return [effects[place] for place in likeliest[:-1]] if setup in likeliest else list(effects)
