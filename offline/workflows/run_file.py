"""`run.json` in a model folder: how the run was made, and what it showed. Older folders have only their `test/`."""

import json
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, Self

import pandas as pd

from offline.core.errors import UserError
from offline.core.records import Record
from offline.judge.track import MONEY, Track, usual_lots
from offline.model.folder import TEST_FOLDER, Model
from offline.tester.statistics import summarise
from offline.workflows import FOLDS, SEEDS

RUN_FILE, RUN_FORMAT = "run.json", 1


class Source(Record):
    """The options that chose the bars, with paths as they were typed."""

    data: str | None = None
    symbol: str | None = None
    clock: str | None = None
    spec: str | None = None


class Recipe(Record):
    """What it takes to validate the model again on more bars."""

    command: Literal["train", "validate"]
    first_bar: datetime
    test_from: datetime | None = None
    settings: dict[str, Any] = {}  # noqa: RUF012
    """Those that were asked for. The manifest has only what the chosen variant uses."""
    vary: dict[str, list[Any]] = {}  # noqa: RUF012
    folds: int = FOLDS
    seeds: int = SEEDS
    source: Source = Source()


class Spread(Record):
    paid_points: float
    break_even_points: float


class Baseline(Record):
    """The held-out test without its limits, which later trading is compared with."""

    track: Track
    lots: dict[str, float]
    """Each symbol's usual position."""
    spreads: dict[str, Spread] = {}  # noqa: RUF012

    @classmethod
    def of(cls, deals: pd.DataFrame, first: datetime, last: datetime, spreads: dict[str, Spread]) -> Self:
        return cls(track=Track.of(deals, first.date(), last.date()), lots=usual_lots(deals), spreads=spreads)


class Lineage(Record):
    """What a refreshed model inherits, so that a refresh does not wipe out the evidence against it."""

    baseline: Baseline
    """The first version's."""
    tested_until: datetime
    since: Track | None
    """What the earlier versions traded after that, each on the bars that were new to it."""
    graph_hashes: dict[str, tuple[str, ...]]
    """Theirs, by symbol."""


class RunFile(Record):
    format_version: int = RUN_FORMAT
    recipe: Recipe | None = None
    first_tested: datetime
    last_tested: datetime
    statistics: dict[str, int | float]
    baseline: Baseline
    lineage: Lineage | None = None

    def write(self, folder: Path) -> None:
        (folder / RUN_FILE).write_text(self.model_dump_json(), encoding="utf-8")

    @classmethod
    def read(cls, folder: Path, model: Model) -> Self:
        path = folder / RUN_FILE
        if not path.is_file():
            return cls._of_test(folder, model)
        try:
            values = json.loads(path.read_bytes())
            if values["format_version"] <= RUN_FORMAT:
                return cls.checked(values, RUN_FILE)
        except (ValueError, KeyError, TypeError) as error:
            raise UserError(
                f"{path} is damaged ({str(error)[:200]}). Restore it from a copy, or delete it to go by the "
                f"files in {TEST_FOLDER}/ alone."
            ) from error
        raise UserError(f"{path} is from a newer goexplore. Upgrade to open it.")

    @classmethod
    def _of_test(cls, folder: Path, model: Model) -> Self:
        manifest, deposit = model.manifest, model.manifest.rules.deposit
        deals = read_test(folder, "deals", ["type", "direction", "volume", "balance", *MONEY])
        if "symbol" not in deals:
            deals["symbol"] = manifest.symbol
        equity = None
        if manifest.rules.risk_percent:
            deals["size"] = (deals["balance"].shift(fill_value=deposit) / deposit).clip(lower=0.01)
        if (folder / TEST_FOLDER / "equity.csv").is_file():
            equity = read_test(folder, "equity", ["equity"])
            equity["day"] = equity["time"].to_numpy("datetime64[D]").astype(int)
        times = (deals if equity is None else equity)["time"]
        if times.empty:
            raise UserError(f"{folder / TEST_FOLDER} has no held-out bars. Restore it from a copy.")
        first, last = (times.iloc[place].to_pydatetime() for place in (0, -1))
        last = manifest.last_tested or last
        # A loss limit or a target may have ended that test early, and the days after it say nothing.
        last_traded = deals["time"].iloc[-1] if len(deals) else last
        return cls(
            first_tested=manifest.first_tested or first,
            last_tested=last,
            statistics=summarise(deals, deposit, equity),
            baseline=Baseline.of(deals, first, last_traded, {}),
        )


def read_test(folder: Path, name: str, columns: list[str]) -> pd.DataFrame:
    """One of the tables in a model's `test/`. It must have `time` and the `columns`."""
    path = folder / TEST_FOLDER / f"{name}.csv"
    if not path.is_file():
        raise UserError(
            f"{path} is missing, so the model's held-out test is unknown. Restore it from a copy."
        )
    texts = ("type", "direction", "symbol")
    try:
        table = pd.read_csv(path, dtype=dict.fromkeys(texts, str))
        table = table.astype({column: float for column in columns if column not in texts})
        table["time"] = pd.to_datetime(table["time"], format="%Y-%m-%d %H:%M:%S")
        if table[["time", *columns]].isna().any(axis=None):
            raise ValueError("a line is incomplete")
    except (ValueError, KeyError) as error:
        cause = str(error).strip().splitlines()[0]
        raise UserError(f"{path} is damaged ({cause}). Restore it from a copy.") from error
    return table
