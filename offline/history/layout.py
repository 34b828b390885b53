"""Which column of a table holds what, from its header and its first rows."""

import re
from collections.abc import Callable

from offline.errors import UserError
from offline.history.numbers import is_number
from offline.history.times import has_time, is_date, is_time_of_day
from offline.market.catalogue import PRICES

# Best first.
NAMES = {
    "open": "open bidopen openbid openprice o bido apertura abertura eröffnung ouverture откр открытие 始値 开盘",
    "high": "high bidhigh highbid highprice h bidh max máximo máxima hoch haut plushaut макс 高値 高 最高",
    "low": "low bidlow lowbid lowprice l bidl min mínimo mínima tief bas plusbas мин 安値 低 最低",
    "close": "close bidclose closebid closeprice closelast c bidc last price adjclose cierre fechamento último "
    "schluss zuletzt clôture dernier цена закрытие 終値 收盘",
    "tick_volume": "tickvolume tickvol ticks tickqty volume vol v realvolume volumen объём",
    "spread": "spread spreadpoints spreadpts",
    "ask": "askopen openask asko",
    "symbol": "symbol ticker instrument pair",
}
TIME_NAME = re.compile(
    r"date|time|^(dt.*|t|ts|unix|epoch|data|datum|day|fecha|hora|hour|heure|zeit|uhrzeit|дата|время)$"
)
HOW_TO_EXPORT = "In the terminal choose View > Symbols > Bars, request the period, and press Export Bars."
TICKS = f"It holds ticks, not bars. {HOW_TO_EXPORT}"


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", re.sub(r"(?<=\w)\s*[(\[].*[)\]]", "", name.casefold()))


def _named(header: list[str]) -> dict[str, int]:
    names = [_plain(name) for name in header]
    columns = {}
    for role, spellings in NAMES.items():
        found = [names.index(name) for name in spellings.split() if name in names]
        if not found and role in PRICES:
            # Such as EURUSD.Open or ('Open', 'EURUSD=X').
            found = [at for at, name in enumerate(header) if role in re.split(r"[\W_]+", name.casefold())]
            found = [at for at in found if not TIME_NAME.search(names[at])]
            found = found if len(found) == 1 else []
        if found:
            columns[role] = found[0]
    return columns


def is_header(row: list[str]) -> bool:
    if any(map(is_number, row[1:3])):
        return False
    return len(_named(row).keys() & set(PRICES)) >= 2 or {"bid", "ask"} <= set(map(_plain, row))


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
    clocks = [at for at in among if _mostly(rows, at, is_time_of_day)]
    if clocks:
        return {"date": dates[0], "time": clocks[0]}
    return {
        "date": next(
            (at for at in dates if any(has_time(row[at]) for row in rows if at < len(row))), dates[0]
        )
    }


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


def find_columns(header: list[str] | None, rows: list[list[str]]) -> dict[str, int]:
    """The position of `date`, the four prices, and whichever other roles the table has."""
    width = max(map(len, rows))
    if header is None:
        columns = _by_position(rows, width)
    else:
        columns = _named(header)
        start = min((columns[role] for role in PRICES if role in columns), default=0)
        if len(header) < width and _mostly(rows, start, lambda cell: ":" in cell or not is_number(cell)):
            header = [header[0], *header]  # one name stands over two leading columns
            columns = _named(header)
        names = [_plain(name) for name in header]
        if missing := [role for role in PRICES if columns.get(role, width) >= width]:
            if {"bid", "ask"} & set(names):
                raise UserError(TICKS)
            raise UserError(
                f"It has no {' or '.join(missing)} column. Bars need a time, open, high, low and close."
            )
        free = [at for at in range(width) if at not in columns.values()]
        timed = [
            at for at in free if at < len(names) and TIME_NAME.search(names[at]) and "close" not in names[at]
        ]
        found = _time_columns(rows, timed) or _time_columns(
            rows, [at for at in free if at < start or at == width - 1]
        )
        if found and "time" not in found and not _mostly(rows, found["date"], has_time):
            digits = [at for at in timed if names[at] in ("time", "hour") and _mostly(rows, at, str.isdigit)]
            if digits := [at for at in digits if at != found["date"]]:
                found["time"] = digits[0]
        columns |= found
    if "date" not in columns:
        raise UserError("It has no column of dates. Bars need a time, open, high, low and close.")
    return {role: at for role, at in columns.items() if at < width}
