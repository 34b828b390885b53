"""`goexplore check`."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bridge.cli.help import option
from bridge.cli.options import Data, grouped
from bridge.cli.output import Json, emit
from bridge.upkeep import HOW_TO_STOP
from offline.core.errors import UserError

if TYPE_CHECKING:
    from offline.judge.health import Health
    from offline.market.basket import Markets
    from offline.workflows.check import Watched

EXIT_CODES = {"ok": 0, "too early": 3, "warning": 4, "stop": 5}
ADVICE = {
    "ok": "Nothing shows that it has changed, which is no promise that it will earn.",
    "too early": "Check again later.",
    "warning": "Look into it, and consider a smaller size until it is cleared up.",
    "stop": HOW_TO_STOP,
}


@grouped
def check(
    model: Annotated[Path, typer.Argument(help="A model folder")],
    data: Data,
    logs: Annotated[
        list[Path] | None,
        option("The EA's log, or the folder of its logs; repeatable", "trade the new bars", "--log"),
    ] = None,
    as_json: Json = False,
) -> None:
    from offline.workflows.check import Watched, check_bars

    now = min(data.end, datetime.now()) if data.end else None
    if logs:
        from bridge.upkeep.logs import check_logs

        if data != Data(end=data.end):
            raise UserError(
                "A log is checked without bars. Leave out --log, or every option for bars but --to."
            )
        health = check_logs(model, logs, data.end)
    else:
        watched = Watched.load(model)
        health = check_bars(watched, _newest_bars(watched, data), now or datetime.now())
    emit(as_json, health.summary(), [*health_lines(health), ADVICE[health.health]])
    raise typer.Exit(EXIT_CODES[health.health])


def _newest_bars(watched: "Watched", data: Data) -> "Markets":
    """Without --data: from where the model's came, or the synced ones if they go on for longer."""
    model, recipe = watched.model, watched.run.recipe

    def read(choice: Data) -> "Markets":
        return choice.markets(model.context, model.manifest.symbols, model.manifest.timeframe)

    if not recipe:
        return read(data)
    own, found = data.or_else(recipe.source), []
    for choice in dict.fromkeys([own, data.with_terms_of(recipe.source)]):
        with suppress(UserError, OSError):
            found.append(read(choice))
    return max(found, key=lambda markets: markets.time(-1)) if found else read(own)


def health_lines(health: "Health") -> list[str]:
    span = f", from {health.track.first_day} to {health.track.last_day}" if health.track else ""
    return [
        f"Health: {health.health.upper()}{span}",
        *(f"  {each.health:<11}{each.text}" for each in health.worst_first),
    ]
