"""A trader's own target positions, from pandas to a number for each bar."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from offline.core.clock import Clock
from offline.core.errors import UserError
from offline.history.catalogue import instrument

MOST_MISSING_SHARE = 0.05
TOLERANCE = 1e-6


def by_symbol(given: Any, symbols: Sequence[str]) -> list[Any]:
    """Each symbol's part of a DataFrame or a dict. One symbol's may be given bare."""
    if not isinstance(given, pd.DataFrame | Mapping):
        if len(symbols) > 1:
            raise UserError(
                f"Positions in {', '.join(symbols)} must be a DataFrame with a column for each, or a dict, "
                f"not {type(given).__name__}."
            )
        return [given]
    parts = list(given.items())
    names = [instrument(str(name)).name.casefold() for name, _ in parts]
    wanted = [instrument(symbol).name.casefold() for symbol in symbols]
    if len(parts) == len(symbols) == 1 and isinstance(given, pd.DataFrame):
        return [parts[0][1]]
    if sorted(names) != sorted(wanted):
        found = ", ".join(str(name) for name, _ in parts[:12]) or "nothing"
        raise UserError(f"The positions must be named {', '.join(symbols)}, and they are named {found}.")
    return [parts[names.index(name)][1] for name in wanted]


def shares_at(times: pd.DatetimeIndex, clock: Clock, given: Any, symbol: str) -> np.ndarray:
    """The share of the largest position that is wanted at the close of each of the bars that open at `times`.

    It is NaN before and after the dates of `given`. Within them, a bar without a row keeps the last one's.
    """
    if not isinstance(given, pd.Series | np.ndarray | list) or np.ndim(given) != 1:
        raise UserError(
            f"The positions in {symbol} must be a pandas Series with a value for each bar, not {type(given).__name__}."
        )
    values = _numbers(given, symbol)
    if not isinstance(given, pd.Series) or given.index.equals(pd.RangeIndex(len(given))):
        if len(values) != len(times):
            raise UserError(
                f"There are {len(values):,} positions for {len(times):,} bars of {symbol}, and they have no times. "
                "Index them by the bars' opens."
            )
        return values
    if given.index.equals(times):
        return values
    rows = _rows(times, clock, given.index, symbol)
    found = np.flatnonzero(rows >= 0)
    if _missing_share(rows) > MOST_MISSING_SHARE:
        raise UserError(
            f"Only {len(found):,} of the {len(times):,} bars of {symbol} have a position. Give one for each bar, "
            f"indexed by its open, such as {times[0]}. A signal from longer bars is known only at their close: "
            "shift it by one of them before you reindex it."
        )
    covered = np.arange(found[0], found[-1] + 1)
    shares = np.full(len(times), np.nan)
    shares[covered] = values[rows[found[found.searchsorted(covered, side="right") - 1]]]
    return shares


def _numbers(given: Any, symbol: str) -> np.ndarray:
    try:
        values = pd.Series(given).to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise UserError(f"The positions in {symbol} must be numbers or booleans ({error}).") from error
    if (beyond := np.abs(values) > 1 + TOLERANCE).any():
        raise UserError(
            f"A position is a share of the largest one, from -1 (short) to 1 (long), and one in {symbol} is "
            f"{values[beyond][0]:g}. Scale them, and give the lots as max_position in the settings."
        )
    return np.nan_to_num(values)


def _rows(times: pd.DatetimeIndex, clock: Clock, index: pd.Index, symbol: str) -> np.ndarray:
    """For each bar, its row of `index`, or -1. Of a repeated time the last counts, as among the bars."""
    if isinstance(index, pd.PeriodIndex):
        index = index.to_timestamp()
    if not isinstance(index, pd.DatetimeIndex):
        raise UserError(
            f"The positions in {symbol} must be indexed by the bars' opens, and their index holds {index.dtype}. "
            "Use set_index and pd.to_datetime."
        )
    if not index.tz:
        return _rows_of(times, index)
    instants = Clock("utc", 0).trading_seconds(index.tz_convert(None))
    order = np.argsort(instants, kind="stable")
    converted = np.empty(len(index), "datetime64[s]")
    converted[order] = clock.times(instants[order])
    by_zone, as_written = (
        _rows_of(times, each) for each in (pd.DatetimeIndex(converted), index.tz_localize(None))
    )
    # A server's times are often labelled UTC. Only pauses that fit far better show that, and a wrong guess looks ahead.
    return as_written if _missing_share(as_written) < _missing_share(by_zone) / 2 else by_zone


def _rows_of(times: pd.DatetimeIndex, index: pd.DatetimeIndex) -> np.ndarray:
    places = pd.Series(np.arange(len(index)), index)[~index.duplicated(keep="last")]
    return places.reindex(times, fill_value=-1).to_numpy()


def _missing_share(rows: np.ndarray) -> float:
    """Of the bars from the first with a row to the last."""
    found = np.flatnonzero(rows >= 0)
    return 1 - len(found) / (found[-1] - found[0] + 1) if len(found) > 1 else 1.0
