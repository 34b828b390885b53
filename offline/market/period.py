"""What one market and a basket of them have in common: a sequence of opens, which can be cut by date."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from datetime import datetime
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from offline.core.errors import UserError
from offline.core.timeframe import SECONDS

if TYPE_CHECKING:
    from offline.market.market import Market

Moment = str | datetime | None


class Period(ABC):
    """`times` are the opens on the source's clock, and `seconds` the same on the trading clock."""

    if TYPE_CHECKING:  # a field in one subclass, and a property in the other
        markets: Any
        times: Any
        seconds: Any
        symbol: Any
        timeframe: Any

    left_out: tuple[str, ...] = ()
    """A sentence for each symbol that the dates of `between` took away."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def slice(self, first: int, stop: int | None = None) -> Self: ...

    @abstractmethod
    def holding(self, markets: Iterable["Market"]) -> Self:
        """With other versions of its `markets`."""

    @abstractmethod
    def moments_of(self, market: "Market") -> np.ndarray:
        """Which of the opens each bar of one of its `markets` has."""

    def index(self, moment: str | datetime) -> int:
        """How many of the opens come before `moment`, on the source's clock."""
        return int(self.times.searchsorted(pd.Timestamp(moment).to_datetime64()))

    def between(self, start: Moment = None, end: Moment = None) -> Self:
        """The bars from `start` to before `end`."""
        part = self.slice(self.index(start) if start else 0, self.index(end) if end else None)
        if not len(part):
            raise UserError(
                f"There are no bars from {start or 'the start'} to {end or 'the end'}: "
                f"{self.symbol} runs from {self.time(0)} to {self.time(-1)}. Change the dates."
            )
        return part

    def time(self, bar: int) -> datetime:
        return pd.Timestamp(self.times[bar]).to_pydatetime()

    @property
    def bar_seconds(self) -> int:
        return SECONDS[self.timeframe]

    @property
    def currency(self) -> str:
        """The account's."""
        return self.markets[0].specification.deposit_currency

    def added_up(self, amounts: Iterable[np.ndarray]) -> np.ndarray:
        """From an amount for each bar of each of its `markets`, to their sum at each open."""
        pairs = zip(self.markets, amounts, strict=True)
        return sum(np.bincount(self.moments_of(market), each, len(self)) for market, each in pairs)  # type: ignore[return-value]
