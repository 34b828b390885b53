"""`goexplore backtest`."""

from pathlib import Path
from typing import Annotated

import typer

from bridge.cli import summary
from bridge.cli.options import Data, grouped
from bridge.cli.output import Json, emit
from offline import atomic

BACKTESTS = Path("backtests")


@grouped
def backtest(
    model: Annotated[Path, typer.Argument(help="A model folder")],
    data: Data,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A new folder; an unused name in backtests/ if unset")
    ] = None,
    as_json: Json = False,
) -> None:
    from offline.model.backtest import backtest as run
    from offline.model.backtest import trained_span
    from offline.model.folder import REPORT_FILE, Model
    from offline.report.page import write_report

    loaded = Model.load(model)
    manifest = loaded.manifest
    market = data.market(manifest.context, manifest.symbol, manifest.timeframe)
    summary.check_out(out, BACKTESTS)
    whole = run(loaded, market)
    currency, seen = market.specification.deposit_currency, trained_span(market, manifest)
    lines, unseen = list(whole.notes), None
    if seen:
        # Bars after the training period are the better test; those before it do where there are none.
        part = market.slice(seen.stop) if seen.stop < len(market) else market.slice(0, seen.start)
        if len(part) and part.stop > manifest.window:
            statistics = run(loaded, part).statistics
            unseen = {
                "first": part.time(0),
                "last": part.time(-1),
                "bars": len(part),
                "statistics": statistics,
            }
            lines += [f"Unseen bars alone: {summary.period(part)}"]
            lines += summary.table(summary.figures(statistics, currency))
    lines += [f"{'With the bars it was trained on' if seen else 'Unseen bars'}: {summary.period(market)}"]
    lines += summary.table(summary.figures(whole.statistics, currency))

    with summary.destination(out, BACKTESTS, market) as folder, atomic.new_folder(folder) as draft:
        whole.write(draft)
        write_report(draft / REPORT_FILE, manifest, market, whole, name=model.resolve().name)
    result = {
        "notes": whole.notes,
        "in_sample_bars": len(seen),
        "unseen": unseen,
        "statistics": whole.statistics,
        "assumptions": market.assumptions,
        "path": folder,
        "report": folder / REPORT_FILE,
    }
    emit(as_json, result, [*lines, f"The deals, the equity and report.html are in {folder}"])
