"""A report file as rows of text, and the numbers in that text."""

import re
import warnings
import zipfile
from datetime import datetime
from pathlib import Path

import charset_normalizer
import lxml.etree

from offline.core.errors import UserError

Row = list[str]

LARGEST_FILE_BYTES = 500 * 2**20
TIME_FORMAT = "%Y.%m.%d %H:%M:%S"
# Right-to-left languages wrap numbers in direction marks, and spaces come in several widths.
PLAIN = dict.fromkeys([0x061C, 0x200E, 0x200F, *range(0x202A, 0x202F), *range(0x2066, 0x206A)], "") | (
    dict.fromkeys([0xA0, 0x2009, 0x202F], " ")
)
MULTIPLES = {"K": 1e3, "M": 1e6}  # the terminal shortens large volumes


def shown_name(path: Path) -> str:
    """The file's name without the account number, which the terminal puts there."""
    return re.sub(r"\d{5,}", "#", path.name)


def require_small(path: Path, size_bytes: int) -> None:
    if size_bytes > LARGEST_FILE_BYTES:
        raise UserError(
            f"{shown_name(path)} holds more than {LARGEST_FILE_BYTES >> 20} MB, the most that reconcile reads. "
            "Test a shorter period."
        )


def read_rows(path: Path) -> list[Row]:
    """The table rows that are not empty; none if the file is neither a workbook nor a page."""
    rows = _workbook_rows(path) if zipfile.is_zipfile(path) else _page_rows(path)
    return [row for row in rows if any(row)]


def number(text: str) -> float:
    """An empty cell is 0. Raises ValueError."""
    plain = text.replace(" ", "").rstrip("%")
    if plain[-1:] in MULTIPLES:
        return round(float(plain[:-1]) * MULTIPLES[plain[-1]], 8)
    return float(plain or 0)


def decimals(text: str) -> int:
    return len(text.rstrip("% ").partition(".")[2])


def _plain(text: str) -> str:
    return (text if text.isascii() else text.translate(PLAIN)).strip()


def _page_rows(path: Path) -> list[Row]:
    text = str(charset_normalizer.from_path(path).best() or "")
    page = lxml.etree.HTML(text.encode(), lxml.etree.HTMLParser(encoding="utf-8", huge_tree=True))
    if page is None:
        return []
    return [
        [
            _plain("".join(cell.itertext()))
            for cell in row.iterchildren("td", "th")
            if cell.get("class") != "hidden"
        ]
        for row in page.iter("tr")
    ]


def _workbook_rows(path: Path) -> list[Row]:
    import openpyxl

    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # it has no default style
            require_small(path, sum(part.file_size for part in zipfile.ZipFile(file).infolist()))
            sheet = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets[0]
            sheet.reset_dimensions()
            return [[_cell_text(value) for value in row] for row in sheet.iter_rows(values_only=True)]
    except UserError:
        raise
    except Exception:  # openpyxl has no error of its own for a damaged or foreign archive
        return []


def _cell_text(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.8f}".rstrip("0").rstrip(".") if abs(value) < 1e6 else repr(round(value, 6))
    if isinstance(value, datetime):
        return value.strftime(TIME_FORMAT)
    return "" if value is None else _plain(str(value))
