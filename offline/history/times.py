"""Dates and times in any usual spelling. Each distinct date and time of day is parsed once."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from offline.core.errors import UserError
from offline.core.timeframe import DAY, HOUR, MINUTE
from offline.history.numbers import to_numbers

MONTH_NAMES = (
    "jan ene gen", "feb fev fév", "mar mär mrz", "apr abr avr", "may mai mag", "jun giu juin",
    "jul lug juil", "aug ago aoû", "sep set", "oct okt out ott", "nov", "dec dez dic déc",
)  # fmt: skip
MONTHS = {name: month for month, names in enumerate(MONTH_NAMES, 1) for name in names.split()}
STAMP = r"^(?P<date>[^:]*?)(?:[ T_,-]+(?P<time>\d\d?:.*)|[ T_](?P<compact>\d{6}(?:\d{3})?Z?|\d\d?\.\d\d))?$"
TIME = re.compile(
    r"(\d\d?)[:.](\d\d?)(?:[:.](\d\d?)(?:[.,:]\d+)?)?\s*(?:([ap])\.?m\.?)?\s*"
    r"(z|utc|gmt)?\s*(?:([-+])(\d\d?):?(\d\d)?)?",
    re.IGNORECASE,
)
# The formats of a `_plain_date`: those that can be read in one way only, and the others by their order.
SURE_FORMATS = ("%Y-%m-%d", "%Y-m%m-%d", "%d-m%m-%Y")
ORDERS = {
    "day first": ("%d-%m-%Y", "%d-%m-%y", "%d-m%m-%y"),
    "month first": ("%m-%d-%Y", "%m-%d-%y"),
    "year first": ("%y-%m-%d", "%y-m%m-%d"),
}
SPREADSHEET_EPOCH_DAYS = 25_569
ISO_ADVICE = "Save the file with dates as year-month-day, such as 2024-01-31 13:00."


@dataclass(frozen=True)
class Times:
    wall: np.ndarray
    """datetime64[s] as written."""
    offset_seconds: np.ndarray | None = None
    """How far ahead of UTC the file says that they are."""


def _plain_date(text: str) -> str | None:
    """The date's three numbers in their order, with an m before a month that was named: 31-m01-24."""
    if compact := re.fullmatch(r"((?:19|20)\d\d)(\d\d)(\d\d)", text.strip()):
        return "-".join(compact.groups())
    numbers = [str(int(digits)).zfill(max(len(digits), 2)) for digits in re.findall(r"\d{1,9}", text)]
    words = re.findall(r"[^\W\d_]{3,}", text.lower())
    months = [month for word in words if (month := MONTHS.get(word[:4]) or MONTHS.get(word[:3]))]
    if len(numbers) == 2 and months:
        numbers.insert(1, f"m{months[-1]:02}")
    plain = "-".join(numbers)
    is_whole = re.fullmatch(r"\d{4}-m?\d\d-\d\d|\d\d-m?\d\d-\d\d(\d\d)?", plain)
    return plain if is_whole and ":" not in text else None


def _is_counted(cell: str) -> bool:
    """Whether this is a count since 1970, a spreadsheet's day number, or digits down to the minute."""
    return bool(re.fullmatch(r"\d{9,19}([.,]0*)?|[2-6]\d{4}([.,]\d+)?|\d[.,]\d+[eE]\+?(09|1\d)", cell))


def is_date(cell: str) -> bool:
    stamp = re.match(STAMP, cell)
    return _is_counted(cell) or bool(stamp and _plain_date(stamp["date"]))


def has_time(cell: str) -> bool:
    stamp = re.match(STAMP, cell)
    return _is_counted(cell) or bool(stamp and (stamp["time"] or stamp["compact"]))


def is_time_of_day(cell: str) -> bool:
    return ":" in cell and bool(TIME.fullmatch(cell))


def _travel(days: np.ndarray) -> int:
    return int(abs(np.diff(days.astype(np.int64))).sum())


def _days(texts: list[str]) -> np.ndarray:
    """The dates, under the one order of day, month and year that fits them all."""
    plain = [_plain_date(text) for text in texts]
    if None in plain:
        raise UserError(f"{texts[plain.index(None)][:40]!r} is not a date. {ISO_ADVICE}")

    def parsed(*formats: str) -> np.ndarray:
        readings = [pd.to_datetime(plain, format=each, errors="coerce").to_numpy() for each in formats]
        return np.fmax.reduce(np.array(readings, "datetime64[D]"))

    sure = parsed(*SURE_FORMATS)
    if not np.isnat(sure).any():
        return sure
    unsure = texts[np.isnat(sure).argmax()]
    tried = {order: np.fmax(sure, parsed(*formats)) for order, formats in ORDERS.items()}
    order = min(tried, key=lambda order: (np.isnat(tried[order]).sum(), _travel(tried[order])))
    days = tried[order]
    if np.isnat(days).any():
        misfit = texts[np.isnat(days).argmax()]
        raise UserError(
            f"{misfit!r} is not a date with day and month in the order of the others. {ISO_ADVICE}"
        )
    if order == "year first":
        return days
    other = tried["month first" if order == "day first" else "day first"]
    has_rival = not np.isnat(other).any() and (other != days).any()
    # Nobody writes month.day.year with dots.
    if has_rival and not (order == "day first" and "." in unsure):
        raise UserError(
            f"The dates are ambiguous: {unsure!r} may have the day or the month first. {ISO_ADVICE}"
        )
    if 2 * _travel(np.where(np.isnat(other), days, other)) < _travel(days):
        raise UserError(
            f"Day and month are swapped in some dates, as a spreadsheet can leave them. Export again. {ISO_ADVICE}"
        )
    return days


