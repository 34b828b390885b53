"""`goexplore explore`."""

from pathlib import Path
from typing import Annotated

from bridge.cli.help import option
from bridge.cli.options import Data, grouped
from bridge.cli.output import Json, emit, progress_bars
from offline.core import atomic
from offline.core.settings import SearchSettings

NO_LOSS_LIMITS = "The search has no loss limit or profit target. Those in the settings were NOT applied."


@grouped
def explore(
    data: Data,
    settings: SearchSettings,
    out: Annotated[
        Path | None, option("A new folder for the best path's actions and deals", "they are not saved")
    ] = None,
    as_json: Json = False,
) -> None:
    from offline.explore import search

    if out:
        atomic.require_vacant(out)
    market = data.market()
    with progress_bars() as progress:
        found = search.explore(market, settings, progress)
    summary, currency = found.summary(), market.specification.deposit_currency
    lines = [
        f"Hindsight on {len(market):,} bars of {market.symbol}. No policy can earn this.",
        f"  Best path      {found.best_profit:,.2f} {currency}",
        f"  Exact optimum  {found.optimum:,.2f} {currency}",
        f"  {summary['cells']:,} cells and {found.steps:,} steps in {found.seconds:.2f} s",
    ]
    notes = [NO_LOSS_LIMITS] if settings.names_a_loss_limit else []
    lines += notes
    if out:
        with atomic.new_folder(out) as folder:
            found.write(folder, market, settings)
        lines.append(f"The best path is in {out}")
    emit(as_json, summary | {"hindsight": True, "notes": notes, "path": out}, lines)
