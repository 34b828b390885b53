"""`goexplore validate`."""

import re
from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal
from typing import Annotated

import typer

from bridge.cli import summary
from bridge.cli.help import option
from bridge.cli.options import Data, date_option, grouped
from bridge.cli.output import Json, progress_bars
from offline.core.errors import UserError
from offline.learn.shared.settings import Settings
from offline.workflows import FOLDS, SEEDS

JOBS_FOLDER = ".jobs"
NUMBER = r"-?\d*\.?\d+"
MOST_STEPS = 5000


def _varied(texts: list[str]) -> dict[str, list[str]]:
    varied: dict[str, list[str]] = {}
    for text in texts:
        name, equals, values = text.partition("=")
        if not equals:
            raise UserError(f"--vary {text} is not KEY=A,B. An example: --vary lifetime_bars=24,48")
        varied.setdefault(name.strip().replace("-", "_"), []).extend(_values(values))
    return varied


def _values(text: str) -> Iterator[str]:
    """A comma within brackets is part of an expression. FIRST:LAST:STEP stands for those numbers."""
    depth, start = 0, 0
    for place, character in enumerate(f"{text},"):
        depth += (character == "(") - (character == ")")
        if character == "," and (depth <= 0 or place == len(text)):
            value, start = text[start:place].strip(), place + 1
            yield from _steps(value) if re.fullmatch(f"{NUMBER}:{NUMBER}:{NUMBER}", value) else [value]


def _steps(text: str) -> list[str]:
    first, last, step = map(Decimal, text.split(":"))
    if step <= 0 or not 0 <= (last - first) / step < MOST_STEPS:
        raise UserError(
            f"--vary cannot count {text}. Write FIRST:LAST:STEP, as in 10:50:5, for at most {MOST_STEPS:,} values."
        )
    return [str(first + count * step) for count in range(int((last - first) / step) + 1)]


@grouped
def validate(
    data: Data,
    settings: Settings,
    vary: Annotated[
        list[str] | None,
        option(
            "A setting or a rule's parameter, and the values that each fold chooses among; repeatable",
            "none",
            metavar="KEY=A,B",
        ),
    ] = None,
    test_from: Annotated[
        datetime | None,
        date_option("--test-from", "Test the bars from this date on", "the last three fifths"),
    ] = None,
    folds: Annotated[
        int, typer.Option(help="Periods that the tested bars are cut into; it trains anew before each")
    ] = FOLDS,
    seeds: Annotated[
        int, typer.Option(help="Seeds to train each fold with, counting up from --seed")
    ] = SEEDS,
    workers: Annotated[int | None, option("Processes to train in, on this computer", "one a core")] = None,
    scheduler: Annotated[
        str | None, option("A Dask scheduler, to train on its cluster", "this computer", metavar="ADDRESS")
    ] = None,
    out: summary.ModelOut = None,
    as_json: Json = False,
) -> None:
    from offline.workflows.validate import validate as run
    from offline.workflows.validate import variants_of, watched_by

    varied = _varied(vary or [])
    variants = variants_of(settings, varied)  # refuses bad settings before the bars are read
    market = data.markets(watched_by(variants))
    home = summary.check_model_out(out)
    with progress_bars() as progress:
        result = run(
            market,
            settings,
            test_from,
            vary=varied,
            folds=folds,
            seeds=seeds,
            workers=workers,
            scheduler=scheduler,
            cache=home / JOBS_FOLDER,
            progress=progress,
        )
    summary.save_and_show(result.from_source(data.source()), out, as_json)
