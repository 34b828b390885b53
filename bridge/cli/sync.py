"""goexplore sync"""

from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bridge.cli.options import STORE, date_option
from bridge.cli.output import Json, emit, progress_bars, quoted
from offline.errors import UserError

if TYPE_CHECKING:
    from bridge.sources.sync import Synced


def sync(
    symbol: Annotated[
        str | None, typer.Argument(help="The broker's name for it; EURUSD, or the file's")
    ] = None,
    timeframe: Annotated[
        str | None, typer.Option(help="H1, or the file's own; finer bars are resampled")
    ] = None,
    start: Annotated[
        datetime | None, date_option("--from", "The first bar; all that there is if unset")
    ] = None,
    file: Annotated[Path | None, typer.Option(help="Read this bar file instead of the terminal")] = None,
    clock: Annotated[str | None, typer.Option(help="The bars' clock, such as ny+7, eu or utc")] = None,
    spec: Annotated[Path | None, typer.Option(help="A TOML file of the broker's terms")] = None,
    terminal: Annotated[Path | None, typer.Option(help="Which terminal64.exe, if you have several")] = None,
    out: Annotated[Path, typer.Option(help="The store's folder")] = STORE,
    as_json: Json = False,
) -> None:
    from bridge.sources import sync as store
    from bridge.sources.connection import connect
    from bridge.sources.file import FileSource
    from bridge.sources.source import Request, Source
    from bridge.sources.terminal import TerminalSource
    from offline.market.clock import Clock

    if file and terminal:
        raise UserError("Give --file or --terminal, not both.")
    if symbol and not file and Path(symbol).is_file():
        raise UserError(f"{symbol} is a file, not a symbol. Run: goexplore sync --file {quoted(symbol)}")
    request = Request(symbol, timeframe, start, Clock.parse(clock) if clock else None)
    with ExitStack() as stack:
        source: Source = (
            FileSource(file, spec)
            if file
            else TerminalSource(
                stack.enter_context(connect(terminal)), spec, stack.enter_context(progress_bars())
            )
        )
        synced = store.sync(source, request, out)
    history = synced.history
    result = {
        "path": str(synced.path),
        "symbol": history.symbol,
        "timeframe": history.timeframe,
        "bars": len(history.bars),
        "new_bars": synced.new_bars,
        "first": str(history.bars.time.iloc[0]),
        "last": str(history.bars.time.iloc[-1]),
        "clock": str(history.clock),
        "clock_assumed": history.clock_assumed,
        "specification": history.specification.model_dump(),
        "findings": synced.findings,
    }
    emit(as_json, result, [*describe(synced), f"Next: goexplore train --data {quoted(synced.path)}"])


def describe(synced: "Synced") -> list[str]:
    history, specification = synced.history, synced.history.specification
    times = history.bars.time
    lines = [
        f"{history.symbol} {history.timeframe}: {len(times):,} bars ({synced.new_bars:,} new), "
        f"{times.iloc[0]} to {times.iloc[-1]}, in {synced.path}",
        *(f"- {finding}" for finding in synced.findings),
    ]
    if assumed := specification.assumed:
        many = f"{len(assumed)} values of the specification"
        lines.append(
            f"Assumed: {many if len(assumed) > 10 else ', '.join(assumed)}. See and set them in {synced.sidecar}"
        )
    return lines
