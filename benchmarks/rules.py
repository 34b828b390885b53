"""A trader's own rules: the time to a verdict, a sweep beside vectorbt's grid, and a learned rule typed back.

python -m benchmarks.rules [verdict] [sweep] [typed] [--seeds N ...]
"""

import argparse
import functools
import itertools
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

import offline
from benchmarks import runs
from benchmarks.markets import SetupMarket
from benchmarks.process import goexplore
from benchmarks.setups import STRONG, first_rule
from offline.core.progress import silent
from offline.features.expression import parse
from offline.workflows.sweep import sweep
from offline.workflows.validate import variants_of
from tests.markets import random_bars, random_market

os.environ["RAYON_NUM_THREADS"] = "1"
FIVE_YEARS = 31_200
REPEATS, SWEEPS = 5, 3
CROSS = {"long": "sma(close, fast) > sma(close, slow)", "short": "sma(close, fast) < sma(close, slow)"}
GRID = {"fast": range(2, 52, 2), "slow": range(55, 255, 5)}


def verdict() -> None:
    """As a whole process, report included. The first run, which may compile, is left out."""
    options = "--long", CROSS["long"], "--short", CROSS["short"], "--parameters", "fast=20,slow=100"
    with tempfile.TemporaryDirectory() as folder:
        random_bars(FIVE_YEARS).to_csv(Path(folder, "EURUSD_H1.csv"), index=False)
        seconds = []
        for _ in range(1 + REPEATS):
            began = _childrens_seconds()
            done = goexplore("train", "--data", "EURUSD_H1.csv", *options, folder=folder)
            seconds.append((done.seconds, _childrens_seconds() - began))
    wall, processor = np.min(seconds[1:], axis=0)
    print(f"A rule's verdict on five years of H1: {wall:.2f} s; {processor:.2f} s of processor time")


def _childrens_seconds() -> float:
    """0 on Windows."""
    return os.times().children_user + os.times().children_system


def contenders(market: offline.Market) -> dict[str, Callable[[], object]]:
    """Each goes from the grid's numbers to every rule's result. The peer's is only its total profit."""
    import vectorbt

    bars = market.bars.set_index("time")

    def ours() -> object:
        parse.cache_clear()
        fresh = market.slice(0)
        return sweep(fresh, variants_of(offline.Settings(**CROSS), GRID), [len(market) // 2], silent)

    def peer(engine: str, batches: int) -> object:
        closes, profits = bars["close"].shift(), []
        fast, slow = (vectorbt.MA.run(closes, list(spans)).ma.to_numpy().T for spans in GRID.values())
        for some in np.array_split(fast[:, None], batches):
            above, below = (holds.reshape(-1, len(bars)).T for holds in (some > slow, some < slow))
            portfolio = vectorbt.Portfolio.from_signals(
                bars["open"], above, short_entries=below, size=10_000, fees=5e-5, init_cash=1e6, engine=engine
            )
            profits.append(portfolio.total_profit())
        return profits

    return {"ours": ours} | {
        f"vectorbt, {engine}, in {batches}": functools.partial(peer, engine, batches)
        for engine, batches in itertools.product(("numba", "rust"), (1, 25))
    }


def grid() -> None:
    """Processor time, the best of some turns. The peer's grid is given whole, and in batches."""
    import torch

    torch.set_num_threads(1)
    each = contenders(random_market(FIVE_YEARS))
    best = dict.fromkeys(each, np.inf)
    for _ in range(SWEEPS):
        for name, run in each.items():
            began = time.process_time()
            run()
            best[name] = min(best[name], time.process_time() - began)
    ours, *peers = best.values()
    times = "; ".join(f"{name} {seconds:.2f} s" for name, seconds in best.items())
    print(f"1,000 crosses on five years of H1: {times}. Ours is {min(peers) / ours:.1f}x the fastest.")


def typed_back(market: SetupMarket) -> dict[str, float]:
    """The shares of a setup that the default model captures, and its first printed rule given to `train`."""
    source = market.folder()
    with tempfile.TemporaryDirectory() as learned, tempfile.TemporaryDirectory() as typed:
        runs.train(*runs.split_data(source), folder=Path(learned))
        points, reference = runs.expected_points(source, Path(learned))
        row = {"seed": market.seed, "model": points / reference, "rule": 0.0}
        if rule := first_rule(Path(learned)):
            sides = [f"--{side}={rule[side]}" for side in ("long", "short") if rule[side]]
            runs.train(*runs.split_data(source), *sides, "--hold-bars", rule["hold_bars"], folder=Path(typed))
            row["rule"] = runs.expected_points(source, Path(typed))[0] / reference
    print({name: round(value, 2) for name, value in row.items()}, flush=True)
    return row


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parts = ["verdict", "sweep", "typed"]
    parser.add_argument("parts", nargs="*", default=parts, help=", ".join(parts))
    parser.add_argument(
        "--seeds", type=int, nargs="+", default=range(1, 13), help="of the setups to type back"
    )
    arguments = parser.parse_args()
    for name in set(arguments.parts) - set(parts):
        parser.error(f"there is no part {name}; choose from {', '.join(parts)}")
    if "verdict" in arguments.parts:
        verdict()
    if "sweep" in arguments.parts:
        grid()
    if "typed" in arguments.parts:
        means = pd.DataFrame(typed_back(SetupMarket(seed, STRONG)) for seed in arguments.seeds).mean()
        print(
            f"Setups of strength {STRONG}: the model captures {means['model']:.2f} and its first rule "
            f"{means['rule']:.2f}, which is {means['rule'] / means['model']:.2f} of it."
        )


if __name__ == "__main__":
    main()
