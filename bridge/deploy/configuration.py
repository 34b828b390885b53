"""The EA's inputs as a .set file, and a run of the tester as an .ini file."""

from collections.abc import Mapping
from datetime import date, timedelta
from pathlib import Path, PureWindowsPath

from offline.core.errors import UserError
from offline.model.folder import Manifest

OPEN_PRICES, REAL_TICKS = 2, 4
UNTESTED_DAYS = 90


def tester_period(manifest: Manifest) -> tuple[date, date]:
    """The held-out days, or without any the last days of training. The end is exclusive."""
    last = manifest.last_tested or manifest.last_trained
    first = manifest.first_tested or max(manifest.first_trained, last - timedelta(UNTESTED_DAYS))
    return first.date(), last.date() + timedelta(1)


def set_file(inputs: Mapping[str, object]) -> bytes:
    return _encode(["; goexplore: the inputs that the model was tested with", *_lines(inputs)])


def tester_ini(
    manifest: Manifest, expert: Path, inputs_name: str, report: Path, real_ticks: bool = False
) -> bytes:
    """`expert` is relative to MQL5/Experts, `report` to the data folder. An omitted key would be inherited."""
    start, end = tester_period(manifest)
    values = {
        "Expert": PureWindowsPath(expert.with_suffix(".ex5")),
        "ExpertParameters": inputs_name,
        "Symbol": manifest.symbol,
        "Period": manifest.timeframe,
        "Model": REAL_TICKS if real_ticks else OPEN_PRICES,
        "ExecutionMode": 0,
        "Optimization": 0,
        "FromDate": f"{start:%Y.%m.%d}",
        "ToDate": f"{end:%Y.%m.%d}",
        "ForwardMode": 0,
        "Deposit": manifest.rules.deposit,
        "Currency": manifest.specification.deposit_currency,
        "ProfitInPips": 0,
        "Leverage": f"1:{manifest.rules.leverage}",
        "Report": PureWindowsPath(report),
        "ReplaceReport": 1,
        "ShutdownTerminal": 1,
        "UseLocal": 1,
        "UseRemote": 0,
        "UseCloud": 0,
        "Visual": 0,
    }
    return _encode(["[Tester]", *_lines(values)])


def _lines(values: Mapping[str, object]) -> list[str]:
    lines = []
    for name, value in values.items():
        if isinstance(value, float):
            value = f"{value:.8f}".rstrip("0").rstrip(".")
        text = str(value).lower() if isinstance(value, bool) else str(value)
        if not text.isprintable() or "||" in text:  # neither format can escape these
            raise UserError(
                f"The terminal's settings cannot hold {name} = {text!r}. Train under a plain name."
            )
        lines.append(f"{name}={text}")
    return lines


def _encode(lines: list[str]) -> bytes:
    return "".join(["\ufeff", *(f"{line}\r\n" for line in lines)]).encode("utf-16-le")
