"""The spreads that ticks showed at bars' opens, by hour of the week."""

from datetime import date

import numpy as np

from offline.core.clock import Clock, weekday
from offline.core.specification import HOURS_A_WEEK, UNMEASURED
from offline.core.timeframe import DAY, HOUR, SECONDS
from offline.history.history import History


def hour_of_week(seconds: np.ndarray) -> np.ndarray:
    return weekday(seconds) * 24 + seconds % DAY // HOUR


def hours_behind(clock: Clock, day: date) -> int:
    """How far `clock` is behind the trading clock on that day."""
    noon = np.array([np.datetime64(day, "s") + np.timedelta64(12, "h")])
    return int(clock.trading_seconds(noon)[0] - noon.astype(np.int64)[0]) // HOUR


def hourly_spread_points(history: History) -> np.ndarray:
    """For each hour of the week on the trading clock, or UNMEASURED.

    An hour without ticks takes the same hour of the other days. The trading clock keeps the rollover in its
    place when summer time changes, which a server in UTC does not.
    """
    specification = history.specification
    if not specification.hourly_spread_points:
        return np.full(HOURS_A_WEEK, UNMEASURED)
    measured_on = specification.spreads_measured_on or history.bars["time"].iloc[-1].date()
    days = np.roll(specification.hourly_spread_points, hours_behind(history.clock, measured_on)).reshape(
        7, 24
    )
    known = days != UNMEASURED
    other_days = np.ma.masked_array(days, ~known).mean(axis=0).filled(UNMEASURED)
    spreads = np.where(known, days, other_days).ravel()
    if SECONDS[history.timeframe] <= HOUR:
        return spreads
    # Longer bars open in only some hours, which summer time can move by one.
    return np.where(spreads != UNMEASURED, spreads, np.maximum(np.roll(spreads, 1), np.roll(spreads, -1)))
