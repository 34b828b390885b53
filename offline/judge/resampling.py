"""The stationary bootstrap of Politis and Romano (1994). It draws what `arch` does, which takes a second to import."""

import numpy as np


def resampled_totals(values: np.ndarray, mean_block: int, count: int) -> np.ndarray:
    """The sums of `count` series as long as `values`, made of its runs. A run wraps around the end."""
    generator, places = np.random.default_rng(0), np.arange(len(values))
    twice, totals = np.tile(values, 2), np.empty(count)
    for resample in range(count):
        origins = generator.integers(len(values), size=len(values))
        begins_a_run = generator.random(len(values)) <= 1 / mean_block
        run_starts = np.maximum.accumulate(places * begins_a_run)
        totals[resample] = twice[origins[run_starts] + places - run_starts].sum()
    return totals
