"""A smooth effect as a rule: where its leading driver and gate are strong, in the measures' own units."""

import calendar
import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor

from offline.explore.setups.families import FAMILIES, Family
from offline.explore.setups.setup import LONG, SHORT, Measure
from offline.explore.setups.text import Case, Clause, comparison, run_text, run_words
from offline.features import market_state as state
from offline.features import table
from offline.features.calendar import MONTH_PART_DAYS
from offline.features.expression import parse
from offline.features.market_state import MarketState
from offline.learn.goexplore.forecast import DRIVER_RISES, GATE_RISES, LEVEL_RISES, Effect

STRONG_PROPORTION = 1.0  # deviations
LOG_OFFSET = 0.1
"""What the table adds to a measure before it takes the logarithm."""
LONGEST_MONTH = 31

BY_TEXT = {family.text: family for family in FAMILIES}
BY_NAME = {family.name: family for family in FAMILIES}
LOGARITHMS = {f"log_{name}": BY_NAME[name] for name in ("volatility", "atr", "volume", "range")}
OTHER_WORDS = {
    "past_move": "the move of the single bar {n} bars before the last, in usual moves,",
    "session_move": "the four-hour move up to {n}:00, in usual moves,",
    "breakout": "the {n}-bar breakout (1 up, -1 down)",
    "rsi_above_50": "RSI(14) less 50",
    "cci": "CCI({n})",
    "body": "the body's share of its candle",
    "abs": "the size of the body in its candle",
    "place_in_bar": "the close's place in its bar",
    "above_round": "the close's side of a multiple of {n} points (1 above, -1 below)",
    "near_round": "the close's nearness to a multiple of {n} points (-1 to 1)",
    "log_volatility_points": "the logarithm of the {n}-bar volatility in points",
}


class Cut(NamedTuple):
    """Where a standardised measure passes so many deviations."""

    measure: str
    deviations: float


def _cuts(measures: Sequence[str], rises: Sequence[tuple[float, float]]) -> list[Cut]:
    return [Cut(measure, (low + high) / 2) for low, high in rises for measure in measures]


# The columns of `forecast.drivers` and of `forecast.conditions`. None is the constant.
DRIVERS: list[Cut | str | None] = [
    None,
    *table.WEEKDAY_CYCLE,
    *_cuts(state.DIRECTIONS, DRIVER_RISES),
    *(Cut(measure, STRONG_PROPORTION) for measure in (*table.ECHOES, *state.LEVELS)),
]
CONDITIONS: list[Cut | str | None] = [
    None,
    *state.CALENDAR,
    *_cuts(state.LEVELS, LEVEL_RISES),
    *_cuts(table.DIRECTION_GATES, GATE_RISES),
]


class Part(NamedTuple):
    """Some of the bars, and what a driver or a gate is on them."""

    clauses: Case
    value: float


def effect_cases(effect: Effect, scaling: MarketState) -> dict[int, list[Case]]:
    """For each side, the cases in which the leading pair is strong and favours it."""
    cases: dict[int, list[Case]] = {LONG: [], SHORT: []}
    for driver, gate in itertools.product(_driver_parts(effect, scaling), gate_parts(effect.gate, scaling)):
        if gate.value:
            cases[LONG if driver.value * gate.value > 0 else SHORT].append([*driver.clauses, *gate.clauses])
    return cases


def gate_parts(gate: Tensor, scaling: MarketState) -> list[Part]:
    """The bars on which its conditions hold and the others; or all of them, for a gate without conditions."""
    columns = [column for column in gate.nonzero()[:, 0].tolist() if column]
    always = float(gate[0])
    if not columns:
        return [Part([], always)]
    first = CONDITIONS[columns[0]]
    if isinstance(first, Cut):
        inside, outside = (_passing(first, above, scaling) for above in (True, False))
    else:
        cycle = next(each for each in table.CYCLES if first in each)
        held = [CONDITIONS.index(name) in columns for name in cycle]
        inside, outside = _in_run(cycle, held), _in_run(cycle, [not each for each in held])
    return [Part([inside], always + float(gate[columns[0]])), Part([outside], always)]


def _driver_parts(effect: Effect, scaling: MarketState) -> list[Part]:
    driver = DRIVERS[effect.driver]
    if driver is None:
        return [Part([], 1)]
    if isinstance(driver, str):
        return [Part([_in_run(table.WEEKDAY_CYCLE, [name == driver for name in table.WEEKDAY_CYCLE])], 1)]
    mirrored = driver._replace(deviations=-driver.deviations)
    return [Part([_passing(driver, True, scaling)], 1), Part([_passing(mirrored, False, scaling)], -1)]


def _passing(cut: Cut, above: bool, scaling: MarketState) -> Clause:
    column, call = state.NAMES.index(cut.measure), parse(cut.measure)
    threshold = float(scaling.centre[column] + cut.deviations * scaling.deviation[column])
    name = call.function.name
    if name in LOGARITHMS:
        family, threshold = LOGARITHMS[name], math.exp(threshold) - LOG_OFFSET
    else:
        known = BY_TEXT.get(f"{name}({{n}})") or BY_TEXT.get(name)
        family = known or Family(name, cut.measure, OTHER_WORDS.get(name, cut.measure))
    measure = Measure(family, call.number)
    return comparison(
        measure.text(LONG), measure.words(LONG), above, float(f"{threshold:.3g}"), family.in_usual_moves
    )


def _in_run(cycle: list[str], held: list[bool]) -> Clause:
    """`held` marks a run of the cycle, which may wrap round."""
    first = next(place for place in range(len(held)) if held[place] and not held[place - 1])
    last = (first + sum(held) - 1) % len(held)
    if cycle is table.HOUR_CYCLE:
        return Clause(
            run_text("bar_hour", first, last), f"the last bar opened from {first:02}:00 to {last:02}:59"
        )
    if cycle is table.WEEKDAY_CYCLE:
        days = run_words(calendar.day_name[first], calendar.day_name[last])
        return Clause(run_text("bar_weekday", first, last), f"the last bar's weekday is {days}")
    days = run_words(first * MONTH_PART_DAYS + 1, min(LONGEST_MONTH, (last + 1) * MONTH_PART_DAYS))
    parts = " or ".join(itertools.compress(cycle, held))
    return Clause(f"({parts})", f"the last bar's day of the month is {days}")
