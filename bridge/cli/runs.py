"""`goexplore runs`."""

from collections.abc import Iterator, Sequence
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
        lines = list(_aligned(_side_by_side(found) if models else _listed(found)))
        lines += [
            f"{label}: {run.problem}" for label, run in zip(labels(found), found, strict=True) if run.problem
        ]
        lines += [
            f"Their equity is in {page}" if page else "To set some side by side: goexplore runs NAME NAME"
        ]
    emit(as_json, {"runs": [asdict(run) for run in found], "page": page if found else None}, lines)


def _listed(found: Sequence["SavedRun"]) -> list[list[str]]:
    from offline.workflows.runs import cells

    def shortened(name: str, text: str) -> str:
        return text if name == LISTED[-1] or len(text) <= WIDEST_CELL else f"{text[: WIDEST_CELL - 3]}..."

    return [
        ["Name", *LISTED],
        *([run.name, *(shortened(name, cells(run)[name]) for name in LISTED)] for run in found),
    ]


def _side_by_side(found: Sequence["SavedRun"]) -> list[list[str]]:
    from offline.workflows.runs import cells, labels

    columns = [cells(run) for run in found]
    return [["", *labels(found)], *([name, *(column[name] for column in columns)] for name in columns[0])]


def _aligned(rows: list[list[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(
            (cell or "-" * (row is not rows[0])).ljust(width) for cell, width in zip(row, widths, strict=True)
        ).rstrip()
