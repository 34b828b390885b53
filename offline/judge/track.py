"""A track record: what trading closed and opened on each day. A held-out test, new bars and a log all give one."""

from collections.abc import Sequence
from datetime import date, timedelta
from typing import Self

import numpy as np
import pandas as pd

from offline.core.records import Record

MONEY = ["profit", "swap", "commission"]
LATEST_POSITIONS = 50


class Track(Record):
    """Money is at the size that the model was tested with, on its deposit."""

    first_day: date
    last_day: date
    results: dict[date, float]
    """Of each day on which a position was closed, after all costs."""
    entries: dict[date, int]
    """Of each day on which one was opened: in how many bars."""

    @classmethod
    def of(cls, deals: pd.DataFrame, first_day: date, last_day: date) -> Self:
        """`deals` are as in a backtest. A column `size` says how many times the tested size each one has."""
        amounts = deals[MONEY].sum(axis=1) / deals.get("size", 1.0)
        closes, days = deals["direction"] != "in", deals["time"].dt.date
        # An entry's commission counts with the next close in its symbol.
        totals = amounts.groupby(deals["symbol"]).cumsum()[closes]
        results = totals - totals.groupby(deals["symbol"][closes]).shift(fill_value=0.0)
        entries = deals[deals["direction"] != "out"].drop_duplicates(["symbol", "time"])
        return cls(
            first_day=first_day,
            last_day=last_day,
            results=results.groupby(days[closes]).sum().round(4).to_dict(),
            entries=entries.groupby(days[entries.index]).size().to_dict(),
        )

    @classmethod
    def joined(cls, tracks: Sequence["Track"]) -> Self:
        """End to end."""

        def added(parts: Sequence[dict]) -> dict:
            days = sorted({day for part in parts for day in part})
            return {day: sum(part.get(day, 0) for part in parts) for day in days}

        return cls(
            first_day=tracks[0].first_day,
            last_day=tracks[-1].last_day,
            results=added([track.results for track in tracks]),
            entries=added([track.entries for track in tracks]),
        )

    @property
    def weekdays(self) -> int:
        return max(1, int(np.busday_count(self.first_day, self.last_day + timedelta(1))))

    @property
    def daily_results(self) -> np.ndarray:
        return np.array(list(self.results.values()), float)

    @property
    def daily_entries(self) -> np.ndarray:
        """For each of the `weekdays`. A weekend's count with the next one."""
        places = np.busday_count(self.first_day, np.array(list(self.entries), "datetime64[D]"))
        return np.bincount(places.clip(0, self.weekdays - 1), list(self.entries.values()), self.weekdays)


def position_lots(deals: pd.DataFrame) -> pd.Series:
    """At each deal, the lots that its symbol last opened in one bar; NaN before the first."""
    lots: dict[str, float] = {}
    opened_at: dict[str, pd.Timestamp] = {}
    found = []
    for symbol, time, direction, volume in deals[["symbol", "time", "direction", "volume"]].to_numpy():
        if direction != "out":
            earlier = lots.get(symbol, 0.0)
            if direction == "in/out":  # its volume includes the position that it closes
                lots[symbol] = volume - earlier if volume > earlier else volume
            else:
                lots[symbol] = volume + earlier * (opened_at.get(symbol) == time)
            opened_at[symbol] = time
        found.append(lots.get(symbol, np.nan))
    return pd.Series(found, deals.index, float)


def usual_lots(deals: pd.DataFrame) -> dict[str, float]:
    """Of each symbol's latest positions, at the tested size. Lots that are sized by risk drift with the price."""
    lots = (position_lots(deals) / deals.get("size", 1.0))[deals["direction"] == "out"]
    by_symbol = lots.dropna().groupby(deals["symbol"])
    return {symbol: round(float(own.tail(LATEST_POSITIONS).median()), 8) for symbol, own in by_symbol}
