"""Ticks from a file, read a batch at a time."""

import re
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bridge.sources.ticks import Collector, Ticks
from offline.core.clock import Clock
from offline.core.errors import UserError
from offline.history.containers import may_name
from offline.history.layout import find_columns
from offline.history.numbers import decimal_mark, to_numbers
from offline.history.table import DAMAGE, Table, open_table
from offline.history.times import is_date, is_dated, is_text, is_time_of_day, times_of

SIDES = ("bid", "ask")


def _names(header: list[str] | None) -> list[str]:
    return [re.sub(r"[\W_]", "", name.casefold()).removesuffix("price") for name in header or []]


def _tick_columns(header: list[str] | None, rows: list[list[str]]) -> dict[str, int]:
    """None at all for a table of bars, which may have a bid and an ask beside its four prices."""
    with suppress(UserError):
        find_columns(header, rows)
        return {}
    names = _names(header)
    if not set(SIDES) <= set(names):
        return {}
    columns = {role: names.index(role) for role in (*SIDES, "symbol") if role in names}
    cells = {
        at: cell for at, cell in enumerate(rows[0][: len(names)]) if re.search("date|time|^ts$|^$", names[at])
    }
    for role, fits in (("date", is_date), ("time", is_time_of_day)):
        if found := [at for at, cell in cells.items() if fits(cell)]:
            columns[role] = found[0]
    return columns


def _open(path: Path) -> AbstractContextManager[Table]:
    return open_table(path, _tick_columns, limited=False)


def is_tick_file(path: Path) -> bool:
    """False for a file that cannot be read at all, whose fault the reader of bars will name."""
    with suppress(UserError, OSError, *DAMAGE):
        if may_name(path, b"bid"):
            with _open(path) as table:
                return "bid" in table.columns
    return False


def symbols_in(path: Path) -> list[str]:
    """Those that the first rows name."""
    with _open(path) as table:
        return [name for name in dict.fromkeys(table.head("symbol")) if name]


def _tick_rows(batch: pa.Table, symbol: str | None) -> pa.Table:
    """Without empty rows, repeated headers and other symbols."""
    batch = batch.filter(is_dated(batch))
    if symbol and "symbol" in batch.column_names:
        return batch.filter(pc.equal(pc.utf8_trim_whitespace(batch["symbol"].cast(pa.string())), symbol))
    return batch


def _seconds(batch: pa.Table) -> tuple[np.ndarray, bool]:
    """Since 1970, and whether the file gives an offset, in which case they are in UTC."""

    def in_whole_seconds(role: str) -> pa.ChunkedArray:
        """Each distinct time is parsed once, and with their fractions all would be distinct."""
        cells = batch[role].cast(pa.string()) if role == "time" else batch[role]
        return pc.replace_substring_regex(cells, r"(:\d\d:\d\d)[.,:]\d+", r"\1") if is_text(cells) else cells

    roles = {"date", "time"}.intersection(batch.column_names)
    times = times_of(pa.table({role: in_whole_seconds(role) for role in roles}))
    seconds, offsets = times.wall.astype(np.int64), times.offset_seconds
    return (seconds, False) if offsets is None else (seconds - offsets.astype(np.int64), True)


def _quotes(batch: pa.Table, mark: str) -> pd.DataFrame:
    """NaN for an empty cell, which is a price that did not change, and 0 for one that is no number."""
    quotes = {}
    for side in SIDES:
        prices, unreadable = to_numbers(batch[side], mark)
        quotes[side] = prices.copy()
        quotes[side][unreadable] = 0
    return pd.DataFrame(quotes)


def _read(table: Table, symbol: str | None, start: datetime | None) -> Ticks:
    if "date" not in table.columns:
        raise UserError("It has no column of dates. Ticks need a time, a bid and an ask.")
    mark = decimal_mark(table.head(*SIDES), table.separator in (";", "\t"))
    earliest = np.datetime64(start or "1970", "s").astype(np.int64)
    collector, in_utc = Collector(), False
    standing: dict[str, float] = {}
    for whole_batch in table.batches:
        if not len(batch := _tick_rows(whole_batch, symbol)):
            continue
        seconds, in_utc = _seconds(batch)
        quotes = _quotes(batch, mark).assign(seconds=seconds).dropna(how="all", subset=SIDES)
        newest_first = seconds[0] > seconds[-1]
        quotes = quotes[::-1].ffill() if newest_first else quotes.ffill().fillna(standing)
        if len(quotes):
            standing = quotes.iloc[-1].dropna().to_dict()
        quotes = quotes[quotes["seconds"] >= earliest]
        collector.add(*(quotes[name].to_numpy() for name in ("seconds", *SIDES)))
    return replace(
        collector.ticks(),
        on_server_clock="flags" in _names(table.header),
        clock_label=Clock("utc", 0) if in_utc or table.says_utc else None,
    )


def read_tick_file(path: Path, symbol: str | None = None, start: datetime | None = None) -> Ticks:
    """The ticks from `start` on. Where the file has a column of symbols, only those of `symbol`."""
    try:
        with _open(path) as table:
            return _read(table, symbol, start)
    except UserError as error:
        raise UserError(f"Cannot read {path}. {error}") from error
