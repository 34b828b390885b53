"""Where compiled kernels are kept between runs.

Not beside their sources, as numba would: pip leaves such files behind when it uninstalls, and Python then imports the
empty folders in place of an editable install.
"""

import functools
import hashlib
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numba
import numpy as np
import platformdirs

from offline.core import atomic

ROOT = Path(__file__).parents[2]
OWN_IMPORT = re.compile(r"^(?:from|import) (offline[\w.]*)(?: import (\([^)]*\)|.*))?", re.MULTILINE)
KEPT_FOLDERS = 150  # one for each file of kernels, so about ten whole versions


@functools.cache
def cache_folder(source: Path) -> Path | None:
    """The folder for the kernels of this file as it is today, or None if it cannot be written."""
    folder = _home() / f"{source.stem}-{_key(source)}"
    is_new = not os.path.isdir(folder)  # noqa: PTH112 (Path.is_dir raises where it may not look)
    try:
        atomic.require_writable(folder)  # which also marks it as just used
    except OSError:
        return None
    if is_new:
        _drop_least_used(folder.parent)
    return folder


def _home() -> Path:
    if chosen := numba.config.CACHE_DIR:  # type: ignore[attr-defined]
        return Path(chosen).absolute() / "goexplore-kernels"
    return platformdirs.user_cache_path("goexplore", appauthor=False) / "kernels"


def _key(source: Path) -> str:
    """numba watches only a kernel's own file, though what that imports is compiled into the kernel too."""
    sources, unread = {source}, [source]
    while unread:
        imported = set(_imports(unread.pop())) - sources
        sources |= imported
        unread += imported
    digest = hashlib.sha256(repr((str(source), numba.__version__, np.__version__)).encode())
    for path in sorted(sources):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


@functools.cache
def _imports(source: Path) -> list[Path]:
    return [path for path in _named_in(source.read_text(encoding="utf-8")) if path.is_file()]


def _named_in(text: str) -> Iterator[Path]:
    """The files that imports at the top level may mean: `from a import b` is a.py, a/__init__.py or a/b.py."""
    for module, names in OWN_IMPORT.findall(text):
        place = ROOT.joinpath(*module.split("."))
        yield from (place.with_suffix(".py"), place / "__init__.py")
        yield from (place / f"{name}.py" for name in re.findall(r"\w+", names))


def _drop_least_used(home: Path) -> None:
    with suppress(OSError):  # another run is doing the same
        newest_first = sorted(home.iterdir(), key=lambda folder: folder.stat().st_mtime, reverse=True)
        for folder in newest_first[KEPT_FOLDERS:]:
            shutil.rmtree(folder, ignore_errors=True)
