"""A stand-in terminal with several symbols, each of which ticks when the test says."""

import contextlib

import pandas as pd

from offline.core.timeframe import SECONDS
from tests.harness.terminal import Terminal, read_rows


class PortfolioTerminal(Terminal):
    """The chart is the first venue's. It starts with the bar before each venue's first closed.

    Of `Terminal`'s calls, those that name no symbol are about the chart's, unless they are made `on` another.
    A setting such as "GBPUSD closed" is that symbol's alone.
    """

    def __init__(self, venues, **settings):
        self.venues = {venue.symbol: venue for venue in venues}
        self.bars = {venue.symbol: venue.first - 1 for venue in venues}
        self.bar_seconds = SECONDS[venues[0].period.removeprefix("PERIOD_")]
        self.moment, self.forming = 0, []
        super().__init__(venues[0].joined(venues[1:]), **settings)

    def _open_markets(self):
        for symbol in sorted(self.venues, key=self._opened_at):
            self._add_symbol(self.venues[symbol])
            self.library.open_bar(self.bars[symbol], 0)
            self.library.close_bar(self.bar_seconds - 1)
        self.library.turn_to(self.venue.symbol.encode())

    def _opened_at(self, symbol, later_bars=0):
        return int(self.venues[symbol].times[self.bars[symbol] + later_bars])

    @contextlib.contextmanager
    def on(self, symbol):
        self.library.turn_to(symbol.encode())
        yield self
        self.library.turn_to(self.venue.symbol.encode())

    def next_moment(self, hidden_ticks=True):
        """End the bars that are forming, and return the symbols that have a bar at the next moment."""
        for symbol in self.forming if hidden_ticks else ():
            with self.on(symbol):
                self.library.close_bar(self.bar_seconds - 1)
        self.forming = []
        opens = {
            symbol: self._opened_at(symbol, 1)
            for symbol, venue in self.venues.items()
            if self.bars[symbol] + 1 < venue.stop
        }
        self.moment = min(opens.values(), default=self.moment)
        return [symbol for symbol, time in opens.items() if time == self.moment]

    def quote(self, symbol, seconds=0, move_points=0):
        """A tick `seconds` after the moment, of which the EA hears nothing yet. The first opens the symbol's bar."""
        with self.on(symbol):
            if symbol not in self.forming:
                self.forming.append(symbol)
                self.bars[symbol] += 1
                assert self._opened_at(symbol) == self.moment, f"{symbol} has no bar at this moment"
                self.library.open_bar(self.bars[symbol], seconds)
            self.library.quote(seconds, move_points, -1)

    def tick_of(self, symbol, seconds=0, move_points=0):
        """The terminal announces a tick of the chart's symbol. The EA has only its timer to find another's."""
        self.quote(symbol, seconds, move_points)
        self._deliver_tick("OnTick" if symbol == self.venue.symbol else "OnTimer")

    def timer(self, seconds):
        self.library.pass_time(self.moment + seconds)
        self._deliver_tick("OnTimer")

    def play(self, bars):
        """The next `bars` moments, with a tick at each open."""
        for _ in range(bars):
            for symbol in self.next_moment():
                self.tick_of(symbol)

    def end_test(self):
        self.next_moment()
        for symbol in self.venues:
            with self.on(symbol):
                self.close_by_hand("end of test")
        self.stop()

    def held_in(self, symbol, magic=None):
        with self.on(symbol):
            return self.held(magic)

    @property
    def net_lots(self):
        """Of each symbol that the EA has positions in."""
        held = {symbol: self.held_in(symbol) for symbol in self.bars}
        return {
            symbol: round(longs - shorts, 8) for symbol, (longs, shorts) in held.items() if longs or shorts
        }

    def deals_in(self, symbol) -> pd.DataFrame:
        with self.on(symbol):
            return self.deals

    def log_of(self, symbol):
        (content,) = (
            data for name, data in self.files.items() if name.startswith(f"Common\\goexplore\\{symbol}_")
        )
        return read_rows(content)
