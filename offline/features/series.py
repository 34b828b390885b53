"""Operations along time. Each keeps the length, and row `i` reads only rows up to `i`.

The first rows, which lack a past, are meaningless; a policy's window covers them. Sums of whole points in
double are exact, so a whole history and a single window give the same numbers. Only operators that
onnxruntime 1.15 has are used: it cannot floor, pool or convolve doubles.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional


def lagged(values: Tensor, lags: Sequence[int] | Tensor) -> Tensor:
    """(rows,) to (rows, lags): the value so many bars earlier."""
    rows = torch.arange(values.shape[0], device=values.device)
    back = lags if isinstance(lags, Tensor) else torch.tensor(list(lags), device=values.device)
    return values[(rows[:, None] - back).clamp(min=0)]


def previous(values: Tensor) -> Tensor:
    return torch.cat([values[:1], values[:-1]])


def sums(values: Tensor, spans: Sequence[int]) -> Tensor:
    """(rows,) to (rows, spans): the sum of the last so many values."""
    total = values.cumsum(0)
    return total[:, None] - lagged(total, spans)


def means(values: Tensor, spans: Sequence[int]) -> Tensor:
    return sums(values, spans) / torch.tensor(list(spans), dtype=values.dtype, device=values.device)


def highest(values: Tensor, span: int) -> Tensor:
    """In float, which is exact for whole points below 16 million."""
    padded = torch.cat([values[:1].expand(span - 1), values]).float()
    return functional.max_pool1d(padded[None, None], span, stride=1)[0, 0]


def filtered(values: Tensor, weights: Tensor) -> Tensor:
    """(rows,) to (rows, filters), in float. `weights` is (filters, taps), the newest bar's weight first."""
    kernels = weights.flip(1)[:, None].float().to(values.device)
    padded = functional.pad(values.float(), (weights.shape[1] - 1, 0))
    return functional.conv1d(padded[None, None], kernels)[0].transpose(0, 1)
