"""The few measures of qtable and meta, whose rules a trader reads, and their levels.

They are ratios of sums of whole points, so one window gives exactly what the whole history gives, and no
rounding can carry a value across a threshold.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from offline.core import contract
from offline.features import calendar
from offline.features.expression import parse
from offline.features.market_state import WINDOW, Reader
from offline.features.table import READABLE_MEASURES
from offline.market.market import Market

PHRASES = {
    "move": "{}-bar move",
    "above_average": "close less its {}-bar average",
    "percent_of_range": "percent of the {}-bar range",
    "volatility": "{}-bar volatility",
    "bar_hour": "hour",
}


def _in_words(text: str) -> str:
    """A function without a phrase goes by its text."""
    expression = parse(text)
    phrase = PHRASES.get(expression.function.name)
    return phrase.format(expression.number) if phrase else expression.text


NAMES = tuple(map(_in_words, READABLE_MEASURES))
VOLATILITY, HOUR = READABLE_MEASURES.index("volatility(32)"), READABLE_MEASURES.index("bar_hour")


class Measures(Reader):
    """Bars to `Readings` with a column for each of `names`: `NAMES`, and a trader's own."""

    def __init__(self, market: Market, own: Sequence[str] = (), context: Sequence[str] = ()) -> None:
        super().__init__(market, READABLE_MEASURES, own, context)
        self.names = (*NAMES, *self.own)


def weekdays(bars: Tensor) -> Tensor:
    """Of each decision's last closed bar."""
    return calendar.weekday(bars[WINDOW - 1 :, contract.TIME])


def level_edges(values: Tensor, count: int) -> Tensor:
    """(rows, measures) to (measures, count - 1): what parts each measure into equally common levels."""
    return torch.from_numpy(
        np.quantile(values.numpy(), np.arange(1, count) / count, axis=0, method="lower").T
    )


def levels(values: Tensor, edges: Tensor) -> Tensor:
    """How many of its edges each value is above."""
    return (values[:, :, None] > edges).long().sum(2)
