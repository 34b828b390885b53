"""Compiling with g++, once for each distinct source."""

import ctypes
import functools
import hashlib
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from filelock import FileLock

HERE = Path(__file__).parent
CACHE = Path(__file__).parents[2] / ".harness_cache"
COMMON = ("-std=c++17", "-fPIC", "-ffp-contract=off")
TERMINAL_FLAGS = ("-O1",)
# MetaEditor warns of lossy conversions, hidden variables and unused locals too.
PROGRAM_FLAGS = (
    *("-O0", "-fvisibility=hidden", "-fsanitize=float-divide-by-zero,integer-divide-by-zero"),
    *("-Wall", "-Wconversion", "-Wshadow", "-Werror"),
)


class CompileError(Exception):
    pass


def _library(source: str, flags: tuple[str, ...], linked: tuple[Path, ...] = ()) -> Path:
    if sys.platform != "linux" or not shutil.which("g++"):
        pytest.skip("The MQL5 harness needs g++ on Linux")
    headers = [path.read_text(encoding="utf-8") for path in sorted(HERE.glob("*.hpp"))]
    digest = hashlib.sha256(repr((source, flags, linked, headers)).encode()).hexdigest()[:20]
    path = CACHE / f"{digest}.so"
    CACHE.mkdir(exist_ok=True)
    with FileLock(path.with_suffix(".lock")), tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        if not path.exists():
            compiled, draft = Path(scratch, "program.o"), Path(scratch, "program.so")
            _run(*COMMON, *flags, "-I", HERE, "-x", "c++", "-c", "-", "-o", compiled, source=source)
            _run("-shared", compiled, *linked, "-Wl,-z,defs", "-o", draft)
            draft.replace(path)
    return path


def _run(*arguments, source=""):
    done = subprocess.run(
        ["g++", *arguments], input=source, capture_output=True, encoding="utf-8", check=False
    )
    if done.returncode:
        raise CompileError(done.stderr[:6000])


@functools.cache
def terminal_path() -> Path:
    return _library((HERE / "terminal.cpp").read_text(encoding="utf-8"), TERMINAL_FLAGS)


@functools.cache
def program_library(source: str) -> ctypes.CDLL:
    return ctypes.CDLL(str(_library(source, PROGRAM_FLAGS, (terminal_path(),))))
