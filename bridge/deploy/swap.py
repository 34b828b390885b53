"""Putting a new EA in the old one's place. The old folder is only ever renamed, so it cannot be left in part."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from offline.core import atomic
from offline.core.errors import UserError

NEW, OLD = ".goexplore-new", ".goexplore-old"
"""Endings of the folders that stand beside an EA's while it is being replaced."""


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """An empty folder in which to build what will replace `folder`."""
    new = folder.with_name(folder.name + NEW)
    new.mkdir(parents=True)
    try:
        yield new
    finally:
        shutil.rmtree(new, ignore_errors=True)


def swap(new: Path, folder: Path) -> None:
    """Windows cannot exchange two folders in one step, so nothing waits between the two renames."""
    old = folder.with_name(folder.name + OLD)

    def rename_both() -> None:
        try:
            if folder.exists():
                folder.replace(old)
            new.replace(folder)
        finally:
            _restore(old, folder)

    atomic.flush_folder(new)
    with atomic.reported_as(folder, new):
        atomic.patiently(rename_both)


def clear_up(folder: Path) -> None:
    with suppress(OSError):  # the new EA is in place, and the next deployment tries again
        _discard(folder.with_name(folder.name + OLD))


def interrupted(experts: Path) -> dict[Path, Path]:
    """Each EA's folder whose swap was killed, with where its old EA stands."""
    return {old.with_suffix(""): old for old in experts.glob(f"*{OLD}")}


def recover(experts: Path) -> None:
    """After a killed deployment, put the old EA back unless the new one arrived, and clear the rest away."""
    for new in list(experts.glob(f"*{NEW}")):
        shutil.rmtree(new)
    for folder, old in interrupted(experts).items():
        _restore(old, folder)
        _discard(old)


def _restore(old: Path, folder: Path) -> None:
    if old.exists() and not folder.exists():
        try:
            atomic.patiently(lambda: old.rename(folder))
        except OSError as error:
            raise UserError(
                f"The old EA is whole in {old}, but cannot be put back: {error.strerror}. Rename that folder to "
                f"{folder.name}, or deploy again."
            ) from error


def _discard(old: Path) -> None:
    """Under another name, so that a half-deleted EA is never restored."""
    if old.exists():
        waste = old.with_suffix(NEW)
        atomic.move(old, waste)
        shutil.rmtree(waste)
