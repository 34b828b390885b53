"""The peer on the planted markets: stable-baselines3's PPO as `--learner ppo` tunes it, on a budget of time."""

import sys
import time

import torch

from offline import Settings
from offline.learn.baselines.learning import train_agent
from offline.market.market import Market
from offline.model.export import export
from offline.model.folder import Model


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
