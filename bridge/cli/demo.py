"""`goexplore demo`."""

from pathlib import Path
from typing import Annotated

from bridge.cli import summary
from bridge.cli.help import option
from bridge.cli.options import STORE
from bridge.cli.output import Json, emit, progress_bars
from offline.core import atomic


def demo(
    out: Annotated[
        Path | None,
        option("The folder for the history, the model and the EA", "an unused demo folder", metavar="DIR"),
    ] = None,
    as_json: Json = False,
) -> None:
    root = out or atomic.unused(Path("demo"))
    for name in (STORE, "MQL5"):  # the sample must not mix with real history, nor replace a real EA
        atomic.require_vacant(root / name)

    from bridge.deploy.deployment import deploy
    from bridge.sources.sync import store_sample
    from offline.market.market import Market
    from offline.workflows.train import train

    history, models = store_sample(root / STORE).path, root / summary.MODELS
    market = Market.load(history)
    with progress_bars() as progress:
        result = train(market, ledger=models, progress=progress)
    with summary.destination(None, models, market) as folder:
        result = result.save(folder)
    deployed = deploy(result.model, root)
    lines = [
        f"Synced the bundled sample to {history}: {summary.period(market)}",
        "",
        *summary.result_lines(result, folder),
        "",
        *deployed.lines(),
        "",
        "With your own broker's history: goexplore sync EURUSD, then goexplore train",
    ]
    emit(
        as_json,
        summary.result_json(result, folder) | {"history": history, "deployment": deployed.as_json()},
        lines,
    )
