"""A stretch of history that is ready to trade."""

import dataclasses
import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from offline.core.clock import Clock
from offline.core.errors import UserError
from offline.core.specification import Specification
from offline.core.timeframe import SECONDS
from offline.history.history import History
from offline.history.opens import findings_on_opens
from offline.history.reader import read_frame
from offline.market import costs, doubtful_opens, loading
from offline.market.period import Period


@dataclass(frozen=True, eq=False)
class Market(Period):
    """Bars `first` to `stop` of `history`. Earlier bars stay in reach, as the warm-up of a policy."""

    history: History
    history_seconds: np.ndarray
    first: int
    stop: int
    conversion: History | None = None
    others: dict[str, History] = field(default_factory=dict)
    cost_factor: float = 1.0

    @classmethod
    def load(cls, path: Path | str, *, context: Iterable[str] = (), **reading: Any) -> Self:
        """Read a store file or any bar file; `reading` is as for `offline.history.read`.

        A cross's conversion pair and the `context` symbols are looked for in the same folder, at the
        same timeframe or a finer one.
        """
        return cls.of(*loading.read(Path(path), context, reading))

    @classmethod
    def from_frame(
        cls,
        frame: pd.DataFrame,
        symbol: str | None = None,
        *,
        others: Iterable["Market"] = (),
        **reading: Any,
    ) -> Self:
        """From a DataFrame of bars; `reading` is as for `offline.history.reader.read_frame`.

        `others` are a cross's conversion pair, and the context symbols.
        """
        return cls.of(read_frame(frame, symbol, **reading), [other.history for other in others])

    @classmethod
    def of(cls, history: History, others: Iterable[History] = ()) -> Self:
        if isinstance(history, pd.DataFrame):
            raise UserError('A DataFrame becomes a market with Market.from_frame(frame, "EURUSD").')
        history, named = loading.tradable(history), {other.symbol: other for other in others}
        history, conversion = loading.with_conversion(history, named)
        return cls(history, history.trading_seconds(), 0, len(history.bars), conversion, named)

    def __len__(self) -> int:
        return self.stop - self.first

    def slice(self, first: int, stop: int | None = None) -> Self:
        first, stop, _ = slice(first, stop).indices(len(self))
        return dataclasses.replace(self, first=self.first + first, stop=self.first + max(first, stop))

    @property
    def markets(self) -> tuple["Market", ...]:
        return (self,)

    def holding(self, markets: Iterable[Any]) -> Self:
        (market,) = markets
        return market

    def moments_of(self, market: "Market") -> np.ndarray:
        return np.arange(len(market))

    def with_earlier_bars(self, count: int) -> Self:
        return dataclasses.replace(self, first=max(0, self.first - count))

    def with_terms(self, **changes: Any) -> Self:
        """The same bars with these values of the specification."""
        history = dataclasses.replace(self.history, specification=self.specification.replace(**changes))
        return dataclasses.replace(self, history=history)

    def with_costs(self, factor: float) -> Self:
        """The same bars with every spread, commission and swap charge multiplied."""
        return dataclasses.replace(self, cost_factor=factor)

    @property
    def symbol(self) -> str:
        return self.history.symbol

    @property
    def timeframe(self) -> str:
        return self.history.timeframe

    @property
    def specification(self) -> Specification:
        return self.history.specification

    @property
    def clock(self) -> Clock:
        return self.history.clock

    @cached_property
    def bars(self) -> pd.DataFrame:
        return self.history.bars.iloc[self.first : self.stop].reset_index(drop=True)

    @property
    def times(self) -> np.ndarray:
        """Bar opens on the source's clock."""
        return self.bars["time"].to_numpy()

    @property
    def seconds(self) -> np.ndarray:
        """Bar opens on the trading clock."""
        return self.history_seconds[self.first : self.stop]

    def points(self, column: str) -> np.ndarray:
        return np.rint(self.bars[column].to_numpy() * 10.0**self.specification.digits)

    @cached_property
    def spread_points(self) -> np.ndarray:
        return costs.charged_spread_points(self)

    @property
    def assumptions(self) -> tuple[str, ...]:
        return (
            *self.history.notes,
            *costs.assumptions(self),
            *doubtful_opens.assumptions(self),
            *findings_on_opens(self.history),
        )

    def conversion_prices(self) -> tuple[np.ndarray, np.ndarray]:
        """The conversion pair's bid and ask at each bar's open."""
        pair = self.conversion
        assert pair is not None
        seconds = pair.trading_seconds()
        rows = seconds.searchsorted(self.seconds, side="right") - 1
        bars = pair.bars.iloc[rows]
        bid = np.where(seconds[rows] + SECONDS[pair.timeframe] <= self.seconds, bars["close"], bars["open"])
        return bid, bid + bars["spread"].to_numpy().clip(min=0) * pair.specification.point

    def digest(self) -> str:
        return hashlib.sha256(pd.util.hash_pandas_object(self.bars, index=False).to_numpy()).hexdigest()
