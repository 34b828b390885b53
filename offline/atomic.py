"""Writes that leave either the old content or the new, whenever they are interrupted."""

import os
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from offline.errors import UserError

PAUSES_SECONDS = (0.05, 0.1, 0.2, 0.4, 0.8, 1.6)


def _draft(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")


def _flush(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def move(draft: Path, path: Path) -> None:
    """Windows refuses while a virus scanner, an indexer or a reader has one of the files open."""
    for pause in PAUSES_SECONDS:
        try:
            draft.replace(path)
        except PermissionError:
            time.sleep(pause)
        else:
            return
    draft.replace(path)


@contextmanager
def replacing_file(path: Path) -> Iterator[Path]:
    """Yield a path to write; it takes the place of `path` once the block succeeds."""
    draft = _draft(path)
    try:
        yield draft
        _flush(draft)
        move(draft, path)
    finally:
        draft.unlink(missing_ok=True)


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
    draft = _draft(path)
    draft.mkdir()
    try:
        yield draft
        for file in draft.rglob("*"):
            if file.is_file():
                _flush(file)
        if path.exists():
            path.rmdir()
        move(draft, path)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
