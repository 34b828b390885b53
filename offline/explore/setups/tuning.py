"""A trader's own conditions: where they hold, and the small edits that the search may make to them."""

import ast
import functools
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
import torch
from scipy.special import expit, logit

from offline.core.errors import UserError
from offline.explore.setups.setup import SIDES
from offline.features.compiled import Features, value_of
from offline.features.expression import Expression, parse
from offline.features.function import LONGEST_WINDOW
from offline.features.operators import COMPARISONS
from offline.features.table import FUNCTIONS
from offline.market.graph_input import graph_bars
from offline.market.market import Market

SPAN_RATIOS = (0.5, 0.7, 1.4, 2.0)
THRESHOLD_STEPS = (-1.6, -0.8, -0.4, 0.4, 0.8, 1.6)
"""In the log of the odds that a comparison holds, so that a step means the same on both sides and in any unit."""
KEPT_SERIES = 32  # of each symbol

Parts = tuple[str, ...]
"""Conditions that must all hold."""
Sides = Mapping[int, Parts]


def parts_of(condition: Expression) -> Parts:
    if condition.function.name != "and":
        return (condition.text,)
    return tuple(itertools.chain(*map(parts_of, condition.series)))


def joined(parts: Iterable[str]) -> str:
    """`8 <= hour` and `hour < 17` become one chain again."""
    text, chain_end = "", None
    for part in map(parse, parts):
        name = part.function.name
        if name in COMPARISONS and part.series[0] == chain_end and part.text.startswith(part.series[0].text):
            text += part.text.removeprefix(part.series[0].text)
        else:
            text += " and " * bool(text) + (f"({part.text})" if name == "or" else part.text)
        chain_end = part.series[1] if name in COMPARISONS and not _is_number(part.series[1]) else None
    return text


class Tuner:
    """For all the bars of `markets`, one after another. No edit reads more than `longest_window` closed bars."""

    def __init__(self, markets: Sequence[Market], context: Sequence[str], longest_window: int) -> None:
        self.counts, self.longest_window, self.charts = list(map(len, markets)), longest_window, []
        for market in markets:
            features = Features(market, [], context=[each for each in context if each != market.symbol])
            bars = graph_bars(market, LONGEST_WINDOW, features.context)
            self.charts.append(features.chart(torch.from_numpy(bars)))
        self._holds = functools.cache(lambda part: self._values(parse(part)) > 0)
        self._edits_of_part = functools.cache(self._edited)

    def entries(self, sides: Sides) -> np.ndarray:
        """As those of `Levels`."""
        never = np.zeros(sum(self.counts), bool)
        holds = [np.all([*map(self._holds, sides[side])], 0) if side in sides else never for side in SIDES]
        return np.flatnonzero(holds).astype(np.uint32)

    def edits(self, sides: Sides) -> list[Sides]:
        """Each drops one part, or moves one of its numbers. It does the same to the part in that place on each side."""
        lengths = set(map(len, sides.values()))
        edits: dict[tuple[Parts, ...], None] = {}
        for place in range(lengths.pop() if len(lengths) == 1 else 0):
            by_side = [self._replaced(parts, place) for parts in sides.values()]
            for edit in zip(*by_side, strict=False):
                if all(edit) and edit != tuple(sides.values()):
                    edits[edit] = None
        return [dict(zip(sides, edit, strict=True)) for edit in edits]

    def _replaced(self, parts: Parts, place: int) -> list[Parts]:
        """Empty where an edit cannot be made."""
        before, after = parts[:place], parts[place + 1 :]
        edited = self._edits_of_part(parts[place])
        return [(*before, *after), *((*before, each, *after) if each else () for each in edited)]

    def _edited(self, part: str) -> list[str]:
        return list(map(self._usable, [*self._other_thresholds(parse(part)), *_other_spans(part)]))

    def _usable(self, text: str) -> str:
        try:
            expression = parse(text)
        except UserError:  # a span that its function does not take
            return ""
        return expression.text if expression.window <= self.longest_window else ""

    def _other_thresholds(self, part: Expression) -> Iterator[str]:
        if part.function.name not in ("<", "<=", ">", ">="):
            return
        measures = [each for each in part.series if not _is_number(each)]
        if len(measures) != 1:
            return
        values, is_left = self._values(measures[0]), measures[0] is part.series[0]
        if not len(values := values[np.isfinite(values)]):
            return
        holds_above = part.function.name.startswith(">") == is_left
        share = np.clip(self._holds(part.text).sum() / len(values), 1e-3, 1 - 1e-3)
        shares = expit(logit(share) + np.array(THRESHOLD_STEPS))
        for threshold in np.quantile(values, 1 - shares if holds_above else shares, method="nearest"):
            operands = [f"({measures[0].text})", f"{threshold:.3g}"]
            yield f" {part.function.name} ".join(operands if is_left else reversed(operands))

    def _values(self, expression: Expression) -> np.ndarray:
        """Not a number where a bar has too few before it."""
        by_symbol = []
        for chart, count in zip(self.charts, self.counts, strict=True):
            known = value_of(chart, expression).reshape(-1).double().numpy()[expression.window - 1 :]
            by_symbol.append(np.concatenate([np.full(count, np.nan), known])[-count:])
            chart.keep_latest(KEPT_SERIES)
        return np.concatenate(by_symbol)


def _is_number(expression: Expression) -> bool:
    if expression.function.name == "negative":
        return _is_number(expression.series[0])
    return expression.function.name == "number"


def _other_spans(part: str) -> Iterator[str]:
    """Spans that are equal stay equal."""
    tree = ast.parse(part, mode="eval")
    by_span: dict[int, list[ast.Constant]] = {}
    for node in ast.walk(tree):
        match node:
            case ast.Call(ast.Name(name), [*_, ast.Constant(int(span)) as number]):
                if "n" in FUNCTIONS[name].parameters:
                    by_span.setdefault(span, []).append(number)
    for span, numbers in by_span.items():
        for ratio in SPAN_RATIOS:
            for number in numbers:
                number.value = max(1, round(span * ratio))
            yield ast.unparse(tree)
        for number in numbers:
            number.value = span
