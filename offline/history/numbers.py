"""Numbers as spreadsheets and data vendors spell them."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from offline.core.errors import UserError

DECORATION = "[\\s\u00a0\u202f'\u2019$€£¥]"
PLAIN = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
SCALES = {"K": "e3", "M": "e6", "B": "e9"}
MISSING = r"(?i)^(|-+|\.|null|none|nan|na|#?n/a)$"


def is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+|[KMB])?", re.sub(DECORATION, "", cell)))


def decimal_mark(prices: list[str], has_decimals: bool) -> str:
    """The mark in these cells. `has_decimals` says whether 157,484 can only be a little over 157."""
    cells = [re.sub(DECORATION, "", cell) for cell in prices if is_number(cell)]
    commas = [cell for cell in cells if "," in cell]
    if not commas:
        return "."
    for cell in commas:
        if "." in cell:
            return "." if cell.rindex(".") > cell.rindex(",") else ","
    if any(not re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+", cell) for cell in commas):
        return ","
    if any("." in cell or cell.count(",") > 1 for cell in cells):
        return "."
    if not has_decimals:
        raise UserError(
            f"The price {commas[0]} is ambiguous: its comma may mark decimals or thousands. "
            "Save the file with decimal points and no thousands separator."
        )
    return ","


def to_numbers(cells: pa.ChunkedArray, mark: str) -> tuple[np.ndarray, np.ndarray]:
    """The values, NaN where there is none, and the rows whose text is neither a number nor a blank."""
    if mark == "." or not pa.types.is_string(cells.type):
        try:
            return pc.cast(cells, pa.float64(), safe=False).to_numpy(), np.empty(0, np.int64)
        except pa.ArrowInvalid:
            pass
    text = pc.replace_substring_regex(cells.cast(pa.string()).fill_null(""), DECORATION, "")
    group = "." if mark == "," else ","
    grouped = pc.match_substring_regex(text, rf"^[1-9]\d{{0,2}}([{group}]\d{{3}})+([{mark}]\d*)?[KMB]?$")
    text = pc.replace_substring(pc.if_else(grouped, pc.replace_substring(text, group, ""), text), ",", ".")
    for letter, exponent in SCALES.items():
        text = pc.replace_substring(text, letter, exponent)
    plain = pc.match_substring_regex(text, PLAIN)
    unreadable = pc.invert(pc.or_(plain, pc.match_substring_regex(text, MISSING)))
    return pc.if_else(plain, text, None).cast(pa.float64()).to_numpy(), np.flatnonzero(unreadable.to_numpy())
