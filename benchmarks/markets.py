"""Markets with a known edge: those of the reference data's planted.py and setups.py, and kinds of our own."""

import functools
import importlib
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks import aside
from offline.core import atomic

CACHE = Path(tempfile.gettempdir()) / "goexplore-benchmarks"
BARS = "EURUSD_H1.csv"
PLANTED = ("trend", "snapback", "session", "switch", "faint", "regime")


class Past(NamedTuple):
    """Closed bars, newest last, in usual moves; and the time of the bar to come."""

    moves: np.ndarray
    volumes: np.ndarray
    upper_wicks: np.ndarray
    lower_wicks: np.ndarray
    time: pd.Timestamp

    def z(self, bars: int, skip: int = 0) -> float:
        return self.moves[len(self.moves) - skip - bars : len(self.moves) - skip].sum() / bars**0.5

    def place_in_range(self, bars: int) -> float:
        path = self.moves[-bars:].cumsum()
        return (2 * path[-1] - path.max() - path.min()) / (path.max() - path.min())

    def activity(self, bars: int) -> float:
        return np.abs(self.moves[-bars:]).mean()


Edge = Callable[[Past], float]

# The default learner was developed against these and the planted markets.
DEVELOPMENT: dict[str, Edge] = {
    "volume": lambda past: 22 * np.tanh(past.z(3)) * (past.volumes[-3:].mean() > 1.15),
    "breakout": lambda past: 12 * np.sign(place := past.place_in_range(70)) * (abs(place) > 0.8),
    "weekday": lambda past: 8.0 * (past.time.day_of_week == 0) - 8.0 * (past.time.day_of_week == 3),
    "echo": lambda past: 18 * np.tanh(past.moves[-24]),
    "wicks": lambda past: 14 * np.tanh(past.lower_wicks[-6:].sum() - past.upper_wicks[-6:].sum()),
    "pullback": lambda past: 20 * np.sign(past.z(70)) * (past.z(5) * np.sign(past.z(70)) < -0.5),
    "morning": lambda past: 15 * np.tanh(past.z(3, past.time.hour - 10)) if 10 <= past.time.hour < 17 else 0,
    "delayed": lambda past: 9 * np.tanh(past.z(20, skip=15)),
    "threefold": lambda past: (
        24 * np.tanh(past.z(18)) * (7 <= past.time.hour < 19) * (past.volumes[-9:].mean() > 1.08)
    ),
}
# These were first run after the learner was final.
KEPT_ASIDE: dict[str, Edge] = {
    "month-turn": lambda past: 10.0 * (past.time.day <= 4) - 10.0 * (past.time.day >= 27),
    "streak": lambda past: -28 * np.sign(past.moves[-1]) * (abs(np.sign(past.moves[-3:]).sum()) == 3),
    "squeeze": lambda past: 22 * np.tanh(past.z(7)) * (past.activity(10) < 0.85 * past.activity(60)),
    "one-sided": lambda past: 20.0 * (past.z(36) < -1) - 3,
    "two-speed": lambda past: 10 * np.tanh(past.z(90)) - 12 * np.tanh(past.z(6)),
    "shock": lambda past: 16 * np.sign((m := past.moves[-12:])[np.abs(m).argmax()]) * (np.abs(m).max() > 2),
}
OWN = DEVELOPMENT | KEPT_ASIDE


def reference_data() -> Path:
    folder = os.environ.get("GOEXPLORE_REFERENCE_DATA")
    if not folder:
        raise SystemExit("Set GOEXPLORE_REFERENCE_DATA to the folder of real broker files.")
    return Path(folder).resolve()


@functools.cache
def reference_tool(name: str) -> ModuleType:
    """The tools import one another, so their folder goes on the path."""
    sys.path.append(str(reference_data().parent / "tools"))
    return importlib.import_module(name)


def planted_tool() -> ModuleType:
    return reference_tool("planted")


def planted(kind: str, seed: int) -> Path:
    if kind in OWN:
        return cached(f"{kind}-{seed}", functools.partial(_make, OWN[kind], seed))
    tool = planted_tool()
    return cached(f"{kind}-{seed}", functools.partial(tool.make, tool.EDGES[kind], seed))


class SetupMarket(NamedTuple):
    """A market of setups.py."""

    seed: int
    strength: int
    conditions: int = 4
    aside: bool = False
    """Its setup is made of the measures in aside.py."""

    def folder(self) -> Path:
        tool = reference_tool("setups")
        measures = tool.MEASURES
        if self.aside:
            measures = {name: tool.Measure(*fields) for name, fields in aside.MEASURES.items()}
        return cached(
            f"{'aside' if self.aside else 'setup'}-{self.conditions}-{self.strength}-{self.seed}",
            lambda folder: tool.make(self.seed, folder, self.conditions, self.strength, measures),
        )


def cached(name: str, make: Callable[[Path], None]) -> Path:
    """The folder with a market and its truth, made on first use."""
    folder = CACHE / name
    if not folder.exists():
        with atomic.new_folder(folder) as draft:
            make(draft)
    return folder


def _make(edge: Edge, seed: int, folder: Path) -> None:
    """As planted.py's files, but the noise is busier by day and drifts between calm and wild months."""
    tool, rng, lead = planted_tool(), np.random.default_rng([seed, 1]), 200
    times = pd.date_range(tool.START, tool.END, freq="h", inclusive="left")
    times = times[times.day_of_week < 5]
    count = lead + len(times)
    mood = pd.Series(rng.normal(0, 1, count + 2000)).ewm(span=1000).mean().to_numpy()[2000:]
    size = tool.NOISE * np.exp(0.2 * mood / mood.std())
    by_day = 1 + 0.25 * np.sin((np.concatenate([np.zeros(lead), times.hour]) - 8) * np.pi / 12)
    moves = rng.standard_t(5, count) * by_day / (5 / 3) ** 0.5
    volumes, wicks = rng.lognormal(0, 0.4, count), np.abs(rng.normal(0, 0.5, (2, count)))
    expected = np.zeros(count)
    for now, time in enumerate(times, lead):
        expected[now] = (
            edge(Past(moves[:now], volumes[:now], wicks[0, :now], wicks[1, :now], time)) / tool.NOISE
        )
        moves[now] += expected[now]
    path = np.concatenate([[0], (moves * size).round()[lead:].cumsum()])
    path += 100_000 - path.min()
    above, below = (wicks * size).round()[:, lead:]
    bars = {
        "time": times,
        "open": path[:-1] * tool.POINT,
        "high": (np.maximum(path[:-1], path[1:]) + above) * tool.POINT,
        "low": (np.minimum(path[:-1], path[1:]) - below) * tool.POINT,
        "close": path[1:] * tool.POINT,
        "tick_volume": (1500 * volumes[lead:]).astype(int),
        "spread": tool.SPREAD,
    }
    pd.DataFrame(bars).to_csv(folder / BARS, index=False, float_format="%.5f")
    pd.DataFrame({"time": times, "expected": (expected * size)[lead:]}).to_csv(
        folder / "truth.csv", index=False
    )
