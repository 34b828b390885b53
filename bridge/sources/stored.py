"""The store's files, as a sync finds, locks and reads them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from offline.core import atomic
from offline.core.errors import UserError
from offline.core.timeframe import SECONDS
from offline.history import History
from offline.history.reader import overridden, settings_in
from offline.history.sidecar import sidecar_path
from offline.history.store import read_store

LOCK_SECONDS = 600


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """The wait is long, since another sync may be waiting for the terminal's download."""
    atomic.require_writable(path.parent)
    try:
        with FileLock(path.with_name(f".{path.name}.lock"), timeout=LOCK_SECONDS):
            for draft in path.parent.glob(".*.partial"):  # left by a sync that was killed
                if draft.name.startswith(f".{path.name}."):
                    draft.unlink()
            yield
    except Timeout as error:
        raise UserError(f"Another sync is still writing {path}. Wait for it, or end it.") from error


def stored_at(path: Path) -> History | None:
    if not path.exists():
        return None
    if (history := read_store(path)) is None:
        raise UserError(f"{path} is not a goexplore store and is not overwritten. Give another --out.")
    return history


def with_sidecar(history: History, path: Path) -> History:
    sidecar = sidecar_path(path)
    return overridden(history, settings_in(sidecar if sidecar.exists() else None), str(sidecar))


def stores_in(folder: Path) -> dict[str, dict[str, Path]]:
    """By symbol, as the files' names have it, and then by timeframe."""
    found: dict[str, dict[str, Path]] = {}
    for path in sorted(folder.glob("*.parquet")):
        symbol, _, timeframe = path.stem.rpartition("_")
        if symbol and timeframe in SECONDS:
            found.setdefault(symbol, {})[timeframe] = path
    return found
