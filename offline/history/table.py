"""A file's cells, in batches whose columns are named by what they hold."""

import csv
import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.dataset

from offline.core.errors import UserError
from offline.history.containers import FEATHER, is_parquet, texts_in, unpacked
from offline.history.layout import find_columns, header_row, is_data
from offline.history.numbers import is_number

MOST_BARS = 20_000_000
HEAD_LINES, LINE_CHARACTERS = 120, 1 << 15
BATCH_CHARACTERS, BATCH_ROWS = 1 << 24, 1 << 20
LINE_END = re.compile(r"\r\n?|\n")
LINE = re.compile(r"([^\r\n]+)[\r\n]*")
TEXT_ROLES = ("date", "time", "symbol")
SEPARATORS = "\t;,| "
DAMAGE = (pa.ArrowException, csv.Error, EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile)
NO_BARS = (
    "It holds no bars: no row has a date and prices. Give a CSV or Parquet file with a time, open, high, low and "
    "close, such as the terminal writes under View > Symbols > Bars > Export Bars."
)

FindColumns = Callable[[list[str] | None, list[list[str]]], dict[str, int]]
"""From a header, if there is one, and the first rows to each role's position."""


@dataclass(frozen=True)
class Table:
    header: list[str]
    first_rows: list[list[str]]
    columns: dict[str, int]
    """Each role's position."""
    separator: str
    batches: Iterator[pa.Table]

    def head(self, *roles: str) -> list[str]:
        """The first rows' cells in these roles."""
        places = [at for role, at in self.columns.items() if role in roles]
        return [row[at] for at in places for row in self.first_rows if at < len(row)]

    @property
    def says_utc(self) -> bool:
        return bool(re.search(r"(?i)(gmt|utc)(?!\s*[-+]\d)", " ".join(self.header)))


def require_within_limit(rows: int) -> None:
    if rows > MOST_BARS:
        raise UserError(
            f"It has more than {MOST_BARS:,} bars, the limit. Export a shorter period or a longer timeframe."
        )


def _cells(line: str, separator: str) -> list[str]:
    line = line.strip(" ") if separator == " " else line
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def _parse(text: str, separator: str, columns: dict[str, int], width: int) -> pa.Table:
    if separator == " ":
        text = re.sub(r"(?m)^ +| +$| +(?= )", "", LINE_END.sub("\n", text))
    elif '"' in text:
        text = text.replace(f'{separator} "', f'{separator}"')
    for numbers in (pa.float64(), pa.string()):  # plain numbers are read quickest
        types = {str(at): pa.string() if role in TEXT_ROLES else numbers for role, at in columns.items()}
        with suppress(pa.ArrowInvalid):
            return pyarrow.csv.read_csv(
                pa.BufferReader(text.encode()),
                pyarrow.csv.ReadOptions(column_names=list(map(str, range(width)))),
                pyarrow.csv.ParseOptions(delimiter=separator),
                pyarrow.csv.ConvertOptions(include_columns=list(types), column_types=types, null_values=[""]),
            ).rename_columns(list(columns))
    # Rows of unequal length: a footer, or trailing blanks left out.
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
    return Table(header or [], data, columns, separator, batches)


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


def _typed_table(file: pyarrow.dataset.Dataset, find: FindColumns) -> Table:
    head = file.head(HEAD_LINES, batch_size=HEAD_LINES)
    if not head:
        raise UserError(NO_BARS)
    rows = [["" if cell is None else str(cell) for cell in row.values()] for row in head.to_pylist()]
    columns = find(head.column_names, rows)

    def batches() -> Iterator[pa.Table]:
        wanted = {role: pyarrow.dataset.field(head.column_names[at]) for role, at in columns.items()}
        yield from map(pa.table, file.to_batches(wanted, batch_size=BATCH_ROWS, batch_readahead=0))

    return Table(head.column_names, rows, columns, "", batches())


def _count_lines(path: Path) -> int:
    with unpacked(path)[0] as file:
        return sum(block.count(b"\n") for block in iter(lambda: file.read(1 << 22), b""))


@contextmanager
def open_table(
    path: Path | pa.Table, find: FindColumns = find_columns, *, limited: bool = True
) -> Iterator[Table]:
    """Tick files are not `limited` to the most bars that a history may have."""
    try:
        if isinstance(path, pa.Table):
            require_within_limit(len(path))
            yield _typed_table(pyarrow.dataset.dataset(path), find)
        elif is_parquet(path) or path.suffix.lower() in FEATHER:
            file = pyarrow.dataset.dataset(path, format="parquet" if is_parquet(path) else "feather")
            if limited:
                require_within_limit(file.count_rows())
            yield _typed_table(file, find)
        else:
            if limited and path.stat().st_size > 20 * MOST_BARS:  # before all of it is in memory
                require_within_limit(_count_lines(path) - HEAD_LINES)
            yield _one_sheet(texts_in(path), find)
    except DAMAGE as error:
        raise UserError(f"It is damaged ({str(error)[:120]}). Copy or export it again.") from error
