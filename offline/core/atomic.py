"""Writes that leave either the old content or the new, whenever they are interrupted."""

import os
import shutil
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from offline.core.errors import UserError

PAUSES_SECONDS = (0.05, 0.1, 0.2, 0.4, 0.8, 1.6)
LOCK_SECONDS = 60


def _draft(path: Path) -> Path:
    """A hidden name beside `path`, which nothing else has."""
    return path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")


@contextmanager
def reported_as(path: Path, draft: Path) -> Iterator[None]:
    """The user knows no draft, and it is gone by the time the error is read."""
    try:
        yield
    except OSError as error:
        if error.filename and draft.name in str(error.filename):
            inside = str(error.filename).partition(draft.name)[2]
            error.filename = f"{path}{inside}"
        if error.strerror:  # pyarrow puts the name here
            error.strerror = error.strerror.replace(draft.name, path.name)
        raise


def require_writable(folder: Path) -> None:
    """Make the folder, and raise OSError unless a file can be written there.

    Not with `tempfile`, which on Windows takes a refusal for a name that is taken, and tries others for ever.
    """
    folder.mkdir(parents=True, exist_ok=True)
    probe = _draft(folder / "probe")
    with reported_as(folder, probe):
        probe.touch(exist_ok=False)
    with suppress(OSError):
        probe.unlink()


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other runs away from `path`. The wait has an end, since Windows may make a refusal look like a queue."""
    from filelock import FileLock, Timeout  # slow to load

    require_writable(path.parent)
    lock = FileLock(path.with_name(f".{path.name}.lock"))
    try:
        lock.acquire(timeout=LOCK_SECONDS)
    except Timeout as error:
        raise UserError(
            f"{path} has been in use for {LOCK_SECONDS} s. Wait for the other run of goexplore to end; if there "
            f"is none, check the permissions of {lock.lock_file}."
        ) from error
    try:
        yield
    finally:
        lock.release()


def _flush(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def flush_folder(folder: Path) -> None:
    for file in folder.rglob("*"):
        if file.is_file():
            _flush(file)


def patiently(rename: Callable[[], object]) -> None:
    """Windows refuses while a virus scanner, an indexer or a reader has one of the files open."""
    for pause in PAUSES_SECONDS:
        try:
            rename()
        except PermissionError:
            time.sleep(pause)
        else:
            return
    rename()


def move(draft: Path, path: Path) -> None:
    patiently(lambda: draft.replace(path))


@contextmanager
def replacing_file(path: Path) -> Iterator[Path]:
    """Yield a path to write; it takes the place of `path` once the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = _draft(path)
    try:
        with reported_as(path, draft):
            yield draft
            _flush(draft)
            move(draft, path)
    finally:
        with suppress(OSError):
            draft.unlink()


def unused(path: Path) -> Path:
    """`path`, or the first of `path-2`, `path-3`... that does not exist."""
    candidate, number = path, 1
    while candidate.exists():
        number += 1
        candidate = path.with_name(f"{path.name}-{number}")
    return candidate


def require_vacant(path: Path) -> None:
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise UserError(f"{path} already exists and is not overwritten. Give another --out, or remove it.")
    if path.exists() and path.samefile(Path.cwd()):
        raise UserError("The working folder cannot be replaced. Give a new folder's name as --out.")


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Yield a folder to fill; it appears as `path`, whole, once the block succeeds."""
    require_vacant(path)
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = _draft(path)
    try:
        with reported_as(path, draft):
            draft.mkdir()
            yield draft
            flush_folder(draft)
            if path.exists():
                path.rmdir()
            move(draft, path)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
