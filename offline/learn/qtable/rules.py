"""A learned table as the report shows it: labelled grids, and its rules in words."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from offline.learn.qtable import QTableSettings
from offline.learn.qtable.findings import QTable
from offline.tester.pricing import LONG, SHORT

DAY_NAMES = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
WORKING_DAYS = 5
LIVELIEST = 4
"""Cells get rules of their own if they trade when moves are up to so many times those usual in training."""


def describe(
    settings: QTableSettings,
    names: list[str],
    edges: list[list[float]],
    value_points: np.ndarray,
    visits: np.ndarray,
    cost_points: float,
    usual_points: float,
) -> QTable:
    """`visits` is (first level, second level, weekday); `value_points` adds the side.

    The table's values are in usual moves, and `value_points` are those at a usual move of `usual_points`.
    """
    days = [day for day in range(len(DAY_NAMES)) if day < WORKING_DAYS or visits[:, :, day].any()]
    long, short = value_points[:, :, days, LONG], value_points[:, :, days, SHORT]
    signed = np.sign(long - short) * np.maximum(long, short).clip(min=0)
    worth = np.abs(signed)
    trades = (np.sign(signed) * (worth > cost_points)).astype(int)

    def grid(cells: np.ndarray) -> list[list]:
        return cells.reshape(-1, len(days)).round(2).tolist()

    def condition(*spans: range) -> str:
        return " and ".join(filter(None, map(_span_in_words, names, edges, spans)))

    def in_words(chosen: np.ndarray, with_threshold: bool) -> Iterator[str]:
        for side, verb in ((1, "Buy"), (-1, "Sell")):
            for first, second, columns in _blocks(chosen & (np.sign(signed) == side)):
                when = f" when the {words}" if (words := condition(first, second)) else ""
                named = ", ".join(DAY_NAMES[days[column]] for column in columns)
                rule = f"{verb}{when}, on {'any day' if len(columns) == len(days) else named}"
                if with_threshold:
                    rule += f", but only while {_lively(worth[np.ix_(first, second, columns)], usual_points)}"
                yield f"{rule}."

    # A cell that is not worth the cost in a usual market still trades in a livelier one.
    within_reach = worth >= min(cost_points / LIVELIEST, worth.max())
    weak = (worth > 0) & (trades == 0)
    rules = [*in_words(trades != 0, False), *in_words(weak & within_reach, True)]
    if (faint := worth[weak & ~within_reach]).size:
        rules.append(f"No other cell trades, unless {_lively(faint.max(keepdims=True), usual_points)}.")
    if rules:
        rules += [
            "A position opens only while its worth, which grows with the usual move, is above the cost. In training "
            f"the usual move was about {usual_points:.0f} points, {usual_points / cost_points:.1f} times the cost.",
            "Keep a position while its side is worth more than staying out. Otherwise stay out.",
            "Moves and volatility are in usual moves of one bar; hour and day are those of the last closed bar.",
        ]
    single = [range(level, level + 1) for level in range(settings.qtable_levels)]
    return QTable(
        update=settings.qtable_update,
        passes=settings.qtable_passes,
        measures=names,
        states=[condition(*spans) for spans in itertools.product(single, single)],
        weekdays=[DAY_NAMES[day] for day in days],
        long_points=grid(long),
        short_points=grid(short),
        signed_points=grid(signed),
        visits=grid(visits[:, :, days].astype(int)),
        trades=grid(trades),
        cost_points=round(cost_points, 2),
        rules=rules or ["Stay out: no cell is worth more than staying out, even before costs."],
    )


def _lively(worth_points: np.ndarray, usual_points: float) -> str:
    """When cells of this worth open a position."""
    times = (f"{usual_points / points:,.1f}" for points in (worth_points.max(), worth_points.min()))
    return f"the usual move is over {' to '.join(dict.fromkeys(times))} times the cost"


def _span_in_words(name: str, edges: list[float], levels: range) -> str:
    """Empty where `levels` is all of them."""
    bounds = [f"above {edges[levels[0] - 1]:.3g}"] if levels[0] else []
    bounds += [f"at most {edges[levels[-1]]:.3g}"] if levels[-1] < len(edges) else []
    return f"{name} is {' but '.join(bounds)}" if bounds else ""


def _blocks(chosen: np.ndarray) -> list[tuple[range, range, tuple[int, ...]]]:
    """Part the chosen cells into runs of first levels by runs of second levels, each with its days."""
    days = [[tuple(np.flatnonzero(cell).tolist()) for cell in row] for row in chosen]
    return [
        (first, second, columns) for first, row in _runs(days) for second, columns in _runs(row) if columns
    ]


def _runs(items: list) -> list[tuple[range, Any]]:
    runs, start = [], 0
    for item, equal in itertools.groupby(items):
        runs.append((range(start, start := start + len(list(equal))), item))
    return runs
