"""How kernels are compiled: cached on disk, free of the interpreter's lock, and unchecked for zero divisors."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function) -> Function:
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def inlined(function: Function) -> Function:
    """A kernel that becomes part of its callers. It must allocate nothing: reference counting is off."""
    return cast(Function, numba.njit(cache=True, error_model="numpy", forceinline=True, _nrt=False)(function))


def outlined(function: Function) -> Function:
    """A kernel that its callers seldom reach. It must allocate nothing."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy", _nrt=False)(function))


def _drop_stale_kernels() -> None:
    """numba watches only a kernel's own file, so after an edit here its callers would keep the old rules."""
    tester = Path(__file__).parent
    edited = max(source.stat().st_mtime for source in tester.glob("*.py"))
    for index in tester.parent.glob("*/__pycache__/*.nbi"):
        with suppress(OSError):
            if index.stat().st_mtime < edited:
                index.unlink()


_drop_stale_kernels()
