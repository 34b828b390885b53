"""One fit and its test: the unit of work that runs anywhere and is kept on disk."""

import functools
import shutil
import tempfile
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np

from offline.core import atomic, contract
from offline.core.errors import UserError
from offline.core.records import key
from offline.judge import split
from offline.judge.runs import decisions_of
from offline.learn.shared.seedless import shared_between_seeds
from offline.learn.shared.settings import Settings
from offline.market.basket import Markets
from offline.model.backtest import backtest
from offline.model.folder import Model
from offline.workflows.identity import settings_key

DECISIONS_FILE = "decisions.npy"

# torch's seed is global, so fits in threads of one process would draw each other's numbers.
_one_fit_at_a_time = threading.Lock()


@dataclass(frozen=True)
class Job:
    """Train on the market's first `trained_bars`, then trade the bars of `tested`, if any."""

    settings: Settings
    trained_bars: int
    tested: range = range(0)

    def training_part(self, markets: Markets) -> Markets:
        return split.trainable(markets.slice(0, self.trained_bars))

    def tested_part(self, markets: Markets) -> Markets:
        """A symbol waits for the first fold that has enough of its bars to train on."""
        return split.only(
            markets.slice(self.tested.start, self.tested.stop), split.symbols_of(self.training_part(markets))
        )

    def name(self, market_key: str) -> str:
        return key(code_version(), market_key, settings_key(self.settings), self.trained_bars, self.tested)


class Done(NamedTuple):
    """The replica turns `decisions` back into the test's very deals. They are the symbols', end to end."""

    model: Model
    decisions: np.ndarray


@functools.cache
def code_version() -> str:
    package = Path(__file__).parents[1]
    sources = sorted(key(path.read_text(encoding="utf-8")) for path in package.rglob("*.py"))
    return key(sources, [version(name) for name in ("torch", "numba", "onnxruntime")])


def batches(jobs: Sequence[Job]) -> list[list[Job]]:
    """Jobs that differ only in their seed go together, if their learner can share work between them."""
    found: dict[Job, list[Job]] = {}
    for job in jobs:
        shares_work = job.settings.chosen_learner.has_seedless_work
        alike = replace(job, settings=job.settings.replace(seed=0)) if shares_work else job
        found.setdefault(alike, []).append(job)
    return list(found.values())


def run(market: Markets, start: Model | None, batch: Sequence[Job]) -> Iterator[tuple[Job, Done]]:
    """`start` is the `init` model itself, since a worker need not see our files."""
    store: list[object] = []
    for job in batch:
        with shared_between_seeds(store):
            done = _run_one(market, start, job)
        yield job, done


def _run_one(market: Markets, start: Model | None, job: Job) -> Done:
    from offline.learn.shared.fit import fit

    settings = job.settings
    with _one_fit_at_a_time, tempfile.TemporaryDirectory() as folder:
        if start:
            start.write(Path(folder))
            settings = settings.replace(init=Path(folder))
        model = fit(job.training_part(market), settings)
    decisions = np.empty((0, len(contract.DECISION_COLUMNS)), np.float32)
    if job.tested:
        decisions = np.concatenate(decisions_of(backtest(model, job.tested_part(market))))
    return Done(model.amended(settings=job.settings), decisions)


def keep(folder: Path, done: Done) -> None:
    try:
        with atomic.new_folder(folder) as draft:
            done.model.write(draft)
            np.save(draft / DECISIONS_FILE, done.decisions, allow_pickle=False)
    except (UserError, OSError):
        if not (folder / DECISIONS_FILE).exists():  # otherwise another run has just kept the same job
            raise


def kept(folder: Path) -> Done | None:
    """A finished job. A damaged one is dropped, to be run again."""
    if not folder.exists():
        return None
    try:
        return Done(Model.load(folder), np.load(folder / DECISIONS_FILE, allow_pickle=False))
    except (ValueError, EOFError, FileNotFoundError):
        shutil.rmtree(folder)
        return None
