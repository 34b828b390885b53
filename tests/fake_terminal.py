"""A stand-in for the MetaTrader5 package, with the habits that its users report.

In this process:    FakeTerminal({"EURUSD": bars}).install(monkeypatch)
In a subprocess:    subprocess.run(command, env=FakeTerminal({"EURUSD": bars}).environment(folder))

`bars` is a DataFrame with the store's columns. Its last row is the bar that is still forming.
`ticks`, likewise by symbol, has the columns time, bid and ask.
"""

import os
import pickle
import sys
from collections import namedtuple
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

import numpy as np

RATES = np.dtype(
    {
        "names": ["time", "open", "high", "low", "close", "tick_volume", "spread", "real_volume"],
        "formats": ["<i8", "<f8", "<f8", "<f8", "<f8", "<u8", "<i4", "<u8"],
    }
)
TICKS = np.dtype(
    {
        "names": ["time", "bid", "ask", "last", "volume", "time_msc", "flags", "volume_real"],
        "formats": ["<i8", "<f8", "<f8", "<f8", "<u8", "<i8", "<u4", "<f8"],
    }
)
TIMEFRAMES = (
    {f"M{count}": count for count in (1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30)}
    | {f"H{count}": 0x4000 | count for count in (1, 2, 3, 4, 6, 8, 12)}
    | {"D1": 0x4000 | 24, "W1": 0x8000 | 1, "MN1": 0xC000 | 1}
)
SYMBOL = {
    "digits": 5, "point": 1e-5, "chart_mode": 0, "trade_calc_mode": 0, "trade_contract_size": 100_000.0,
    "trade_tick_value": 1.0, "trade_tick_size": 1e-5, "volume_min": 0.01, "volume_max": 200.0, "volume_step": 0.01,
    "swap_mode": 1, "swap_long": -8.25, "swap_short": 2.5, "swap_rollover3days": 3, "margin_initial": 0.0,
    "margin_hedged": 50_000.0, "margin_hedged_use_leg": False,
}  # fmt: skip
ACCOUNT = {
    "login": 87654321, "name": "Pat Trader", "server": "Fake-Demo", "company": "Fake Ltd", "currency": "USD",
    "leverage": 100, "trade_mode": 0, "margin_mode": 2, "margin_so_mode": 0, "margin_so_so": 30.0,
    "trade_allowed": True, "trade_expert": True, "fifo_close": False,
}  # fmt: skip
TERMINAL = {
    "connected": True, "trade_allowed": True, "build": 5660, "name": "MetaTrader 5", "path": "C:\\MetaTrader 5",
    "data_path": "C:\\MetaTrader 5", "commondata_path": "C:\\Common",
}  # fmt: skip
DEAL = {"symbol": "EURUSD", "type": 0, "entry": 0, "volume": 1.0, "price": 1.1, "commission": 0.0, "fee": 0.0}
SUCCESS, NO_LINK = (1, "Success"), (-10004, "No IPC connection")


def _record(values):
    return namedtuple("Info", values)(**values)


def _are_dates(*moments):
    """The package refuses numpy's integers."""
    return all(isinstance(moment, int | datetime) for moment in moments)


def _seconds(moment):
    """Like the package, this shifts a naive datetime by the computer's zone."""
    return int(moment.timestamp()) if isinstance(moment, datetime) else moment


