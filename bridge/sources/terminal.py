"""Bars from a running terminal."""

import calendar
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bridge.sources.connection import Terminal
from bridge.sources.margin import margin_rate
from bridge.sources.source import Request
from bridge.sources.terms import read_terms
from offline.core.clock import TRADING_CLOCK
from offline.core.errors import UserError
from offline.core.progress import Progress, silent
from offline.core.timeframe import DAY, SECONDS, timeframe_name
from offline.history import History
from offline.history.catalogue import instrument, mention, same_instrument
from offline.history.history import COLUMNS, seconds_of
from offline.history.reader import overridden, settings_in, with_inferred_clock
from offline.history.sidecar import specify
from offline.history.table import MOST_BARS

DEFAULT_SYMBOL, DEFAULT_TIMEFRAME = "EURUSD", "H1"
PAGE_BARS, OVERLAP_BARS = 20_000, 200
PAUSE_SECONDS = 1.0
QUIET_PASSES, STALE_PASSES, MOST_PASSES = 2, 10, 120
RAISE_LIMIT = "Raise Tools > Options > Charts > Max bars in chart, restart the terminal and sync again"


@dataclass
class TerminalSource:
    terminal: Terminal
    specification: Path | None = None
    progress: Progress = silent

    def _names(self) -> list[str]:
        return [symbol.name for symbol in self.terminal.require("symbols_get")]

    def _symbol_info(self, name: str) -> Any:
        if self.terminal.ask("symbol_info", name) is None:
            core = (mention(name) or name).casefold()
            near = [
                other for other in self._names() if core in other.casefold() or same_instrument(name, other)
            ]
            remedy = (
                f"It has {', '.join(near[:20])}. Name the one" if near else "See View > Symbols for the one"
            )
            raise UserError(f"The broker has no symbol named {name}. {remedy} that your account trades.")
        self.terminal.require("symbol_select", name, True)
        return self.terminal.require("symbol_info", name)

    def identify(self, request: Request) -> tuple[str, str]:
        timeframe = timeframe_name(request.timeframe or DEFAULT_TIMEFRAME)
        return self._symbol_info(request.symbol or DEFAULT_SYMBOL).name, timeframe

    def sibling(self, symbol: str, names: tuple[str, ...]) -> str | None:
        offered = self._names()
        alike = [symbol.replace(mention(symbol) or symbol, name) for name in names]
        if exact := [name for name in alike if name in offered]:
            return exact[0]
        candidates = [other for other in offered if instrument(other).name in names]
        return candidates[0] if len(candidates) == 1 else None

    def _pages(self, symbol: str, timeframe: str, span: tuple[int, int], page_bars: int) -> list[np.ndarray]:
        """The bars that open within `span`, as far as they are ready, newest page first."""
        first, last = span
        pages: list[np.ndarray] = []
        code = self.terminal.constant(f"TIMEFRAME_{timeframe}")
        while last >= first:
            count = min(page_bars, 2 * OVERLAP_BARS * 4 ** len(pages))  # an update needs only a short page
            rates = self.terminal.ask("copy_rates_from", symbol, code, last, count)
            if rates is None and self.terminal.last_error[0] not in (1, -1, -2, -4):
                raise self.terminal.failure(f"read the bars of {symbol}")
            # Where nothing is left, the terminal may answer with a bar from outside the request.
            if rates is None or not len(rates := rates[rates["time"] <= last]):
                break
            pages.append(rates[rates["time"] >= first])
            last = int(rates["time"][0]) - 1
            if sum(map(len, pages)) > MOST_BARS:
                raise UserError(f"{symbol} has more than {MOST_BARS:,} bars, the limit. Give a later --from.")
        return pages

    def _rates(
        self, symbol: str, timeframe: str, spans: list[tuple[int, int]], max_bars: int
    ) -> tuple[np.ndarray, bool]:
        """The bars within `spans` once the terminal stops adding to them, and whether it did stop."""
        page_bars, seen, quiet = max(min(PAGE_BARS, max_bars - 1), 1), None, 0
        for _ in range(MOST_PASSES):
            pages = [page for span in spans for page in self._pages(symbol, timeframe, span, page_bars)]
            rates = np.concatenate(pages[::-1]) if pages else np.empty(0, [("time", "i8")])
            self.progress(f"Reading {symbol}", len(rates), len(rates) + page_bars)
            quiet = quiet + 1 if len(rates) == seen else 0
            seen, error = len(rates), self.terminal.last_error
            # A quote newer than the newest bar means that the recent bars are still on their way.
            quote = self.terminal.require("symbol_info", symbol).time
            current = len(rates) > 1 and quote < rates["time"][-1] + 2 * SECONDS[timeframe]
            self.terminal.last_error = error
            if quiet >= (QUIET_PASSES if current else STALE_PASSES):
                self.progress(f"Reading {symbol}", 1, 1)
                return rates, current
            time.sleep(PAUSE_SECONDS)
        return rates, False

    def fetch(self, request: Request, stored: History | None) -> History:
        symbol, timeframe = self.identify(request)
        info, account = self.terminal.info(), self.terminal.require("account_info")
        start = max(calendar.timegm(request.start.timetuple()), 0) if request.start else 0
        # Times are the server's, as plain seconds. Its clock is less than a day ahead of UTC.
        end = max(int(time.time()), self._symbol_info(symbol).time) + 2 * DAY
        spans = [(start, end)]
        if stored:
            held = seconds_of(stored.bars)
            spans = [(int(held[-OVERLAP_BARS:][0]), end), (start, int(held[0]) - 1)]
        rates, complete = self._rates(symbol, timeframe, spans, info.maxbars)
        if len(rates) < 2:
            if self.terminal.last_error[0] in (-1, -2) and not len(rates):
                raise self.terminal.failure(f"read the bars of {symbol}")
            raise UserError(
                f"The terminal has no closed {timeframe} bars of {symbol} for that period. Check that it is "
                "connected, open the symbol's chart, or give an earlier --from."
            )
        if self.terminal.require("account_info").server != account.server:
            raise UserError("The terminal changed to another server during the sync. Sync again.")
        # The newest bar is still forming, or may be: the next sync brings it.
        bars = pd.DataFrame({name: rates[name][:-1] for name in COLUMNS})
        bars = bars.astype({"time": "datetime64[s]", "tick_volume": "int64", "spread": "int64"})
        bars = bars.drop_duplicates("time", keep="last", ignore_index=True)
        values, notes = read_terms(self.terminal, self._symbol_info(symbol), account)
        served = len(rates)
        if stored and stored.server in ("", account.server):
            if rates["time"][0] > held[-1]:
                raise UserError(
                    f"The terminal's bars begin at {bars.time.iloc[0]}, after the stored ones end, which would "
                    f"leave a gap. {RAISE_LIMIT}, or give another --out."
                )
            served = len(np.union1d(held, rates["time"]))
        oldest = min(rates["time"][0], held[0]) if stored else rates["time"][0]
        if served >= 0.99 * info.maxbars and oldest > start + max(4 * DAY, SECONDS[timeframe]):
            notes.append(f"The terminal's limit of {info.maxbars:,} bars cut the history. {RAISE_LIMIT}.")
        if not info.connected:
            notes.append("The terminal is not connected to its server, so recent bars may be missing.")
        elif not complete:
            notes.append("The terminal was still downloading history. Sync again later for the rest.")
        origin = f"the terminal's specification of {symbol}"
        specification = specify(symbol, bars, values, origin)
        if rate := margin_rate(self.terminal, symbol, specification, float(rates["close"][-1])):
            specification = specify(symbol, bars, values | {"margin_rate": rate}, origin)
        history = History(
            symbol, timeframe, bars, specification, TRADING_CLOCK, True, tuple(notes), account.server
        )
        return overridden(
            with_inferred_clock(history), settings_in(self.specification), str(self.specification)
        )
