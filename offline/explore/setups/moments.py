"""Rows of several symbols, one symbol after another, and which of them share their luck.

Symbols move together, so ten of them are not ten times the evidence. Rows that open at the same moment are therefore
mixed until they are uncorrelated. That discounts what the symbols have in common, and cancels some common noise.
"""

import itertools
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

LEAST_VARIANCE = 0.3
"""No mix of symbols counts as calmer than this. Three crosses can cancel to a quote's jitter, which pays no one."""


class Moments:
    """`seconds` has the opens of each symbol's rows, on the trading clock."""

    def __init__(self, seconds: Sequence[np.ndarray], bar_seconds: int = 1) -> None:
        self.starts = np.cumsum([0, *map(len, seconds)])
        self.owners = np.repeat(np.arange(len(seconds)), np.diff(self.starts))
        """Each row's symbol."""
        self.symbol_count, self.seconds, self.bar_seconds = len(seconds), np.concatenate(seconds), bar_seconds

    def split(self, values: np.ndarray) -> list[np.ndarray]:
        return [values[start:stop] for start, stop in itertools.pairwise(self.starts)]

    def by_symbol(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.owners, values, self.symbol_count)

    @cached_property
    def clusters(self) -> np.ndarray:
        """A number for each row. Rows with the same one mostly overlap, though their clocks may cut bars elsewhere."""
        if self.symbol_count == 1:
            return np.arange(len(self.seconds))
        return np.unique((self.seconds + self.bar_seconds // 2) // self.bar_seconds, return_inverse=True)[1]

    def variance(self, gains: np.ndarray) -> float:
        """Of the sum of `gains`, if they are luck."""
        return float(np.sum(np.bincount(self.clusters, gains) ** 2))

    def coins(self, seed: int) -> np.ndarray:
        """1 or -1 for each row: one toss for all the symbols, which leaves their correlations as they are."""
        return np.random.default_rng(seed).choice([1, -1], self.clusters.max() + 1)[self.clusters]

    def decorrelation(self, values: np.ndarray, present: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """What makes the `present` rows of `values` uncorrelated, each still as like its own symbol as can be.

        Only rows that open in the same second are mixed: of one that opened earlier, a part is known already.
        """
        if self.symbol_count == 1:
            return lambda same: same
        opens, moments = np.unique(self.seconds[present], return_inverse=True)
        places = moments, self.owners[present]

        def as_table(rows: np.ndarray) -> np.ndarray:
            table = np.zeros((len(opens), self.symbol_count))
            table[places] = rows[present]
            return table

        mixers = _mixers(as_table(values), as_table(np.ones(len(values))))

        def decorrelated(rows: np.ndarray) -> np.ndarray:
            table, mixed = as_table(rows), rows.copy()
            for own_moments, mixer in mixers:
                table[own_moments] = np.einsum("ki,ij->kj", table[own_moments], mixer)
            mixed[present] = table[places]
            return mixed

        return decorrelated


def _mixers(table: np.ndarray, is_open: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each set of symbols that are open together: its moments, and the inverse root of its correlations."""
    # `einsum` adds up in one order on any number of cores, which a matrix product does not.
    squares = np.einsum("ki,kj", table**2, is_open).clip(min=1e-12)
    correlations = np.einsum("ki,kj", table, table) / np.sqrt(squares * squares.T)
    deviations = np.sqrt(squares.diagonal() / is_open.sum(0).clip(min=1))
    codes = np.packbits(is_open > 0, axis=1)
    sets = np.unique(codes.view(f"V{codes.shape[1]}").ravel(), return_inverse=True)[1]
    mixers = []
    for moments in np.split(sets.argsort(kind="stable"), np.bincount(sets).cumsum()[:-1]):
        both_open = np.outer(is_open[moments[0]], is_open[moments[0]])
        variances, directions = np.linalg.eigh(correlations * both_open)
        root = np.einsum("ik,k,jk", directions, variances.clip(min=LEAST_VARIANCE) ** -0.5, directions)
        mixers.append((moments, root * both_open * deviations / deviations[:, None]))
    return mixers
