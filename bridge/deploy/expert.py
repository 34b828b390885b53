"""The EA's folder: its sources, the graph, and `Model.mqh` with the model's constants and test vectors."""

import calendar
import re
import textwrap
import zlib
from importlib import resources
from pathlib import Path

from offline.core import contract, rules
from offline.core.clock import TRADING_CLOCK
from offline.core.errors import UserError
from offline.core.timeframe import HOUR, timeframe_name
from offline.model.folder import GRAPH_FILE, Model

EXPERT_FILE, MODEL_FILE, EXPORT_SCRIPT_FILE = "GoExplore.mq5", "Model.mqh", "ExportHistory.mq5"

Value = bool | int | float | str


def write_expert(model: Model, folder: Path) -> Path:
    """Fill an existing empty folder, and return the file that MetaEditor compiles."""
    header = _model_header(model)
    for name in (EXPERT_FILE, *re.findall(r'^#include "(.+)"', _source(EXPERT_FILE), re.MULTILINE)):
        _write(folder / name, header if name == MODEL_FILE else _source(name))
    (folder / GRAPH_FILE).write_bytes(model.graph)
    return folder / EXPERT_FILE


def write_export_script(folder: Path) -> Path:
    """Write the history export script, for a terminal's `MQL5/Scripts`."""
    _write(folder / EXPORT_SCRIPT_FILE, _source(EXPORT_SCRIPT_FILE))
    return folder / EXPORT_SCRIPT_FILE


def expert_inputs(model: Model) -> dict[str, Value]:
    """The EA's inputs and their defaults, as `Inputs.mqh` declares them."""
    constants = _constants(model)
    readers = {
        "double": float,
        "int": int,
        "long": int,
        "bool": "true".__eq__,
        "string": lambda text: text[1:-1],
    }
    declared = re.findall(r"^input (\w+) +(\w+) += (.+?);", _source("Inputs.mqh"), re.MULTILINE)
    return {
        name: constants[default] if default in constants else readers[kind](default)  # type: ignore[operator]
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


def _constants(model: Model) -> dict[str, Value]:
    manifest, specification = model.manifest, model.manifest.specification
    pair = specification.currency_base + specification.currency_profit
    return {
        "MODEL_NAME": manifest.graph_hash[:12],
        "MODEL_SYMBOL": manifest.symbol,
        "MODEL_PAIR": pair if manifest.symbol.startswith(pair) else "",
        "MODEL_TIMEFRAME_NAME": manifest.timeframe,
        # The same for every model of a timeframe, so that a new one takes over the old one's positions.
        "MODEL_MAGIC": 1_000_000 + zlib.crc32(f"goexplore {manifest.timeframe}".encode()) % 9_000_000,
        "MODEL_CLOCK": manifest.clock,
        "MODEL_VERDICT": manifest.verdict,
        "MODEL_LAST_TRAINED": calendar.timegm(manifest.last_trained.timetuple()),
        "MODEL_WINDOW": manifest.window,
        "MODEL_CONTEXT": ",".join(manifest.context),
        "MODEL_CONTEXT_COUNT": len(manifest.context),
        "MODEL_DIGITS": specification.digits,
        "MODEL_CONTRACT_SIZE": specification.contract_size,
        **{
            f"MODEL_{name.upper()}": value
            for name, value in manifest.rules
            if name not in ("deposit", "starting_balance", "leverage", "slippage_points", "rollover_end_hour")
        },
        "TRADING_CLOCK_HOURS": TRADING_CLOCK.hours,
        "ROLLOVER_START": rules.ROLLOVER_START,
        "ROLLOVER_END": manifest.rules.rollover_end_hour * HOUR,
        "TARGET_CUSHION_PERCENT": rules.TARGET_CUSHION_PERCENT,
        "WEEKEND_START": rules.WEEKEND_START,
        "BAR_COLUMNS": len(contract.BAR_COLUMNS),
        "ACCOUNT_COLUMNS": len(contract.ACCOUNT_COLUMNS),
        "DECISION_COLUMNS": len(contract.DECISION_COLUMNS),
        **{
            f"COLUMN_{name.upper()}": index
            for columns in (contract.BAR_COLUMNS, contract.ACCOUNT_COLUMNS)
            for index, name in enumerate(columns)
        },
        "SCORE_TOLERANCE": contract.SCORE_TOLERANCE,
        "CHECK_COUNT": len(model.checks),
    }


def _literal(value: Value) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return repr(value)
    # Anything but plain characters is spelled as UTF-16 codes, so a symbol's name stays text.
    codes = memoryview(value.encode("utf-16-le")).cast("H")
    return (
        '"' + "".join(chr(c) if 32 <= c < 127 and chr(c) not in '"\\' else f"\\x{c:04x}" for c in codes) + '"'
    )


def _model_header(model: Model) -> str:
    manifest, checks = model.manifest, model.checks
    vectors = {
        "CHECK_BARS": [value for check in checks for row in check.bars for value in row],
        "CHECK_ACCOUNTS": [value for check in checks for value in check.account],
        "CHECK_DECISIONS": [value for check in checks for value in check.decision],
    }
    window_values = manifest.window * (len(contract.BAR_COLUMNS) + len(manifest.context))
    sizes = (window_values, len(contract.ACCOUNT_COLUMNS), len(contract.DECISION_COLUMNS))
    if not checks or [len(values) for values in vectors.values()] != [len(checks) * size for size in sizes]:
        raise UserError(
            "The model's test vectors are missing or damaged. Restore it from a copy, or train again."
        )
    lines = [
        "// Written by goexplore for one model. Deploy again rather than editing it.",
        "",
        f"#define MODEL_TIMEFRAME PERIOD_{timeframe_name(manifest.timeframe)}",
        *(f"#define {name} {_literal(value)}" for name, value in _constants(model).items()),
    ]
    for name, values in vectors.items():
        rows = textwrap.wrap(", ".join(map(repr, values)), 110, break_on_hyphens=False)
        lines += ["", f"const double {name}[] =", "  {", *(f"   {row}" for row in rows), "  };"]
    return "\n".join(lines) + "\n"
