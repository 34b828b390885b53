"""A stand-in terminal that runs one MQL5 program. It is one per process: a new one replaces the last."""

import ctypes
import enum
import functools
import io
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from bridge.deploy.expert import write_expert
from tests.harness.build import program_library, terminal_path
from tests.harness.onnx_host import OnnxHost
from tests.harness.translate import translate
from tests.harness.venue import rates_of

Mishap = enum.IntEnum(
    "Mishap",
    "NONE REQUOTE REJECTED TIMEOUT_LOST TIMEOUT_FILLED TIMEOUT_LATE DISCONNECTED_LATE DONE_LATE PLACED PARTIAL "
    "CRASH_LOST CRASH_LATE",
    start=0,
)
REQUEST_COLUMNS = ["time", "buy", "lots", "position", "sl", "tp", "owner", "unfilled", "code", "quote_age"]
REQUEST = np.dtype([(name, "f8") for name in REQUEST_COLUMNS])
DEAL_COLUMNS = ["time", "position", "type", "direction", "reason", "magic"]
DEAL_COLUMNS += ["volume", "price", "commission", "swap", "profit", "balance"]
REASON_REMOVE, REASON_CHARTCHANGE, REASON_PARAMETERS, REASON_ACCOUNT, REASON_CLOSE = 1, 3, 5, 6, 9


class ProgramStopped(Exception):
    """A critical error, such as an index out of range."""


@dataclass(frozen=True)
class Program:
    library: ctypes.CDLL
    values: dict

    @classmethod
    def of(cls, path):
        source, values = translate(path)
        return cls(program_library(source), values)

    @classmethod
    def expert(cls, model, edit=None):
        """The EA as it is deployed. `edit` is (file, old text, new text), to break it on purpose."""
        with tempfile.TemporaryDirectory() as folder:
            path = write_expert(model, Path(folder))
            if edit:
                file, old, new = edit
                text = path.with_name(file).read_text(encoding="ascii")
                assert old in text, f"{file} no longer has {old!r}"
                path.with_name(file).write_text(text.replace(old, new), encoding="ascii")
            return cls.of(path)


@functools.cache
def _library():
    library = ctypes.CDLL(str(terminal_path()))
    text, long, double, pointer = ctypes.c_char_p, ctypes.c_long, ctypes.c_double, ctypes.c_void_p
    for name, result, *parameters in (
        ("set_number", None, text, double),
        ("set_text", None, text, text, long),
        ("get_text", long, text, pointer),
        ("file_names", text),
        ("add_series", None, text, pointer, long),
        ("open_chart", None, text, text, long),
        ("add_symbol", None, text, text, long, pointer),
        ("pass_time", None, long),
        ("open_bar", None, long, long),
        ("quote", None, long, double, double),
        ("glide", None, double),
        ("quote_short_of_levels", double, double),
        ("equity", double),
        ("add_ticks", None, pointer, long),
        ("close_all", None, text, long),
        ("transfer", None, double),
        ("place", None, text, long, double, text),
        ("queue_mishap", None, long, long),
        ("held_lots", double, long, long),
    ):
        getattr(library, name).restype, getattr(library, name).argtypes = result, parameters
    return library


def read_rows(log_bytes):
    times = {"parse_dates": ["bar_time", "time"], "date_format": "%Y.%m.%d %H:%M:%S"}
    return pd.read_csv(io.BytesIO(log_bytes), dtype={"model": str, "comment": str}, **times)


