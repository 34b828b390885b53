"""A stretch of history that is ready to trade."""

import dataclasses
import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from offline import history as histories
from offline.errors import UserError
from offline.history.history import History
from offline.history.names import find_source
from offline.history.opens import findings_on_opens, require_traded_prices
from offline.history.resample import resample
from offline.market import costs, doubt
from offline.market.catalogue import conversion_symbols, instrument
from offline.market.clock import Clock
from offline.market.lead import require_no_foresight
from offline.market.specification import CALC_MODES, SWAP_MODES, Specification
from offline.market.timeframe import HOUR, SECONDS, WEEK

Moment = str | datetime | None


@dataclass(frozen=True, eq=False)
class Market:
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
        path = Path(path)
        history = histories.read(path, **reading)
        symbols = dict.fromkeys([*conversion_symbols(history.specification), *context])
        others = (_companion(history, path.parent, name, bool(reading.get("clock"))) for name in symbols)
        return cls.of(history, filter(None, others))

    @classmethod
    def of(cls, history: History, others: Iterable[History] = ()) -> Self:
        specification = history.specification
        for name, modelled in (("calc_mode", CALC_MODES), ("swap_mode", SWAP_MODES)):
            if (mode := getattr(specification, name)) not in modelled:
                raise UserError(
                    f"{history.symbol} has the {name} {mode!r}, which the replica does not model. "
                    f"It models {', '.join(modelled)}."
                )
        specification.session_spans()
        history = histories.usable(history)
        require_traded_prices(history)
        named = {other.symbol: other for other in others}
        conversion = None
        if pairs := conversion_symbols(specification):
            conversion = next((named[pair] for pair in pairs if pair in named), None)
            if conversion is None:
                raise UserError(
                    f"{history.symbol} earns {specification.currency_profit} and the account is in "
                    f"{specification.deposit_currency}, so it needs {history.timeframe} history of "
                    f"{' or '.join(pairs)} in the same folder. "
                    f"Run `goexplore sync {pairs[0]} --timeframe {history.timeframe}`."
                )
            history = _covered_by(history, conversion)
        return cls(history, _seconds(history), 0, len(history.bars), conversion, named)

    def __len__(self) -> int:
        return self.stop - self.first

    def slice(self, first: int, stop: int | None = None) -> Self:
        first, stop, _ = slice(first, stop).indices(len(self))
        return dataclasses.replace(self, first=self.first + first, stop=self.first + max(first, stop))

    def index(self, moment: str | datetime) -> int:
        """How many of the bars open before `moment`, on the source's clock."""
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
    def bar_seconds(self) -> int:
        return SECONDS[self.timeframe]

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

    def time(self, bar: int) -> datetime:
        return pd.Timestamp(self.times[bar]).to_pydatetime()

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
            *doubt.assumptions(self),
            *findings_on_opens(self.history),
        )

    def conversion_prices(self) -> tuple[np.ndarray, np.ndarray]:
        """The conversion pair's bid and ask at each bar's open."""
        pair = self.conversion
        assert pair is not None
        seconds = _seconds(pair)
        rows = seconds.searchsorted(self.seconds, side="right") - 1
        bars = pair.bars.iloc[rows]
        bid = np.where(seconds[rows] + SECONDS[pair.timeframe] <= self.seconds, bars["close"], bars["open"])
        return bid, bid + bars["spread"].to_numpy().clip(min=0) * pair.specification.point

    def graph_bars(self, window: int, context: Iterable[str] = ()) -> np.ndarray:
        """The graph's `bars` input that decides every bar with `window` closed bars before it.

        Those are the last `len(result) - window + 1` bars; at the very start of a history there are fewer.
        """
        rows = slice(max(0, self.first - window), self.stop - 1)
        bars, seconds = self.history.bars.iloc[rows], self.history_seconds[rows]
        prices = [self._quoted(bars[name].to_numpy()) for name in ("open", "high", "low", "close")]
        spread = bars["spread"].to_numpy().clip(min=0) * self.specification.point
        columns = [seconds, *prices, bars["tick_volume"].to_numpy(), spread]
        columns += [self._context_closes(symbol)[rows] for symbol in context]
        return np.column_stack(columns).astype(np.float64, copy=False)

    def digest(self) -> str:
        return hashlib.sha256(pd.util.hash_pandas_object(self.bars, index=False).to_numpy()).hexdigest()

    def _quoted(self, prices: np.ndarray) -> np.ndarray:
        return prices.round(self.specification.digits)

    def _watched(self, symbol: str) -> History:
        other = self.others.get(symbol)
        if other is None or other.timeframe != self.timeframe:
            raise UserError(
                f"The policy watches {symbol}, so it needs its {self.timeframe} history in the same folder. "
                f"Run `goexplore sync {symbol} --timeframe {self.timeframe}`."
            )
        return other

    def _context_closes(self, symbol: str) -> np.ndarray:
        """For every bar of the history; 0 before the symbol's first."""
        other = self._watched(symbol)
        if not (other.server and other.server == self.history.server):
            for history in filter(_offset_unknown, (self.history, other)):
                raise UserError(
                    f"The bars of {history.symbol} do not show their clock, and on a wrong one {symbol} would give "
                    f"away {self.symbol}'s future. State it with --clock, or as `clock` in the file's TOML."
                )
        # A bar that opened no later has closed no later.
        rows = _seconds(other).searchsorted(self.history_seconds, side="right") - 1
        require_no_foresight(self.history, other, rows)
        return np.where(rows < 0, 0.0, other.bars["close"].to_numpy()[rows])

    def context_gaps(self, context: Iterable[str]) -> list[str]:
        """A sentence for each watched symbol whose history starts later or ends sooner than these bars."""
        said = []
        for symbol in dict.fromkeys(context):
            other = self._watched(symbol)
            first, last = _seconds(other)[[0, -1]]
            lacking = int(((self.seconds < first - WEEK) | (self.seconds > last + WEEK)).sum())
            dates = " to ".join(f"{time:%Y-%m-%d}" for time in other.bars["time"].iloc[[0, -1]])
            gap = (
                f"The history of {symbol} runs only from {dates}, so the policy cannot see it on {lacking:,} of "
                f"these {len(self):,} bars of {self.symbol}. Sync {symbol} for the same dates."
            )
            if lacking == len(self):
                raise UserError(gap)
            said += [gap] if lacking else []
        return said


