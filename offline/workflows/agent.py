"""An agent of the user's own, exported and judged as any learner's policy is."""

import dataclasses
from typing import Any

import gymnasium
from torch import nn

from offline.core.errors import UserError
from offline.environment.agent import AgentPolicy
from offline.environment.episodes import Episodes
from offline.learn.shared.settings import Settings
from offline.market.market import Market
from offline.model.export import export
from offline.workflows.result import Result
from offline.workflows.train import judged

TRANSFORMING_WRAPPERS = (
    gymnasium.ObservationWrapper,
    gymnasium.ActionWrapper,
    gymnasium.vector.VectorObservationWrapper,
    gymnasium.vector.VectorActionWrapper,
)


def judge_agent(agent: Any, env: Any, held_out: Market | None = None) -> Result:
    """Export `agent`, which was trained in `env`, and give it a verdict. `save` then writes the model folder.

    `agent` is a stable-baselines3 model, or a torch module from a batch of observations to a score for each
    action. `held_out` is later bars than `env` has; by default, the rest of its history.
    """
    episodes = _episodes_of(env)
    policy = AgentPolicy(_network(agent), episodes)
    policy.findings["agent"] = type(agent).__name__
    market, settings = episodes.timeline.markets[0], episodes.timeline.settings[0]
    if held_out is None:
        held_out = dataclasses.replace(market, first=market.stop, stop=len(market.history.bars))
    if not len(held_out) or held_out.seconds[0] <= market.seconds[-1]:
        raise UserError(
            f"A verdict needs bars that the agent has not seen, after {market.time(-1)}. Train in an environment "
            "made with data=market.between(None, DATE), or pass later bars as held_out."
        )
    model = export(policy, market, Settings.of(settings))
    return judged(model, held_out).counted()


def _episodes_of(env: Any) -> Episodes:
    episodes = getattr(getattr(env, "unwrapped", None), "episodes", None)
    if not isinstance(episodes, Episodes):
        raise UserError("env must be the offline:Trading-v0 environment that the agent was trained in.")
    while env is not None:
        if isinstance(env, TRANSFORMING_WRAPPERS):
            raise UserError(
                f"The EA would not apply the wrapper {type(env).__name__}. Move what it does into the network "
                "or the view, and train without it."
            )
        env = vars(env).get("env")
    return episodes


def _network(agent: Any) -> nn.Module:
    if isinstance(agent, nn.Module):
        return agent
    if not hasattr(agent, "get_vec_normalize_env"):
        raise UserError(
            f"agent must be a torch module or a stable-baselines3 model, not {type(agent).__name__}."
        )
    from offline.environment.sb3 import network_of

    return network_of(agent)
