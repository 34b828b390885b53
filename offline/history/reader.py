"""Any bar file or store file as a history."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from offline.core.clock import TRADING_CLOCK, Clock
from offline.core.errors import UserError
from offline.core.records import read_toml
from offline.core.specification import Specification
from offline.core.timeframe import timeframe_name
from offline.history.audit import require_sound_prices, unusable
from offline.history.bar_file import BarFile, read_bar_file
from offline.history.catalogue import instrument, mention, specification_for
from offline.history.clock_changes import misfit
from offline.history.clock_inference import infer_clock
from offline.history.containers import is_parquet
from offline.history.frame import frame_table
from offline.history.history import COLUMNS, History
from offline.history.names import (
    names_only_time,
    require_one_symbol,
    stem,
    symbol_in,
    symbol_of_folder,
    timeframe_in,
)
from offline.history.resample import own_timeframe, resample
from offline.history.sidecar import (
    LOT_FIELDS,
    given_digits,
    is_from_terminal,
    known_values,
    sidecar_path,
    specify,
)
from offline.history.spread_column import Hints, is_stated, spread_points, spreads_in_digits, stated_unit
from offline.history.store import read_store

SAMPLE = Path(__file__).with_name("EURUSD_H1_sample.csv.gz")
SAMPLE_NOTE = (
    "The bundled sample (2017, from gym-anytrading, MIT licence) has ask prices and no spread. They stand in "
    "for bids, and the specification's typical cost (built in: 10 points a round trip) is charged."
)
UNIT_TOO_LATE = (
    "spread_unit is not applied, since a store holds points. Set it in the sidecar of the bar file that was "
    "synced, and sync that file again."
)


def with_inferred_clock(history: History, hint: Clock | None = None) -> History:
    sound = history.bars.time[~unusable(history)[0]]
    clock, assumed = infer_clock(sound, history.symbol, history.timeframe, hint)
    changes = misfit(sound, history.symbol, history.timeframe, clock)
    return replace(history, clock=clock, clock_assumed=assumed or bool(changes and changes.unsettles))


def _choose_symbol(path: Path, column: str | None, bars: pd.DataFrame, notes: list[str]) -> str:
    if column and mention(column):
        return column
    if symbol := symbol_in(path) or column or symbol_of_folder(path):
        return symbol
    if names_only_time(path):
        raise UserError(
            "Neither its name nor its folder's says which symbol it holds. Name the symbol: "
            "sync SYMBOL --file FILE, or --symbol for other commands."
        )
    symbol = "EURUSD" if 0.8 < bars.open.iloc[0] < 1.65 else re.split(r"[_ ]", stem(path))[0].upper()
    notes.append(f"The file's name gives no known symbol, so {symbol} is assumed. Name it if it is another.")
    return symbol


def _guess_in_words(symbol: str, specification: Specification, price: float) -> str:
    currency, contract = specification.currency_profit, specification.contract_size
    return (
        f"{symbol} is not a built-in symbol. It is taken for a share in {currency} with {contract:,.0f} a lot, so "
        f"that the smallest order is worth {price * contract * specification.volume_min:,.0f} {currency}, and is "
        "charged a share's costs. Set contract_size, currency_profit and typical_cost_points in its sidecar."
    )


def _counts(values: np.ndarray) -> np.ndarray:
    return values.clip(0, 2.0**53).astype(np.int64)


def _from_file(path: Path, symbol: str | None, timeframe: str | None, given: dict[str, Any]) -> History:
    file = read_bar_file(path, symbol or symbol_in(path) or symbol_of_folder(path))
    if path == SAMPLE:
        file.notes.append(SAMPLE_NOTE)
    symbol = symbol or _choose_symbol(path, file.symbol, file.bars, file.notes)
    return _audited(file, symbol, timeframe_in(path) or timeframe, given)


def _audited(file: BarFile, symbol: str, timeframe: str | None, given: dict[str, Any]) -> History:
    bars, notes = file.bars, file.notes
    require_sound_prices(bars, symbol)
    digits, own = given_digits(given), own_timeframe(bars, timeframe)
    specification = specification_for(symbol, bars, digits)
    if not mention(symbol) and not LOT_FIELDS & given.keys():
        notes.append(_guess_in_words(symbol, specification, bars.close.iloc[-1]))
    hints = Hints(
        stated=stated_unit(given.get("spread_unit")),
        label=file.spread_unit,
        digits_given=digits is not None,
        from_terminal=file.from_terminal or is_from_terminal(given),
        commission_given="commission_entry" in given,
    )
    volumes = bars.tick_volume.to_numpy() if "tick_volume" in bars else np.zeros(len(bars))
    bars = bars.assign(tick_volume=_counts(np.ceil(np.nan_to_num(volumes))))
    spreads, reading = spread_points(bars, symbol, own, specification, hints)
    bars = bars.assign(spread=_counts(spreads))
    history = History(
        symbol, own, bars[list(COLUMNS)], specification, TRADING_CLOCK, notes=(*notes, *reading)
    )
    on_exchange = Clock("utc", 0) if instrument(symbol).name.endswith(("USDT", "USDC", "BUSD")) else None
    return with_inferred_clock(history, file.clock_label or on_exchange)


def settings_in(*paths: Path | None) -> dict[str, Any]:
    """What these TOML files set, the later over the earlier."""
    return {name: value for path in paths if path for name, value in read_toml(path).items()}


def overridden(history: History, given: dict[str, Any], source: str) -> History:
    """`history` with a TOML file's `clock`, `server` and specification values."""
    ignored = ["clock", "server", "symbol", "spread_unit", "assumed"]
    if isinstance(given.get("assumed"), list):  # a copy of a whole specification
        ignored += given["assumed"]
    values = {name: value for name, value in given.items() if name not in ignored}
    if values:
        values = known_values(history.specification) | values
        specification = specify(history.symbol, history.bars, values, source)
        history = replace(
            history, bars=spreads_in_digits(history, specification.digits), specification=specification
        )
    if "spread_unit" in given and not is_stated(history) and history.bars.spread.any():
        history = replace(history, notes=(*history.notes, UNIT_TOO_LATE))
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


def read_frame(
    frame: pd.DataFrame,
    symbol: str | None = None,
    *,
    timeframe: str | None = None,
    clock: str | None = None,
    specification: Mapping[str, Any] | Path | str | None = None,
) -> History:
    """A DataFrame, read as a file would be. `specification` is a sidecar's values, or a TOML file of them."""
    timeframe = timeframe_name(timeframe) if timeframe else None
    given = (
        read_toml(Path(specification)) if isinstance(specification, Path | str) else dict(specification or {})
    )
    given |= {"clock": Clock.parse(clock)} if clock else {}
    try:
        table, symbol = frame_table(frame, symbol or given.get("symbol"))
        file = read_bar_file(table, symbol)
        if not (symbol := symbol or file.symbol):
            raise UserError(
                'It does not say which symbol it holds. Name it: Market.from_frame(frame, "EURUSD").'
            )
        require_one_symbol(symbol)
        history = _audited(file, symbol, timeframe, given)
        history = resample(history, timeframe or history.timeframe)
    except UserError as error:
        raise UserError(f"Cannot read the DataFrame. {error}") from error
    return overridden(history, given, "the specification")


def sample() -> History:
    """A year of real EURUSD H1 bars, shipped with the package."""
    return read(SAMPLE)