@dataclass
class FakeTerminal:
    bars: dict
    timeframe: str = "H1"
    max_bars: int = 100_000
    symbols: dict = field(default_factory=dict)
    """Changes to `symbol_info`, by symbol."""
    account: dict = field(default_factory=dict)
    terminal: dict = field(default_factory=dict)
    deals: list = field(default_factory=list)
    ticks: dict = field(default_factory=dict)
    margins: dict = field(default_factory=dict)
    """The margin of a lot, by symbol."""
    profit_rate: float = 1.0
    """Deposit currency for one unit of the profit currency."""
    lazy_bars: int | None = None
    """Old history arrives so many bars at a time, each time a request finds its end."""
    stale_requests: int = 0
    """So many requests are answered without the newest 100 bars."""
    empty_answer: str = "none"
    """What an empty window gives: none, empty or stray (a bar from outside it)."""
    failures: dict = field(default_factory=dict)
    """The `last_error` with which a call fails, by its name."""
    calls: list = field(default_factory=list)
    bars_served: int = 0
    most_ticks_served: int = 0
    started: tuple = ()
    """The path and the named arguments of `initialize`."""

    COPY_TICKS_ALL, COPY_TICKS_INFO, COPY_TICKS_TRADE = -1, 1, 2

    def __post_init__(self):
        self._error, self._open, self._selected, self._downloads = SUCCESS, False, set(), 0
        for name, code in TIMEFRAMES.items():
            setattr(self, f"TIMEFRAME_{name}", code)

    def install(self, monkeypatch):
        monkeypatch.setitem(sys.modules, "MetaTrader5", self)
        monkeypatch.setattr("bridge.sources.terminal.PAUSE_SECONDS", 0.0)
        return self

    def environment(self, folder):
        """Environment variables under which `import MetaTrader5` gives a copy of this terminal."""
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        state = {name: getattr(self, name) for name in self.__dataclass_fields__}
        (folder / "MetaTrader5.py").write_text(
            Path(__file__).read_text(encoding="utf-8")
            + f"\nsys.modules[__name__] = FakeTerminal(**pickle.loads({pickle.dumps(state)!r}))\n",
            encoding="utf-8",
        )
        paths = [str(folder), *filter(None, [os.environ.get("PYTHONPATH")])]
        return os.environ | {"PYTHONPATH": os.pathsep.join(paths)}

    def _works(self, call):
        self.calls.append(call)
        self._error = self.failures.get(call, SUCCESS if self._open or call == "initialize" else NO_LINK)
        return self._error == SUCCESS

    def _fail(self, code, text):
        self._error = (code, text)

    def _times(self, symbol):
        return self.bars[symbol].time.to_numpy("datetime64[s]").astype(np.int64)

    def _symbol(self, name):
        currencies = {"currency_base": name[:3], "currency_profit": name[3:6], "currency_margin": name[:3]}
        quoted = int(self._times(name)[-1]) + 30 if name in self._selected and len(self.bars[name]) else 0
        return _record(SYMBOL | currencies | {"name": name, "time": quoted} | self.symbols.get(name, {}))

    def initialize(self, path=None, /, **login):
        self.started = (path, login)
        self._open = self._works("initialize")
        return self._open

    def shutdown(self):
        self.calls.append("shutdown")
        self._open = False

    def last_error(self):
        return self._error

    def version(self):
        return (500, self.terminal_info().build, "1 Jan 2026") if self._works("version") else None

    def terminal_info(self):
        if self._works("terminal_info"):
            return _record(TERMINAL | {"maxbars": self.max_bars} | self.terminal)
        return None

    def account_info(self):
        return _record(ACCOUNT | self.account) if self._works("account_info") else None

    def symbols_get(self):
        return tuple(map(self._symbol, self.bars)) if self._works("symbols_get") else None

    def symbol_info(self, symbol, /):
        if not self._works("symbol_info"):
            return None
        return self._symbol(symbol) if symbol in self.bars else self._fail(-4, "Terminal: Not found")

    def symbol_select(self, symbol, enable=None, /):
        self._selected.add(symbol)
        return self._works("symbol_select") and symbol in self.bars

    def history_deals_get(self, date_from, date_to, /):
        return (
            tuple(_record(DEAL | deal) for deal in self.deals) if self._works("history_deals_get") else None
        )

    def copy_rates_from(self, symbol, timeframe, date_from, count, /):
        if not self._works("copy_rates_from"):
            return None
        if not _are_dates(date_from) or count >= self.max_bars or timeframe not in TIMEFRAMES.values():
            return self._fail(-2, "Terminal: Invalid params")
        if symbol not in self._selected or timeframe != TIMEFRAMES[self.timeframe]:
            return self._fail(-4, "Terminal: Not found")
        times = self._times(symbol)
        ready = (
            self.max_bars if self.lazy_bars is None else min(self.max_bars, self._downloads * self.lazy_bars)
        )
        oldest, newest = max(len(times) - ready, 0), len(times) - 100 * (self.stale_requests > 0)
        self.stale_requests -= 1
        stop = min(int(np.searchsorted(times, _seconds(date_from), "right")), newest)
        rows = slice(max(stop - count, oldest), stop)
        if stop <= oldest:
            self._downloads += 1
            if self.empty_answer == "none":
                return None
            rows = slice(oldest, oldest + (self.empty_answer == "stray"))
        rates = np.zeros(len(times[rows]), RATES)
        rates["time"] = times[rows]
        for name in RATES.names[1:-1]:
            rates[name] = self.bars[symbol][name].to_numpy()[rows]
        self.bars_served += len(rates)
        return rates

    def copy_ticks_range(self, symbol, date_from, date_to, flags, /):
        if not self._works("copy_ticks_range"):
            return None
        if not _are_dates(date_from, date_to):
            return self._fail(-2, "Terminal: Invalid params")
        if symbol not in self.ticks or flags == self.COPY_TICKS_TRADE:
            return None if self.empty_answer == "none" else np.zeros(0, TICKS)
        milliseconds = self.ticks[symbol].time.to_numpy("datetime64[ms]").astype(np.int64)
        rows = (milliseconds >= 1000 * _seconds(date_from)) & (milliseconds <= 1000 * _seconds(date_to))
        ticks = np.zeros(rows.sum(), TICKS)
        ticks["time"], ticks["time_msc"] = milliseconds[rows] // 1000, milliseconds[rows]
        for name in ("bid", "ask"):
            ticks[name] = self.ticks[symbol][name].to_numpy()[rows]
        self.most_ticks_served = max(self.most_ticks_served, len(ticks))
        return ticks

    def order_calc_margin(self, action, symbol, volume, price, /):
        if not self._works("order_calc_margin"):
            return None
        return (
            round(volume * self.margins[symbol], 2)
            if symbol in self.margins
            else self._fail(-1, "Call failed")
        )

    def order_calc_profit(self, action, symbol, volume, price_open, price_close, /):
        if not self._works("order_calc_profit"):
            return None
        gain = (price_close - price_open) * (-1 if action else 1)
        return round(gain * volume * self._symbol(symbol).trade_contract_size * self.profit_rate, 2)

    def order_send(self, request, /):
        raise AssertionError("goexplore must never send an order")
