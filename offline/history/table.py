"""A file's cells, in batches whose columns are named by what they hold."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.ipc
import pyarrow.parquet as pq

from offline.core.errors import UserError
from offline.history.containers import FEATHER, is_parquet, texts_in, unpacked
from offline.history.layout import find_columns, header_row, is_data
from offline.history.numbers import is_number

MOST_BARS = 20_000_000
HEAD_LINES, LINE_CHARACTERS = 120, 1 << 15
BATCH_CHARACTERS, BATCH_ROWS = 1 << 24, 1 << 20
LINE_END = re.compile(r"\r\n?|\n")
LINE = re.compile(r"([^\r\n]+)[\r\n]*")
SEPARATORS = "\t;,| "
NO_BARS = (
    "It holds no bars: no row has a date and prices. Give a CSV or Parquet file with a time, open, high, low and "
    "close, such as the terminal writes under View > Symbols > Bars > Export Bars."
)

FindColumns = Callable[[list[str] | None, list[list[str]]], dict[str, int]]
"""From a header, if there is one, and the first rows to each role's position."""


@dataclass(frozen=True)
class Table:
    header: list[str]
    head: dict[str, list[str]]
    """The first rows' cells, by role."""
    separator: str
    batches: Iterator[pa.Table]
    names: dict[str, str]
    """The header's name for each role."""


def require_within_limit(rows: int) -> None:
    if rows > MOST_BARS:
        raise UserError(
            f"It has more than {MOST_BARS:,} bars, the limit. Export a shorter period or a longer timeframe."
        )


def _cells(line: str, separator: str) -> list[str]:
    line = line.strip(" ") if separator == " " else line
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def _head(columns: dict[str, int], rows: list[list[str]]) -> dict[str, list[str]]:
    return {role: [row[at] for row in rows if at < len(row)] for role, at in columns.items()}


def _names(columns: dict[str, int], header: list[str] | None) -> dict[str, str]:
    return {role: header[at] for role, at in columns.items() if header and at < len(header)}


def _parse(text: str, separator: str, columns: dict[str, int], width: int) -> pa.Table:
    names = [str(at) for at in range(width)]
    wanted = [str(at) for at in columns.values()]
    if separator == " ":
        text = re.sub(r"(?m)^ +| +$| +(?= )", "", LINE_END.sub("\n", text))
    elif '"' in text:
        text = text.replace(f'{separator} "', f'{separator}"')
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(text.encode()),
            pyarrow.csv.ReadOptions(column_names=names),
            pyarrow.csv.ParseOptions(delimiter=separator),
            pyarrow.csv.ConvertOptions(
                include_columns=wanted, column_types=dict.fromkeys(wanted, pa.string())
            ),
        )
        return table.rename_columns(list(columns))
    except pa.ArrowInvalid:  # rows of unequal length: a footer, or trailing blanks left out
        rows = list(csv.reader(io.StringIO(text, newline=None), delimiter=separator))
    for row in rows:
        if any(map(is_number, row[width:])):
            raise UserError(
                f"The row {separator.join(row)[:80]!r} has more cells than the others. Mend or remove it."
            )
    cells = {role: [row[at] if at < len(row) else "" for row in rows] for role, at in columns.items()}
    return pa.table(cells, pa.schema(dict.fromkeys(columns, pa.string())))


def _separator(lines: list[str]) -> str:
    def prices_found(separator: str) -> int:
        rows = (_cells(line, separator) for line in lines)
        return sum(min(sum(map(is_number, row)), 4) for row in rows if is_data(row))

    return max((mark for mark in SEPARATORS if mark in "".join(lines)), key=prices_found, default=",")


def _slices(text: str, start: int) -> Iterator[str]:
    """`text` from `start` on, in batches of whole lines."""
    while start < len(text):
        line_end = LINE_END.search(text, start + BATCH_CHARACTERS)
        stop = line_end.end() if line_end else len(text)
        yield text[start:stop]
        start = stop


def _text_table(text: str, find: FindColumns) -> Table:
    lines = list(islice(LINE.finditer(text), HEAD_LINES))
    cut_lines = [line[1][:LINE_CHARACTERS].removeprefix("\ufeff") for line in lines]
    separator = _separator(cut_lines)
    rows = [_cells(line, separator) for line in cut_lines]
    data_at = [at for at, row in enumerate(rows) if is_data(row)]
    if not data_at:
        raise UserError(NO_BARS)
    if (header_at := header_row(rows, data_at)) is not None and header_at < data_at[-1]:
        data_at = [at for at in data_at if at > header_at or len(rows[at]) == len(rows[data_at[-1]]) > 4]
    header = None if header_at is None else rows[header_at]
    data = [rows[at] for at in data_at]
    columns = find(header, data)
    width = max(map(len, [*data, header or []]))
    slices = _slices(text, lines[data_at[0]].start())
    batches = (_parse(part.removeprefix("\ufeff"), separator, columns, width) for part in slices)
    return Table(header or [], _head(columns, data), separator, batches, _names(columns, header))


def _one_sheet(sheets: dict[str, str], find: FindColumns) -> Table:
    tables, faults = {}, []
    for name, text in sheets.items():
        try:
            tables[name] = _text_table(text, find)
        except UserError as fault:
            faults.append(fault)
    if len(tables) > 1:
        raise UserError(
            f"Several of its sheets hold bars ({', '.join(tables)}). Save each as a file of its own."
        )
    if not tables:
        raise next((fault for fault in faults if str(fault) != NO_BARS), UserError(NO_BARS))
    return next(iter(tables.values()))


def _typed_table(
    header: list[str], batches: Callable[[int], Iterable[pa.RecordBatch]], find: FindColumns
) -> Table:
    """`batches` reads the file from its start, so many rows at a time."""
    first = next(iter(batches(HEAD_LINES)), None)
    if not first:
        raise UserError(NO_BARS)
    rows = [
        ["" if cell is None else str(cell) for cell in row]
        for row in zip(*(column.to_pylist() for column in first.columns), strict=True)
    ]
    columns = find(header, rows)
    tables = (
        pa.table({role: batch.column(at) for role, at in columns.items()}) for batch in batches(BATCH_ROWS)
    )
    return Table(header, _head(columns, rows), "", tables, _names(columns, header))


def _parquet_table(path: Path, find: FindColumns, limited: bool) -> Table:
    def batches(rows: int) -> Iterator[pa.RecordBatch]:
        with pq.ParquetFile(path) as file:
            yield from file.iter_batches(rows)

    with pq.ParquetFile(path) as file:
        if limited:
            require_within_limit(file.metadata.num_rows)
        return _typed_table(file.schema_arrow.names, batches, find)


def _count_lines(path: Path) -> int:
    with unpacked(path)[0] as file:
        return sum(block.count(b"\n") for block in iter(lambda: file.read(1 << 22), b""))


def open_table(path: Path, find: FindColumns = find_columns, *, limited: bool = True) -> Table:
    """Tick files are not `limited` to the most bars that a history may have."""
    if is_parquet(path):
        return _parquet_table(path, find, limited)
    if path.suffix.lower() in FEATHER:
        with path.open("rb") as file:
            whole = pyarrow.ipc.open_file(file).read_all()
        return _typed_table(whole.column_names, whole.to_batches, find)
    if limited and path.stat().st_size > 20 * MOST_BARS:  # before all of it is in memory
        require_within_limit(_count_lines(path) - HEAD_LINES)
    return _one_sheet(texts_in(path), find)