def _time_of_day(text: str, compact_width: int) -> tuple[int, float]:
    """Seconds since midnight, and the offset from UTC (NaN if none is written)."""
    if compact := re.fullmatch(r"(\d*)(Z?)", text):
        digits = compact[1].zfill(compact_width).ljust(6, "0")
        text = f"{digits[:2]}:{digits[2:4]}:{digits[4:6]}{compact[2]}"
    match = TIME.fullmatch(text)
    if not match or int(match[1]) > 24 or int(match[2]) > 59:
        raise UserError(f"{text[:40]!r} is not a time of day. {ISO_ADVICE}")
    hour, minute, second, half, utc, sign, offset_hours, offset_minutes = match.groups()
    hours = int(hour) % 12 + 12 * (half.lower() == "p") if half else int(hour)
    offset = 0.0 if utc else np.nan
    if sign:
        offset = int(sign + "1") * (int(offset_hours) * HOUR + int(offset_minutes or 0) * MINUTE)
    return hours * HOUR + int(minute) * MINUTE + int(second or 0), offset


def _distinct(cells: pa.ChunkedArray) -> tuple[list[str], np.ndarray]:
    encoded = cells.cast(pa.string()).fill_null("").dictionary_encode().combine_chunks()
    return [text.strip() for text in encoded.dictionary.to_pylist()], encoded.indices.to_numpy()


def _counted(values: np.ndarray) -> Times:
    size = np.nanmedian(values)
    if 1.9e11 < size < 2.1e11 or 1.9e13 < size < 2.1e13:
        digits = pd.Series(values * (100 if size < 1e12 else 1)).astype("Int64").astype(str)
        return Times(pd.to_datetime(digits, format="%Y%m%d%H%M%S", errors="coerce").to_numpy("datetime64[s]"))
    if size < 1e5:
        # A day number with five decimals is only good to about a second.
        seconds = np.round((values - SPREADSHEET_EPOCH_DAYS) * DAY / 10) * 10
    else:
        seconds = np.floor(values / 1000.0 ** np.searchsorted([1e11, 1e14, 1e17], values) + 1e-4)
    wall = np.where(abs(seconds) < 1e11, seconds, np.nan).astype("datetime64[s]")
    # The terminal counts seconds on the server's clock; exchanges count finer units in UTC.
    return Times(wall, np.zeros(len(wall)) if size > 1e11 else None)


def _spelled(dates: pa.ChunkedArray, times_of_day: pa.ChunkedArray) -> Times:
    (days, day_rows), (clocks, clock_rows) = _distinct(dates), _distinct(times_of_day)
    width = max((len(text) for text in clocks if text.isdigit()), default=6)
    if width < 6:  # 930 is 09:30
        width += width % 2
    seconds, offsets = np.array([_time_of_day(text, width) for text in clocks]).T
    wall = _days(days).astype("datetime64[s]")[day_rows]
    wall += seconds.astype("timedelta64[s]")[clock_rows]
    return Times(wall, None if np.isnan(offsets).any() else offsets[clock_rows])


def _times(stamps: pa.ChunkedArray, times_of_day: pa.ChunkedArray | None) -> Times:
    if pa.types.is_timestamp(stamps.type) and times_of_day is None:
        index = pd.DatetimeIndex(stamps.to_pandas())
        wall = index.tz_localize(None)
        offsets = (wall - index.tz_convert(None)).total_seconds().to_numpy() if index.tz else None
        return Times(wall.to_numpy("datetime64[s]"), offsets)
    stamps = stamps.cast(pa.string()).fill_null("")
    first = stamps[0].as_py().strip()
    if _is_counted(first):
        counted = _counted(to_numbers(pc.replace_substring(stamps, ",", "."), ".")[0])
        if times_of_day is None:
            return counted
        stamps = pa.chunked_array([counted.wall.astype("datetime64[D]")])
    elif times_of_day is None or has_time(first):
        parts = pc.extract_regex(pc.utf8_trim_whitespace(stamps), STAMP)
        stamps = pc.coalesce(pc.struct_field(parts, "date"), stamps)
        if times_of_day is None:
            spellings = (pc.struct_field(parts, name) for name in ("time", "compact"))
            times_of_day = pc.binary_join_element_wise(*spellings, "")
    return _spelled(stamps, times_of_day)


def times_of(rows: pa.Table) -> Times:
    """From the column `date`, and `time` if there is one."""
    times = _times(rows["date"], rows["time"] if "time" in rows.column_names else None)
    if (unreadable := np.isnat(times.wall)).any():
        raise UserError(
            f"{rows['date'][unreadable.argmax()].as_py()!r} is not a time. Mend or remove that row."
        )
    return times


def is_text(cells: pa.ChunkedArray) -> bool:
    return cells.type in (pa.string(), pa.large_string())


def is_dated(rows: pa.Table) -> pa.ChunkedArray:
    """False for empty rows, comments, repeated headers and totals."""
    dates = rows["date"]
    # Comparing is far quicker than matching, and ":" is the character after "9".
    if not is_text(dates) or pc.all(pc.and_(pc.greater(dates, "0"), pc.less(dates, ":"))).as_py():
        return dates.is_valid()
    return pc.match_substring_regex(dates, r"^[^#]*\d").fill_null(False)
