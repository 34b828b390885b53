"""How soon `check` says `stop` where a planted edge reverses, and how often where it goes on.

python -m benchmarks.health [--runs N] [--kinds KIND ...] [--models FOLDER]

Each kind's model is `goexplore train --test-from 2018-01-01`. Each run is a new year from planted.py, checked weekly.
"""

import argparse
import itertools
import tempfile
from datetime import date
from pathlib import Path
from typing import Any
from unittest import mock

import pandas as pd

from benchmarks import markets, runs
from benchmarks.process import goexplore
from offline import Market
from offline.judge.health import compared
from offline.judge.runs import ModelRun
from offline.judge.track import Track
from offline.tester.run import Backtest
from offline.workflows.check import Watched

WARM_UP, WEEKS = pd.DateOffset(months=3), {"reverses": 26, "goes on": 52}
FIRST_SEED = 1000


def trained(kind: str, folder: Path) -> Watched:
    if not (folder / kind).exists():
        goexplore("train", *runs.split_data(markets.planted(kind, 1)), "--out", kind, "--json", folder=folder)
    return Watched.load(folder / kind)


def continuation(kind: str, case: str, seed: int) -> Market:
    """The weeks after the model's own bars."""
    tool, sign = markets.planted_tool(), -1 if case == "reverses" else 1
    start = pd.Timestamp(tool.END)
    dates = {"START": start - WARM_UP, "END": start + pd.Timedelta(weeks=WEEKS[case])}
    with mock.patch.multiple(tool, **dates), tempfile.TemporaryDirectory() as folder:
        tool.make(lambda moves, time: sign * tool.EDGES[kind](moves, time), seed, Path(folder))
        return Market.load(Path(folder, markets.BARS), clock="ny+7").between(start)


def track_until(backtest: Backtest, end: pd.Timestamp, first_day: date) -> Track:
    """What a check at `end` sees, without trading the weeks again: what is open then counts as closed."""
    deals, last = backtest.deals, backtest.equity[backtest.equity["time"] < end].iloc[-1]
    deals = deals[deals["time"] < end]
    if last["long_lots"] or last["short_lots"]:
        closing = {"time": last["time"], "direction": "out", "profit": last["equity"] - last["balance"]}
        deals = pd.concat([deals, deals[-1:].assign(**closing, swap=0.0, commission=0.0)], ignore_index=True)
    return Track.of(deals, first_day, last["time"].date())


def run(watched: Watched, kind: str, case: str, seed: int) -> dict[str, Any]:
    market = continuation(kind, case, seed)
    backtest = ModelRun.tested(watched.model, market).unlimited.backtest
    row = {"kind": kind, "case": case, "stop_week": None, "warned": False}
    for week in range(1, WEEKS[case] + 1):
        track = track_until(backtest, market.time(0) + pd.Timedelta(weeks=week), market.time(0).date())
        health = compared(watched.run.baseline.track, track, "USD").health
        row["warned"] |= health in ("warning", "stop")
        if health == "stop":
            return row | {"stop_week": week}
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100, help="each way, shared among the kinds")
    parser.add_argument("--kinds", nargs="+", default=markets.PLANTED, choices=markets.PLANTED)
    parser.add_argument("--models", type=Path, help="a folder to keep the trained models in")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.models or Path(scratch)
        folder.mkdir(exist_ok=True)
        models = {kind: trained(kind, folder) for kind in arguments.kinds}
    for kind, watched in models.items():
        sharpe_ratio = watched.run.statistics["our_sharpe_ratio"]
        print(
            f"{kind}: {watched.model.manifest.verdict}, held-out Sharpe ratio {sharpe_ratio:.1f}", flush=True
        )
    seeds = itertools.count(FIRST_SEED)
    for case, weeks in WEEKS.items():
        kinds = itertools.islice(itertools.cycle(models), arguments.runs)
        rows = pd.DataFrame(run(models[kind], kind, case, next(seeds)) for kind in kinds)
        rows = pd.concat([rows, rows.assign(kind="all")]).astype({"stop_week": float})
        table = rows.groupby("kind", sort=False).agg(
            runs=("case", "size"),
            stop=("stop_week", "count"),
            warned=("warned", "sum"),
            week=("stop_week", "median"),
        )
        print(
            f"\nThe edge {case}, {weeks} weekly checks; `week` is the median of the stops\n{table}",
            flush=True,
        )


if __name__ == "__main__":
    main()
