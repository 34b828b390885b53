"""Several symbols or files in one sync. One that fails does not stop the others."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from bridge.sources.file import FileSource
from bridge.sources.source import Request
from bridge.sources.sync import Synced, sync
from bridge.sources.terminal import TerminalSource
from bridge.sources.terminal_ticks import recent_ticks
from bridge.sources.tick_file import is_tick_file
from bridge.sources.tick_sync import measure_stores, stores_of, sync_tick_file
from offline.core.errors import UserError
from offline.core.progress import Progress, silent
from offline.history.catalogue import mention, same_instrument
from offline.history.names import stem, symbol_in


@dataclass
class Batch:
    synced: dict[Path, Synced] = field(default_factory=dict)
    """By store file, however many sources went into it."""
    failures: dict[str, UserError | OSError] = field(default_factory=dict)
    """By the symbol or the file that was asked for."""

    def attempt(self, name: str, step: Callable[[], Synced]) -> None:
        try:
            synced = step()
        except (UserError, OSError) as error:
            self.failures[name] = error
            return
        earlier = self.synced.get(synced.path)
        self.synced[synced.path] = _joined(earlier, synced) if earlier else synced


def _joined(earlier: Synced, later: Synced) -> Synced:
    findings = list(dict.fromkeys(earlier.findings + later.findings))
    return replace(later, new_bars=earlier.new_bars + later.new_bars, findings=findings)


def _symbols_of(files: list[Path], symbols: list[str]) -> list[str | None]:
    """Each file's symbol: the only one given, the one that its name says, or else the one in the same place."""
    if len(symbols) <= 1:
        return [symbols[0] if symbols else None] * len(files)

    def named(file: Path) -> str | None:
        own = symbol_in(file) or ""
        exact = [symbol for symbol in symbols if symbol.casefold() == own.casefold()]
        found = exact or [symbol for symbol in symbols if same_instrument(symbol, own)]
        return found[0] if len(found) == 1 else None

    by_name = [named(file) for file in files]
    if set(by_name) == set(symbols):
        return by_name
    if len(files) == len(symbols) and not any(by_name) and not any(mention(stem(file)) for file in files):
        return list(symbols)
    raise UserError(
        f"The files' names do not say which holds which of {', '.join(symbols)}. Leave the symbols out, or sync "
        "one at a time."
    )


def sync_files(
    files: list[Path],
    symbols: list[str],
    request: Request,
    specification: Path | None,
    folder: Path,
    progress: Progress = silent,
) -> Batch:
    """Bars go first, in the order given, since ticks measure the spreads of bars that are stored."""
    requests = {
        file: replace(request, symbol=symbol)
        for file, symbol in zip(files, _symbols_of(files, symbols), strict=True)
    }
    tick_files = [file for file in requests if is_tick_file(file)]
    if specification and len(tick_files) == len(requests):
        raise UserError(
            "The files hold ticks, not bars, and --spec goes with bars. Give it when you sync those."
        )
    batch = Batch()
    for file in (file for file in requests if file not in tick_files):
        batch.attempt(str(file), partial(sync, FileSource(file, specification), requests[file], folder))
    for file in tick_files:
        batch.attempt(str(file), partial(sync_tick_file, file, requests[file], folder, progress))
    return batch


def _bars_and_ticks(source: TerminalSource, request: Request, folder: Path, tick_days: int) -> Synced:
    synced = sync(source, request, folder)
    if not tick_days:
        return synced
    symbol, timeframe = synced.history.symbol, synced.history.timeframe
    try:
        last_bar = int(synced.history.bars["time"].iloc[-1].timestamp())
        last_quote = max(int(source.terminal.require("symbol_info", symbol).time), last_bar)
        ticks = recent_ticks(source.terminal, symbol, last_quote, tick_days, source.progress)
        return _joined(synced, measure_stores(ticks, stores_of(folder, symbol), timeframe))
    except UserError as error:
        charged = (
            "Those measured before" if synced.history.specification.hourly_spread_points else "The bars' own"
        )
        return replace(
            synced, findings=[*synced.findings, f"No spreads are measured. {error} {charged} are charged."]
        )


def sync_symbols(
    source: TerminalSource, symbols: list[str], request: Request, folder: Path, tick_days: int
) -> Batch:
    batch = Batch()
    for symbol in symbols:
        batch.attempt(
            symbol, partial(_bars_and_ticks, source, replace(request, symbol=symbol), folder, tick_days)
        )
    return batch
