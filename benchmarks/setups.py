"""How much of a trader's setup the product and its peers capture on unseen bars.

python -m benchmarks.setups [SUITE ...] [--seeds N ...] [--variants NAME ...]

The markets are those of setups.py. Each run of the product is
`goexplore train --test-from 2018-01-01 --max-position 0.01`, and every run is scored by planted.py.
"""

import argparse
import re
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch

from benchmarks import markets, runs
from benchmarks.markets import SetupMarket
from benchmarks.peers.table import held_sides
from benchmarks.process import goexplore
from offline.features.compiled import Features
from offline.features.expression import parse
from offline.market.graph_input import graph_bars
from offline.market.market import Market

OPTIONS = {"default": (), "rewards": ("--phases", "rewards"), "seeded": ("--learner", "goexplore")}
PEERS = {
    "pysubgroup": "benchmarks.peers.subgroups",
    "xgboost": "benchmarks.peers.trees",
    "ppo": "benchmarks.ppo",
}
PEER_SECONDS = 40
STRONG, FAINT, FAINTER, FAINTEST = 12, 9, 7, 5
EXPRESSIONS = {
    "move": "move({})",
    "distance from average": "above_average({})",
    "place in range": "place_in_range({})",
    "wick balance": "wicks({})",
    "volatility": "volatility({})",
    "range": "(highest(high, {0}) - lowest(low, {0})) / usual_move",
    "volume": "sma(volume, {}) / sma(volume, 240)",
}
"""The measures of setups.py, as a trader would type them."""
GROUP = ["variant", "conditions", "strength"]


class Suite(NamedTuple):
    markets: list[SetupMarket]
    variants: tuple[str, ...] = ("default",)
    reads_rule: bool = False


def _markets(strengths: list[int], last_seed: int, **more: Any) -> list[SetupMarket]:
    return [SetupMarket(seed, strength, **more) for strength in strengths for seed in range(1, last_seed + 1)]


SUITES = {
    "strong": Suite(_markets([STRONG], 12), reads_rule=True),
    "faint": Suite(_markets([FAINT], 12)),
    "depth": Suite(_markets([STRONG, FAINT], 6, conditions=3) + _markets([STRONG, FAINT], 6, conditions=5)),
    "seeded": Suite(_markets([FAINTER, FAINTEST], 6), ("seeded", "default")),
    "none": Suite(_markets([0], 20)),
    "aside": Suite(_markets([STRONG], 8, aside=True)),
    "peers": Suite(_markets([STRONG, FAINT], 12), ("pysubgroup", "xgboost", "rewards", "ppo")),
}


def run(variant: str, market: SetupMarket, reads_rule: bool) -> dict[str, Any]:
    row = {
        "variant": variant,
        "conditions": market.conditions,
        "strength": market.strength,
        "seed": market.seed,
    }
    source = market.folder()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if variant in PEERS:
            done = runs.peer(PEERS[variant], source, market.seed, PEER_SECONDS, folder)
        else:
            rule = half_of_the_setup(source) if variant == "seeded" else []
            done = runs.train(*runs.split_data(source), *OPTIONS[variant], *rule, folder=folder)
            row["verdict"] = done.json["verdict"]
        points, reference = runs.expected_points(source, folder)
        row |= {"captured": points / reference} if market.strength else {"points": points}
        if reads_rule:
            row |= rule_shares(first_rule(folder), source)
    row |= {"seconds": done.seconds, "megabytes": done.peak_megabytes}
    print(
        {key: round(value, 2) if isinstance(value, float) else value for key, value in row.items()},
        flush=True,
    )
    return row


def half_of_the_setup(source: Path) -> list[str]:
    """The options that state its first two conditions, on the sides that it trades. Its hold is not given."""
    orders, conditions = (source / "setup.txt").read_text().strip().split(": ")
    sides = {"--long": 1} if orders.startswith("buy") else {}
    sides |= {"--short": -1} if "sell" in orders else {}
    return [
        f"{option}={' and '.join(_typed(each, side) for each in conditions.split('; ')[:2])}"
        for option, side in sides.items()
    ]


