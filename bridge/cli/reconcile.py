"""goexplore reconcile"""

from pathlib import Path
from typing import Annotated

import typer

from bridge.cli.help import option
from bridge.cli.options import Data, grouped
from bridge.cli.output import Json, emit
from offline.core.errors import UserError


@grouped
def reconcile(
    file: Annotated[
        Path, typer.Argument(metavar="REPORT_OR_LOG", help="A tester report (HTML or xlsx), or the EA's log")
    ],
    data: Data,
    model: Annotated[Path | None, option("A model folder, to compare with its backtest too", "none")] = None,
    as_json: Json = False,
) -> None:
    from bridge.reconcile import reconciliation

    if model is None and data != Data():
        raise UserError(
            "History is used only to run a model in the replica. Add --model, or leave the data out."
        )
    source = reconciliation.read(file)
    if model is None:
        result = reconciliation.reconcile(source)
    else:
        from offline.model.folder import Model

        loaded = Model.load(model)
        manifest = loaded.manifest
        market = data.market(manifest.context, manifest.symbol, manifest.timeframe)
        result = reconciliation.reconcile_with(source, loaded, market)
    emit(as_json, result.as_json(), result.lines())
