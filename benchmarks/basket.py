"""How much of a known edge in ten symbols a portfolio captures on unseen bars.

python -m benchmarks.basket [KIND ...] [--seeds N ...]

Each run is `goexplore train --data FOLDER/bars --test-from 2018-01-01`, scored by basket.py. The kinds are that
tool's, and some of our own in the same noise.
"""

import argparse
import functools
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from benchmarks import markets, runs
from benchmarks.process import goexplore

TOOL_KINDS = ("common", "few", "leader", "none")
PRICES = ["open", "high", "low", "close"]


class Past(NamedTuple):
    """Closed bars, newest last, in usual moves and with a column for each symbol; and the hour of the bar to come."""

    moves: np.ndarray
    symbols: list[str]
    hour: int

    def z(self, bars: int) -> np.ndarray:
        return self.moves[-bars:].sum(0) / bars**0.5

    def signs(self, currency: str) -> np.ndarray:
        """What a rise of the currency is to each symbol."""
        return np.array([each.startswith(currency) - each.endswith(currency) for each in self.symbols])


def pullback(past: Past) -> np.ndarray:
    side, is_busy = np.sign(past.z(70)), np.abs(past.moves[-10:]).mean(0) > 1
    return side * (side * past.z(70) > 0.6) * (side * past.z(4) < -0.5) * is_busy * (7 <= past.hour < 17)


def yen_reversal(past: Past) -> np.ndarray:
    return -np.tanh(past.z(9)) * np.abs(past.signs("JPY"))


def quote_strength(past: Past) -> np.ndarray:
    """Each symbol goes on the way that its quote currency has lately moved all its pairs."""
    signs = np.array([past.signs(symbol[3:]) for symbol in past.symbols])
    return -np.tanh(signs @ past.z(14) / np.abs(signs).sum(1))


class Kind(NamedTuple):
    signal: Callable[[Past], np.ndarray]
    strength: float
    """The t statistic of one symbol, on the training bars."""


OWN = {"pullback": Kind(pullback, 4.5), "yen": Kind(yen_reversal, 6), "strength": Kind(quote_strength, 7)}


def market(kind: str, seed: int) -> Path:
    make = _make_own if kind in OWN else markets.reference_tool("basket").make
    return markets.cached(f"basket-{kind}-{seed}", functools.partial(make, kind, seed))


def _make_own(kind: str, seed: int, folder: Path) -> None:
    """The tool's market without an edge, and our drift on top."""
    tool = markets.reference_tool("basket")
    tool.make("none", seed, folder)
    truth = pd.read_parquet(folder / "truth.parquet")
    symbols = list(dict.fromkeys(truth["symbol"]))
    paths = [folder / "bars" / f"{symbol}_H1.csv" for symbol in symbols]
    tables = [pd.read_csv(path, parse_dates=["time"]) for path in paths]
    logs, times = np.log(np.column_stack([each["close"] for each in tables])), tables[0]["time"]
    usual = (truth["usual"] / truth["open"]).to_numpy().reshape(len(symbols), -1).T
    noise = np.diff(logs, axis=0, prepend=logs[:1]) / usual

    def signals(sizes: np.ndarray) -> np.ndarray:
        moves, played = noise.copy(), np.zeros(noise.shape)
        for bar, hour in enumerate(times.dt.hour[tool.LEAD :], tool.LEAD):
            played[bar] = OWN[kind].signal(Past(moves[:bar], symbols, hour))
            moves[bar] += sizes * played[bar]
        return played

    trained = signals(np.zeros(len(symbols))) * (times < tool.SPLIT).to_numpy()[:, None]
    sizes = OWN[kind].strength * np.linalg.norm(trained * noise, axis=0) / (trained**2).sum(0).clip(min=1)
    drifts = sizes * signals(sizes) * usual
    after = np.exp(drifts.cumsum(0))
    before = after / np.exp(drifts)
    for place, (symbol, path, bars) in enumerate(zip(symbols, paths, tables, strict=True)):
        bars[PRICES[:-1]] = bars[PRICES[:-1]].mul(before[:, place], axis=0)
        bars["close"] *= after[:, place]
        bars["high"], bars["low"] = bars[PRICES].max(axis=1), bars[PRICES].min(axis=1)
        bars.to_csv(path, index=False, float_format=f"%.{tool.digits(symbol)}f")
    truth[["open", "usual"]] = truth[["open", "usual"]].mul(before.T.ravel(), axis=0)
    truth.assign(expected=drifts.T.ravel() * truth["open"]).to_parquet(folder / "truth.parquet", index=False)


def run(kind: str, seed: int) -> dict[str, Any]:
    source, tool = market(kind, seed), markets.reference_tool("basket")
    with tempfile.TemporaryDirectory() as folder:
        data = "--data", source / "bars", "--test-from", tool.SPLIT
        done = goexplore("train", *data, "--out", runs.MODEL, "--json", folder=folder)
        policy, reference = tool.score(source, pd.read_csv(Path(folder, runs.MODEL, "test", "deals.csv")))
    row = {
        "kind": kind,
        "seed": seed,
        "captured": round(policy / reference, 3) if reference > 0 else np.nan,
        "verdict": done.json["verdict"],
        "trades": done.json["statistics"]["trades"],
        "seconds": round(done.seconds),
        "megabytes": round(done.peak_megabytes),
    }
    print(row, flush=True)
    return row


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("kinds", nargs="*", default=TOOL_KINDS, help=", ".join([*TOOL_KINDS, *OWN]))
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    arguments = parser.parse_args()
    for kind in set(arguments.kinds) - {*TOOL_KINDS, *OWN}:
        parser.error(f"there is no kind {kind}; choose from {', '.join([*TOOL_KINDS, *OWN])}")
    rows = pd.DataFrame([run(kind, seed) for kind in arguments.kinds for seed in arguments.seeds])
    columns = {
        "mean captured": ("captured", "mean"),
        "lowest": ("captured", "min"),
        "edge verdicts": ("verdict", runs.edge_count),
        "most trades": ("trades", "max"),
        "longest run, s": ("seconds", "max"),
        "peak, MB": ("megabytes", "max"),
    }
    print(f"\n{rows.groupby('kind', sort=False).agg(**columns).round(2).to_string()}")


if __name__ == "__main__":
    main()
