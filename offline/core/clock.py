"""Clock rules, and the one trading clock (New York plus seven hours) that they convert to."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from offline.core.errors import UserError
from offline.core.timeframe import DAY, HOUR

ZONES = {"utc": "UTC", "ny": "America/New_York", "london": "Europe/London"}
ALIASES = {"eu": "london+2", "eet": "london+2", "cet": "london+1"}
FRIDAY, SATURDAY = 4, 5
"""As `weekday` counts."""


@dataclass(frozen=True)
class Clock:
    """A wall clock that runs `hours` ahead of `zone` and changes to summer time with it."""

    zone: str
    hours: int

    @classmethod
    def parse(cls, rule: str) -> "Clock":
        text = rule.lower().replace(" ", "").replace("gmt", "utc")
        match = re.fullmatch(rf"({'|'.join(ZONES)})([+-]1?\d)?", ALIASES.get(text, text))
        if not match:
            raise UserError(
                f"{rule!r} is not a clock rule. Use ny+7 (most servers), eu (UTC+2 with European summer "
                "time), utc, or one of utc, ny and london with an offset in hours, such as utc+3."
            )
        return cls(match[1], int(match[2] or 0))

    def __str__(self) -> str:
        return f"{self.zone}{self.hours:+d}" if self.hours else self.zone

    def trading_seconds(self, times: pd.Series | np.ndarray) -> np.ndarray:
        """Times on this clock as seconds since 1970 on the trading clock."""
        local = pd.DatetimeIndex(times).as_unit("s") - pd.Timedelta(hours=self.hours)
        if self.zone != TRADING_CLOCK.zone:
            # An hour that occurs twice is taken as winter time; markets are closed then, crypto aside.
            aware = local.tz_localize(ZONES[self.zone], ambiguous=False, nonexistent="shift_forward")
            local = aware.tz_convert(ZONES[TRADING_CLOCK.zone]).tz_localize(None)
        return (local + pd.Timedelta(hours=TRADING_CLOCK.hours)).as_unit("s").to_numpy().astype(np.int64)

    def times(self, seconds: np.ndarray) -> np.ndarray:
        """The reverse of `trading_seconds`."""
        local = pd.DatetimeIndex((seconds - TRADING_CLOCK.hours * HOUR).astype("datetime64[s]"))
        if self.zone != TRADING_CLOCK.zone:
            aware = local.tz_localize(ZONES[TRADING_CLOCK.zone], ambiguous=False, nonexistent="shift_forward")
            local = aware.tz_convert(ZONES[self.zone]).tz_localize(None)
        return np.maximum.accumulate((local + pd.Timedelta(hours=self.hours)).as_unit("s").to_numpy())

    def day_starts(self, seconds: np.ndarray, hour: int) -> np.ndarray:
        """When this clock last struck `hour`, at each of the `seconds`. Both are on the trading clock."""
        margin_days = 4  # more than any two clocks differ by, and a day
        days = np.arange(seconds.min() // DAY - margin_days, seconds.max() // DAY + margin_days)
        starts = self.trading_seconds((days * DAY + hour * HOUR).astype("datetime64[s]"))
        return starts[starts.searchsorted(seconds, side="right") - 1]


TRADING_CLOCK = Clock("ny", 7)


def weekday(seconds: np.ndarray) -> np.ndarray:
    """Monday is 0; 1 January 1970 was a Thursday."""
    return (seconds // DAY + 3) % 7
