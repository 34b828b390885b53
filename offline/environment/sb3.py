"""The native vector environment as stable-baselines3 wants it, and its agents as plain networks."""

from typing import Any

import numpy as np
import torch
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env import VecEnv
from torch import Tensor, nn

from offline.core.errors import UserError
from offline.environment.vector import TradingVectorEnv

COMPARED_OBSERVATIONS = 256


class TradingVecEnv(VecEnv):
    """Rewards are in usual one-bar moves of a full position, so one set of learning settings suits any lot."""

    def __init__(self, num_envs: int, *arguments: Any, **options: Any) -> None:
        self.env = env = TradingVectorEnv(
            num_envs, *arguments, autoreset_mode=AutoresetMode.SAME_STEP, **options
        )
        self.episodes, self.views = env.episodes, env.views
        quotes, terms = env.timeline.bars["sides"][:, 0][env.timeline.places["row"]], env.timeline.terms
        moves = np.abs(np.diff(quotes["exit"], axis=0)).clip(min=1) * quotes["rate"][1:]
        self.reward_unit = float(moves.mean(0) @ (terms["cents_per_point"] * terms["max_units"])) / 100
        super().__init__(num_envs, env.single_observation_space, env.single_action_space)

    def reset(self) -> np.ndarray:
        observations, _ = self.env.reset(seed=self._seeds[0])
        self._reset_seeds()
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict]]:
        observations, rewards, terminated, truncated, info = self.env.step(self._actions)
        over = terminated | truncated
        infos: list[dict] = [{} for _ in over]
        for index in np.flatnonzero(over):
            infos[index] = {
                "terminal_observation": info["final_obs"][index],
                "TimeLimit.truncated": bool(truncated[index]),
            }
        return observations, (rewards / self.reward_unit).astype(np.float32), over, infos

    def close(self) -> None:
        self.env.close()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self.env, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        setattr(self.env, attr_name, value)

    def env_method(self, method_name: str, *arguments: Any, indices: Any = None, **named: Any) -> list[Any]:
        result = getattr(self.env, method_name)(*arguments, **named)
        return [result for _ in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]


class Normalised(nn.Module):
    """What `VecNormalize` does to observations, frozen."""

    def __init__(self, wrapper: Any) -> None:
        super().__init__()
        self.mean = torch.tensor(wrapper.obs_rms.mean).float()
        self.deviation = torch.tensor(wrapper.obs_rms.var + wrapper.epsilon).sqrt().float()
        self.limit = float(wrapper.clip_obs)

    def forward(self, observations: Tensor) -> Tensor:
        return ((observations - self.mean) / self.deviation).clamp(-self.limit, self.limit)


def network_of(agent: Any) -> nn.Module:
    """Observations to action scores, checked against the agent's own deterministic choices."""
    policy = agent.policy
    refusal = UserError(
        f"Cannot export a {type(policy).__name__}. Pass a torch module from observations to action scores."
    )
    try:
        layers = (
            [policy.q_net.features_extractor, policy.q_net.q_net]
            if hasattr(policy, "q_net")
            else [policy.pi_features_extractor, policy.mlp_extractor.policy_net, policy.action_net]
        )
        probes = torch.randn(
            COMPARED_OBSERVATIONS, *agent.observation_space.shape, generator=torch.Generator().manual_seed(0)
        )
        chosen, _ = agent.predict(probes.numpy(), deterministic=True)
        scores = nn.Sequential(*layers)(probes.to(agent.device))
    except (AttributeError, RuntimeError) as error:
        raise refusal from error
    choices = getattr(agent.action_space, "nvec", np.array([scores.shape[1]])).tolist()
    best = torch.stack([own.argmax(1) for own in scores.split(choices, 1)], 1).cpu().numpy()
    if (best.ravel() != chosen.ravel()).mean() > 0.01:
        raise refusal
    wrapper = agent.get_vec_normalize_env()
    return nn.Sequential(*([Normalised(wrapper)] if wrapper and wrapper.norm_obs else []), *layers)
