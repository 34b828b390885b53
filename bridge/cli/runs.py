"""`goexplore runs`."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bridge.cli.help import line, option
from bridge.cli.output import Json, emit
from offline.core.errors import UserError

if TYPE_CHECKING:
    from offline.workflows.runs import SavedRun

PAGE = Path("comparisons/runs.html")
LISTED = (
    "Symbols",
    "Timeframe",
    "Learner",
    "Verdict",
    "Net profit",
    "Trades",
    "Sharpe ratio",
    "Drawdown",
    "Settings",
)
WIDEST_CELL = 40


def runs(
    models: Annotated[
        list[Path] | None,
        typer.Argument(help=line("Model folders to set side by side", "list all in models/")),
    ] = None,
    out: Annotated[
        Path | None,
        option("A new HTML file for their chart", f"{PAGE.as_posix()}, which is replaced", metavar="FILE"),
    ] = None,
    as_json: Json = False,
) -> None:
    from offline.workflows.runs import MODELS, labels
    from offline.workflows.runs import runs as find

    if out and out.exists():
        raise UserError(f"{out} already exists and is not overwritten. Give another --out, or remove it.")
    page = out or (PAGE if models else None)
    found = find(*models or [], page=page)
    if not found:
        lines = [
            f"There are no runs in {', '.join(map(str, models or [MODELS]))}. `goexplore train` makes one."
        ]
    else:
        lines = _side_by_side(found) if models else _listed(found)
        lines += [
            f"{label}: {run.problem}" for label, run in zip(labels(found), found, strict=True) if run.problem
        ]
        lines += [
            f"Their equity is in {page}" if page else "To set some side by side: goexplore runs NAME NAME"
        ]
    emit(as_json, {"runs": [asdict(run) for run in found], "page": page if found else None}, lines)


def _listed(found: Sequence["SavedRun"]) -> list[str]:
    from offline.workflows.runs import cells

    def shortened(name: str, text: str) -> str:
        return text if name == "Settings" or len(text) <= WIDEST_CELL else f"{text[: WIDEST_CELL - 3]}..."

    rows = [[run.name, *(shortened(name, cells(run)[name]) for name in LISTED)] for run in found]
    return _aligned(["Name", *LISTED], rows)


def _side_by_side(found: Sequence["SavedRun"]) -> list[str]:
    """The settings go below the table, since a rule's would push the next column off the screen."""
    from offline.workflows.runs import cells, labels

    columns, names = [cells(run) for run in found], labels(found)
    rows = [[name, *(column[name] for column in columns)] for name in columns[0] if name != "Settings"]
    settings = [
        f"Settings of {name}: {run.changes}" for name, run in zip(names, found, strict=True) if run.changes
    ]
    return [*_aligned(["", *names], rows), *settings]


def _aligned(heading: list[str], rows: list[list[str]]) -> list[str]:
    table = [heading, *([cell or "-" for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table]
