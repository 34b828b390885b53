"""How long jobs tell their caller where they are."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with a stage's name, the work done in it, and its total."""


def silent(stage: str, done: int, total: int) -> None:
    """The progress of a caller that shows none."""
