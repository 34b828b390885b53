"""goexplore sync"""

import sys
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bridge.cli.help import line, option
from bridge.cli.options import STORE, BarsClock, TermsFile, date_option
from bridge.cli.output import Json, emit, progress_bars, quoted
from offline.core.errors import UserError

if TYPE_CHECKING:
    from bridge.sources.batch import Batch
    from bridge.sources.sync import Synced

TICK_DAYS = 28
SOME_FAILED = 2


def sync(
    symbols: Annotated[
        list[str] | None,
        typer.Argument(help=line("The symbols, as the broker names them", "the files', or EURUSD")),
    ] = None,
    timeframe: Annotated[
        str | None,
        option("The length of a bar: H1, M15, D1...; finer bars are resampled", "the file's, or H1"),
    ] = None,
    start: Annotated[datetime | None, date_option("--from", "The first bar to copy", "the earliest")] = None,
    files: Annotated[
        list[Path] | None,
        option(
            "A file of bars, or of ticks to measure spreads from; repeatable", "read the terminal", "--file"
        ),
    ] = None,
    tick_days: Annotated[
        int | None,
        option("Days of the terminal's ticks to measure spreads from", TICK_DAYS, min=0),
    ] = None,
    clock: BarsClock = None,
    spec: TermsFile = None,
    terminal: Annotated[
        Path | None, option("The terminal64.exe to read, if you have several", "the one that is found")
    ] = None,
    out: Annotated[Path, typer.Option(help="The folder that keeps the history")] = STORE,
    as_json: Json = False,
) -> None:
    from bridge.deploy.installation import terminal_at
    from bridge.sources.batch import sync_files, sync_symbols
    from bridge.sources.connection import connect
    from bridge.sources.source import Request
    from bridge.sources.terminal import DEFAULT_SYMBOL, TerminalSource
    from offline.core.clock import Clock

    if files and (terminal or tick_days is not None):
        raise UserError(f"Give --file or {'--terminal' if terminal else '--tick-days'}, not both.")
    names = _names(symbols or [], bool(files))
    request = Request(None, timeframe, start, Clock.parse(clock) if clock else None)
    if files:
        with progress_bars() as progress:
            batch = sync_files(files, names, request, spec, out, progress)
    else:
        days = TICK_DAYS if tick_days is None else tick_days
        with connect(*terminal_at(terminal)) if terminal else connect() as link, progress_bars() as progress:
            batch = sync_symbols(
                TerminalSource(link, spec, progress), names or [DEFAULT_SYMBOL], request, out, days
            )
    _show(batch, as_json)


def _names(arguments: list[str], with_files: bool) -> list[str]:
    for argument in arguments:
        # Beside --file, a file may be named after its symbol and nothing else.
        if Path(argument).is_file() and (Path(argument).suffix or not with_files):
            raise UserError(
                f"{argument} is a file, not a symbol. Put --file before it: --file {quoted(argument)}"
            )
    names = (name.strip() for argument in arguments for name in argument.split(","))
    return list(dict.fromkeys(filter(None, names)))


def _result(synced: "Synced") -> dict[str, Any]:
    history = synced.history
    return {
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


def _show(batch: "Batch", as_json: bool) -> None:
    stores = list(batch.synced.values())
    if not stores and len(batch.failures) == 1:
        raise next(iter(batch.failures.values()))
    results = [_result(synced) for synced in stores]
    result = (results[0] if len(results) == 1 else {}) | {"synced": results}
    lines = [line for synced in stores for line in describe(synced)]
    errors = [
        str(error) if name in str(error) else f"{name}: {error}" for name, error in batch.failures.items()
    ]
    if errors:
        result |= {"error": " ".join(errors), "failed": list(batch.failures)}
    else:
        lines.append(f"Next: goexplore train {_bars_options(stores)}")
    emit(as_json, result, lines)
    for error in errors:
        print(f"Error: {error}", file=sys.stderr)
    if errors:
        raise typer.Exit(SOME_FAILED)


def _bars_options(stores: list["Synced"]) -> str:
    first, symbols = stores[0], list(dict.fromkeys(synced.history.symbol for synced in stores))
    if len(symbols) == 1:
        return f"--data {quoted(first.path)}"
    listed = quoted(",".join(symbols))
    return f"--data {quoted(first.path.parent)} --symbol {listed} --timeframe {first.history.timeframe}"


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
