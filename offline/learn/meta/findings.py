"""The shape of what this learner puts in `manifest.findings`."""

from typing import Any, TypedDict


class Confusion(TypedDict):
    labels: list[str]
    """down, neither, up."""
    counts: list[list[int]]
    """Bars, with a row for each outcome and a column for each prediction."""
    precision: float | None
    """The share of signals whose outcome was the predicted one; None without signals."""
    base_rate: float | None
    """The precision of the same signals at random times."""


class Meta(TypedDict):
    horizon_bars: int
    threshold_points: float
    """Its median; it follows the usual move."""
    long_only: bool
    out_of_fold: Confusion
    importance: dict[str, float]
    """Each measure's share of the trees' gain, largest first."""
    context: list[str]
    """What the supervisor sees."""
    heeded: list[str]
    """The part of `context` that changes what it expects of a signal."""


class MetaHeldOut(TypedDict):
    confusion: Confusion
    """Of all the signals."""
    supervised_confusion: Confusion
    """Of the signals that the supervisor would open a position on."""
    with_supervisor: dict[str, Any]
    """`Backtest.statistics`."""
    without_supervisor: dict[str, Any]
    """Likewise, taking every signal at full size."""


class Findings(TypedDict, total=False):
    meta: Meta
    meta_held_out: MetaHeldOut
