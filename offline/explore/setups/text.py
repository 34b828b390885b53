"""A setup as expressions, and in a trader's words."""

import calendar
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from offline.explore.setups.families import DAYS, HOURS, SIDE, WEEKDAYS
from offline.explore.setups.setup import LONG, SHORT, Condition, Exit, Setup

CYCLE_NAMES = {HOURS: "hour", WEEKDAYS: "weekday", DAYS: "day"}


class Clause(NamedTuple):
    """Something that holds on some bars. Its `expression` may be joined to others by `and`."""

    expression: str
    words: str


Case = Sequence[Clause]
"""It holds where all its clauses do."""


def as_rule(setup: Setup, long_only: bool = False) -> dict[str, Any]:
    sides = [side for side in setup.sides if side == LONG or not long_only]
    return rule_of({side: [clauses_of(setup, side)] for side in sides}, setup.exit)


def clauses_of(setup: Setup, side: int) -> Case:
    return [_clause(each, side) for each in setup.conditions if each.measure.family is not SIDE]


def rule_of(cases: Mapping[int, Sequence[Case]], exit: Exit) -> dict[str, Any]:
    """A side is taken in any of its cases. `long` and `short` are expressions, or None for a side without any."""
    taken = {side: cases[side] for side in (LONG, SHORT) if cases.get(side)}
    long, short = (expression(taken[side]) if side in taken else None for side in (LONG, SHORT))
    return {
        "long": long,
        "short": short,
        "hold_bars": exit.hold,
        "stop_moves": exit.stop or None,
        "target_moves": exit.target or None,
        "text": " ".join([*(_entry_words(side, own) for side, own in taken.items()), _exit_words(exit)]),
    }


def expression(cases: Sequence[Case]) -> str:
    texts = [" and ".join(clause.expression for clause in case) or "1" for case in cases]
    return texts[0] if len(texts) == 1 else " or ".join(f"({text})" for text in texts)


def comparison(text: str, words: str, above: bool, threshold: float, in_usual_moves: bool) -> Clause:
    number, words = f"{threshold + 0.0:g}", words.replace(" 1 bars", " 1 bar")  # no -0
    unit = f" usual move{'s' * (number != '1')}" * in_usual_moves
    return Clause(
        f"{text} {'>' if above else '<'} {number}",
        f"{words} is {'above' if above else 'below'} {number}{unit}",
    )


def run_text(name: str, first: int, last: int) -> str:
    """That `name` is in a run of its cycle. `last` is the smaller if the run wraps round."""
    if first == last:
        return f"{name} == {first}"
    return f"{first} <= {name} <= {last}" if first < last else f"({name} >= {first} or {name} <= {last})"


def run_words(first: object, last: object) -> str:
    return str(first) if first == last else f"from {first} to {last}"


def _clause(condition: Condition, side: int) -> Clause:
    measure, family = condition.measure, condition.measure.family
    if not family.is_cycle:
        sign = measure.sign(side)
        above, threshold = condition.above == (sign > 0), sign * condition.threshold
        return comparison(measure.text(side), measure.words(side), above, threshold, family.in_usual_moves)
    first, last = _run(condition)
    if family is HOURS:
        words = f"the time is from {first:02}:00 to {last:02}:59"
    else:
        names = (calendar.day_name[each] if family is WEEKDAYS else each for each in (first, last))
        words = f"{family.words} is {run_words(*names)}"
    return Clause(run_text(CYCLE_NAMES[family], first, last), words)


def _run(condition: Condition) -> tuple[int, int]:
    """The first and last value of a cycle at which it holds. As in the graph, the threshold itself is left out."""
    (family, start), above, threshold = condition
    first, last = (math.floor(threshold) + 1, -1) if above else (0, math.ceil(threshold) - 1)
    values = family.spans
    return values[(start + first - values[0]) % len(values)], values[(start + last - values[0]) % len(values)]


def _entry_words(side: int, cases: Sequence[Case]) -> str:
    def in_words(case: Case) -> str:
        *first, last = [clause.words for clause in case] or ["a bar closes"]
        return f"when {', '.join(first)}{', and ' if first else ''}{last}"

    return f"{'Buy' if side == LONG else 'Sell'} {'; or '.join(map(in_words, cases))}."


def _exit_words(exit: Exit) -> str:
    def moves(count: int) -> str:
        return f"{count} usual move{'s' * (count > 1)}"

    levels = [f"{moves(exit.stop)} against it"] * bool(exit.stop)
    levels += [f"{moves(exit.target)} in its favour"] * bool(exit.target)
    sooner = f", or once a close is {' or '.join(levels)}" if levels else ""
    return f"Leave {exit.hold} bar{'s' * (exit.hold > 1)} after the last signal{sooner}."
