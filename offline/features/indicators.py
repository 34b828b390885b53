"""The terminal's indicators, by its own definitions, on prices in double. Results are in float.

A recursive average becomes a fixed kernel of `MEMORY` bars, so that a window gives what the whole history gives.
"""

import torch
from torch import Tensor

from offline.features.series import filtered, lagged, means, previous

MEMORY = 200
MACD_SIGNAL_BARS = 9


def _decay(rate: float) -> Tensor:
    return (1 - rate) ** torch.arange(MEMORY, dtype=torch.float64)


def relative_strength(net: Tensor, total: Tensor) -> Tensor:
    """From averages of the moves and of their sizes; 50 without movement."""
    return 50 + 50 * net / total.clamp(min=1e-20)


def rsi(close: Tensor, period: int = 14) -> Tensor:
    """iRSI: Wilder's averages of gains and losses."""
    moves, weights = close - previous(close), _decay(1 / period)[None]
    net, total = filtered(moves, weights)[:, 0], filtered(moves.abs(), weights)[:, 0]
    return relative_strength(net, total)


def cci(high: Tensor, low: Tensor, close: Tensor, period: int = 14) -> Tensor:
    """iCCI of the typical price; 0 without deviation."""
    tripled = high + low + close
    recent = (lagged(tripled, range(period)) - tripled[:, None]).float()
    mean = recent.mean(1)
    deviation = (recent - mean[:, None]).abs().mean(1)
    return -mean / (0.015 * deviation.clamp(min=1e-20))


def true_range(high: Tensor, low: Tensor, close: Tensor) -> Tensor:
    before = previous(close)
    return torch.maximum(high, before) - torch.minimum(low, before)


def atr(high: Tensor, low: Tensor, close: Tensor, period: int = 14) -> Tensor:
    """iATR: a simple mean of the true range, not Wilder's."""
    return means(true_range(high, low, close), [period])[:, 0].float()


def macd(
    close: Tensor, fast: int = 12, slow: int = 26, signal: int = MACD_SIGNAL_BARS
) -> tuple[Tensor, Tensor]:
    """iMACD's main line, and its signal line, which is a simple mean. They read `MEMORY + signal` bars."""
    fast_rate, slow_rate = 2 / (fast + 1), 2 / (slow + 1)
    # An exponential average trails the price by the decayed sum of its moves.
    weights = (1 - slow_rate) * _decay(slow_rate) - (1 - fast_rate) * _decay(fast_rate)
    main = filtered(close - previous(close), weights[None])[:, 0]
    return main, lagged(main, range(signal)).mean(1)
