"""Many accounts stepped by one kernel call: what `gymnasium.make_vec("offline:Trading-v0")` makes."""

from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from offline.core.errors import UserError
from offline.environment.episodes import Episodes
from offline.environment.stepping import BALANCE, FIGURES, REWARD, TERMINATED, TRUNCATED
from offline.environment.timeline import Data

MASKS = tuple(f"_{name}" for name in (*FIGURES[BALANCE:], "time"))
"""Gymnasium pairs each key of a vector's info with the environments that have it."""


class TradingVectorEnv(VectorEnv):
    """`options` are those of `Episodes`. All three of Gymnasium's autoreset modes work."""

    def __init__(
        self,
        num_envs: int = 1,
        data: Data = None,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: None = None,
        **options: Any,
    ) -> None:
        if num_envs < 1 or render_mode:
            raise UserError("num_envs must be at least 1, and only gymnasium.make's environment renders.")
        self.num_envs, self.autoreset_mode = num_envs, AutoresetMode(autoreset_mode)
        self.metadata = {"autoreset_mode": self.autoreset_mode, "render_modes": []}
        self.episodes = episodes = Episodes(num_envs, data, **options)
        self.timeline, self.views = episodes.timeline, episodes.timeline.views
        self.single_action_space = episodes.action_space
        self.single_observation_space = episodes.observation_space
        self.action_space = batch_space(episodes.action_space, num_envs)
        self.observation_space = batch_space(episodes.observation_space, num_envs)
        self._everywhere = np.ones(num_envs, bool)
        self._over, self._begun = self._everywhere, False

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        mask = np.asarray((options or {}).get("reset_mask", self._everywhere))
        if mask.shape != self._over.shape or mask.dtype != bool or not (self._begun or mask.all()):
            raise UserError(f"reset_mask must be {self.num_envs} booleans, all true at the first reset.")
        self._begun = True
        return self._restart_now(mask)

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict]:
        episodes = self.episodes
        try:
            np.copyto(episodes.actions, np.asarray(actions).reshape(episodes.actions.shape))
        except (TypeError, ValueError) as error:
            raise episodes.refusal(actions) from error
        if np.count_nonzero(self._over):
            if not self._begun or self.autoreset_mode is AutoresetMode.DISABLED:
                raise ResetNeeded("Some episodes are not running. Call reset().")
            episodes.restart(self._over.nonzero()[0], self.np_random)
        observations, figures, info = self._play(moves=True)
        terminated, truncated = figures[TERMINATED].astype(bool), figures[TRUNCATED].astype(bool)
        self._over = over = terminated | truncated
        if self.autoreset_mode is AutoresetMode.SAME_STEP and over.any():
            last = np.full(self.num_envs, None)
            for index in np.flatnonzero(over):
                last[index] = observations[index]
            final_info = info | {name: over.copy() for name in MASKS}
            observations, info = self._restart_now(over)
            info |= {
                "final_obs": last,
                "_final_obs": over,
                "final_info": final_info,
                "_final_info": over.copy(),
            }
        return observations, figures[REWARD], terminated, truncated, info

    def _restart_now(self, mask: np.ndarray) -> tuple[np.ndarray, dict]:
        self.episodes.restart(np.flatnonzero(mask), self.np_random)
        self.episodes.records["fresh"] = 0
        self._over = self._over & ~mask
        observations, _, info = self._play(moves=False)
        return observations, info

    def _play(self, moves: bool) -> tuple[np.ndarray, np.ndarray, dict[str, Any]]:
        episodes = self.episodes
        observations, figures = episodes.outputs()
        if not episodes.play(observations, figures, moves):
            raise episodes.refusal(episodes.actions.squeeze())
        info = {name: figures[row] for row, name in enumerate(FIGURES[BALANCE:], BALANCE)}
        info["time"] = self.timeline.times.take(episodes.records["moment"])
        info |= {name: self._everywhere.copy() for name in MASKS}
        return observations.reshape(self.num_envs, -1), figures, info
