"""goexplore reconcile"""

from pathlib import Path
from typing import Annotated, Any

import typer

from bridge.cli.help import option
from bridge.cli.options import Data, grouped
from bridge.cli.output import Json, emit
from offline.core.errors import UserError


@grouped
def reconcile(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="REPORT_OR_LOG...",
            help="A tester report (HTML or xlsx), the EA's log of each symbol, or both",
        ),
    ],
    data: Data,
    resizing: dict[str, Any],
    model: Annotated[Path | None, option("A model folder, to compare with its backtest too", "none")] = None,
    as_json: Json = False,
) -> None:
    from bridge.reconcile import reconciliation
    from bridge.reconcile.log import Log

    if model is None and (data != Data() or resizing):
        raise UserError(
            "History, sizes and limits are used only to run a model in the replica. Add --model, or leave them out."
        )
    sources = [reconciliation.read(file) for file in dict.fromkeys(files)]
    logs = [each for each in sources if isinstance(each, Log)]
    reports = [each for each in sources if not isinstance(each, Log)]
    if len(reports) > 1:
        raise UserError(
            f"These are {len(reports)} tester reports. Give one at a time, with or without its logs."
        )
    if model is None:
        if reports and logs:
            raise UserError(
                "Logs add the EA's decisions to a report, to compare with a model's. Add --model."
            )
        result = reconciliation.reconcile(reports[0] if reports else logs)
    else:
        from offline.model.folder import Model
        from offline.model.resizing import resized

        loaded = resized(Model.load(model), **resizing)
        markets = data.markets(loaded.context, loaded.manifest.symbols, loaded.manifest.timeframe)
        result = reconciliation.reconcile_with(reports[0] if reports else logs, loaded, markets, logs)
    emit(as_json, result.as_json(), result.lines())
