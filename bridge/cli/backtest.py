"""`goexplore backtest`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bridge.cli import summary
from bridge.cli.help import option
from bridge.cli.options import Data, grouped
from bridge.cli.output import Json, emit
from offline.core import atomic
from offline.core.errors import UserError

if TYPE_CHECKING:
    from offline.market.basket import Markets
    from offline.model.folder import Model

BACKTESTS = Path("backtests")


@grouped
def backtest(
    model: Annotated[Path, typer.Argument(help="A model folder")],
    data: Data,
    resizing: dict[str, Any],
    out: Annotated[
        Path | None, option("A new folder for the results", "an unused name in backtests/", metavar="DIR")
    ] = None,
    as_json: Json = False,
) -> None:
    from offline.model.backtest import trained_span
    from offline.model.folder import REPORT_FILE, Model
    from offline.model.resizing import resized
    from offline.report.page import write_report
    from offline.report.unseen import backtest_in_parts

    loaded = resized(Model.load(model), **resizing)
    manifest = loaded.manifest
    market = _chosen_bars(data, loaded, model)
    summary.check_out(out, BACKTESTS)
    parted = backtest_in_parts(loaded, market)
    whole, seen = parted.whole, trained_span(market, manifest)
    currency = market.currency
    lines, unseen = list(whole.notes), None
    if parted.unseen:
        part, statistics = parted.unseen.market, parted.unseen.backtest.statistics
        unseen = {"first": part.time(0), "last": part.time(-1), "bars": len(part), "statistics": statistics}
        when = "before" if part.time(0) < manifest.first_trained else "after"
        lines += [f"Unseen bars, {when} its training: {summary.period(part)}"]
        lines += summary.table(summary.figures(statistics, currency))
        lines += summary.account_lines(part, parted.unseen.backtest, parted.unseen.rules)
    if seen:
        lines += [f"With the bars it was trained on, which is no test: {summary.period(market)}"]
        lines += summary.table(summary.figures(whole.statistics, currency))

    with summary.destination(out, BACKTESTS, market) as folder, atomic.new_folder(folder) as draft:
        whole.write(draft)
        write_report(draft / REPORT_FILE, loaded, market, whole, name=model.resolve().name, parted=parted)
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


def _chosen_bars(data: Data, loaded: "Model", model: Path) -> "Markets":
    """The unseen bars, unless the dates ask for others."""
    from offline.model.folder import REPORT_FILE
    from offline.report.unseen import unseen_span

    manifest = loaded.manifest
    market = data.markets(loaded.context, manifest.symbols, manifest.timeframe)
    unseen = unseen_span(market, manifest)
    ends_within_training = data.end is not None and market.time(-1) <= manifest.last_trained
    if data.start or ends_within_training:
        return market
    if not unseen:
        raise UserError(
            f"There are no unseen bars to test on: the model was trained up to {manifest.last_trained}, and "
            f"these bars end at {market.time(-1)}. Its own test is in {model / REPORT_FILE}. Sync newer bars, or "
            f"replay the trained ones, which is no test, with --from {market.time(0):%Y-%m-%d}."
        )
    return market.slice(unseen.start, unseen.stop)
