"""Operations along time. Each keeps the length, and row `i` reads only rows up to `i`.

The first rows, which lack a past, are meaningless; a policy's window covers them. Sums of whole points in
double are exact, so a whole history and a single window give the same numbers. Only operators that
onnxruntime 1.15 has are used: it cannot floor, pool or convolve doubles.
"""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn import functional

Join = Callable[[Tensor, Tensor, int, int], Tensor]
"""From the summaries of two adjoining runs of bars and their lengths, the newer first, to the summary of both."""


def as_columns(values: Tensor) -> Tensor:
    return values[:, None] if values.ndim == 1 else values


def lagged(values: Tensor, lags: Sequence[int] | Tensor) -> Tensor:
    """(rows,) to (rows, lags): the value so many bars earlier."""
    rows = torch.arange(values.shape[0], device=values.device)
    back = lags if isinstance(lags, Tensor) else torch.tensor(list(lags), device=values.device)
    return values[(rows[:, None] - back).clamp(min=0)]


def previous(values: Tensor, lag: int = 1) -> Tensor:
    return torch.cat([values[:lag], values[:-lag]]) if lag else values


def sums(values: Tensor, spans: Sequence[int]) -> Tensor:
    """(rows,) to (rows, spans): the sum of the last so many whole numbers. It reads one row more than that."""
    total = values.cumsum(0)
    return total[:, None] - lagged(total, spans)


def means(values: Tensor, spans: Sequence[int]) -> Tensor:
    return sums(values, spans) / torch.tensor(list(spans), dtype=values.dtype, device=values.device)


def rolled(values: Tensor, spans: Sequence[int], join: Join) -> list[Tensor]:
    """For each span, the summary of the last so many values, joined from those of ever longer runs.

    Unlike a running total it rounds alike wherever the rows begin, so it is safe for any numbers.
    """
    summaries = {1: values}
    for span in spans:
        for halvings in reversed(range(span.bit_length())):
            length = span >> halvings
            half = length // 2
            if half and 2 * half not in summaries:
                summaries[2 * half] = join(summaries[half], previous(summaries[half], half), half, half)
            if length not in summaries:
                summaries[length] = join(values, previous(summaries[length - 1]), 1, length - 1)
    return [summaries[span] for span in spans]


def maxima(values: Tensor, spans: Sequence[int]) -> Tensor:
    """(rows,) to (rows, spans)."""
    return torch.stack(rolled(values, spans, lambda newer, older, *_: torch.maximum(newer, older)), 1)


def ages_of_maxima(values: Tensor, spans: Sequence[int]) -> Tensor:
    """(rows,) whole numbers to (rows, spans): how many bars ago the largest was. Of equal ones the latest counts."""
    ageing = 2.0**-14  # too little to change the order within any window, and exact in double
    aged = rolled(values, spans, lambda newer, older, age, _: torch.maximum(newer, older - age * ageing))
    largest = torch.stack(aged, 1)
    return (largest.round() - largest) / ageing


def channels(high: Tensor, low: Tensor, spans: Sequence[int]) -> tuple[Tensor, Tensor]:
    """The highest highs and the lowest lows, each (rows, spans), in far fewer nodes of a graph than by `maxima`.

    Pooling needs float, which is exact for whole points below 16 million.
    """
    longest = max(spans)
    padded = functional.pad(torch.stack([high, -low]).float()[None], (longest - 1, 0))
    pooled = [functional.max_pool1d(padded[:, :, longest - span :], span, stride=1) for span in spans]
    tops, negated_bottoms = torch.cat(pooled).permute(1, 2, 0).contiguous().unbind()
    return tops, -negated_bottoms


def decayed_sum(values: Tensor, span: int, decay: float = 1.0) -> Tensor:
    """Of the last `span` values, each weighing `decay` times the one after it."""
    return rolled(values, [span], lambda newer, older, age, _: newer + decay**age * older)[0]


def variance(values: Tensor, span: int) -> Tensor:
    """Of the population. Joining deviations, as Chan and others do, keeps the digits that squared prices lose."""

    def join(newer: Tensor, older: Tensor, newer_count: int, older_count: int) -> Tensor:
        (newer_mean, newer_variance), (older_mean, older_variance) = newer.unbind(1), older.unbind(1)
        share, apart = older_count / (newer_count + older_count), older_mean - newer_mean
        within = (1 - share) * newer_variance + share * older_variance
        return torch.stack([newer_mean + share * apart, within + share * (1 - share) * apart * apart], 1)

    return rolled(torch.stack([values, torch.zeros_like(values)], 1), [span], join)[0][:, 1]


def filtered(values: Tensor, weights: Tensor) -> Tensor:
    """(rows,) to (rows, filters), in float. `weights` is (filters, taps), the newest bar's weight first."""
    kernels = weights.flip(1)[:, None].float().to(values.device)
    padded = functional.pad(values.float(), (weights.shape[1] - 1, 0))
    return functional.conv1d(padded[None, None], kernels)[0].transpose(0, 1)
