"""A trader's file as rows of numbers, oldest first, one a time."""

import re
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
from offline.history.headers import is_terminals, spread_column
from offline.history.history import seconds_of
from offline.history.layout import TICKS
from offline.history.numbers import decimal_mark, to_numbers
from offline.history.table import NO_BARS, TEXT_ROLES, Table, open_table, require_within_limit
from offline.history.times import is_dated, times_of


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
    dated = is_dated(batch)
    undated = int(np.isfinite(to_numbers(batch["close"].filter(pc.invert(dated)), mark)[0]).sum())
    batch = batch if pc.all(dated).as_py() else batch.filter(dated)
    parsed = {role: to_numbers(batch[role], mark) for role in batch.column_names if role not in TEXT_ROLES}
    priced = np.isfinite([parsed[role][0] for role in PRICES]).sum(axis=0)
    for role, (_, unreadable) in parsed.items():
        for row in unreadable:
            cell = batch[role][row].as_py()
            is_mangled = re.fullmatch(r"[\d.,]+", cell)
            if priced[row] or is_mangled:  # a footer has nothing beside its text
                raise UserError(
                    f"The {role} of {batch['date'][row].as_py()} is {cell[:40]!r}, which is "
                    f"{'mangled by a spreadsheet' if is_mangled else 'not a number'}. "
                    "Mend that row, or export the file again."
                )
    whole = priced == len(PRICES)
    table = pa.table(
        {role: parsed[role][0] if role in parsed else batch[role] for role in batch.column_names}
    )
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
    steps = np.diff(seconds_of(bars))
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


def _rows(table: Table, symbol: str | None, notes: list[str]) -> tuple[pa.Table, str | None]:
    """The bars of one symbol, and its name if the file gives it."""
    has_decimals = table.separator == ";" or instrument(symbol or "").kind in ("forex", "exotic", "energy")
    mark = decimal_mark(table.head(*PRICES), has_decimals)
    batches, skipped = [], 0
    for batch in table.batches:
        numeric, priceless = _numeric(batch, mark)
        batches.append(numeric)
        skipped += priceless
        require_within_limit(sum(map(len, batches)))
    rows, own_symbol = _one_symbol(pa.concat_tables(batches), symbol)
    if not len(rows):
        raise UserError(NO_BARS)
    if skipped:
        notes.append(f"Incomplete rows: {skipped:,} left out for lack of a time or a price.")
    if others := sum(map(len, batches)) - len(rows):
        notes.append(f"Other symbols than {own_symbol}: {others:,} rows are left out.")
    return rows, own_symbol


def read_bar_file(path: Path | pa.Table, symbol: str | None) -> BarFile:
    notes: list[str] = []
    with open_table(path) as table:
        rows, own_symbol = _rows(table, symbol, notes)
        times = times_of(rows)
    wall, label = times.wall, Clock("utc", 0) if table.says_utc else None
    if times.offset_seconds is not None:
        label = clock_with_offsets(wall, times.offset_seconds)
        if label is None:
            wall, label = wall - times.offset_seconds.astype("timedelta64[s]"), Clock("utc", 0)
            notes.append("No clock rule fits the file's offsets from UTC, so its times are converted to UTC.")
    # Each column's memory is freed for the next, which spares a long file much time.
    rows = rows.select([role for role in rows.column_names if role not in TEXT_ROLES])
    bars = rows.to_pandas(split_blocks=True, self_destruct=True, use_threads=False)
    bars.insert(0, "time", pd.Series(wall, copy=False))
    named = spread_column(table.header)
    # Without a name, a column is taken for the spread only in the layout of the terminal's export.
    from_terminal = is_terminals(table.header) or not named
    return BarFile(
        _in_order(bars, notes), own_symbol, label, notes, named[1] if named else None, from_terminal
    )