def _typed(condition: str, side: int) -> str:
    if run := re.fullmatch(r"(hour|weekday)s (\d+) \w+ (\d+)", condition):
        return f"{run[2]} <= {run[1]} <= {run[3]}"
    name, span, comparison = re.split(" over | bars ", condition)
    text = EXPRESSIONS[name].format(span)
    return f"{'-' * (side < 0 and parse(text).flips)}{text} {comparison}"


def first_rule(folder: Path) -> dict[str, Any] | None:
    rules = goexplore("explain", runs.MODEL, "--json", folder=folder).json["rules"]
    return rules[0] if rules else None


def rule_shares(rule: dict[str, Any] | None, source: Path) -> dict[str, float]:
    """Of the tradable unseen bars: the share of those that pay which the rule `holds`, and of its own that `pay`.

    A bar counts only if the rule is on the side that it pays.
    """
    tool = markets.planted_tool()
    market = Market.load(source / markets.BARS).between(tool.SPLIT)
    truth = pd.read_csv(source / "truth.csv", parse_dates=["time"], index_col="time").loc[market.times]
    tradable = ~truth.index.hour.isin(tool.NO_TRADE_HOURS)
    paying = np.sign(truth["expected"].to_numpy())[tradable]
    held = (rule_sides(rule, market) if rule else np.zeros(len(market)))[tradable]
    both = int((paying * held > 0).sum())
    return {"holds": both / int(np.count_nonzero(paying)), "pay": both / max(1, int(np.count_nonzero(held)))}


def rule_sides(rule: dict[str, Any], market: Market) -> np.ndarray:
    """On each bar: 1 if the rule is long, -1 if short, and 0 if both or neither."""
    features = Features(market, [rule[side] or "0" for side in ("long", "short")])
    signals = features(torch.from_numpy(graph_bars(market, features.window))).numpy() != 0
    return held_sides(signals.T, rule["hold_bars"])


def summary(rows: pd.DataFrame) -> pd.DataFrame:
    groups = rows.groupby(GROUP, sort=False)
    table = groups.size().to_frame("markets")
    if "captured" in rows:
        table["mean captured"], table["lowest"] = groups["captured"].mean(), groups["captured"].min()
        # What a perfect choice of when to stay out would give.
        table["with losses as 0"] = groups["captured"].agg(lambda shares: shares.clip(lower=0).mean())
    if "points" in rows:
        table["mean points"], table["lowest points"] = groups["points"].mean(), groups["points"].min()
    if "verdict" in rows:
        table["edge verdicts"] = groups["verdict"].agg(runs.edge_count)
    if "holds" in rows:
        table["rule holds"], table["rule's bars pay"] = groups["holds"].mean(), groups["pay"].mean()
        lesser = rows.assign(half=rows[["holds", "pay"]].min(axis=1) >= 0.5)
        table["both at least half"] = lesser.groupby(GROUP)["half"].sum()
    table["longest run, s"], table["peak, MB"] = groups["seconds"].max(), groups["megabytes"].max().round()
    return table


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("suites", nargs="*", default=["strong"], help=", ".join(SUITES))
    parser.add_argument("--seeds", type=int, nargs="+", help="in place of the suite's")
    parser.add_argument("--variants", nargs="+", choices=[*OPTIONS, *PEERS], help="in place of the suite's")
    arguments = parser.parse_args()
    for name in set(arguments.suites) - set(SUITES):
        parser.error(f"there is no suite {name}; choose from {', '.join(SUITES)}")
    for name in arguments.suites:
        chosen, variants, reads_rule = SUITES[name]
        if arguments.seeds:
            chosen = dict.fromkeys(
                market._replace(seed=seed) for market in chosen for seed in arguments.seeds
            )
        rows = [
            run(variant, market, reads_rule and variant in OPTIONS)
            for variant in arguments.variants or variants
            for market in chosen
        ]
        print(f"\n{name}\n{summary(pd.DataFrame(rows)).round(2).to_string()}\n", flush=True)


if __name__ == "__main__":
    main()
