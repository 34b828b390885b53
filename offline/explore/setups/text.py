"""A setup as expressions, and in a trader's words."""

import calendar
import math
from typing import Any

from offline.explore.setups.families import DAYS, HOURS, SIDE, WEEKDAYS
from offline.explore.setups.setup import LONG, SHORT, Condition, Exit, Setup

CYCLE_NAMES = {HOURS: "hour", WEEKDAYS: "weekday", DAYS: "day"}


def as_rule(setup: Setup) -> dict[str, Any]:
    """`long` and `short` are expressions, or None for a side that it never takes."""
    long, short = (expression(setup, side) if side in setup.sides else None for side in (LONG, SHORT))
    return {
        "long": long,
        "short": short,
        "hold_bars": setup.exit.hold,
        "stop_moves": setup.exit.stop or None,
        "target_moves": setup.exit.target or None,
        "text": " ".join([*(_entry_words(setup, side) for side in setup.sides), _exit_words(setup.exit)]),
    }


def expression(setup: Setup, side: int) -> str:
    return " and ".join(_condition_text(each, side) for each in _on_the_market(setup)) or "1"


def _on_the_market(setup: Setup) -> list[Condition]:
    return [each for each in setup.conditions if each.measure.family is not SIDE]


def _comparison(condition: Condition, side: int) -> tuple[bool, float]:
    """Whether the side's text must be above or below, and what."""
    sign = condition.measure.sign(side)
    return condition.above == (sign > 0), sign * condition.threshold + 0.0  # no -0


def _run(condition: Condition) -> tuple[int, int]:
    """The first and last value of a cycle at which it holds. The last is the smaller if the run wraps round."""
    (family, start), steps = condition.measure, math.floor(condition.threshold)
    first, last = (start + steps + 1, start - 1) if condition.above else (start, start + steps)
    values = family.spans
    return values[(first - values[0]) % len(values)], values[(last - values[0]) % len(values)]


def _condition_text(condition: Condition, side: int) -> str:
    family = condition.measure.family
    if not family.is_cycle:
        above, threshold = _comparison(condition, side)
        return f"{condition.measure.text(side)} {'>' if above else '<'} {threshold:g}"
    name, (first, last) = CYCLE_NAMES[family], _run(condition)
    if first == last:
        return f"{name} == {first}"
    return f"{first} <= {name} <= {last}" if first < last else f"({name} >= {first} or {name} <= {last})"


def _condition_words(condition: Condition, side: int) -> str:
    family = condition.measure.family
    if not family.is_cycle:
        above, threshold = _comparison(condition, side)
        unit = " usual moves" if family.in_usual_moves else ""
        return f"{condition.measure.words(side)} is {'above' if above else 'below'} {threshold:g}{unit}"
    first, last = _run(condition)
    if family is HOURS:
        return f"the time is from {first:02}:00 to {last:02}:59"
    names = [calendar.day_name[each] if family is WEEKDAYS else str(each) for each in (first, last)]
    return f"{family.words} is {names[0] if first == last else f'from {names[0]} to {names[1]}'}"


def _entry_words(setup: Setup, side: int) -> str:
    *first, last = [_condition_words(each, side) for each in _on_the_market(setup)] or ["a bar closes"]
    return f"{'Buy' if side == LONG else 'Sell'} when {', '.join(first)}{', and ' if first else ''}{last}."


def _exit_words(exit: Exit) -> str:
    def moves(count: int) -> str:
        return f"{count} usual move{'s' * (count > 1)}"

    levels = [f"{moves(exit.stop)} against it"] * bool(exit.stop)
    levels += [f"{moves(exit.target)} in its favour"] * bool(exit.target)
    sooner = f", or once a close is {' or '.join(levels)}" if levels else ""
    return f"Leave {exit.hold} bar{'s' * (exit.hold > 1)} after the last signal{sooner}."