def _seconds(history: History) -> np.ndarray:
    return history.clock.trading_seconds(history.bars["time"])


def _companion(history: History, folder: Path, symbol: str, clock_given: bool) -> History | None:
    """`symbol`'s bars from `folder`, to go with `history`."""
    step = SECONDS[history.timeframe]
    if not (found := find_source(folder, symbol, history.timeframe)):
        return None
    other = histories.read(found, symbol=symbol)
    if step % SECONDS[other.timeframe] == 0:
        other = resample(other, history.timeframe)
    if (other.server and other.server == history.server) or (clock_given and other.clock_assumed):
        other = dataclasses.replace(other, clock=history.clock, clock_assumed=history.clock_assumed)
    return dataclasses.replace(other, symbol=symbol)


def _offset_unknown(history: History) -> bool:
    """Hourly bars of a market that keeps New York's week show their offset, even where the rule is assumed."""
    known = instrument(history.symbol)
    keeps_week = known.kind in ("forex", "exotic", "metal") or (
        known.kind in ("index", "energy") and known.quote == "USD"
    )
    return history.clock_assumed and not (keeps_week and SECONDS[history.timeframe] <= HOUR)


def _covered_by(history: History, pair: History) -> History:
    """Leave out the bars for which `pair` has no price of the past week."""
    seconds, known = _seconds(history), _seconds(pair)
    covered = (seconds >= known[0]) & (seconds <= known[-1] + WEEK)
    if covered.all():
        return history
    if not covered.any():
        raise UserError(
            f"The histories of {history.symbol} and {pair.symbol} have no dates in common. Sync both."
        )
    note = f"{(~covered).sum():,} bars are left out because {pair.symbol} has no price to convert them at."
    bars = history.bars[covered].reset_index(drop=True)
    return dataclasses.replace(history, bars=bars, notes=(*history.notes, note))
