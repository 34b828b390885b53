"""A pandas DataFrame as the table that a Parquet file of it would hold."""

from typing import Any

import pandas as pd
import pyarrow as pa

from offline.core.errors import UserError
from offline.history.catalogue import PRICES, instrument
from offline.history.headers import plain

LARGEST_ROW_NUMBER = 19_000_000


def frame_table(frame: Any, symbol: str | None) -> tuple[pa.Table, str | None]:
    """With the index among the columns; and the symbol, if it was given or the columns name it."""
    if not isinstance(frame, pd.DataFrame):
        raise UserError(f"The bars must be a pandas DataFrame, not {type(frame).__name__}.")
    if isinstance(frame.columns, pd.MultiIndex):
        frame, symbol = _one_ticker(frame, symbol)
    columns = [(str(name), frame.iloc[:, at]) for at, name in enumerate(frame.columns)]
    levels = (frame.index.get_level_values(level) for level in range(frame.index.nlevels))
    indexes = [(str(level.name or "time"), level) for level in levels if not _are_row_numbers(level)]
    cells: dict[str, pa.Array] = {}
    for name, values in (*indexes, *columns):
        while name in cells:  # Arrow wants distinct names, and the reader ignores spaces
            name += " "
        cells[name] = _cells(values)
    return pa.table(cells), symbol


def _are_row_numbers(index: pd.Index) -> bool:
    """Seconds since 1970, and dates such as 20240131, are larger."""
    return pd.api.types.is_integer_dtype(index) and not (index > LARGEST_ROW_NUMBER).any()


def _one_ticker(frame: pd.DataFrame, symbol: str | None) -> tuple[pd.DataFrame, str | None]:
    """From columns of prices and tickers, in either order, as yfinance gives them."""
    levels = [frame.columns.get_level_values(level) for level in range(frame.columns.nlevels)]
    priced = [set(PRICES) <= {plain(str(name)) for name in level} for level in levels]
    if len(levels) != 2 or priced.count(True) != 1:
        raise UserError(
            "Its columns have several levels, and they are not prices and symbols. Keep one level."
        )
    names, tickers = levels[priced.index(True)], levels[priced.index(False)].astype(str)
    found = [ticker for ticker in tickers.unique() if ticker]
    if len(found) > 1:
        wanted = instrument(symbol).name.casefold() if symbol else None
        chosen = [ticker for ticker in found if instrument(ticker).name.casefold() == wanted]
        if len(chosen) != 1:
            raise UserError(f"It holds several symbols ({', '.join(found[:8])}). Name one of them.")
        found = chosen
    kept = tickers.isin([*found, ""])  # `reset_index` leaves the time without a ticker
    return frame.loc[:, kept].set_axis(names[kept], axis=1), symbol or next(iter(found), None)


def _cells(values: pd.Series | pd.Index) -> pa.Array:
    values = pd.Series(values.array)
    if isinstance(values.dtype, pd.PeriodDtype):
        values = values.dt.start_time
    if values.dtype == "float32":  # by its shortest spelling, so that 1.1 does not become 1.100000024
        values = values.astype(str).astype(float)
    if pd.api.types.is_datetime64_any_dtype(values) or values.dtype.kind in "iuf":
        return pa.array(values, from_pandas=True)
    return pa.array(
        [None if missing else str(cell) for cell, missing in zip(values, values.isna(), strict=True)],
        pa.string(),
    )
