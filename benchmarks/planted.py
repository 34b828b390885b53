"""How much of a known edge each learner captures on unseen bars.

python -m benchmarks.planted [SUITE ...] [--variants NAME ...] [--jobs N]

Each run is `goexplore train --test-from 2018-01-01 --max-position 0.01`, scored by planted.py.
"""

import argparse
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from benchmarks import markets, runs

PEER, REAL = "PPO, 60 s", "EURUSD"
VARIANTS = {
    "default": (),
    "cap of 0.1 lot": ("--max-position", 0.1),
    "Phase 2 alone": ("--phases", "archive"),
    "Phase 3 alone": ("--phases", "rewards"),
    "article preset": ("--preset", "article"),
    **{name: ("--learner", name) for name in ("fqf", "qtable", "meta", "ppo", "a2c", "dqn")},
}
ALL = (*markets.PLANTED, "none")


class Suite(NamedTuple):
    variants: tuple[str, ...]
    kinds: tuple[str, ...]
    seeds: tuple[int, ...]


SUITES = {
    "default": Suite(("default", PEER), ALL, (1, 2, 3)),
    "cap": Suite(("cap of 0.1 lot",), ("trend", "none"), (1, 2, 3)),
    "own": Suite(("default",), tuple(markets.OWN), (2,)),
    "ablation": Suite(("Phase 2 alone", "Phase 3 alone"), ALL, (1, 2, 3)),
    "learners": Suite(
        ("default", "article preset", "fqf", "qtable", "meta", "ppo", "a2c", "dqn"), (*ALL, REAL), (1,)
    ),
}


def run(variant: str, kind: str, seed: int) -> dict[str, Any]:
    row = {"variant": variant, "market": kind, "seed": seed}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if kind == REAL:
            data = ("--data", markets.reference_data() / "history" / "EURUSD_H1_vantage.csv")
        else:
            data = runs.split_data(markets.planted(kind, seed))
        if variant == PEER:
            done = runs.peer("benchmarks.ppo", markets.planted(kind, seed), seed, 60, folder)
        else:
            done = runs.train(*data, *VARIANTS[variant], folder=folder)
            row |= {
                "verdict": done.json["verdict"],
                **{name: done.json["statistics"][name] for name in ("trades", "net_profit")},
            }
        if kind == REAL:
            row["score"] = row["net_profit"]
        else:
            points, reference = runs.expected_points(markets.planted(kind, seed), folder)
            row["score"] = points if kind == "none" else points / reference
    print(row | {"seconds": round(done.seconds, 1)}, flush=True)
    return row | {"seconds": done.seconds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=["default"], help=", ".join(SUITES))
    parser.add_argument(
        "--jobs", type=int, default=1, help="runs side by side; more than one spoils the times"
    )
    parser.add_argument("--variants", nargs="+", choices=[*VARIANTS, PEER], help="in place of the suite's")
    arguments = parser.parse_args()
    for name in arguments.suites:
        variants, kinds, seeds = SUITES[name]
        variants = arguments.variants or variants
        for kind in set(kinds) - {REAL}:
            for seed in seeds:
                markets.planted(kind, seed)
        cases = [(variant, kind, seed) for variant in variants for kind in kinds for seed in seeds]
        with ThreadPoolExecutor(arguments.jobs) as pool:
            rows = pd.DataFrame(pool.map(lambda case: run(*case), cases))
        table = rows.pivot_table("score", "variant", "market", sort=False)
        edges = rows[~rows["market"].isin(["none", REAL])].groupby("variant")
        table["mean"], table["lowest"] = edges["score"].mean(), edges["score"].min()
        table["edge verdicts"] = edges["verdict"].agg(runs.edge_count)
        table["longest run, s"] = rows.groupby("variant")["seconds"].max()
        print(f"\n{name}: share captured; `none` in points, {REAL} in USD\n{table.round(2).to_string()}\n")


if __name__ == "__main__":
    main()
