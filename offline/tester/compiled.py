"""How kernels are compiled: cached on disk, free of the interpreter's lock, and unchecked for zero divisors."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import is_jitted

from offline.tester.kernel_cache import cache_folder

Function = TypeVar("Function", bound=Callable[..., object])


def _compiled(function: Function, **options: Any) -> Function:
    # Callees inherit the options that they leave unset, so every kind of kernel states both.
    common: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    dispatcher = numba.njit(**common | options)(function)
    if is_jitted(dispatcher) and (folder := cache_folder(Path(inspect.getfile(function)))):
        _cache_in(folder, dispatcher)
    return cast(Function, dispatcher)


def _cache_in(folder: Path, dispatcher: Any) -> None:
    """numba reads its setting once for each function, so the user's own functions keep their place."""
    config: Any = numba.config
    users_own, config.CACHE_DIR = config.CACHE_DIR, str(folder)
    try:
        dispatcher.enable_caching()
    finally:
        config.CACHE_DIR = users_own


def kernel(function: Function) -> Function:
    return _compiled(function, forceinline=False, _nrt=True)


def outlined(function: Function) -> Function:
    """A kernel that allocates nothing, and so can do without reference counting."""
    return _compiled(function, forceinline=False, _nrt=False)


def inlined(function: Function) -> Function:
    """The same, and it becomes part of its callers."""
    return _compiled(function, forceinline=True, _nrt=False)
