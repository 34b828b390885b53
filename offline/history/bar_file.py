"""A trader's file as rows of numbers, oldest first, one a time."""

import csv
import gzip
import re
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from offline.core.clock import Clock
from offline.core.errors import UserError
from offline.core.timeframe import MINUTE
from offline.history.catalogue import PRICES, instrument
from offline.history.clock_inference import clock_with_offsets
from offline.history.headers import is_terminals, spread_unit_in
from offline.history.layout import TICKS
from offline.history.numbers import decimal_mark, to_numbers
from offline.history.table import NO_BARS, Table, open_table, require_within_limit
from offline.history.times import to_times

TEXT_ROLES = ("date", "time", "symbol")


@dataclass(frozen=True)
class BarFile:
    bars: pd.DataFrame
    """Time and prices, and whichever of `tick_volume`, `spread` and asks the file has, as floats."""
    symbol: str | None
    clock_label: Clock | None
    notes: list[str]
    spread_unit: str | None
    """What the name of the spread column says."""
    from_terminal: bool
    """Whether the columns are those that a terminal writes."""


def _numeric(batch: pa.Table, mark: str) -> tuple[pa.Table, int]:
    """The rows that are bars, with numbers for text, and the count of those that lack a time or a price."""
    dated = batch["date"].is_valid()
    if pa.types.is_string(batch["date"].type) or pa.types.is_large_string(batch["date"].type):
        # Empty rows, repeated headers and totals have no date; a footer has nothing beside its text.
        dated = pc.match_substring_regex(batch["date"], r"^[^#]*\d").fill_null(False)
    undated = int(np.isfinite(to_numbers(batch["close"].filter(pc.invert(dated)), mark)[0]).sum())
    batch = batch if pc.all(dated).as_py() else batch.filter(dated)
    numbers, unreadable = {}, {}
    for role in batch.column_names:
        if role not in TEXT_ROLES:
            numbers[role], unreadable[role] = to_numbers(batch[role], mark)
    priced = np.isfinite([numbers[role] for role in PRICES]).sum(axis=0)
    for role, rows in unreadable.items():
        for row in rows:
            cell = batch[role][row].as_py()
            if priced[row] or re.fullmatch(r"[\d.,]+", cell):
                cause = "mangled by a spreadsheet" if re.fullmatch(r"[\d.,]+", cell) else "not a number"
                raise UserError(
                    f"The {role} of {batch['date'][row].as_py()} is {cell[:40]!r}, which is {cause}. "
                    "Mend that row, or export the file again."
                )
    whole = priced == len(PRICES)
    table = pa.table({role: numbers[role] if role in numbers else batch[role] for role in batch.column_names})
    return table if whole.all() else table.filter(whole), undated + int((~whole).sum())


def _one_symbol(rows: pa.Table, symbol: str | None) -> tuple[pa.Table, str | None]:
    if "symbol" not in rows.column_names:
        return rows, None
    cells = pc.utf8_trim_whitespace(rows["symbol"].cast(pa.string()))
    names = [name for name in cells.unique().to_pylist() if name]
    if len({name.casefold() for name in names}) <= 1:
        return rows, next((name.upper() if name.islower() else name for name in names), None)
    if symbol not in names:
        raise UserError(f"It holds several symbols ({', '.join(names[:8])}). Name one of them.")
    return rows.filter(pc.equal(cells, symbol)), symbol


def _in_order(bars: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    if not bars.time.is_monotonic_increasing:
        bars = bars.sort_values("time", kind="stable", ignore_index=True)
    steps = np.diff(bars.time.to_numpy().astype(np.int64))
    if ((steps > 0) & (steps < MINUTE)).sum() > 0.3 * len(bars):
        raise UserError(f"Its rows are seconds apart. {TICKS}")
    repeats = np.flatnonzero(steps == 0)
    if not len(repeats):
        return bars
    prices = bars[PRICES].to_numpy()
    differing = int((prices[repeats] != prices[repeats + 1]).any(axis=1).sum())
    first = bars.time.iloc[repeats[0]]
    if differing > max(0.2 * len(bars), 2):
        raise UserError(
            f"{differing:,} rows share a time with another but not its prices, the first at {first}. The times "
            "of day are lost, or the file holds ticks or several symbols. Export the bars again."
        )
    notes.append(
        f"Duplicates: {len(repeats):,} repeated times, the first at {first}, {differing:,} of them with "
        "other prices. The last of each is kept."
    )
    return bars.drop(index=repeats).reset_index(drop=True)


def _read(table: Table, symbol: str | None) -> BarFile:
    has_decimals = table.separator == ";" or instrument(symbol or "").kind in ("forex", "exotic", "energy")
    mark = decimal_mark([cell for role in PRICES for cell in table.head.get(role, [])], has_decimals)
    batches, skipped = [], 0
    for batch in table.batches:
        numeric, priceless = _numeric(batch, mark)
        batches.append(numeric)
        skipped += priceless
        require_within_limit(sum(map(len, batches)))
    rows, own_symbol = _one_symbol(pa.concat_tables(batches), symbol)
    if not len(rows):
        raise UserError(NO_BARS)
    notes = [f"Incomplete rows: {skipped:,} left out for lack of a time or a price."] if skipped else []
    if others := sum(map(len, batches)) - len(rows):
        notes.append(f"Other symbols than {own_symbol}: {others:,} rows are left out.")
    times = to_times(rows["date"], rows["time"] if "time" in rows.column_names else None)
    wall, label = times.wall, None
    if np.isnat(wall).any():
        raise UserError(
            f"{rows['date'][np.isnat(wall).argmax()].as_py()!r} is not a time. Mend or remove that row."
        )
    if times.offset_seconds is not None:
        label = clock_with_offsets(wall, times.offset_seconds)
        if label is None:
            wall, label = wall - times.offset_seconds.astype("timedelta64[s]"), Clock("utc", 0)
            notes.append("No clock rule fits the file's offsets from UTC, so its times are converted to UTC.")
    elif re.search(r"(?i)(gmt|utc)(?!\s*[-+]\d)", " ".join(table.header)):
        label = Clock("utc", 0)
    values = {role: rows[role].to_numpy() for role in rows.column_names if role not in TEXT_ROLES}
    bars = _in_order(pd.DataFrame({"time": wall} | values, copy=False), notes)
    spread_unit = spread_unit_in(table.names.get("spread", ""))
    # Without a name, a column is taken for the spread only in the layout of the terminal's export.
    from_terminal = is_terminals(table.header) or "spread" not in table.names
    return BarFile(bars, own_symbol, label, notes, spread_unit, from_terminal)


def read_bar_file(path: Path, symbol: str | None) -> BarFile:
    try:
        return _read(open_table(path), symbol)
    except (
        pa.ArrowException,
        csv.Error,
        EOFError,
        zlib.error,
        gzip.BadGzipFile,
        zipfile.BadZipFile,
    ) as error:
        raise UserError(f"It is damaged ({str(error)[:120]}). Copy or export it again.") from error