class Terminal:
    """Starts at the open of the venue's first bar. `settings` override the venue's, and set the EA's inputs."""

    def __init__(self, venue, *, tester=False, **settings):
        self.venue, self.library, self.onnx = venue, _library(), OnnxHost()
        self.program, self.running, self.bar, self.deals_seen = None, False, venue.first, 0
        self.peak_equity = 0.0  # at a tick
        self.library.reset(*self.onnx.callbacks)
        self.set(**venue.settings | {"MQL_TESTER": tester} | settings)
        for name, rates in venue.series.items():
            self.library.add_series(name.encode(), rates.ctypes.data, len(rates))
        self.library.open_chart(venue.symbol.encode(), venue.period.encode(), venue.digits)
        self._open_markets()
        self.transfer(venue.deposit)

    def _open_markets(self):
        self._add_symbol(self.venue)
        self.library.open_bar(self.bar, 0)

    def _add_symbol(self, venue):
        self.library.add_symbol(
            venue.symbol.encode(), venue.period.encode(), venue.digits, venue.terms.ctypes.data
        )

    def set(self, **settings):
        """None removes a setting."""
        if "TERMINAL_CONNECTED" in settings:
            self.connected = settings["TERMINAL_CONNECTED"]
        for name, value in settings.items():
            if value is None:
                self.library.forget(name.encode())
            elif isinstance(value, list):
                self.set(**{f"{name} {index}": each for index, each in enumerate(value)})
                self.set(**{f"{name} count": len(value)})
            elif isinstance(value, str | bytes):
                data = value.encode() if isinstance(value, str) else value
                self.library.set_text(name.encode(), data, len(data))
            else:
                self.library.set_number(name.encode(), value)

    def is_set(self, name):
        return bool(self.library.is_set(name.encode()))

    def load(self, program):
        """Fresh globals and no open files, as after a crash."""
        self.program = program
        self.set(**program.values, removed=None, timer=None)
        self.library.close_files()
        self._call("load")

    def start(self, program=None):
        self.load(program or self.program)
        return self._initialise()

    def change_inputs(self, **inputs):
        """As the inputs dialog does: the program starts again, and its globals keep their values."""
        self.stop(REASON_PARAMETERS)
        self.set(**inputs)
        self._call("read_inputs")
        return self._initialise()

    def change_timeframe(self, timeframe):
        self.stop(REASON_CHARTCHANGE)
        self.library.show_period(f"PERIOD_{timeframe}".encode())
        return self._initialise()

    def change_symbol(self, symbol):
        self.stop(REASON_CHARTCHANGE)
        self.library.show_symbol(symbol.encode())
        if self._initialise() and (asked := self.said("asked_symbol")):
            self.set(asked_symbol=None)
            return self.change_symbol(asked)
        return self.running

    def stop(self, reason=REASON_REMOVE):
        if self.running:
            self._call("OnDeinit", reason)
        self.running = False

    def run_script(self, program):
        self.load(program)
        self._call("OnStart")

    def tick(self, seconds=0, move_points=0, spread_points=-1):
        self.library.quote(seconds, move_points, spread_points)
        self._deliver_tick()

    def glide(self, bid):
        """A tick at `bid`, reached without a gap: stops on the way fill at their levels."""
        self.library.glide(bid)
        self._deliver_tick()

    def _deliver_tick(self, handler="OnTick"):
        if not self.connected:
            return  # the market moves, and the program hears nothing
        self.peak_equity = max(self.peak_equity, self.equity)
        self._announce_trades()
        if self.running and (handler == "OnTick" or self.is_set("timer")):
            self._call(handler)
        self._announce_trades()

    def next_bar(self, hidden_ticks=True):
        """Go to the next bar's open, without a tick. Hidden ticks visit the bar's high and low first."""
        if hidden_ticks:
            self.library.finish_bar()
        self.bar += 1
        self.library.open_bar(self.bar, 0)

    def play(self, bars):
        """The next `bars` bars, a tick at each open."""
        for _ in range(bars):
            self.next_bar()
            self.tick()

    def end_test(self):
        self.library.finish_bar()
        self.close_by_hand("end of test")
        self.stop()

    def add_ticks(self, ticks):
        """The tick history: a frame of `time`, `bid` and `ask`, oldest first."""
        seconds = ticks["time"].to_numpy("datetime64[s]").astype(np.int64)
        records = np.rec.fromarrays([seconds, ticks["bid"], ticks["ask"]], formats=["i8", "f8", "f8"])
        self.library.add_ticks(records.ctypes.data, len(records))

    def serve(self, history):
        """The bars of a symbol that is not quoted."""
        rates = rates_of(history)
        self.library.add_series(
            f"{history.symbol} PERIOD_{history.timeframe}".encode(), rates.ctypes.data, len(rates)
        )

    def close_by_hand(self, comment="", magic=-1):
        self.library.close_all(comment.encode(), magic)

    def transfer(self, amount):
        self.library.transfer(amount)

    def place(self, magic, lots, symbol=None, comment=""):
        """Somebody else's order. Negative lots sell."""
        self.library.place((symbol or self.venue.symbol).encode(), magic, lots, comment.encode())

    def queue(self, *mishaps, delay_seconds=30):
        for mishap in mishaps:
            self.library.queue_mishap(mishap, delay_seconds)

    def held(self, magic=None):
        """Long and short lots."""
        magic = self.program.values["MODEL_MAGIC"] if magic is None else magic
        return self.library.held_lots(magic, 1), self.library.held_lots(magic, 0)

    def read(self, name):
        data = ctypes.c_void_p()
        size = self.library.get_text(name.encode(), ctypes.byref(data))
        return ctypes.string_at(data, size) if size else b""

    def said(self, channel):
        """What went to the journal, alerts, notifications or chart."""
        return self.read(channel).decode()

    @property
    def files(self):
        return {name: self.read(name) for name in self.library.file_names().decode().splitlines()}

    @property
    def log_bytes(self):
        (content,) = (data for name, data in self.files.items() if name.startswith("Common\\goexplore\\"))
        return content

    @property
    def log(self):
        return read_rows(self.log_bytes)

    @property
    def requests(self):
        """`owner` is the magic number of the position addressed; `unfilled` counts the symbol's orders still out."""
        return self._table(self.library.request_table).view(REQUEST)

    @property
    def equity(self):
        return self.library.equity()

    @property
    def positions(self):
        """Each position's identifier, magic number and lots, which are negative for a short."""
        return self._table(self.library.position_table).reshape(-1, 3).tolist()

    @property
    def stops(self):
        """Each position's stop loss and take profit."""
        return self._table(self.library.stop_table).reshape(-1, 2).tolist()

    @property
    def deals(self):
        deals = pd.DataFrame(
            self._table(self.library.deal_table).reshape(-1, len(DEAL_COLUMNS)), columns=DEAL_COLUMNS
        )
        deals["time"] = pd.to_datetime(deals["time"], unit="s")
        names = {"type": "buy sell", "direction": "in out in/out", "reason": "client expert sl tp so"}
        return deals.assign(
            **{name: deals[name].map(dict(enumerate(text.split()))) for name, text in names.items()}
        )

    def _table(self, function):
        data = ctypes.c_void_p()
        count = function(ctypes.byref(data))
        return np.frombuffer(ctypes.string_at(data, 8 * count) if count else b"")

    def _initialise(self):
        self.running = True
        if self._call("OnInit") != 0:
            self.stop()
        return self.running

    def _announce_trades(self):
        if self.running and self.deals_seen != (count := self.library.deal_count()):
            self.deals_seen = count
            self._call("OnTrade")

    def _call(self, handler, argument=0):
        result = getattr(self.program.library, handler)(argument)
        if fault := self.said("fault"):
            self.running = False
            self.set(fault=None)
            if fault != "crash":
                raise ProgramStopped(f"{handler}: {fault}")
        elif handler in ("OnTick", "OnTimer") and self.read("removed"):
            self.stop()
        return result
