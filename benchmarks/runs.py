"""One run on a market with a known edge, by the product or a peer, and its score."""

from pathlib import Path

import pandas as pd

from benchmarks import markets
from benchmarks.process import Measured, goexplore, python

MODEL = "model"
EQUITY = Path(MODEL, "test", "equity.csv")
PEER_PROGRAM = """
import importlib, pathlib, sys
module, bars, split, seed, seconds, equity = sys.argv[1:]
importlib.import_module(module).trade(pathlib.Path(bars), split, int(seed), float(seconds), pathlib.Path(equity))
"""


def split_data(market: Path) -> tuple[object, ...]:
    return "--data", market / markets.BARS, "--test-from", markets.planted_tool().SPLIT


def train(*options: object, folder: Path) -> Measured:
    """It leaves `MODEL` in `folder`."""
    return goexplore("train", "--max-position", 0.01, *options, "--out", MODEL, "--json", folder=folder)


def peer(module: str, market: Path, seed: int, seconds: float, folder: Path) -> Measured:
    """The module's `trade` learns for `seconds` of processor time, and leaves `EQUITY` in `folder`."""
    (folder / MODEL).mkdir()
    arguments = module, market / markets.BARS, markets.planted_tool().SPLIT, seed, seconds, folder / EQUITY
    return python(PEER_PROGRAM, *arguments, folder=Path(__file__).parents[1])


def expected_points(market: Path, folder: Path) -> tuple[float, float]:
    """On the unseen bars: of the run in `folder`, and of a trader who knows the edge."""
    return markets.planted_tool().score(market, pd.read_csv(folder / EQUITY, parse_dates=["time"]))


def edge_count(verdicts: pd.Series) -> str:
    return f"{(verdicts == 'edge').sum()} of {verdicts.count()}"
