"""Ticks, kept as one row a minute: all that is needed of them to measure and to check bars' opens."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from offline.core.clock import Clock
from offline.core.errors import UserError
from offline.core.timeframe import MINUTE


@dataclass(frozen=True)
class Ticks:
    minutes: pd.DataFrame
    """Oldest first. Of a minute's first tick, `seconds` since 1970, the bid `open` and the `spread` as a price; and
    its last bid, `close`."""
    count: int
    unusable: int
    """Ticks that are left out: crossed, or without a price."""
    server: str = ""
    """The broker's server, where they were read from a terminal."""
    on_server_clock: bool = False
    """Whether a terminal wrote them, whatever their label says."""
    clock_label: Clock | None = None

    @property
    def seconds(self) -> np.ndarray:
        return self.minutes["seconds"].to_numpy()


def by_period(rows: pd.DataFrame, period_seconds: int, phase_seconds: int = 0) -> pd.DataFrame:
    """Rows like those of `Ticks.minutes`, joined into one for each period."""
    rows = rows.sort_values("seconds", kind="stable")
    periods = (rows["seconds"].to_numpy() - phase_seconds) // period_seconds
    joined = rows.groupby(periods).agg(
        {"seconds": "first", "open": "first", "spread": "first", "close": "last"}
    )
    return joined.reset_index(drop=True)


@dataclass
class Collector:
    """Takes ticks a batch at a time, in any order of batches."""

    batches: list[pd.DataFrame] = field(default_factory=list)
    count: int = 0
    unusable: int = 0
    with_spread: int = 0

    def add(self, seconds: np.ndarray, bids: np.ndarray, asks: np.ndarray) -> None:
        # A bid equal to the ask is a real quote on a raw account.
        sound = (bids > 0) & (asks >= bids) & np.isfinite(asks)
        bids, spreads = bids[sound], asks[sound] - bids[sound]
        self.count += len(bids)
        self.unusable += len(sound) - len(bids)
        self.with_spread += int(np.count_nonzero(spreads))
        rows = pd.DataFrame({"seconds": seconds[sound], "open": bids, "spread": spreads, "close": bids})
        self.batches.append(by_period(rows, MINUTE))

    def ticks(self) -> Ticks:
        if self.unusable > self.count:
            raise UserError(
                f"{self.unusable:,} of the {self.count + self.unusable:,} ticks lack a bid or an ask, or have the "
                "ask below the bid. Check the names of the columns, or export the ticks again."
            )
        if not self.count:
            raise UserError("There are no ticks with a bid and an ask in that period.")
        if not self.with_spread:
            raise UserError("The ask equals the bid in every tick, so they show no spread.")
        return Ticks(by_period(pd.concat(self.batches), MINUTE), self.count, self.unusable)
