"""Any bar file as a history."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from offline.history.history import COLUMNS, History
from offline.market.catalogue import specification_for
from offline.market.clock import Clock
from offline.market.timeframe import SECONDS


def read(
    path: Path | str,
    *,
    symbol: str | None = None,
    timeframe: str | None = None,
    clock: str | None = None,
    specification: Path | None = None,
) -> History:
    path = Path(path)
    bars = pd.read_csv(
        path, sep="\t" if path.suffix == ".csv" and "\t" in path.open(encoding="utf-8").readline() else ","
    )
    bars = bars.rename(columns=lambda name: name.strip("<>").lower()).rename(
        columns={"tickvol": "tick_volume", "volume": "tick_volume"}
    )
    text = bars["date"] + " " + bars["time"] if "date" in bars else bars["time"]
    utc = path.suffix == ".gz" or text.iloc[0].endswith("+00:00")
    bars["time"] = pd.to_datetime(text, dayfirst=path.suffix == ".gz").dt.tz_localize(None).dt.as_unit("s")
    bars = bars.reindex(columns=list(COLUMNS), fill_value=0).astype(
        {"tick_volume": "int64", "spread": "int64"}
    )
    step = bars.time.diff().dt.total_seconds().mode()[0]
    symbol = symbol or path.name.split("_")[0]
    own = next(name for name, seconds in SECONDS.items() if seconds == step)
    return History(
        symbol, own, bars, specification_for(symbol, bars), Clock.parse(clock or ("utc" if utc else "ny+7"))
    )


def find(folder: Path, symbol: str, timeframe: str | None = None) -> Path | None:
    return next(iter(sorted(Path(folder).glob(f"{symbol}_{timeframe or '*'}*.csv"))), None)


def usable(history: History) -> History:
    hourly = history.bars.time.diff(-1).abs() <= pd.Timedelta(seconds=SECONDS[history.timeframe])
    return replace(history, bars=history.bars.iloc[hourly.argmax() :].reset_index(drop=True))


def sample() -> History:
    return read(Path(__file__).with_name("EURUSD_H1_sample.csv.gz"))
