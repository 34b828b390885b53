"""A list of expressions as a torch module."""

import itertools
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn

from offline.features.calendar import Schedule
from offline.features.chart import Chart
from offline.features.expression import Expression, parse
from offline.features.function import Spans
from offline.features.operators import COMPARISONS
from offline.features.scale import Scale
from offline.features.series import as_columns
from offline.market.market import Market


class Features(nn.Module):
    """The graph's `bars` to a float column for each text, and a row for each decision.

    `market` gives the symbol's digits, costs and trading hours. The bars must have the closes of `context`, which
    begins with the symbols that are given, whether the texts name them or not.
    """

    def __init__(
        self, market: Market, texts: Iterable[str], least_window: int = 1, context: Iterable[str] = ()
    ) -> None:
        super().__init__()
        self.texts = tuple(parse(text).text for text in texts)
        expressions = [parse(text) for text in self.texts]
        self.window = max([least_window, *(each.window for each in expressions)])
        named = (symbol for each in expressions for symbol in each.context if symbol != market.symbol)
        self.context = tuple(dict.fromkeys([*context, *named]))
        self.scale, self.schedule = Scale(market), Schedule(market.seconds, market.bar_seconds)

    def forward(self, bars: Tensor) -> Tensor:
        return self.of(self.chart(bars))

    def chart(self, bars: Tensor) -> Chart:
        return Chart(bars, self.scale, self.schedule, self.context)

    def of(self, chart: Chart) -> Tensor:
        neighbours = itertools.groupby(map(parse, self.texts), key=lambda each: (each.function, each.series))
        columns = [
            as_columns(block).float() for _, calls in neighbours for block in _blocks(chart, list(calls))
        ]
        return torch.cat(columns, 1)[self.window - 1 :]


def _blocks(chart: Chart, calls: Sequence[Expression]) -> list[Tensor]:
    """Calls that differ only in their whole number are computed together, if their function can."""
    if calls[0].function.takes_spans:
        return [_call(chart, calls[0], tuple(call.number for call in calls))]
    return [value_of(chart, call) for call in calls]


def value_of(chart: Chart, expression: Expression) -> Tensor:
    """A row for each bar of the chart, the meaningless first ones included."""
    return chart.once(expression, lambda: _call(chart, expression, (expression.number,)))


def _call(chart: Chart, expression: Expression, numbers: Spans) -> Tensor:
    function = expression.function
    series = [value_of(chart, each).reshape(-1) for each in expression.series]
    if function.name in COMPARISONS and any(each.dtype == torch.float32 for each in series):
        series = [each.float() for each in series]  # or a measure of 0.2 in float would be above 0.2
    series = [each.double() for each in series]
    if not function.takes_number:
        return function.code(chart, *series)
    return function.code(chart, *series, numbers if function.takes_spans else expression.number)
