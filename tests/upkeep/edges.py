"""A rule, and bars on which its edge goes on or changes."""

import functools

import numpy as np
import pandas as pd

from tests.markets import random_bars, with_opens_that_move

RULE = {"long": "close - lag(close, 6) > 0.001", "short": "close - lag(close, 6) < -0.001"}
TESTED_UNTIL, BARS = "2022-01-01", 12_600


@functools.cache
def bars_with_edge(later=1.0, change=TESTED_UNTIL, seed=0):
    """Two years from 2021. From `change` on the edge is `later` times what it was."""
    moment = pd.Timestamp(change)

    def edge(moves, time):
        return 20 * np.tanh(moves[-6:].sum() / 250) * (1 if time < moment else later)

    return with_opens_that_move(random_bars(BARS, seed, edge, level=150_000))
