"""Bars written as the terminal exports them."""

import pandas as pd

from tests.markets import random_bars


def hourly(count=400, **options):
    """`random_bars` with the store's types, from a Monday in January whose file passes the 12th."""
    return random_bars(count, **options).astype({"time": "datetime64[s]"})


def export_table(bars, digits=5):
    prices = {f"<{name.upper()}>": bars[name].map(f"{{:.{digits}f}}".format) for name in bars.columns[1:5]}
    times = {"<DATE>": bars.time.dt.strftime("%Y.%m.%d"), "<TIME>": bars.time.dt.strftime("%H:%M:%S")}
    return pd.DataFrame(times | prices | {"<TICKVOL>": bars.tick_volume, "<VOL>": 0, "<SPREAD>": bars.spread})


def write_export(path, bars, digits=5):
    path.parent.mkdir(parents=True, exist_ok=True)
    export_table(bars, digits).to_csv(path, sep="\t", index=False)
    return path
