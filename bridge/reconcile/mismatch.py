"""One thing that differs from what it should be."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Mismatch:
    name: str
    """A statistic, a column of the deals, or the likely cause of a difference from the replica."""
    message: str
    found: float | None = None
    expected: float | None = None
    deal: int | None = None
    time: str | None = None
    count: int = 1
    """How many differences there are of this kind; the other fields describe the first."""
    symbol: str | None = None
    """In a portfolio."""
