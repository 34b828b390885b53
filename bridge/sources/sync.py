"""Filling the store from a source."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from bridge.sources.file import FileSource
from bridge.sources.merge import merge
from bridge.sources.source import Request, Source
from bridge.sources.stored import locked, stored_at, with_sidecar
from offline.core.errors import UserError
from offline.core.timeframe import SECONDS
from offline.history import History
from offline.history.audit import audit
from offline.history.catalogue import conversion_symbols
from offline.history.names import find_source, store_path
from offline.history.practice import practice_history
from offline.history.reader import SAMPLE
from offline.history.sidecar import sidecar_path, write_starter
from offline.history.store import write_store

CONVERSION_LEAD = timedelta(days=7)


@dataclass(frozen=True)
class Synced:
    path: Path
    sidecar: Path
    history: History
    """All that the store now holds, with its sidecar applied."""
    new_bars: int
    findings: list[str]


def _shortfall(history: History, start: datetime | None) -> list[str]:
    """Say if the bars begin later than was asked, by more than a weekend and a holiday."""
    if start is None:
        return []
    first = history.bars.time.iloc[0]
    latest_due = start + timedelta(seconds=SECONDS[history.timeframe] - 1)
    if np.busday_count(latest_due.date(), first.date()) <= 1:
        return []
    return [f"The history is shorter than --from asked: it begins on {first.date()}, not {start.date()}."]


def _sync_one(source: Source, request: Request, folder: Path) -> Synced:
    path = store_path(folder, *source.identify(request))
    with locked(path):
        stored = stored_at(path)
        history = source.fetch(request, stored)
        if request.clock:
            history = replace(history, clock=request.clock, clock_assumed=False)
        if stored:
            history = merge(stored, history, clock_given=request.clock is not None)
        edited = with_sidecar(history, path)
        findings = _shortfall(history, request.start) + audit(edited)
        write_store(history, path)
        write_starter(history, path)
    new_bars = len(history.bars) - (len(stored.bars) if stored else 0)
    return Synced(path, sidecar_path(path), edited, new_bars, findings)


def _conversion(source: Source, request: Request, history: History, folder: Path) -> list[str]:
    """Sync the pair that converts a cross's profit, or say that it is needed."""
    if not (names := conversion_symbols(history.specification)):
        return []
    need = f"Profit in {history.specification.currency_profit} is converted with {names[0]}"
    try:
        if name := source.sibling(history.symbol, names):
            start = history.bars.time.iloc[0].to_pydatetime() - CONVERSION_LEAD
            pair = _sync_one(source, Request(name, history.timeframe, start, request.clock), folder)
            return [f"{need}: {len(pair.history.bars):,} bars of {name} are synced to {pair.path}."]
        if any(find_source(folder, name, history.timeframe) for name in names):
            return []
    except UserError as error:
        return [f"{need}, which training needs. {error}"]
    return [f"{need}, which training needs. Sync its {history.timeframe} bars into {folder}."]


def sync(source: Source, request: Request, folder: Path) -> Synced:
    """Add what `source` has to the store in `folder`. Whatever goes wrong, the stored bars stay whole."""
    synced = _sync_one(source, request, folder)
    return replace(synced, findings=synced.findings + _conversion(source, request, synced.history, folder))


def store_practice(folder: Path) -> Path:
    """Put the made-up market into the store in `folder`."""
    history = practice_history()
    path = store_path(folder, history.symbol, history.timeframe)
    with locked(path):
        write_store(history, path)
    return path


def store_sample(folder: Path) -> Synced:
    """Put the bundled sample into the store in `folder`."""
    return sync(FileSource(SAMPLE), Request(), folder)
