"""`goexplore validate`."""

from datetime import datetime
from typing import Annotated

import typer

from bridge.cli import summary
from bridge.cli.options import Data, date_option, grouped
from bridge.cli.output import Json, progress_bars
from offline.core.errors import UserError
from offline.learn.shared.settings import Settings
from offline.workflows import FOLDS, SEEDS

JOBS_FOLDER = ".jobs"


def _sweeps(texts: list[str]) -> dict[str, list[str]]:
    sweeps: dict[str, list[str]] = {}
    for text in texts:
        name, equals, values = text.partition("=")
        if not equals:
            raise UserError(f"--vary {text} is not KEY=A,B. An example: --vary lifetime_bars=24,48")
        sweeps.setdefault(name.strip().replace("-", "_"), []).extend(map(str.strip, values.split(",")))
    return sweeps


@grouped
def validate(
    data: Data,
    settings: Settings,
    vary: Annotated[
        list[str] | None, typer.Option(metavar="KEY=A,B", help="A setting to choose in each fold; repeatable")
    ] = None,
    test_from: Annotated[
        datetime | None, date_option("--test-from", "The first tested bar; the last three fifths if unset")
    ] = None,
    folds: Annotated[int, typer.Option(help="Steps through the tested bars")] = FOLDS,
    seeds: Annotated[int, typer.Option(help="Seeds, counting up from --seed")] = SEEDS,
    workers: Annotated[int | None, typer.Option(help="Local processes; one a core if unset")] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler to run on")
    ] = None,
    out: summary.ModelOut = None,
    as_json: Json = False,
) -> None:
    from offline.workflows.validate import validate as run
    from offline.workflows.validate import variants_of

    sweeps = _sweeps(vary or [])
    variants_of(settings, sweeps)  # refuses bad settings before the bars are read
    market = data.market(settings.context)
    home = summary.check_model_out(out)
    with progress_bars() as progress:
        result = run(
            market,
            settings,
            test_from,
            vary=sweeps,
            folds=folds,
            seeds=seeds,
            workers=workers,
            scheduler=scheduler,
            cache=home / JOBS_FOLDER,
            progress=progress,
        )
    summary.save_and_show(result, out, as_json)
