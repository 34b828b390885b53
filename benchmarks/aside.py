"""Measures that traders use and setups.py does not, for markets that the search was not developed on.

Whoever tunes the search should leave this file unread. `past` is setups.py's: closed bars in points, newest last.
"""

from typing import Any

import numpy as np


def _moves(past: Any, bars: int) -> np.ndarray:
    return np.diff(past.close[-bars - 1 :])


def _exponential_average(values: np.ndarray, bars: int) -> float:
    weights = (1 - 2 / (bars + 1)) ** np.arange(len(values))[::-1]
    return weights @ values / weights.sum()


def relative_strength(past: Any, bars: int) -> float:
    """Cutler's RSI, less 50."""
    moves = _moves(past, bars)
    return 50 * moves.sum() / (np.abs(moves).sum() + 1)


def macd(past: Any, bars: int) -> float:
    fast, slow = (_exponential_average(past.close, span) for span in (bars, round(bars * 26 / 12)))
    return (fast - slow) / past.size.mean()


def bollinger_place(past: Any, bars: int) -> float:
    closes = past.close[-bars:]
    return (closes[-1] - closes.mean()) / (closes.std() + 1)


def chaikin_money_flow(past: Any, bars: int) -> float:
    high, low, close, volume = (each[-bars:] for each in (past.high, past.low, past.close, past.volume))
    place_in_bar = (2 * close - high - low) / (high - low + 1)
    return place_in_bar @ volume / (volume.sum() + 1)


def aroon(past: Any, bars: int) -> float:
    since_high, since_low = past.high[-bars:][::-1].argmax(), past.low[-bars:][::-1].argmin()
    return (since_low - since_high) / bars


def on_balance_volume(past: Any, bars: int) -> float:
    volume = past.volume[-bars:]
    return np.sign(_moves(past, bars)) @ volume / (volume.sum() + 1)


def directional_movement(past: Any, bars: int) -> float:
    up, down = np.diff(past.high[-bars - 1 :]), -np.diff(past.low[-bars - 1 :])
    plus, minus = up[(up > down) & (up > 0)].sum(), down[(down > up) & (down > 0)].sum()
    return (plus - minus) / (plus + minus + 1)


def efficiency_ratio(past: Any, bars: int) -> float:
    return abs(relative_strength(past, bars)) / 50


def body_share(past: Any, bars: int) -> float:
    return np.abs(past.close - past.open)[-bars:].sum() / ((past.high - past.low)[-bars:].sum() + 1)


def bollinger_width(past: Any, bars: int) -> float:
    return past.close[-bars:].std() / past.size.mean()


def choppiness(past: Any, bars: int) -> float:
    high, low = past.high[-bars:], past.low[-bars:]
    return np.log((high - low + 1).sum() / (high.max() - low.min() + 1)) / np.log(bars)


# The function, its shortest and longest span, and whether it changes sign with the chart.
MEASURES = {
    "relative strength": (relative_strength, (5, 60), True),
    "MACD": (macd, (4, 40), True),
    "place in Bollinger bands": (bollinger_place, (10, 120), True),
    "Chaikin money flow": (chaikin_money_flow, (5, 60), True),
    "Aroon oscillator": (aroon, (10, 100), True),
    "on-balance volume": (on_balance_volume, (5, 72), True),
    "directional movement": (directional_movement, (5, 60), True),
    "efficiency ratio": (efficiency_ratio, (5, 72), False),
    "body share": (body_share, (1, 24), False),
    "width of Bollinger bands": (bollinger_width, (10, 100), False),
    "choppiness": (choppiness, (8, 72), False),
}
