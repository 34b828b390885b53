"""Filling the store from a source."""

from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path

from filelock import FileLock, Timeout

from bridge.sources.file import FileSource
from bridge.sources.merge import merge
from bridge.sources.source import Request, Source
from offline.errors import UserError
from offline.history import History, find
from offline.history.audit import audit
from offline.history.names import store_path
from offline.history.reader import SAMPLE, overridden, settings_in
from offline.history.sidecar import sidecar_path, write_starter
from offline.history.store import read_store, write_store
from offline.market.catalogue import conversion_symbols

LOCK_SECONDS = 600
CONVERSION_LEAD = timedelta(days=7)


@dataclass(frozen=True)
class Synced:
    path: Path
    sidecar: Path
    history: History
    """All that the store now holds, with its sidecar applied."""
    new_bars: int
    findings: list[str]


def _stored(path: Path) -> History | None:
    if not path.exists():
        return None
    if (history := read_store(path)) is None:
        raise UserError(f"{path} is not a goexplore store and is not overwritten. Give another --out.")
    return history


def _sync_one(source: Source, request: Request, folder: Path) -> Synced:
    path = store_path(folder, *source.identify(request))
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(path.with_name(f".{path.name}.lock"), timeout=LOCK_SECONDS):
            for draft in folder.glob(".*.partial"):  # left by a sync that was killed
                if draft.name.startswith(f".{path.name}."):
                    draft.unlink()
            stored = _stored(path)
            history = source.fetch(request, stored)
            if request.clock:
                history = replace(history, clock=request.clock, clock_assumed=False)
            if stored:
                history = merge(stored, history, clock_given=request.clock is not None)
            sidecar = sidecar_path(path)
            edited = overridden(history, settings_in(sidecar if sidecar.exists() else None), str(sidecar))
            findings = audit(edited)
            write_store(history, path)
            write_starter(history, path)
    except Timeout as error:
        raise UserError(f"Another sync is still writing {path}. Wait for it, or end it.") from error
    return Synced(path, sidecar, edited, len(history.bars) - (len(stored.bars) if stored else 0), findings)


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
        if any(find(folder, name, history.timeframe) for name in names):
            return []
    except UserError as error:
        return [f"{need}, which training needs. {error}"]
    return [f"{need}, which training needs. Sync its {history.timeframe} bars into {folder}."]


def sync(source: Source, request: Request, folder: Path) -> Synced:
    """Add what `source` has to the store in `folder`. Whatever goes wrong, the stored bars stay whole."""
    synced = _sync_one(source, request, folder)
    return replace(synced, findings=synced.findings + _conversion(source, request, synced.history, folder))


def store_sample(folder: Path) -> Synced:
    """Put the bundled sample into the store in `folder`."""
    return sync(FileSource(SAMPLE), Request(), folder)
