"""Unbroken runs of flagged bars."""

import numpy as np


def run_bounds(flags: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first row of each run of true flags, and the row after its last."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return edges[::2], edges[1::2]


def run_lengths(flags: np.ndarray) -> np.ndarray:
    """For each true flag, how many true ones stand in its unbroken run; 0 for the others."""
    starts, stops = run_bounds(flags)
    lengths = np.zeros(len(flags), np.int64)
    lengths[flags] = np.repeat(stops - starts, stops - starts)
    return lengths
