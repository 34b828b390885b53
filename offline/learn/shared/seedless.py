"""Work that no seed changes, done once for fits that differ only in their seed."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

Value = TypeVar("Value")

_done: ContextVar[list[Any] | None] = ContextVar("seedless work", default=None)


@contextmanager
def shared_between_seeds(store: list[Any]) -> Iterator[None]:
    """Give each of the fits the same `store`, empty at first."""
    token = _done.set(store)
    try:
        yield
    finally:
        _done.reset(token)


def seedless(work: Callable[[], Value]) -> Value:
    """For one call a fit. `work` must draw none of torch's random numbers, and its result must stay as it is."""
    done = _done.get()
    if done is None:
        return work()
    if not done:
        done.append(work())
    return done[0]
