"""The ledger of trials: every run that has been judged, so that a lucky one among many is not an edge."""

from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Self

import numpy as np
from filelock import BaseFileLock, FileLock

from offline import atomic
from offline.errors import UserError
from offline.market.market import Market
from offline.market.timeframe import DAY
from offline.records import Record

LEDGER_FILE = "trials.jsonl"
SAME_PRICE_SHARE = 0.1  # of a usual day's range; brokers' feeds differ by less


class Trial(Record):
    """The days' closes say which market it was: a symbol's name differs between brokers and files."""

    key: str
    symbol: str
    first_tested: datetime
    last_tested: datetime
    net_profit: float
    days: tuple[int, ...]
    closes: tuple[float, ...]
    day_range: float

    @classmethod
    def of(cls, key: str, tested: Market, net_profit: float) -> Self:
        days = tested.bars.groupby(tested.seconds // DAY).agg({"high": "max", "low": "min", "close": "last"})
        return cls(
            key=key,
            symbol=tested.symbol,
            first_tested=tested.time(0),
            last_tested=tested.time(-1),
            net_profit=net_profit,
            days=tuple(days.index.tolist()),
            closes=tuple(days["close"].tolist()),
            day_range=float((days["high"] - days["low"]).median()),
        )

    def shares_bars_with(self, other: Self) -> bool:
        common, mine, theirs = np.intersect1d(self.days, other.days, return_indices=True)
        gaps = np.abs(np.take(self.closes, mine) - np.take(other.closes, theirs))
        return len(common) > 0 and bool(np.median(gaps) <= SAME_PRICE_SHARE * self.day_range)


_of_this_process: dict[str, Trial] = {}


def _locked(folder: Path) -> BaseFileLock:
    folder.mkdir(parents=True, exist_ok=True)
    return FileLock(folder / f".{LEDGER_FILE}.lock")


def require_readable(folder: Path) -> None:
    with _locked(folder):  # Windows cannot replace a file while it is being read
        _read(folder)


def _read(folder: Path) -> dict[str, Trial]:
    path = folder / LEDGER_FILE
    try:
        lines = path.read_bytes().splitlines() if path.exists() else []
        return {trial.key: trial for trial in map(Trial.model_validate_json, filter(bytes.strip, lines))}
    except ValueError as error:
        raise UserError(
            f"The ledger of trials {path} is damaged. Restore it, or remove it to start counting anew."
        ) from error


def enter(folder: Path | None, trials: Iterable[Trial]) -> tuple[Trial, ...]:
    """Record `trials`. Gives the first of them, then all others on any of its bars.

    Without a folder the ledger is this process's own, so a loop over seeds is counted all the same.
    """
    new = {trial.key: trial for trial in trials}
    if folder is None:
        _of_this_process.update(new)
        known = dict(_of_this_process)
    else:
        with _locked(folder):
            known = _read(folder) | new
            with atomic.replacing_file(folder / LEDGER_FILE) as draft:
                draft.write_text("".join(f"{trial.model_dump_json()}\n" for trial in known.values()), "utf-8")
    own = known.pop(next(iter(new)))
    return own, *filter(own.shares_bars_with, known.values())
