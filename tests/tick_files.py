"""Ticks that fit hourly bars, and the terminal's export of them."""

import numpy as np
import pandas as pd

LATER_SPREAD_POINTS = 13


def opening_points(times):
    """Another spread for each hour of the week."""
    return 20 + 24 * times.dt.day_of_week + times.dt.hour


def ticks_of(bars, points=opening_points):
    """Three for each bar: its open, then a change of the ask alone, then its close."""
    moments = [(2.25, bars.open, points(bars.time)), (1800, bars.open, LATER_SPREAD_POINTS)]
    moments += [(3590.5, bars.close, LATER_SPREAD_POINTS)]
    parts = [
        pd.DataFrame({"time": bars.time + pd.Timedelta(seconds=late), "bid": bid, "ask": bid + spread * 1e-5})
        for late, bid, spread in moments
    ]
    return pd.concat(parts).sort_values("time", ignore_index=True).round({"bid": 5, "ask": 5})


def week_of(hours, points=lambda hour: 20 + hour):
    """The profile of `opening_points`, with only these hours measured."""
    return [float(points(hour)) if hour in hours else -1.0 for hour in range(168)]


def write_tick_export(path, ticks):
    """A price that did not change is left out."""
    table = pd.DataFrame(
        {
            "<DATE>": ticks.time.dt.strftime("%Y.%m.%d"),
            "<TIME>": ticks.time.dt.strftime("%H:%M:%S.%f").str[:-3],
            **{f"<{side.upper()}>": ticks[side].mask(ticks[side].diff() == 0) for side in ("bid", "ask")},
        }
    )
    table = table.assign(**{"<LAST>": np.nan, "<VOLUME>": np.nan, "<FLAGS>": 6})
    table.to_csv(path, sep="\t", index=False, float_format="%.5f", lineterminator="\r\n")
    return path
