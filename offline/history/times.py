"""Dates and times in any usual spelling. Each distinct date and time of day is parsed once."""

import re
from dataclasses import dataclass
from datetime import date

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
SPREADSHEET_EPOCH_DAYS = 25_569
ISO_ADVICE = "Save the file with dates as year-month-day, such as 2024-01-31 13:00."


@dataclass(frozen=True)
class Times:
    wall: np.ndarray
    """datetime64[s] as written, NaT where a row has none."""
    offset_seconds: np.ndarray | None = None
    """How far ahead of UTC the file says that they are."""


def _date_fields(text: str) -> tuple[int, int, int, str] | None:
    """Three numbers, and the orders (such as "dmy mdy") that they may be in."""
    text = re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", text.strip().lower())
    if compact := re.fullmatch(r"((?:19|20)\d\d)(\d\d)(\d\d)", text):
        return int(compact[1]), int(compact[2]), int(compact[3]), "ymd"
    numbers = re.findall(r"\d+", text)
    words = re.findall(r"[^\W\d_]{3,}", text)
    months = [month for word in words if (month := MONTHS.get(word[:4]) or MONTHS.get(word[:3]))]
    if len(numbers) == 2 and months:
        numbers.insert(1, str(months[-1]))
    elif len(numbers) != 3 or ":" in text:
        return None
    orders = {(4, 2): "ymd", (2, 4): "dmy mdy", (2, 2): "dmy mdy ymd"}.get(
        (max(len(numbers[0]), 2), max(len(numbers[2]), 2))
    )
    if not orders or len(numbers[1]) > 2:
        return None
    return int(numbers[0]), int(numbers[1]), int(numbers[2]), orders.replace(" mdy", "") if months else orders


def _is_counted(cell: str) -> bool:
    """Whether this is a count since 1970, a spreadsheet's day number, or digits down to the minute."""
    return bool(re.fullmatch(r"\d{9,19}([.,]0*)?|[2-6]\d{4}([.,]\d+)?|\d[.,]\d+[eE]\+?(09|1\d)", cell))


def is_date(cell: str) -> bool:
    stamp = re.match(STAMP, cell)
    return _is_counted(cell) or bool(stamp and _date_fields(stamp["date"]))


def has_time(cell: str) -> bool:
    stamp = re.match(STAMP, cell)
    return _is_counted(cell) or bool(stamp and (stamp["time"] or stamp["compact"]))


def is_time_of_day(cell: str) -> bool:
    return ":" in cell and bool(TIME.fullmatch(cell))


def _day(fields: tuple[int, int, int, str], order: str) -> int | None:
    """Days since 1970. A spelling that allows only one order is read in that order."""
    orders = fields[3].split()
    if order not in orders and len(orders) > 1:
        return None
    year, month, day = (fields[:3][(order if order in orders else orders[0]).index(part)] for part in "ymd")
    if year < 100:
        year += 2000 if year < 70 else 1900
    try:
        return (date(year, month, day) - date(1970, 1, 1)).days
    except ValueError:
        return None


def _days(texts: list[str]) -> list[int]:
    """Days since 1970, under the one order of day, month and year that fits all the dates."""
    fields = []
    for text in texts:
        if not (parts := _date_fields(text)):
            raise UserError(f"{text[:40]!r} is not a date. {ISO_ADVICE}")
        fields.append(parts)
    unsure = next((text for text, parts in zip(texts, fields, strict=True) if " " in parts[3]), None)
    tried = {
        order: [_day(parts, order) for parts in fields]
        for order in ("dmy", "mdy", "ymd")[: 3 if unsure else 1]
    }
    valid = {
        order: [day for day in days if day is not None] for order, days in tried.items() if None not in days
    }
    if not valid:
        nearest = min(tried.values(), key=lambda days: days.count(None))
        raise UserError(
            f"{texts[nearest.index(None)]!r} is not a date with day and month in the order of the others. {ISO_ADVICE}"
        )

    def travel(days: list[int]) -> int:
        return int(np.abs(np.diff(days)).sum())

    order = min(valid, key=lambda order: travel(valid[order]))
    if not unsure or order == "ymd":
        return valid[order]
    other = tried["mdy" if order == "dmy" else "dmy"]
    swapped = [own if day is None else day for day, own in zip(other, valid[order], strict=True)]
    # Nobody writes month.day.year with dots.
    if None not in other and swapped != valid[order] and not (order == "dmy" and "." in unsure):
        raise UserError(
            f"The dates are ambiguous: {unsure!r} may have the day or the month first. {ISO_ADVICE}"
        )
    if 2 * travel(swapped) < travel(valid[order]):
        raise UserError(
            f"Day and month are swapped in some dates, as a spreadsheet can leave them. Export again. {ISO_ADVICE}"
        )
    return valid[order]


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


def to_times(stamps: pa.ChunkedArray, times_of_day: pa.ChunkedArray | None) -> Times:
    if pa.types.is_timestamp(stamps.type) and times_of_day is None:
        index = pd.DatetimeIndex(stamps.to_pandas())
        wall = index.tz_localize(None)
        offsets = (wall - index.tz_convert(None)).total_seconds().to_numpy() if index.tz else None
        return Times(wall.to_numpy("datetime64[s]"), offsets)
    stamps = pc.utf8_trim_whitespace(stamps.cast(pa.string()).fill_null(""))
    if _is_counted(stamps[0].as_py()):
        from_digits = to_numbers(pc.replace_substring(stamps, ",", "."), ".")[0]
        counted = _counted(from_digits)
        if times_of_day is None:
            return counted
        stamps = pa.chunked_array([counted.wall.astype("datetime64[D]")]).cast(pa.string())
    if times_of_day is None or has_time(stamps[0].as_py()):
        parts = pc.extract_regex(stamps, STAMP)
        stamps = pc.coalesce(pc.struct_field(parts, "date"), stamps)
        if times_of_day is None:
            times_of_day = pc.binary_join_element_wise(*(pc.struct_field(parts, at) for at in (1, 2)), "")
    dates, date_rows = _distinct(stamps)
    clocks, clock_rows = _distinct(times_of_day)
    width = max((len(text) for text in clocks if text.isdigit()), default=6)
    parsed = np.array([_time_of_day(text, width + width % 2 * (width < 6)) for text in clocks])
    seconds = np.array(_days(dates), np.int64)[date_rows] * DAY + parsed[:, 0].astype(np.int64)[clock_rows]
    offsets = None if np.isnan(parsed[:, 1]).any() else parsed[clock_rows, 1]
    return Times(seconds.astype("datetime64[s]"), offsets)
