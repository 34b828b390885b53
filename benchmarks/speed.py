"""Every command and Python entry point, cold and warm, with peak memory; then the benchmarks against peers.

python -m benchmarks.speed [--sizes 2000 30000 300000] [--alone] [--only NAME ...]

Cold is a first run, with an empty cache of compiled kernels. Each command is timed as a whole process. A Python
call is timed after its imports, the second time it is made.
"""

import argparse
import itertools
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import pandas as pd

import offline
from benchmarks.process import Measured, goexplore, python
from tests.markets import momentum, random_bars
from tests.reports import report_rows, write_report

PEER_BENCHMARKS = ("replay", "environments", "sync", "report")
PREAMBLE = """
import sys, time, gymnasium, numpy, offline
path = sys.argv[1]
market, model = offline.Market.load(path), offline.Model.load("model")
actions = numpy.random.default_rng(0).integers(0, 4, (200, len(market)), dtype=numpy.int8)
def episode(environment):
    environment.reset(seed=0)
    while not any(environment.step(1)[2:4]):
        pass
for _ in range(2):
    began = time.perf_counter()
    eval(sys.argv[2])
print(time.perf_counter() - began)
"""
CALLS = {
    "Market.load": "offline.Market.load(path)",
    "replay, 200 runs": "offline.replay(market, actions)",
    "backtest()": "offline.backtest(model, market).statistics",
    "train()": "offline.train(market)",
    "gymnasium.make and an episode": "episode(gymnasium.make('offline:Trading-v0', data=path))",
}
fresh = (f"out-{number}" for number in itertools.count())


def commands(file: Path) -> dict[str, tuple[object, ...]]:
    data = ("--data", file)
    return {
        "sync --file": ("sync", "--file", file, "--out", next(fresh)),
        "explore": ("explore", *data),
        "train": ("train", *data, "--out", next(fresh)),
        "backtest": ("backtest", "model", *data),
        "validate": ("validate", *data, "--out", Path(next(fresh), "model")),
        "reconcile": ("reconcile", "report.html", "--model", "model", *data),
        "deploy": ("deploy", "model", "--out", next(fresh)),
    }


def cell(measured: Measured) -> str:
    return f"{measured.seconds:.2f} s, {measured.peak_megabytes:,.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", type=int, default=[2_000, 30_000, 300_000])
    parser.add_argument("--alone", action="store_true", help="leave out the benchmarks against peers")
    parser.add_argument("--only", nargs="+", help="rows of the table, by their first word")
    arguments = parser.parse_args()
    table: dict[str, dict[str, str]] = {}

    def wanted(rows: dict[str, Any]) -> list[tuple[str, Any]]:
        return [
            row for row in rows.items() if not arguments.only or re.split("[ ,]", row[0])[0] in arguments.only
        ]

    def note(name: str, column: str, measured: Measured) -> None:
        table.setdefault(name, {})[column] = cell(measured)
        print(name, column, cell(measured), file=sys.stderr, flush=True)

    for size in arguments.sizes:
        with tempfile.TemporaryDirectory() as folder:
            # A market with an edge, so that no phase is skipped and the backtests trade.
            file = Path(folder, "EURUSD_H1.csv")
            bars = random_bars(size, seed=size, edge=momentum, start="1975-01-06", level=250_000)
            bars.to_csv(file, index=False)
            goexplore(
                "train",
                "--data",
                file,
                "--to",
                bars["time"][min(size, 8_000) - 1],
                "--out",
                "model",
                folder=folder,
            )
            market = offline.Market.load(file)
            deals = offline.backtest(offline.Model.load(Path(folder, "model")), market).deals
            write_report(Path(folder, "report.html"), report_rows(deals, market))
            if size == arguments.sizes[0]:
                sizeless = {"--help": ("--help",), "doctor": ("doctor",), "demo": ("demo",)}
                for name, command in wanted(commands(file) | sizeless):
                    empty = os.environ | {"NUMBA_CACHE_DIR": str(Path(folder, next(fresh)))}
                    note(name, f"cold, {size:,}", goexplore(*command, folder=folder, env=empty))
                for name, command in wanted(sizeless):
                    note(name, f"{size:,}", goexplore(*command, folder=folder))
            for name, command in wanted(commands(file)):
                note(name, f"{size:,}", goexplore(*command, folder=folder))
            for name, call in wanted(CALLS):
                measured = python(PREAMBLE, file, call, folder=folder)
                note(name, f"{size:,}", measured._replace(seconds=float(measured.out)))
    print(pd.DataFrame(table).T.fillna("").to_string())
    for name in () if arguments.alone or arguments.only else PEER_BENCHMARKS:
        subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)


if __name__ == "__main__":
    main()
