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
from offline.features.expression import operand, parse
from offline.features.market_state import MarketState
from offline.learn.goexplore.forecast import DRIVER_RISES, GATE_RISES, LEVEL_RISES, Effect

STRONG_PROPORTION = 1.0  # deviations
COARSEST_STEP = 0.04  # of a printed threshold, in deviations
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
    is_own: bool = False


def _cuts(measures: Sequence[str], rises: Sequence[tuple[float, float]], is_own: bool = False) -> list[Cut]:
    return [Cut(measure, (low + high) / 2, is_own) for low, high in rises for measure in measures]


# The columns of `forecast.drivers` and of `forecast.conditions`. None is the constant. A trader's own follow these.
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
CYCLE_COLUMNS = [range(CONDITIONS.index(cycle[0]), CONDITIONS.index(cycle[-1]) + 1) for cycle in table.CYCLES]
HOUR_COLUMNS, WEEKDAY_COLUMNS, _ = CYCLE_COLUMNS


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
    """A part for each value that it takes."""
    always = float(gate[0])
    if cycle := cycle_columns(gate):
        values = (always + gate[list(cycle)]).tolist()
        return [
            Part([_in_cycle(cycle, [each == value for each in values])], value)
            for value in dict.fromkeys(values)
        ]
    for cut, added in zip(
        [*CONDITIONS, *_cuts(scaling.own, LEVEL_RISES, is_own=True)], gate.tolist(), strict=True
    ):
        if added and isinstance(cut, Cut):
            return [
                Part([_passing(cut, True, scaling)], always + added),
                Part([_passing(cut, False, scaling)], always),
            ]
    return [Part([], always)]


def cycle_columns(gate: Tensor) -> range:
    """Those of the calendar's cycle that it depends on; empty if there is none."""
    return next((columns for columns in CYCLE_COLUMNS if gate[list(columns)].any()), range(0))


def _driver_parts(effect: Effect, scaling: MarketState) -> list[Part]:
    driver = [*DRIVERS, *_cuts(scaling.own, DRIVER_RISES, is_own=True)][effect.driver]
    if driver is None:
        return [Part([], 1)]
    if isinstance(driver, str):
        return [Part([_in_cycle(WEEKDAY_COLUMNS, [name == driver for name in table.WEEKDAY_CYCLE])], 1)]
    mirrored = driver._replace(deviations=-driver.deviations)
    return [Part([_passing(driver, True, scaling)], 1), Part([_passing(mirrored, False, scaling)], -1)]


def _passing(cut: Cut, above: bool, scaling: MarketState) -> Clause:
    column, call = scaling.features.texts.index(parse(cut.measure).text), parse(cut.measure)
    centre, deviation = float(scaling.centre[column]), float(scaling.deviation[column])
    threshold, name = centre + cut.deviations * deviation, call.function.name
    if cut.is_own:
        rounded = round(threshold, math.ceil(-math.log10(COARSEST_STEP * deviation)))
        return comparison(operand(call), operand(call), above, rounded, in_usual_moves=False)
    if name in LOGARITHMS:
        family = LOGARITHMS[name]
        threshold, deviation = math.exp(threshold) - LOG_OFFSET, math.exp(threshold) * deviation
    else:
        known = BY_TEXT.get(f"{name}({{n}})") or BY_TEXT.get(name)
        family = known or Family(name, cut.measure, OTHER_WORDS.get(name, cut.measure))
    measure, decimals = Measure(family, call.number), math.ceil(-math.log10(COARSEST_STEP * deviation))
    return comparison(
        measure.text(LONG), measure.words(LONG), above, round(threshold, decimals), family.in_usual_moves
    )


def _in_cycle(cycle: range, held: list[bool]) -> Clause:
    """`held` marks runs of the cycle, of which one may wrap round."""
    size = len(held)
    firsts = [place for place in range(size) if held[place] and not held[place - 1]] or [0]
    lengths = (len(list(itertools.takewhile(bool, held[first:] + held[:first]))) for first in firsts)
    runs = [(first, (first + length - 1) % size) for first, length in zip(firsts, lengths, strict=True)]
    if cycle == HOUR_COLUMNS:
        subject, texts = "the last bar opened", [run_text("bar_hour", *run) for run in runs]
        words = [f"from {first:02}:00 to {last:02}:59" for first, last in runs]
    elif cycle == WEEKDAY_COLUMNS:
        subject, texts = "the last bar's weekday is", [run_text("bar_weekday", *run) for run in runs]
        words = [run_words(calendar.day_name[first], calendar.day_name[last]) for first, last in runs]
    else:
        subject, texts = (
            "the last bar's day of the month is",
            list(itertools.compress(table.MONTH_CYCLE, held)),
        )
        words = [
            run_words(first * MONTH_PART_DAYS + 1, min(LONGEST_MONTH, (last + 1) * MONTH_PART_DAYS))
            for first, last in runs
        ]
    return Clause(
        f"({' or '.join(texts)})" if len(texts) > 1 else texts[0], f"{subject} {' or '.join(words)}"
    )
