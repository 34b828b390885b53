"""The EA's folder: its sources, and the files that `model_files.py` makes of a model."""

import re
from importlib import resources
from pathlib import Path

from bridge.deploy.model_files import MODEL_FILE, Value, constants, header, resource_files
from offline.model.folder import Model

EXPERT_FILE, EXPORT_SCRIPT_FILE = "GoExplore.mq5", "ExportHistory.mq5"


def write_expert(model: Model, folder: Path) -> Path:
    """Fill an existing empty folder, and return the file that MetaEditor compiles."""
    for name, content in resource_files(model).items():
        (folder / name).write_bytes(content)
    for name in (EXPERT_FILE, *re.findall(r'^#include "(.+)"', _source(EXPERT_FILE), re.MULTILINE)):
        _write(folder / name, header(model) if name == MODEL_FILE else _source(name))
    return folder / EXPERT_FILE


def write_export_script(folder: Path) -> Path:
    """Write the history export script, for a terminal's `MQL5/Scripts`."""
    _write(folder / EXPORT_SCRIPT_FILE, _source(EXPORT_SCRIPT_FILE))
    return folder / EXPORT_SCRIPT_FILE


def expert_inputs(model: Model) -> dict[str, Value]:
    """The EA's inputs and their defaults, as `Inputs.mqh` declares them."""
    known = constants(model)
    readers = {
        "double": float,
        "int": int,
        "long": int,
        "bool": "true".__eq__,
        "string": lambda text: text[1:-1],
    }
    declared = re.findall(r"^input (\w+) +(\w+) += (.+?);", _source("Inputs.mqh"), re.MULTILINE)
    return {
        name: known[default] if default in known else readers[kind](default)  # type: ignore[operator]
        for kind, name, default in declared
    }


def tester_log_path(symbol: str, timeframe: str, magic: int) -> Path:
    """Where a tester run leaves its log, under the terminal's `Common/Files`. `symbol` is the broker's name."""
    safe = re.sub(r'[\\/:*?"<>|]', "-", symbol)
    return Path("goexplore", f"{safe}_{timeframe}_{magic}_tester.csv")


def _source(name: str) -> str:
    return resources.files("bridge.mql5").joinpath(name).read_text(encoding="ascii")


def _write(path: Path, text: str) -> None:
    path.write_text(text, encoding="ascii", newline="\r\n")
