"""When a history's weeks open and close, and when they usually do on the trading clock."""

import numpy as np

from offline.core.clock import FRIDAY
from offline.core.timeframe import DAY, HOUR, WEEK
from offline.history.catalogue import Instrument


def since_monday(seconds: np.ndarray) -> np.ndarray:
    """From minus one day to six days; 5 January 1970 was a Monday."""
    return (seconds - 3 * DAY) % WEEK - DAY


def weekend_edges(seconds: np.ndarray, step: int) -> np.ndarray:
    """Two rows: the time of the first bar after each weekend, and that of the last bar before it."""
    pauses = np.diff(seconds) - step
    rows = np.flatnonzero((pauses >= 20 * HOUR) & (pauses <= 3 * DAY))
    rows = rows[(since_monday(seconds[rows + 1]) < DAY) & (since_monday(seconds[rows]) > 3 * DAY)]
    return np.stack([seconds[rows + 1], seconds[rows]])


def usual_hours(known: Instrument, edges: np.ndarray, step: int) -> tuple[int, int] | None:
    """The starts of a week's first and last hour on the trading clock, where New York sets them."""
    week_seconds = WEEK - np.median(edges[0] - edges[1] - step)
    if week_seconds > 119 * HOUR or known.kind in ("forex", "exotic", "crypto"):
        return 0, FRIDAY * DAY + 23 * HOUR
    if known.quote != "USD" and known.kind != "metal":
        return None
    if week_seconds > 114 * HOUR:
        return HOUR, FRIDAY * DAY + 23 * HOUR
    return (16 * HOUR, FRIDAY * DAY + 22 * HOUR) if 102 * HOUR <= week_seconds <= 103 * HOUR else None
