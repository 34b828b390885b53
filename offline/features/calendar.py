"""Calendar fields of times on the trading clock, in integer arithmetic that ONNX has."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from offline.core.timeframe import DAY, HOUR, WEEK

HOURS, WEEKDAYS = 24, 7
MONTH_PARTS, MONTH_PART_DAYS = 11, 3
SCHEDULE_WEEKS = 52


def quotient(numerator: Tensor, denominator: int) -> Tensor:
    return torch.div(numerator, denominator, rounding_mode="trunc")


def hour(seconds: Tensor) -> Tensor:
    return quotient(seconds.long(), HOUR) % HOURS


def weekday(seconds: Tensor) -> Tensor:
    """Monday is 0."""
    return (quotient(seconds.long(), DAY) + 3) % WEEKDAYS


def month_and_day(seconds: Tensor) -> tuple[Tensor, Tensor]:
    """Both from 1. Years are counted from 1 March 1968, so that leap days come last; right until 2100."""
    days = (quotient(seconds.long(), DAY) + 671) % 1461
    day_of_year = days - 365 * quotient(4 * days + 3, 1461)
    months_from_march = quotient(5 * day_of_year + 2, 153)
    return (months_from_march + 2) % 12 + 1, day_of_year - quotient(153 * months_from_march + 2, 5) + 1


def month_part(seconds: Tensor) -> Tensor:
    return quotient(month_and_day(seconds)[1] - 1, MONTH_PART_DAYS)


def one_hot(index: Tensor, choices: Sequence[int]) -> Tensor:
    return (index[:, None] == torch.tensor(list(choices), device=index.device)).float()


class Schedule:
    """When a market's next bar usually opens, from its last year: after Friday's last bar comes Monday's first."""

    def __init__(self, seconds: np.ndarray, bar_seconds: int) -> None:
        self.opens = seconds[seconds >= seconds.max(initial=0) - SCHEDULE_WEEKS * WEEK]
        self.bar_seconds = bar_seconds

    @cached_property
    def wait_seconds(self) -> np.ndarray:
        """From a bar's open to the next one's, for each place of a bar in the week."""
        waits = pd.Series(np.diff(self.opens)).groupby(self.opens[:-1] % WEEK // self.bar_seconds)
        usual = waits.quantile(0.5, interpolation="lower")
        every_place = usual.reindex(range(WEEK // self.bar_seconds), fill_value=self.bar_seconds)
        return every_place.to_numpy(np.int64)

    def next_open(self, seconds: Tensor) -> Tensor:
        place_in_week = quotient(seconds.long() % WEEK, self.bar_seconds)
        return seconds.long() + torch.tensor(self.wait_seconds, device=seconds.device)[place_in_week]
