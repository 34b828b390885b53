"""Bars as a source gave them, with what is needed to trade them."""

from dataclasses import dataclass

import pandas as pd

from offline.market.clock import Clock
from offline.market.specification import Specification

COLUMNS = ("time", "open", "high", "low", "close", "tick_volume", "spread")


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
