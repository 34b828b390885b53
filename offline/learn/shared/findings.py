"""The shape of what the learners put in `manifest.findings`. Every value is JSON, and every key optional."""

from typing import Any, TypedDict


class QTable(TypedDict):
    """The grids have a row for each of `states` and a column for each of `weekdays`."""

    update: str
    passes: int
    measures: list[str]
    """The two market measures whose levels make the states."""
    states: list[str]
    weekdays: list[str]
    """Of the last closed bar, on the trading clock."""
    long_points: list[list[float]]
    """What being long is worth over staying out, before the cost of opening. Staying out is worth 0."""
    short_points: list[list[float]]
    signed_points: list[list[float]]
    """For a heat map: the better side's worth, negative for a short, 0 where staying out is best."""
    visits: list[list[int]]
    """Training bars in the cell. A cell with none is unseen, and stays out."""
    trades: list[list[int]]
    """1 where the cell opens a long at `cost_points`, -1 where it opens a short, else 0."""
    cost_points: float
    rules: list[str]


class QTableOnline(TypedDict):
    """Held-out `Backtest.statistics` of the deployed table, and of one that went on learning."""

    frozen: dict[str, Any]
    online: dict[str, Any]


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


class Losses(TypedDict):
    """A point for each equal share of a phase's updates."""

    phase: str
    updates: list[int]
    quantile_loss: list[float]


class Findings(TypedDict, total=False):
    exploration: dict[str, Any]
    qtable: QTable
    qtable_online: QTableOnline
    meta: Meta
    meta_held_out: MetaHeldOut
    fqf: list[Losses]
