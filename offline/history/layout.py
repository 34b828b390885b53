"""Which column of a table holds what, from its header and its first rows."""

import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa

from offline.core.errors import UserError
from offline.history.catalogue import PRICES
from offline.history.headers import PLACEHOLDER, TIME_NAME, named_columns, plain
from offline.history.numbers import decimal_mark, is_number, to_numbers
from offline.history.times import has_time, is_date, is_time_of_day

HOW_TO_EXPORT = "In the terminal choose View > Symbols > Bars, request the period, and press Export Bars."
TICKS = f"It holds ticks, not bars. {HOW_TO_EXPORT}"


def _is_header(row: list[str]) -> bool:
    if any(map(is_number, row[1:3])):
        return False
    return len(named_columns(row).keys() & set(PRICES)) >= 2 or {"bid", "ask"} <= set(map(plain, row))


def header_row(rows: list[list[str]], data_at: list[int]) -> int | None:
    """The row that names prices, or else the last above the data that has a word over nearly every column."""
    if (known := next((at for at, row in enumerate(rows) if _is_header(row)), None)) is not None:
        return known
    width = sum(map(bool, rows[data_at[-1]]))
    for at in reversed(range(data_at[0])):
        words = [cell for cell in rows[at] if cell and not is_number(cell) and not is_date(cell)]
        if len(words) >= max(width - 2, 3) and len(rows[at]) <= len(rows[data_at[-1]]) + 1:
            return at
    return None


def is_data(row: list[str]) -> bool:
    return sum(map(is_number, row)) >= 2 and any(map(is_date, row))


def _mostly(rows: list[list[str]], at: int, test: Callable[[str], bool]) -> bool:
    return 2 * sum(at < len(row) and test(row[at]) for row in rows) > len(rows)


def _time_columns(rows: list[list[str]], among: list[int]) -> dict[str, int]:
    dates = [at for at in among if _mostly(rows, at, is_date)]
    if not dates:
        return {}
    # A row number can pass for a spreadsheet's day number.
    dates.sort(key=lambda at: _mostly(rows, at, lambda cell: len(cell) == 5))
    if clocks := [at for at in among if _mostly(rows, at, is_time_of_day)]:
        return {"date": dates[0], "time": clocks[0]}
    timed = [at for at in dates if any(has_time(row[at]) for row in rows if at < len(row))]
    return {"date": (timed or dates)[0]}


def _by_position(rows: list[list[str]], width: int) -> dict[str, int]:
    """Without a header: the time, open, high, low, close and volume, as every vendor orders them."""
    first = next(at for at in range(width) if _mostly(rows, at, is_date) or at == width - 1)
    columns = _time_columns(rows, [first, first + 1])
    if not columns:
        return {}
    start = max(columns.values()) + 1
    if start == first + 1 and _mostly(rows, first, lambda cell: not has_time(cell)) and width - start > 4:
        padded = [row[start] for row in rows if start < len(row)]
        if all(re.fullmatch(r"\d{4}00", cell) for cell in padded):
            columns["time"], start = start, start + 1
    numeric = [at for at in range(start, width) if _mostly(rows, at, is_number)]
    if len(numeric) < len(PRICES):
        raise UserError(
            f"It has fewer than four prices a row, so it may hold ticks or closes alone. {HOW_TO_EXPORT}"
        )
    columns |= dict(zip([*PRICES, "tick_volume"], numeric, strict=False))
    if len(numeric) == 7 and "time" in columns:  # the terminal's export, without its header
        columns["spread"] = numeric[-1]
    return columns


def _says_nothing(header: list[str], rows: list[list[str]], width: int) -> bool:
    """Whether the names are mere numbering, or foreign words over columns that can only be a bar's."""
    if named_columns(header).keys() & set(PRICES):
        return False
    if all(PLACEHOLDER.fullmatch(plain(name)) for name in header):
        return True
    if "".join(header).isascii():
        return False
    columns = _by_position(rows, width)
    if not columns or any(header[columns[role]].isascii() for role in PRICES if columns[role] < len(header)):
        return False
    cells = [[row[columns[role]] for row in rows if len(row) == width] for role in PRICES]
    mark = decimal_mark([cell for column in cells for cell in column], has_decimals=True)
    opens, highs, lows, closes = (
        to_numbers(pa.chunked_array([column], pa.string()), mark)[0] for column in cells
    )
    enclosed = (highs >= np.maximum(opens, closes)) & (lows <= np.minimum(opens, closes))
    opens_at_close = abs(opens[1:] - closes[:-1]) <= abs(closes[1:] - closes[:-1]) / 2
    return bool(len(opens) > 1 and enclosed.mean() > 0.95 and opens_at_close.mean() > 0.6)


def _require_prices(header: list[str], columns: dict[str, int], width: int) -> None:
    if missing := [role for role in PRICES if columns.get(role, width) >= width]:
        if {"bid", "ask"} & set(map(plain, header)):
            raise UserError(TICKS)
        listed = " or ".join(filter(None, [", ".join(missing[:-1]), missing[-1]]))
        raise UserError(
            f"It has no {listed} column: its header has {', '.join(header[:12])}. Bars need columns "
            "named time, open, high, low and close, for one symbol."
        )


def _by_name(header: list[str], rows: list[list[str]], width: int) -> dict[str, int]:
    first_price = min((at for role, at in named_columns(header).items() if role in PRICES), default=0)
    if len(header) < width and _mostly(rows, first_price, lambda cell: ":" in cell or not is_number(cell)):
        header = [header[0], *header]  # one name stands over two leading columns
    columns, names = named_columns(header), dict(enumerate(map(plain, header)))
    _require_prices(header, columns, width)
    free = [at for at in range(width) if at not in columns.values()]
    timed = [at for at in free if TIME_NAME.search(names.get(at, "")) and "close" not in names[at]]
    outer = [at for at in free if at < first_price or at == width - 1]
    found = _time_columns(rows, timed) or _time_columns(rows, outer)
    if found.keys() == {"date"} and not _mostly(rows, found["date"], has_time):
        hours = [at for at in timed if names[at] in ("time", "hour") and at != found["date"]]
        if digits := [at for at in hours if _mostly(rows, at, str.isdigit)]:
            found["time"] = digits[0]
    return columns | found


def find_columns(header: list[str] | None, rows: list[list[str]]) -> dict[str, int]:
    """The position of `date`, the four prices, and whichever other roles the table has."""
    width = max(map(len, rows))
    if header is None or _says_nothing(header, rows, width):
        columns = _by_position(rows, width)
    else:
        columns = _by_name(header, rows, width)
    if "date" not in columns:
        raise UserError("It has no column of dates. Bars need a time, open, high, low and close.")
    return {role: at for role, at in columns.items() if at < width}
