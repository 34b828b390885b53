"""A text or Parquet file's cells, in batches whose columns are named by what they hold."""

import csv
import gzip
import io
import re
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, cast

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from charset_normalizer import from_bytes

from offline.errors import UserError
from offline.history.layout import find_columns, is_data, is_header
from offline.history.numbers import is_number

MOST_BARS = 20_000_000
HEAD_BYTES, HEAD_LINES, BATCH_CHARACTERS = 1 << 16, 120, 1 << 24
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


def require_within_limit(rows: int) -> None:
    if rows > MOST_BARS:
        raise UserError(
            f"It has more than {MOST_BARS:,} bars, the limit. Export a shorter period or a longer timeframe."
        )


def is_parquet(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PAR1" or path.suffix.lower() == ".parquet"


def _open(path: Path) -> IO[bytes]:
    suffix = path.suffix.lower()
    if suffix in (".xlsx", ".xls", ".ods"):
        raise UserError("It is a workbook. Save its sheet as CSV.")
    if suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if name.lower().endswith(".csv")]
            if len(names) != 1:
                raise UserError(f"It holds {len(names)} CSV files. Unpack it and give one.")
            return archive.open(names[0])
    return cast(IO[bytes], gzip.open(path)) if suffix == ".gz" else path.open("rb")


def _cells(line: str, separator: str) -> list[str]:
    line = line.strip(" ") if separator == " " else line
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def _head(columns: dict[str, int], rows: list[list[str]]) -> dict[str, list[str]]:
    return {role: [row[at] for row in rows if at < len(row)] for role, at in columns.items()}


def _parse(text: str, separator: str, columns: dict[str, int], width: int) -> pa.Table:
    names = [str(at) for at in range(width)]
    wanted = [str(at) for at in columns.values()]
    if separator == " ":
        text = re.sub(r"(?m)^ +| +$| +(?= )", "", text)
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
        rows = list(csv.reader(io.StringIO(text), delimiter=separator))
    for row in rows:
        if any(map(is_number, row[width:])):
            raise UserError(
                f"The row {separator.join(row)[:80]!r} has more cells than the others. Mend or remove it."
            )
    cells = {role: [row[at] if at < len(row) else "" for row in rows] for role, at in columns.items()}
    return pa.table(cells, pa.schema(dict.fromkeys(columns, pa.string())))


def _text_table(path: Path, find: FindColumns, limited: bool) -> Table:
    with _open(path) as file:
        start = file.read(HEAD_BYTES)
        if limited and path.stat().st_size > 10 * MOST_BARS:
            require_within_limit(sum(block.count(b"\n") for block in iter(lambda: file.read(1 << 22), b"")))
    if not (decoded := from_bytes(start).best()):
        raise UserError(NO_BARS)
    lines = re.split(r"\r\n?|\n", str(decoded))[: -1 if len(start) == HEAD_BYTES else None][:HEAD_LINES]

    def prices_found(separator: str) -> int:
        rows = (_cells(line, separator) for line in lines)
        return sum(min(sum(map(is_number, row)), 4) for row in rows if is_data(row))

    separator = max((mark for mark in SEPARATORS if mark in str(decoded)), key=prices_found, default=",")
    rows = [_cells(line, separator) for line in lines]
    header_at = next((at for at, row in enumerate(rows) if is_header(row)), None)
    data_at = [at for at, row in enumerate(rows) if is_data(row)]
    if header_at is not None and data_at and header_at < data_at[-1]:
        data_at = [at for at in data_at if at > header_at or len(rows[at]) == len(rows[data_at[-1]]) > 4]
    if not data_at:
        raise UserError(NO_BARS)
    header = None if header_at is None else rows[header_at]
    data = [rows[at] for at in data_at]
    columns = find(header, data)
    width = max(map(len, [*data, header or []]))

    def batches() -> Iterator[pa.Table]:
        with io.TextIOWrapper(_open(path), decoded.encoding, errors="replace") as text:
            for _ in range(data_at[0]):
                text.readline()
            while batch := text.read(BATCH_CHARACTERS) + text.readline():
                yield _parse(batch.removeprefix("\ufeff"), separator, columns, width)

    return Table(header or [], _head(columns, data), separator, batches())


def _parquet_table(path: Path, find: FindColumns, limited: bool) -> Table:
    with pq.ParquetFile(path) as file:
        if limited:
            require_within_limit(file.metadata.num_rows)
        header = file.schema_arrow.names
        first = next(file.iter_batches(HEAD_LINES), None)
    if not first:
        raise UserError(NO_BARS)
    rows = [
        ["" if cell is None else str(cell) for cell in row]
        for row in zip(*(column.to_pylist() for column in first.columns), strict=True)
    ]
    columns = find(header, rows)

    def batches() -> Iterator[pa.Table]:
        with pq.ParquetFile(path) as file:
            for batch in file.iter_batches(1 << 20):
                yield pa.table({role: batch.column(at) for role, at in columns.items()})

    return Table(header, _head(columns, rows), "", batches())


def open_table(path: Path, find: FindColumns = find_columns, *, limited: bool = True) -> Table:
    """Tick files are not `limited` and run to gigabytes, so only one batch is ever in memory."""
    return (_parquet_table if is_parquet(path) else _text_table)(path, find, limited)
