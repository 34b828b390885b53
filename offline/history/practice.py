"""A made-up market with a known setup in it, for seeing what a real find looks like."""

import numpy as np
import pandas as pd

from offline.core.clock import TRADING_CLOCK
from offline.history.catalogue import specification_for
from offline.history.history import PRACTICE_SERVER, History

SYMBOL = "EURUSD.practice"
NOTE = "These bars are MADE UP, for practice. The edge in them was planted, and no real market has it."
BARS, FIRST_DAY = 26_000, "2001-01-01"

TREND_BARS, TREND_MOVES = 24, 2.0
DIP_BARS, DIP_MOVES = 3, 0.5
FIRST_HOUR, LAST_HOUR = 8, 17
PAID_MOVES = 0.65
TRUTH = (
    f"Buy from {FIRST_HOUR:02}:00 to {LAST_HOUR:02}:59 when the {TREND_BARS}-bar move is above {TREND_MOVES:g} and "
    f"the {DIP_BARS}-bar move is below -{DIP_MOVES:g}, and hold one bar. Sell on the mirror image."
)
"""Moves are in usual moves, as in the rules that `explain` prints."""

USUAL_BARS, USUAL_POINTS, FIRST_PRICE_POINTS, SPREAD_POINTS = 240, 70, 115_000, 10
TICKS_A_BAR, TAIL_DEGREES = 12, 6


def planted_side(moves: np.ndarray, hour: int) -> int:
    """1, -1 or 0 for the bar that opens at `hour`, after these `moves` from close to close."""
    if len(moves) < USUAL_BARS or not FIRST_HOUR <= hour <= LAST_HOUR:
        return 0
    usual = np.abs(moves[-USUAL_BARS:]).mean()
    trend, dip = moves[-TREND_BARS:].sum() / usual, moves[-DIP_BARS:].sum() / usual
    side = int(np.sign(trend))
    return side if side * trend > TREND_MOVES and side * dip < -DIP_MOVES else 0


def practice_history(seed: int = 0) -> History:
    random = np.random.default_rng(seed)
    times = pd.date_range(FIRST_DAY, periods=BARS * 7 // 5 + 48, freq="h", unit="s")
    times = times[times.day_of_week < 5][:BARS]
    activity = 1 + 0.4 * np.cos((times.hour.to_numpy() - 15) * np.pi / 12)  # busiest in the afternoon
    sizes = USUAL_POINTS * activity / np.sqrt(TICKS_A_BAR)
    paths = (random.standard_t(TAIL_DEGREES, (BARS, TICKS_A_BAR)) * sizes[:, None]).cumsum(axis=1)
    gaps, moves = random.integers(-2, 3, BARS), np.zeros(BARS)
    for bar, hour in enumerate(times.hour):
        drift = planted_side(moves[:bar], hour) * PAID_MOVES * USUAL_POINTS
        paths[bar] = (paths[bar] + np.linspace(0, drift, TICKS_A_BAR)).round()
        moves[bar] = gaps[bar] + paths[bar, -1]
    opens = FIRST_PRICE_POINTS + moves.cumsum() - paths[:, -1]
    points = {
        "open": opens,
        "high": opens + paths.max(axis=1).clip(min=0),
        "low": opens + paths.min(axis=1).clip(max=0),
        "close": opens + paths[:, -1],
    }
    bars = pd.DataFrame({"time": times, **{name: values / 1e5 for name, values in points.items()}})
    bars = bars.assign(tick_volume=random.poisson(1500 * activity), spread=SPREAD_POINTS)
    return History(
        SYMBOL, "H1", bars, specification_for(SYMBOL, bars), TRADING_CLOCK, False, (NOTE,), PRACTICE_SERVER
    )
