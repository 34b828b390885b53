"""Which clock a history is on, judged by when its weeks open and close across the year."""

import numpy as np
import pandas as pd

from offline.core.clock import SATURDAY, TRADING_CLOCK, ZONES, Clock
from offline.core.timeframe import DAY, HOUR, SECONDS, WEEK
from offline.history.catalogue import instrument
from offline.history.weeks import since_monday, usual_hours, weekend_edges

COMMON = (TRADING_CLOCK, Clock("london", 2), Clock("utc", 0))
RARE = tuple(Clock(zone, hours) for zone in ZONES for hours in range(-12, 20))
# Some servers hold the open at Monday 00:00 whatever New York does, so a close says a little more.
CLOSE_VOTE = 1.1
RARE_HANDICAP = 0.15
BOTH_ENDS, ONE_END, CLEAR_LEAD = 1.3, 0.8, 2.0


def infer_clock(
    times: pd.Series, symbol: str, timeframe: str, hint: Clock | None = None
) -> tuple[Clock, bool]:
    """The likeliest clock, and whether it is only assumed.

    `hint` is a file's own label. Server times are often labelled UTC, so clear evidence beats it.
    """
    step, known = SECONDS[timeframe], instrument(symbol)
    seconds = times.to_numpy("datetime64[s]").astype(np.int64)
    edges = weekend_edges(seconds, step)
    weekends = edges.shape[1]
    favoured = (hint, *COMMON) if hint else COMMON
    if not weekends:
        return favoured[0], True

    hours = usual_hours(known, edges, step)
    # Summer time changes while markets are shut, so within a zone an offset only shifts the edges.
    zoned = {
        zone: Clock(zone, 0).trading_seconds(edges.ravel().astype("datetime64[s]")).reshape(2, -1)
        for zone in ZONES
    }

    def edges_on(clock: Clock) -> np.ndarray:
        return since_monday(zoned[clock.zone] - clock.hours * HOUR)

    def votes(clock: Clock) -> float:
        """The mean over weeks: for each end at its usual hour, against each bar within the weekend."""
        opens, closes = edges_on(clock)
        total = -1.0 * (opens + step <= 0) - (closes >= SATURDAY * DAY)
        if hours:
            opens_then, closes_then = (
                (edge < hour + HOUR) & (edge + step > hour)
                for edge, hour in zip((opens, closes), hours, strict=True)
            )
            # A broker that always closes early meets the usual hour on a wrong clock in a few weeks.
            total += opens_then + CLOSE_VOTE * closes_then * (closes_then.mean() > 0.3)
        return float(total.mean())

    scores = {clock: votes(clock) for clock in (*favoured, *RARE)}
    best = max(scores, key=lambda clock: scores[clock] - RARE_HANDICAP * (clock not in favoured))
    if hint and best != hint and scores[best] < BOTH_ENDS:
        opens, closes = edges_on(hint)
        if np.mean((opens + step <= -HOUR) | (closes >= SATURDAY * DAY + HOUR)) < 0.1:
            return hint, True
    if best not in favoured and scores[best] < BOTH_ENDS:
        # A broker's short week is likelier than a rare offset that fits only one end of it.
        for clock in favoured:
            if clock.zone == best.zone and scores[clock] > -0.1:
                return clock, True
    lead = scores[best] - max(score for clock, score in scores.items() if clock.zone != best.zone)
    settled = (
        step <= HOUR
        and scores[best] >= ONE_END
        and lead * weekends >= CLEAR_LEAD
        and (known.kind != "crypto" or weekends >= 0.9 * (seconds[-1] - seconds[0]) / WEEK)
    )
    return best, not settled


def clock_with_offsets(times: np.ndarray, offset_seconds: np.ndarray) -> Clock | None:
    """The rule under which these wall times are so far ahead of UTC, if there is one."""
    # Wall times around a change of summer time can be ambiguous, and it changes on Sundays.
    weekdays = np.flatnonzero(since_monday(times.astype(np.int64)) >= 0)
    rows = weekdays[:: len(weekdays) // 2000 + 1] if len(weekdays) else np.arange(1)
    truth = Clock("utc", 0).trading_seconds(times[rows] - offset_seconds[rows].astype("timedelta64[s]"))
    for zone in ZONES:
        hours = int(Clock(zone, 0).trading_seconds(times[rows[:1]])[0] - truth[0]) // HOUR
        if (Clock(zone, hours).trading_seconds(times[rows]) == truth).mean() > 0.995:
            return Clock(zone, hours)
    return None
