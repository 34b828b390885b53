"""Bars as a source gave them, with what is needed to trade them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from offline.core.clock import Clock
from offline.core.specification import Specification
from offline.history.catalogue import PRICES

COLUMNS = ("time", "open", "high", "low", "close", "tick_volume", "spread")
PRACTICE_SERVER = "made up for practice"


@dataclass(frozen=True)
class History:
    """`bars` has `COLUMNS`, oldest first, one row a time. A missing volume or spread is 0."""

    symbol: str
    timeframe: str
    bars: pd.DataFrame
    specification: Specification
    clock: Clock
    clock_assumed: bool = False
    notes: tuple[str, ...] = ()
    """What else a trader must be told about these bars, in plain sentences."""
    server: str = ""
    """The broker's server, where the bars came from a terminal."""

    def trading_seconds(self) -> np.ndarray:
        """The bars' opens as seconds since 1970, on the trading clock."""
        return self.clock.trading_seconds(self.bars["time"])


def seconds_of(bars: pd.DataFrame) -> np.ndarray:
    """The bars' times as seconds since 1970, on the source's clock."""
    return bars.time.to_numpy("datetime64[s]").view(np.int64)


def prices_of(bars: pd.DataFrame) -> list[np.ndarray]:
    """The opens, highs, lows and closes."""
    return [bars[name].to_numpy() for name in PRICES]
