"""The EA's own log of decisions, deals and refusals."""

import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import charset_normalizer
import numpy as np
import pandas as pd

from bridge.reconcile.cells import TIME_FORMAT, shown_name
from bridge.reconcile.report import MONEY_COLUMNS
from offline.core.errors import UserError

MODEL_LETTERS = 12
FILE_NAME = re.compile(r"^(?P<symbol>.+?)_(MN|[MHDW])\d+[_.]")
TIMES = ("bar_time", "time")
TEXTS = ("event", "model", "type", "direction", "comment")
DECISION = ("long_units", "short_units", "score", "lot")
FUNDS = ("balance", "equity")
NUMBERS = (*DECISION, "volume", "price", "requested_price", "spread_points", *MONEY_COLUMNS, *FUNDS)
NEEDED = {
    "decision": ["bar_time", *DECISION],
    "deal": ["time", "volume", "price"],
    "refusal": ["bar_time"],
}


@dataclass(frozen=True)
class Log:
    rows: pd.DataFrame
    """In the order written. `deal` counts the deals from 1."""
    notes: tuple[str, ...] = ()
    symbol: str = ""
    """As the file's name gives it."""

    def events(self, event: str) -> pd.DataFrame:
        return self.rows[self.rows["event"] == event].reset_index(drop=True)

    @property
    def deposit(self) -> float:
        """The balance before the first row; 0 if no row gives one."""
        before = self.rows["balance"] - self.rows[list(MONEY_COLUMNS)].sum(axis=1).cumsum()
        return next((round(float(balance), 2) for balance in before.dropna()), 0.0)

    def of_model(self, graph_hash: str) -> "Log":
        """The latest unbroken stretch that one model traded."""
        name = model_name(graph_hash)
        ours = (self.rows["model"] == name).to_numpy()
        if ours.all():
            return self
        if not ours.any():
            raise UserError(
                f"The log was written by model {', '.join(self.rows['model'].unique())}, and --model is {name}. "
                "Give the folder of the model that was deployed."
            )
        stretches = (~ours).cumsum()
        rows = self.rows[ours & (stretches == stretches[ours][-1])]
        note = (
            f"{len(self.rows) - len(rows):,} rows of the log are from other deployments and are not compared."
        )
        return Log(rows, (*self.notes, note), self.symbol)


def model_name(graph_hash: str) -> str:
    return graph_hash[:MODEL_LETTERS]


def joined(logs: Sequence[Log]) -> Log:
    """The logs of one account's symbols as one, in order of time.

    Of those that begin in the same second, the one with the highest balance was first: an entry can only cost.
    """
    if len(logs) == 1:
        return logs[0]
    rows = pd.concat(
        [log.rows for log in sorted(logs, key=lambda log: (-log.deposit, log.symbol))], ignore_index=True
    )
    order = rows["time"].fillna(rows["bar_time"]).sort_values(kind="stable").index
    notes = dict.fromkeys(
        f"{log.symbol}: {note}" if log.symbol else note for log in logs for note in log.notes
    )
    return Log(rows.loc[order].reset_index(drop=True), tuple(notes))


def is_log(path: Path) -> bool:
    with path.open("rb") as file:
        return b"bar_time" in file.readline(200).replace(b"\0", b"")


def read_log(path: Path) -> Log:
    text = str(charset_normalizer.from_path(path).best() or "")
    notes = []
    try:
        # The EA may be in the middle of a line.
        rows = pd.read_csv(
            io.StringIO(text[: text.rfind("\n") + 1] or text), dtype=str, keep_default_na=False
        )
        if missing := [name for name in (*TIMES, *TEXTS, *NUMBERS) if name not in rows]:
            raise ValueError(f"it has no column {missing[0]}")
        rows = rows[rows["event"] != "event"].fillna("")
        rows = rows[list(TEXTS)].assign(
            **{name: pd.to_datetime(rows[name], format=TIME_FORMAT) for name in TIMES},
            **{name: pd.to_numeric(rows[name]).astype(float) for name in NUMBERS},
        )
        lacking = np.isinf(rows[list(NUMBERS)]).any(axis=1) | ~rows["event"].isin(NEEDED)
        for event, names in NEEDED.items():
            lacking |= (rows["event"] == event) & rows[names].isna().any(axis=1)
        if lacking.any():
            raise ValueError(f"line {lacking.idxmax() + 2} is incomplete")
    except ValueError as error:
        raise UserError(
            f"{shown_name(path)} is not a log as the EA writes it ({str(error).strip().splitlines()[0]}). "
            "Give the file itself, not a copy saved by a spreadsheet."
        ) from error
    restarts = rows["bar_time"][rows["event"] == "decision"].diff() < pd.Timedelta(0)
    if restarts.any():
        rows = rows.loc[restarts[restarts].index[-1] :]
        notes.append(f"The log holds {restarts.sum() + 1} tests, and only the last is used.")
    money = {name: rows[name].fillna(0.0) for name in MONEY_COLUMNS}
    named = FILE_NAME.search(path.name)
    rows = rows.assign(**money, deal=(rows["event"] == "deal").cumsum())
    return Log(rows, tuple(notes), named["symbol"] if named else "")
