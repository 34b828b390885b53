"""How kernels are compiled: cached on disk, free of the interpreter's lock, and unchecked for zero divisors."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])


def _compiled(function: Function, **options: Any) -> Function:
    # Callees inherit the options that they leave unset, so every kind of kernel states both.
    common: dict[str, Any] = {"cache": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(**common | options)(function))


def kernel(function: Function) -> Function:
    return _compiled(function, forceinline=False, _nrt=True)


def outlined(function: Function) -> Function:
    """A kernel that allocates nothing, and so can do without reference counting."""
    return _compiled(function, forceinline=False, _nrt=False)


def inlined(function: Function) -> Function:
    """The same, and it becomes part of its callers."""
    return _compiled(function, forceinline=True, _nrt=False)


def _drop_stale_kernels() -> None:
    """numba watches only a kernel's own file, so after an edit here its callers would keep the old rules."""
    tester = Path(__file__).parent
    edited = max(source.stat().st_mtime for source in tester.glob("*.py"))
    for index in tester.parent.glob("*/__pycache__/*.nbi"):
        with suppress(OSError):
            if index.stat().st_mtime < edited:
                index.unlink()


_drop_stale_kernels()
