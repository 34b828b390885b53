"""A file's own timeframe, and longer ones made from it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from offline.core.errors import UserError
from offline.core.timeframe import DAY, HOUR, MINUTE, SECONDS, WEEK
from offline.history.audit import usable
from offline.history.history import History, seconds_of

FIRST_SUNDAY = 3 * DAY


def own_timeframe(bars: pd.DataFrame, named: str | None) -> str:
    """The commonest step between bars. `named` settles a file too short or too sparse to show it."""
    steps = np.diff(seconds_of(bars))
    if len(steps) < 3 and named and not (steps % SECONDS[named]).any():
        return named
    if not len(steps):
        raise UserError("It holds a single bar. Export a longer period.")
    intraday = steps[steps < 20 * HOUR]
    step = int(pd.Series(intraday if len(intraday) > 0.05 * len(steps) else steps).mode()[0])
    for name, seconds in SECONDS.items():
        if seconds == step:
            return name
    if named and step < WEEK and step % SECONDS[named] == 0:
        return named
    raise UserError(f"Its bars are {step / MINUTE:g} minutes apart. The timeframes are {', '.join(SECONDS)}.")


def resample(history: History, timeframe: str) -> History:
    """As the terminal builds bars: on the source's clock, weeks from Sunday, with the least spread."""
    if timeframe == history.timeframe:
        return history
    step, own = SECONDS[timeframe], SECONDS[history.timeframe]
    if step % own:
        raise UserError(
            f"Its {history.timeframe} bars cannot be made into {timeframe} bars. Leave out --timeframe, "
            f"or export {timeframe} bars."
        )
    history = usable(history)
    seconds = seconds_of(history.bars)
    opens = seconds - (seconds - FIRST_SUNDAY) % step
    rules = {
        "open": "first",
        "high": "max",
        "low": "min",
        "close": "last",
        "tick_volume": "sum",
        "spread": "min",
    }
    bars = history.bars.assign(time=opens.astype("datetime64[s]")).groupby("time", as_index=False).agg(rules)
    # An end bar that is shorter than most was cut off by the export, and would be false.
    starts = np.flatnonzero(np.diff(opens, prepend=opens[0] - 1))
    late = seconds[starts] - opens[starts]
    early = step - own - (seconds - opens)[np.append(starts[1:], len(opens)) - 1]
    usually_late, usually_early = (np.median(late), np.median(early)) if len(bars) > 2 else (0, 0)
    first_is_cut, last_is_cut = int(late[0] > usually_late), int(early[-1] > usually_early)
    bars = bars.iloc[first_is_cut : len(bars) - last_is_cut].reset_index(drop=True)
    if bars.empty:
        raise UserError(f"It does not cover one whole {timeframe} bar. Export a longer period.")
    note = f"Resampled from {history.timeframe} to {timeframe}"
    note += ", without the incomplete bars at the ends." if first_is_cut or last_is_cut else "."
    return replace(history, timeframe=timeframe, bars=bars, notes=(*history.notes, note))
