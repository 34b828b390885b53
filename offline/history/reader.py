"""Any bar file or store file as a history."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from offline.errors import UserError
from offline.history.audit import require_sound_prices, unusable
from offline.history.bar_file import read_bar_file
from offline.history.history import COLUMNS, History
from offline.history.names import require_one_symbol, stem, symbol_in, timeframe_in
from offline.history.resample import own_timeframe, resample
from offline.history.sidecar import given_digits, known_values, sidecar_path, specify
from offline.history.store import read_store
from offline.history.table import is_parquet
from offline.market.catalogue import instrument, mention, specification_for
from offline.market.clock import TRADING_CLOCK, Clock
from offline.market.clock_changes import misfit
from offline.market.clock_inference import infer_clock
from offline.market.timeframe import timeframe_name
from offline.records import read_toml

SAMPLE = Path(__file__).with_name("EURUSD_H1_sample.csv.gz")
SAMPLE_NOTE = (
    "The bundled sample (2017, from gym-anytrading, MIT licence) has ask prices and no spread. They stand in "
    "for bids, and the specification's typical cost (built in: 10 points a round trip) is charged."
)


def with_inferred_clock(history: History, hint: Clock | None = None) -> History:
    sound = history.bars.time[~unusable(history)[0]]
    clock, assumed = infer_clock(sound, history.symbol, history.timeframe, hint)
    changes = misfit(sound, history.symbol, history.timeframe, clock)
    return replace(history, clock=clock, clock_assumed=assumed or bool(changes and changes.unsettles))


def _spread_points(bars: pd.DataFrame, point: float, notes: list[str]) -> np.ndarray:
    if "spread" not in bars and "ask" not in bars:
        return np.zeros(len(bars))
    spreads = np.nan_to_num((bars.spread if "spread" in bars else bars.ask - bars.open).to_numpy()).clip(0)
    known = spreads[spreads > 0][:5000]
    fractional = len(known) > 0 and (known % 1 != 0).mean() > 0.2
    if "spread" not in bars or (fractional and np.median(known) < 0.005 * bars.open.iloc[:5000].median()):
        notes.append("The file's spread is a price difference; it is converted to points.")
        return np.round(spreads / point)
    if fractional:
        notes.append("The file's spread has fractions. It is taken as points, not pips, and rounded up.")
    return np.ceil(spreads)


def _choose_symbol(path: Path, column: str | None, bars: pd.DataFrame, notes: list[str]) -> str:
    if symbol := column if column and mention(column) else symbol_in(path) or column:
        return symbol
    symbol = "EURUSD" if 0.8 < bars.open.iloc[0] < 1.65 else re.split(r"[_ ]", stem(path))[0].upper()
    notes.append(f"The file's name gives no known symbol, so {symbol} is assumed. Name it if it is another.")
    return symbol


def _from_file(path: Path, symbol: str | None, timeframe: str | None, given: dict[str, Any]) -> History:
    file = read_bar_file(path, symbol or symbol_in(path))
    bars, notes = file.bars, file.notes + [SAMPLE_NOTE] * (path == SAMPLE)
    symbol = symbol or _choose_symbol(path, file.symbol, bars, notes)
    require_sound_prices(bars, symbol)
    if not mention(symbol) and "contract_size" not in given:
        notes.append(f"{symbol} is not a built-in symbol. It is taken for a share in dollars, one a lot.")
    specification = specification_for(symbol, bars, given_digits(given))
    spreads = _spread_points(bars, specification.point, notes)
    volumes = bars.tick_volume.to_numpy() if "tick_volume" in bars else np.zeros(len(bars))
    counts = {"tick_volume": np.ceil(np.nan_to_num(volumes)), "spread": spreads}
    bars = bars.assign(**{name: values.clip(0, 2.0**53).astype(np.int64) for name, values in counts.items()})
    own = own_timeframe(bars, timeframe_in(path) or timeframe)
    history = History(symbol, own, bars[list(COLUMNS)], specification, TRADING_CLOCK, notes=tuple(notes))
    on_exchange = Clock("utc", 0) if instrument(symbol).name.endswith(("USDT", "USDC", "BUSD")) else None
    return with_inferred_clock(history, file.clock_label or on_exchange)


def settings_in(*paths: Path | None) -> dict[str, Any]:
    """What these TOML files set, the later over the earlier."""
    return {name: value for path in paths if path for name, value in read_toml(path).items()}


def overridden(history: History, given: dict[str, Any], source: str) -> History:
    """`history` with a TOML file's `clock`, `server` and specification values."""
    ignored = ["clock", "server", "symbol", "assumed"]
    if isinstance(given.get("assumed"), list):  # a copy of a whole specification
        ignored += given["assumed"]
    values = {name: value for name, value in given.items() if name not in ignored}
    if values:
        values = known_values(history.specification) | values
        history = replace(history, specification=specify(history.symbol, history.bars, values, source))
    if "clock" in given:
        history = replace(history, clock=Clock.parse(str(given["clock"])), clock_assumed=False)
    return replace(history, server=str(given.get("server", history.server)))


def read(
    path: Path | str,
    *,
    symbol: str | None = None,
    timeframe: str | None = None,
    clock: str | None = None,
    specification: Path | str | None = None,
) -> History:
    """Read a bar file or a store file, with its sidecar. `specification` is a TOML file that beats the sidecar."""
    path = Path(path)
    if not path.is_file():
        raise UserError(f"{path} is not a file. Check the path, or fetch history with goexplore sync.")
    if symbol:
        require_one_symbol(symbol)
    timeframe = timeframe_name(timeframe) if timeframe else None
    tomls = [sidecar_path(path)] if sidecar_path(path).is_file() else []
    tomls += [Path(specification)] if specification else []
    given = settings_in(*tomls) | ({"clock": Clock.parse(clock)} if clock else {})
    history = read_store(path) if is_parquet(path) else None
    try:
        if history is None:
            history = _from_file(path, symbol or str(given.get("symbol", "")), timeframe, given)
        elif symbol and instrument(symbol).name.casefold() != instrument(history.symbol).name.casefold():
            raise UserError(f"It holds {history.symbol}, not {symbol}. Give another file or symbol.")
        history = resample(history, timeframe or history.timeframe)
    except UserError as error:
        raise UserError(f"Cannot read {path}. {error}") from error
    return overridden(history, given, " with ".join(map(str, tomls)))


def sample() -> History:
    """A year of real EURUSD H1 bars, shipped with the package."""
    return read(SAMPLE)
