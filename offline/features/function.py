"""What an entry of the table of functions is made of."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property

from torch import Tensor

LONGEST_WINDOW = 4000
"""Bars. A terminal keeps at least 5,000 of a chart."""

Spans = tuple[int, ...]


class Mirror(Enum):
    """What becomes of a series when the chart is turned upside down."""

    FLIPS = "changes sign"
    STAYS = "stays"
    PRICE = "turns over as a price does"
    OTHER = "becomes another series"


Mirrors = Mapping[tuple[Mirror, ...], Mirror]
"""From what becomes of a function's series to what becomes of its result."""
LIKE_ITS_SERIES: Mirrors = {(Mirror.FLIPS,): Mirror.FLIPS, (Mirror.PRICE,): Mirror.PRICE}


@dataclass(frozen=True)
class Function:
    """`code` takes the `Chart`, then any series (`Tensor`), then at most one whole number.

    With that number annotated `int` it gives a series. Annotated `Spans`, it is given the numbers of all the
    neighbouring calls in a list at once, and gives a column for each.
    """

    name: str
    code: Callable[..., Tensor]
    window: int | Callable[[int], int] = 1
    """How many rows it reads, the latest included: a number, or a function of its whole number."""
    mirrors: Mirrors = field(default_factory=dict)
    numbers: range = range(1, LONGEST_WINDOW + 1)
    """What its whole number may be."""

    @cached_property
    def parameters(self) -> dict[str, object]:
        """Their annotations by name, after the chart."""
        _, *given = inspect.signature(self.code).parameters.values()
        return {parameter.name: parameter.annotation for parameter in given}

    @property
    def takes_number(self) -> bool:
        return self.takes_spans or int in self.parameters.values()

    @property
    def takes_spans(self) -> bool:
        return Spans in self.parameters.values()

    @property
    def usage(self) -> str:
        return f"{self.name}({', '.join(self.parameters)})" if self.parameters else self.name

    @property
    def meaning(self) -> str:
        """The first paragraph of its code's docstring, as one line."""
        return " ".join((inspect.getdoc(self.code) or "").split("\n\n")[0].split())

    @property
    def flips(self) -> bool:
        """Whether it is a measure that changes sign when the chart is turned upside down."""
        return self.mirrors.get(()) is Mirror.FLIPS

    def rows_read(self, number: int) -> int:
        return self.window(number) if callable(self.window) else self.window

    def mirror(self, of_series: Sequence[Mirror]) -> Mirror:
        if set(of_series) == {Mirror.STAYS}:
            return Mirror.STAYS
        return self.mirrors.get(tuple(of_series), Mirror.OTHER)
