"""A peer on markets with a known edge: stable-baselines3's PPO as `--learner ppo` tunes it, on a budget of time."""

import sys
import time
from pathlib import Path

import torch

from offline import Settings, backtest
from offline.learn.baselines.learning import train_agent
from offline.market.market import Market
from offline.model.export import export
from offline.model.folder import Model


def trade(bars: Path, split: str, seed: int, seconds: float, equity: Path) -> None:
    market = Market.load(bars)
    model = train_ppo(market.between(None, split), Settings(max_position=0.01, seed=seed), seconds)
    backtest(model, market.between(split)).write(equity.parent)


def train_ppo(market: Market, settings: Settings, seconds: float) -> Model:
    """Learn on one thread for `seconds` of CPU time. Features, compiling and the export are not counted."""
    settings, threads, deadline = settings.replace(learner="ppo"), torch.get_num_threads(), None

    def goes_on(steps: int) -> bool:
        nonlocal deadline
        deadline = deadline or time.process_time() + seconds
        return time.process_time() < deadline

    torch.set_num_threads(1)
    try:
        return export(train_agent(market, settings, sys.maxsize, goes_on), market, settings)
    finally:
        torch.set_num_threads(threads)
