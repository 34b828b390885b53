"""Reading a ledger of format 1: `trials.jsonl` among the model folders, without the runs' daily results."""

import json
from collections.abc import Container
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from offline.core.clock import Clock
from offline.core.errors import UserError
from offline.core.timeframe import DAY
from offline.judge.trials import Trial
from offline.model.folder import MANIFEST_FILE, TEST_FOLDER

FILE = "trials.jsonl"
DAMAGED = "The ledger of trials {} is damaged. Restore it, or remove it to start counting anew."


def trials_in(folder: Path, known_keys: Container[str]) -> list[Trial]:
    """Those that are not known yet, with their daily results where the model's folder is still there."""
    path = folder / FILE
    if not path.is_file():
        return []
    try:
        entries = map(json.loads, filter(bytes.strip, path.read_bytes().splitlines()))
        trials = [
            Trial.model_validate({name: (entry | {"profits": ()})[name] for name in Trial.model_fields})
            for entry in entries
        ]
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(DAMAGED.format(path)) from error
    new = [trial for trial in trials if trial.traded and trial.key not in known_keys]
    saved = _saved_results(folder) if new else {}
    return [trial.replace(profits=saved.get((trial.days, round(trial.net_profit, 2)), ())) for trial in new]


def _saved_results(folder: Path) -> dict[tuple[tuple[int, ...], float], tuple[float, ...]]:
    """The daily profits of each model's held-out test, by its days and its net profit."""
    saved = {}
    for manifest_path in folder.glob(f"*/{MANIFEST_FILE}"):
        with suppress(OSError, ValueError, KeyError, IndexError):  # its trial then counts in full
            manifest, test = json.loads(manifest_path.read_bytes()), manifest_path.parent / TEST_FOLDER
            equity = pd.read_csv(test / "equity.csv", parse_dates=["time"])
            start, end = manifest["rules"]["deposit"], pd.read_csv(test / "deals.csv")["balance"].iloc[-1]
            seconds = Clock.parse(manifest["clock"]).trading_seconds(equity["time"])
            days, first_bars = np.unique(seconds // DAY, return_index=True)
            profits = np.diff(equity["equity"].to_numpy()[first_bars[1:]], prepend=start, append=end)
            saved[tuple(days.tolist()), round(end - start, 2)] = tuple(profits.round(2).tolist())
    return saved
