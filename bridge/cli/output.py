"""What commands print: a result on standard output, and progress on standard error."""

import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:  # `doctor` prints even where `offline` cannot be loaded
    from offline.core.progress import Progress

Json = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object")]


def emit(as_json: bool, result: dict[str, Any], lines: Iterable[str]) -> None:
    """Print `result` for a program or `lines` for a person."""
    text = json.dumps(result, default=str, allow_nan=False) if as_json else "\n".join(lines)
    # A redirected Windows console cannot encode every path or symbol.
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))


def quoted(argument: object) -> str:
    """An argument of a suggested command, as cmd, PowerShell and sh all read it."""
    text = str(argument)
    return text if all(letter.isalnum() or letter in "._-/\\:+" for letter in text) else f'"{text}"'


@contextmanager
def progress_bars() -> Iterator["Progress"]:
    from rich import console, progress

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(*columns, console=console.Console(stderr=True), redirect_stdout=False) as bars:
        tasks: dict[str, progress.TaskID] = {}

        def show(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage)
            bars.update(tasks[stage], completed=done, total=total)

        yield show
