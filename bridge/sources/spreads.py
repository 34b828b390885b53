"""Measuring the spread at bars' opens by hour of the week, and keeping the fuller of two measurements."""

from dataclasses import dataclass, replace
from datetime import date
from typing import Any, Self

import numpy as np
import pandas as pd

from bridge.sources.ticks import Ticks, by_period
from offline.core.clock import Clock
from offline.core.specification import HOURS_A_WEEK, UNMEASURED, WEEKDAYS, Specification
from offline.core.timeframe import HOUR, SECONDS
from offline.history.history import History, seconds_of
from offline.market.measured import hour_of_week, hours_behind

PROMPT_SECONDS = 10
"""A tick this soon after a bar's time is taken for its first, even with no tick before it to show that."""
FULL_SHARE = 0.9
FIELDS = ("hourly_spread_points", "spreads_measured_on")


@dataclass(frozen=True)
class Profile:
    points: np.ndarray
    """For each hour of the week, as the bars' clock stood on the day `measured_on`; or UNMEASURED."""
    measured_on: date

    @classmethod
    def of(cls, history: History, digits: int | None = None) -> Self | None:
        """The one in the specification, if any, in points of a price with `digits`."""
        terms = history.specification
        points = np.array(terms.hourly_spread_points)
        if not (points != UNMEASURED).any():
            return None
        scale = 1 if digits is None else 10.0 ** (digits - terms.digits)
        measured_on = terms.spreads_measured_on or history.bars["time"].iloc[-1].date()
        return cls(np.where(points == UNMEASURED, UNMEASURED, points * scale), measured_on)

    @property
    def hours(self) -> int:
        return int((self.points != UNMEASURED).sum())

    def values(self) -> dict[str, Any]:
        return dict(zip(FIELDS, (tuple(self.points.tolist()), self.measured_on), strict=True))

    def stored_in(self, history: History) -> History:
        terms: Specification = history.specification
        assumed = tuple(name for name in terms.assumed if name not in FIELDS)
        return replace(history, specification=terms.replace(**self.values(), assumed=assumed))

    def in_words(self) -> str:
        measured, widest = self.points[self.points != UNMEASURED], int(self.points.argmax())
        return (
            f"{self.hours} of the week's {HOURS_A_WEEK} hours, usually {np.median(measured):.1f} points and at most "
            f"{measured.max():.1f}, on {WEEKDAYS[widest // 24].capitalize()} at {widest % 24:02d}:00"
        )


def opening_spreads(ticks: Ticks, history: History) -> pd.Series:
    """In points, by the bar's time in seconds, for each bar whose first tick is among `ticks`."""
    step, stored = SECONDS[history.timeframe], seconds_of(history.bars)
    phase = int(pd.Series(stored[-500:] % step).mode()[0])
    firsts = by_period(ticks.minutes, step, phase)
    late = (firsts["seconds"].to_numpy() - phase) % step
    opens = firsts["seconds"].to_numpy() - late
    # Where the ticks start, or resume after leaving a stored bar out, they may do so in the middle of a bar.
    resumes = np.isin(opens - step, stored) & ~np.isin(opens - step, opens)
    resumes[0] = True
    points = pd.Series(firsts["spread"].to_numpy() / history.specification.point, opens)
    return points[~resumes | (late <= PROMPT_SECONDS)]


def profile_of(spreads: pd.Series, clock: Clock, measured_on: date) -> Profile:
    """The mean of `opening_spreads` in each hour of the week.

    On a clock such as UTC the rollover moves with summer time, so bars from before a change are counted in the
    hour where they would fall on the day `measured_on`.
    """
    trading = clock.trading_seconds(spreads.index.to_numpy().astype("datetime64[s]"))
    hours = hour_of_week(trading - hours_behind(clock, measured_on) * HOUR)
    means = spreads.groupby(hours).mean().round(2)
    return Profile(means.reindex(range(HOURS_A_WEEK), fill_value=UNMEASURED).to_numpy(), measured_on)


def replaces(new: Profile, old: Profile) -> bool:
    return new.hours >= FULL_SHARE * old.hours


def combined(old: Profile | None, new: Profile | None, clock: Clock) -> Profile | None:
    """A profile about as full as the old one replaces it, hour by hour. A thinner one can only widen it or fill it."""
    if old is None or new is None:
        return old or new
    leading, other = (new, old) if replaces(new, old) else (old, new)
    moved = hours_behind(clock, other.measured_on) - hours_behind(clock, leading.measured_on)
    others = np.roll(other.points, moved)
    if leading is new:
        return replace(new, points=np.where(new.points == UNMEASURED, others, new.points))
    return replace(old, points=np.maximum(old.points, others))
