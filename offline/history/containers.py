"""What a file holds, whatever it is packed or saved as: text, or typed columns."""

import gzip
import zipfile
from pathlib import Path
from typing import IO, Any, cast

import pandas as pd
from charset_normalizer import from_bytes
from pydantic_core import from_json

from offline.core.errors import UserError

TEXT, WORKBOOKS, JSON = (".csv", ".txt", ".tsv"), (".xlsx", ".xlsm"), (".json", ".jsonl", ".ndjson")
FEATHER = (".feather", ".arrow")
START_BYTES = 1 << 16
UNREAD = {
    "a workbook of an older or another kind. Save it as xlsx or CSV": (".xls", ".xlsb", ".ods", ".numbers"),
    "in a terminal's own format. Export its bars as CSV": (".hst", ".hcc", ".hc", ".fxt"),
    "a pickle or HDF5 file. Save it as Parquet or CSV": (".pkl", ".pickle", ".h5", ".hdf5"),
    "an archive other than zip or gzip. Unpack it": (".7z", ".rar", ".tar", ".bz2", ".xz", ".zst"),
}


def is_parquet(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PAR1" or path.suffix.lower() == ".parquet"


def _member(archive: zipfile.ZipFile) -> str:
    """The one file of bars. Vendors add a text file of notes, and macOS a hidden copy."""
    visible = [name for name in archive.namelist() if not Path(name).name.startswith(".")]
    for suffixes in ((".csv",), WORKBOOKS, TEXT, JSON):
        if names := [name for name in visible if name.lower().endswith(suffixes)]:
            if len(names) > 1:
                raise UserError(f"It holds {len(names)} files of data. Unpack it and give each with --file.")
            return names[0]
    raise UserError("It holds no CSV file. Unpack it and give the file of bars.")


def unpacked(path: Path) -> tuple[IO[bytes], str]:
    """The content, and the suffix that says what it is."""
    suffix = path.suffix.lower()
    if suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            name = _member(archive)
            return archive.open(name), Path(name).suffix.lower()
    if suffix == ".gz":
        return cast(IO[bytes], gzip.open(path)), Path(path.stem).suffix.lower()
    return path.open("rb"), suffix


def may_name(path: Path, word: bytes) -> bool:
    """False if the file is text whose start lacks this lower-case ASCII word. It spares decoding the file."""
    file, suffix = unpacked(path)
    with file:
        start = file.read(START_BYTES)
    return suffix not in TEXT or is_parquet(path) or word in start.replace(b"\0", b"").lower()


def _sheets(file: IO[bytes]) -> dict[str, str]:
    try:
        sheets = pd.read_excel(file, sheet_name=None, header=None, dtype=object, engine="openpyxl")
    except (KeyError, ValueError, TypeError, SyntaxError, OSError) as error:
        raise UserError(f"It is not a whole xlsx workbook ({str(error)[:120]}). Save it again.") from error
    return {str(name): cells.to_csv(sep="\t", header=False, index=False) for name, cells in sheets.items()}


def _frame(values: Any) -> pd.DataFrame:
    """Rows as lists, as freqtrade writes them; or any of the layouts of pandas' `to_json`."""
    if isinstance(values, dict) and {"columns", "data"} <= values.keys():
        return pd.DataFrame(values["data"], values.get("index"), values["columns"])
    if isinstance(values, dict) and len(lists := [v for v in values.values() if isinstance(v, list)]) == 1:
        return pd.DataFrame(lists[0])
    frame = pd.DataFrame(values)
    return frame.T if isinstance(values, dict) and frame.shape[1] > frame.shape[0] else frame


def _json_as_text(text: str, one_a_line: bool) -> str:
    try:
        frame = _frame(
            [from_json(line) for line in text.splitlines() if line] if one_a_line else from_json(text)
        )
    except (ValueError, TypeError) as error:
        raise UserError(f"It is not a JSON table of bars ({str(error)[:120]}). Save it as CSV.") from error
    has_names, has_index = (not isinstance(axis, pd.RangeIndex) for axis in (frame.columns, frame.index))
    return frame.to_csv(sep="\t", header=has_names, index=has_index)


def texts_in(path: Path) -> dict[str, str]:
    """The file as lines of separated cells; a workbook has a text for each sheet, by its name."""
    file, suffix = unpacked(path)
    with file:
        for kind, suffixes in UNREAD.items():
            if suffix in suffixes:
                raise UserError(f"It is {kind}.")
        if suffix in WORKBOOKS:
            return _sheets(file)
        decoded = from_bytes(file.read()).best()
    if decoded is None:
        raise UserError("It is not text, Parquet, Feather or an xlsx workbook. Export the bars as CSV.")
    return {"": _json_as_text(str(decoded), suffix != ".json") if suffix in JSON else str(decoded)}
