"""`goexplore refresh`."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bridge.cli import summary
from bridge.cli.check import EXIT_CODES as HEALTH_CODES
from bridge.cli.check import health_lines
from bridge.cli.deploy import FOLDER_WITHOUT_TERMINAL
from bridge.cli.help import option
from bridge.cli.options import STORE, Data, grouped
from bridge.cli.output import Json, emit, progress_bars
from bridge.cli.sync import TICK_DAYS
from offline.core.errors import UserError

if TYPE_CHECKING:
    from bridge.upkeep.refresh import Refreshed
    from offline.workflows.check import Watched

EXIT_CODES = {
    "deployed": 0,
    "up to date": 0,
    "stale": HEALTH_CODES["warning"],
    "not deployed": HEALTH_CODES["stop"],
}


@grouped
def refresh(
    model: Annotated[Path, typer.Argument(help="A model folder")],
    data: Data,
    terminal: Annotated[
        Path | None,
        option(
            "The data folder of the terminal that runs the EA", "the one that is found", metavar="DATA_FOLDER"
        ),
    ] = None,
    out: Annotated[
        Path | None, option("The folder that `deploy --out` wrote the EA to", "the terminal", metavar="DIR")
    ] = None,
    no_sync: Annotated[bool, typer.Option("--no-sync", help="Use the bars as they are stored")] = False,
    workers: Annotated[int | None, option("Processes to train in", "one a core", min=1)] = None,
    as_json: Json = False,
) -> None:
    from bridge.deploy.installation import Installation, only_installation
    from bridge.upkeep.refresh import Bars
    from bridge.upkeep.refresh import refresh as run
    from bridge.upkeep.syncing import sync_again
    from offline.workflows.refresh import recipe_for, watched_symbols

    installation = Installation.at(terminal) if terminal else None if out else only_installation()

    def newest_bars(watched: "Watched") -> Bars:
        recipe, manifest = recipe_for(watched), watched.model.manifest
        chosen = dataclasses.replace(data.or_else(recipe.source), start=data.start or recipe.first_bar)
        place, context = chosen.data or STORE, watched_symbols(watched)
        if not place.exists():
            raise UserError(
                f"The model's bars are looked for in {place.resolve()}, which does not exist. Run this from the "
                "folder that it was trained in, or name them with --data."
            )
        symbols = [*manifest.symbols, *context]
        synced = not no_sync and sync_again(place, symbols, manifest.timeframe, terminal, TICK_DAYS, progress)
        return Bars(
            chosen.markets(context, manifest.symbols, manifest.timeframe), chosen.source(), bool(synced)
        )

    with progress_bars() as progress:
        done = run(model, out or installation or FOLDER_WITHOUT_TERMINAL, newest_bars, workers, progress)
    emit(as_json, _as_json(done), _lines(done))
    raise typer.Exit(EXIT_CODES[done.outcome])


def _as_json(done: "Refreshed") -> dict[str, Any]:
    return {
        "outcome": done.outcome,
        "deployed": done.deployment is not None,
        "reasons": done.reasons,
        "verdict": done.result and done.result.verdict,
        "health": done.health and done.health.health,
        "path": done.path,
        "previous": done.previous,
        "validation": summary.result_json(done.result, done.path) if done.result and done.path else None,
        "check": done.health and done.health.summary(),
        "deployment": done.deployment and done.deployment.as_json(),
    }


def _lines(done: "Refreshed") -> Iterator[str]:
    yield f"Refresh: {done.outcome.upper()}"
    yield from (f"  {reason}" for reason in done.reasons)
    if done.previous:
        yield f"  The version before is kept in {done.previous}"
    if done.health:
        yield from ("", *health_lines(done.health))
    if done.result and done.path:
        yield from ("", *summary.result_lines(done.result, done.path))
    if done.deployment:
        yield from ("", *done.deployment.lines())
