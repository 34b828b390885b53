"""Which symbols share a setup or an effect: all, a group or one. A prior pays for the choice."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from offline.history.catalogue import instrument

PRIOR_OF_ALL, PRIOR_OF_ONE, PRIOR_OF_A_GROUP, PRIOR_OF_ANY_SUBSET = 0.45, 0.25, 0.15, 0.15


class Groups(NamedTuple):
    members: np.ndarray
    """(groups, symbols): 1 for a member, 0 for the others, and -1 for a member that moves the other way."""
    log_priors: np.ndarray


class Sharing(NamedTuple):
    named: Groups
    subset_log_priors: np.ndarray
    """Of any one subset, by its size."""

    @classmethod
    def of(cls, symbols: Sequence[str], opposites: bool = False) -> "Sharing":
        """With `opposites`, a currency's pairs are also a group in which those that quote in it count upside down."""
        count = len(symbols)
        kinds: list[tuple[Sequence[Sequence[int]], float]] = [
            ([[1] * count], PRIOR_OF_ALL),
            (np.eye(count, dtype=int).tolist() if count > 1 else [], PRIOR_OF_ONE),
            (_related(symbols, opposites), PRIOR_OF_A_GROUP),
        ]
        sizes = range(2, count)
        total = sum(prior for groups, prior in kinds if groups) + PRIOR_OF_ANY_SUBSET * bool(sizes)
        named = Groups(
            np.array([group for groups, _ in kinds for group in groups], np.int8),
            np.log([prior / total / len(groups) for groups, prior in kinds for _ in groups]),
        )
        subset_log_priors = np.full(count + 1, -np.inf)
        for size in sizes:
            subset_log_priors[size] = math.log(
                PRIOR_OF_ANY_SUBSET / total / len(sizes) / math.comb(count, size)
            )
        return cls(named, subset_log_priors)

    @classmethod
    def by_all(cls, count: int) -> "Sharing":
        """No other group is possible."""
        return cls(Groups(np.ones((1, count), np.int8), np.zeros(1)), np.full(count + 1, -np.inf))

    def groups(self, t_statistics: np.ndarray) -> Groups:
        """The named ones, and the two, three and more symbols that speak for it most."""
        ranks, sizes = (-t_statistics).argsort(kind="stable").argsort(), np.arange(2, len(t_statistics))
        return Groups(
            np.vstack([self.named.members, ranks < sizes[:, None]]),
            np.append(self.named.log_priors, self.subset_log_priors[sizes]),
        )


def _related(symbols: Sequence[str], opposites: bool) -> list[tuple[int, ...]]:
    """The symbols of each kind of market, and those of each currency."""
    signs: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(len(symbols), int))
    for place, known in enumerate(map(instrument, symbols)):
        signs[known.kind][place], signs[known.base][place], signs[known.quote][place] = 1, 1, -1
    groups = [np.abs(each) for each in signs.values() if 1 < np.count_nonzero(each) < len(symbols)]
    groups += [each for each in signs.values() if opposites and each.min() < 0 < each.max()]
    return list(dict.fromkeys(tuple(each.tolist()) for each in groups))
