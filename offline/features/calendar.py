"""Calendar fields of times on the trading clock, in integer arithmetic that ONNX has."""

import torch
from torch import Tensor

from offline.core.timeframe import DAY, HOUR


def _over(numerator: Tensor, denominator: int) -> Tensor:
    return torch.div(numerator, denominator, rounding_mode="trunc")


def hour(seconds: Tensor) -> Tensor:
    return _over(seconds.long(), HOUR) % 24


def weekday(seconds: Tensor) -> Tensor:
    """Monday is 0."""
    return (_over(seconds.long(), DAY) + 3) % 7


def month_and_day(seconds: Tensor) -> tuple[Tensor, Tensor]:
    """Both from 1. Years are counted from 1 March 1968, so that leap days come last; right until 2100."""
    days = (_over(seconds.long(), DAY) + 671) % 1461
    day_of_year = days - 365 * _over(4 * days + 3, 1461)
    months_from_march = _over(5 * day_of_year + 2, 153)
    return (months_from_march + 2) % 12 + 1, day_of_year - _over(153 * months_from_march + 2, 5) + 1


def one_hot(index: Tensor, count: int) -> Tensor:
    return (index[:, None] == torch.arange(count, device=index.device)).float()
