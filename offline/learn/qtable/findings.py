"""The shape of what this learner puts in `manifest.findings`."""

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


class Findings(TypedDict, total=False):
    qtable: QTable
    qtable_online: QTableOnline
