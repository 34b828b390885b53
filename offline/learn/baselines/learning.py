"""`--learner ppo`, `a2c` and `dqn`: stable-baselines3 on the native vector environment."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

import torch

from offline.core.errors import import_extra
from offline.core.progress import Progress
from offline.core.rules import Rules
from offline.environment.agent import AgentPolicy
from offline.environment.view import View
from offline.learn.baselines import DEFAULT_STEPS, BaselineSettings
from offline.learn.shared.experience import at_standard_size, experience
from offline.market.market import Market
from offline.model.policy import Policy

ENVIRONMENTS = 64
EPISODE_BARS = 512
TUNING: dict[str, dict[str, Any]] = {
    "ppo": {
        "n_steps": 128,
        "batch_size": 2048,
        "n_epochs": 4,
        "gamma": 0.95,
        "gae_lambda": 0.8,
        "learning_rate": 1e-3,
        "ent_coef": 0.005,
    },
    "a2c": {"n_steps": 32, "gamma": 0.95, "gae_lambda": 0.8, "learning_rate": 1e-3, "ent_coef": 0.005},
    "dqn": {
        "buffer_size": 500_000,
        "learning_starts": 4096,
        "batch_size": 1024,
        "train_freq": 2,
        "target_update_interval": 8192,
        "exploration_fraction": 0.3,
        "exploration_final_eps": 0.2,
        "gamma": 0.9,
        "learning_rate": lambda remaining: 1e-3 * remaining,
        # With the library's defaults the action values memorise noise.
        "policy_kwargs": {
            "activation_fn": torch.nn.Tanh,
            "optimizer_class": torch.optim.AdamW,
            "optimizer_kwargs": {"weight_decay": 0.1},
        },
    },
}


def learn(market: Market, settings: BaselineSettings, progress: Progress) -> Policy:
    steps = settings.steps or DEFAULT_STEPS[settings.learner]

    def goes_on(done: int) -> bool:
        progress(settings.learner.upper(), min(done, steps), steps)
        return True

    return train_agent(market, settings, steps, goes_on)


def train_agent(
    market: Market, settings: BaselineSettings, steps: int, goes_on: Callable[[int], bool]
) -> Policy:
    """Train for `steps`, or until `goes_on(steps so far)` is false."""
    library = import_extra("stable_baselines3", "sb3")
    from stable_baselines3.common.logger import Logger

    from offline.environment.sb3 import TradingVecEnv, network_of

    rules = Rules.resolve(settings, market.specification, market.timeframe)
    decisions = len(experience(market, rules, View.window).bars)
    longest = min(EPISODE_BARS, decisions)
    env = TradingVecEnv(
        ENVIRONMENTS,
        market,
        settings=at_standard_size(settings, market),
        episode_bars=(longest // 2, longest),
    )
    agent = getattr(library, settings.learner.upper())(
        "MlpPolicy", env, seed=settings.seed, device=settings.device, **deepcopy(TUNING[settings.learner])
    )
    agent.set_logger(Logger(None, []))  # the default one leaves a folder behind
    agent.learn(steps, callback=lambda *_: goes_on(agent.num_timesteps))
    policy = AgentPolicy(network_of(agent), env.episodes)
    policy.max_units = rules.max_units
    policy.findings["steps"] = agent.num_timesteps
    return policy
