"""Bringing up to date whichever of a model's histories came from a terminal."""

from collections.abc import Sequence
from pathlib import Path

from bridge.deploy.installation import terminal_at
from bridge.sources.batch import sync_symbols
from bridge.sources.connection import connect
from bridge.sources.source import Request
from bridge.sources.terminal import TerminalSource
from offline.core.errors import UserError
from offline.core.progress import Progress
from offline.history.history import PRACTICE_SERVER
from offline.history.names import find_source
from offline.history.store import read_store


def sync_again(
    place: Path,
    symbols: Sequence[str],
    timeframe: str,
    terminal: Path | None,
    tick_days: int,
    progress: Progress,
) -> list[str]:
    """`place` is a file of bars, or a folder. Gives the symbols that were synced; if one fails, it raises."""
    folder = place.parent if place.is_file() else place
    paths = [find_source(folder, symbol, timeframe) for symbol in symbols]
    if place.is_file():
        paths[0] = place
    stored = [read_store(path) for path in dict.fromkeys(paths) if path and path.suffix == ".parquet"]
    if not (
        wanted := [
            (each.symbol, each.timeframe)
            for each in stored
            if each and each.server not in ("", PRACTICE_SERVER)
        ]
    ):
        return []
    with connect(*terminal_at(terminal)) if terminal else connect() as link:
        source = TerminalSource(link, None, progress)
        for symbol, own_timeframe in wanted:
            batch = sync_symbols(source, [symbol], Request(timeframe=own_timeframe), folder, tick_days)
            if batch.failures:
                raise UserError(
                    f"{symbol} could not be synced, so nothing was changed. {batch.failures[symbol]}"
                )
    return [symbol for symbol, _ in wanted]
