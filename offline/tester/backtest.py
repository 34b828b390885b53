"""What a recorded run leaves: deals, equity and statistics."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from offline.tester.statistics import summarise

LEAST_GROWTH = 0.01


@dataclass(frozen=True)
class Backtest:
    deposit: float
    deals: pd.DataFrame
    equity: pd.DataFrame
    decisions: pd.DataFrame
    """For a portfolio it is empty, and `equity` has no lots. Both are in `by_symbol`."""
    notes: tuple[str, ...] = ()
    refused_orders: int = 0
    """Opening orders that lacked the margin."""
    held_back_orders: int = 0
    """Opening orders that met a spread over the limit."""
    peak_equity: float = 0.0
    """What the drawdown limit counts from, at the end."""
    halted: bool = False
    """By a final loss limit, the profit target or a stop-out."""
    undersized_orders: int = 0
    """Opening orders for which the broker's least lot was too much risk."""
    needed_deposit: float = 0.0
    """The funds with which all of those would have opened."""
    compounds: bool = False
    """Whether the lots follow the equity."""
    by_symbol: dict[str, "Backtest"] = field(default_factory=dict)
    """For a portfolio: each symbol on its own bars, as if it had the deposit to itself."""
    days: np.ndarray = field(kw_only=True)
    """The day of each row of `equity`, on the trading clock."""
    extremes: np.ndarray = field(kw_only=True)
    """The lowest and the highest equity within the bar, for each row of `equity`."""

    @property
    def parts(self) -> tuple["Backtest", ...]:
        """One for each symbol, in the order of the markets."""
        return tuple(self.by_symbol.values()) or (self,)

    @cached_property
    def growth(self) -> np.ndarray:
        """How many times their size at the deposit the positions have, at each row of `equity`."""
        if not self.compounds:
            return np.ones(len(self.equity))
        return np.append(1, self.equity["equity"].to_numpy()[:-1] / self.deposit).clip(min=LEAST_GROWTH)

    @cached_property
    def statistics(self) -> dict[str, Any]:
        return summarise(self.deals, self.deposit, self.equity.assign(day=self.days, growth=self.growth))

    def write(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        for name in ("deals", "equity"):
            frame = getattr(self, name).astype({"time": "datetime64[s]"})
            if "symbol" in frame:
                frame["symbol"] = frame["symbol"].replace(
                    {each: as_cell(each) for each in frame["symbol"].unique()}
                )
            table = pa.Table.from_pandas(frame, preserve_index=False)
            with (folder / f"{name}.csv").open("wb") as file:
                file.write(f"{','.join(table.column_names)}\n".encode())
                csv.write_csv(table, file, csv.WriteOptions(include_header=False, quoting_style="none"))


def as_cell(symbol: str) -> str:
    """A symbol's name that needs no quotes, and that no spreadsheet takes for a formula."""
    plain = re.sub(r'[,;"\x00-\x1f]', "_", symbol)
    return f"'{plain}" if plain.lstrip().startswith(("=", "+", "-", "@")) else plain
