"""The weeks of a history that its clock rule does not fit."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from offline.core.clock import TRADING_CLOCK, Clock
from offline.core.timeframe import DAY, HOUR, SECONDS, WEEK
from offline.history.catalogue import instrument
from offline.history.weeks import since_monday, usual_hours, weekend_edges

LEAST_WEEKS, LEAST_SEASONS = 2, 2
MOST_SPANS, MOST_OFFSETS = 8, 4


@dataclass(frozen=True)
class Misfit:
    finding: str
    unsettles: bool
    """Whether the rule itself is in doubt, and not only some weeks of the past."""


def _lead_hours(clock: Clock, other: Clock, seconds: np.ndarray) -> np.ndarray:
    """How far `clock` runs ahead of `other` at these times."""
    times = seconds.astype("datetime64[s]")
    return (other.trading_seconds(times) - clock.trading_seconds(times)) // HOUR


def _weeks(times: pd.Series, symbol: str, step: int, clock: Clock) -> pd.DataFrame:
    """A row for each whole week: its Monday, and how many hours late it opens and closes under `clock`."""
    edges = weekend_edges(times.to_numpy("datetime64[s]").astype(np.int64), step)
    if step > HOUR or not edges.size or not (usual := usual_hours(instrument(symbol), edges, step)):
        return pd.DataFrame()
    firsts, lasts = edges[0, :-1], edges[1, 1:]
    weeks = pd.DataFrame({"monday": firsts - since_monday(firsts)})
    for name, edge, hour in (("opens", firsts, usual[0]), ("closes", lasts, usual[1])):
        weeks[name] = (since_monday(clock.trading_seconds(edge.astype("datetime64[s]"))) - hour) // HOUR
    return weeks[lasts - firsts < WEEK].reset_index(drop=True)


def _date(seconds: int) -> str:
    return str(np.datetime64(int(seconds), "s").astype("datetime64[D]"))


def _runs(weeks: pd.DataFrame, values: pd.Series) -> list[pd.DataFrame]:
    """`weeks`, cut wherever `values` changes."""
    return [run for _, run in weeks.groupby((values != values.shift()).cumsum())]


def _span(run: pd.DataFrame) -> str:
    return f"{_date(run.monday.iloc[0])} to {_date(run.monday.iloc[-1] + 4 * DAY)}"


def _listed(spans: list[str]) -> str:
    if len(spans) > MOST_SPANS:
        spans = [spans[0], f"{len(spans) - MOST_SPANS + 1} more", *spans[2 - MOST_SPANS :]]
    return "; ".join(spans)


def _moved_weeks(weeks: pd.DataFrame, clock: Clock) -> Misfit | None:
    """A holiday only shortens a week. One that is moved as a whole is on another clock."""
    # A broker that always closes early has a shorter week on every clock.
    shortfall = (weeks.opens - weeks.closes).mode()[0]
    whole = weeks[weeks.opens - weeks.closes == shortfall]
    usual_open = whole.opens.mode()[0] if shortfall else 0
    whole = whole.assign(late=whole.opens - usual_open)
    if np.count_nonzero(whole.late) < LEAST_WEEKS:
        return None
    offsets = whole.opens + _lead_hours(clock, Clock("utc", 0), whole.monday.to_numpy() + 2 * DAY)
    runs = _runs(whole.assign(offset=offsets), offsets)
    if len(runs) <= MOST_OFFSETS:
        ends = [f" until {_date(run.monday.iloc[0] - DAY)}" for run in runs[1:]]
        parts = [f"UTC{run.offset.iloc[0]:+d}{end}" for run, end in zip(runs, [*ends, ""], strict=True)]
        where = f"By its weeks, it is {', then '.join(parts)}"
    else:
        moved = [run for run in _runs(whole, whole.late) if run.late.iloc[0]]
        where = "Its hours ahead of the rule are " + _listed(
            [f"{run.late.iloc[0]:+d} from {_span(run)}" for run in moved]
        )
    if whole.late.nunique() == 1:
        return Misfit(f"The clock is not {clock}. {where}.", unsettles=True)
    return Misfit(
        f"The clock changes, and no one rule fits: {clock} is wrong in part. {where}.", unsettles=True
    )


def _moved_closes(weeks: pd.DataFrame, clock: Clock) -> Misfit | None:
    """Some servers hold the open at Monday 00:00, so that only the close shows whose summer time they keep."""
    apart = _lead_hours(TRADING_CLOCK, Clock("london", 2), weeks.monday.to_numpy() + 2 * DAY) != 0
    seasons, moved = [run for run in _runs(weeks, pd.Series(apart)) if apart[run.index[0]]], []
    for season in seasons:
        around = weeks.closes.reindex([season.index[0] - 1, season.index[-1] + 1])
        moved.append(bool((abs(around - season.closes.median()) >= 0.5).all()))
    if sum(moved) < LEAST_SEASONS:
        return None
    spans = _listed([_span(season) for season, is_moved in zip(seasons, moved, strict=True) if is_moved])
    return Misfit(
        f"The clock changes, and no one rule fits: by the Friday close, {clock} is an hour off in some weeks "
        f"when American and European summer time differ: {spans}.",
        unsettles=any(moved[-LEAST_SEASONS:]),
    )


def misfit(times: pd.Series, symbol: str, timeframe: str, clock: Clock) -> Misfit | None:
    weeks = _weeks(times, symbol, SECONDS[timeframe], clock)
    return None if weeks.empty else _moved_weeks(weeks, clock) or _moved_closes(weeks, clock)
