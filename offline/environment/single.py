"""`offline:Trading-v0`: one account in the replica, a bar at a time."""

import operator
from typing import Any

import gymnasium
import numpy as np
import pandas as pd

from offline.core.errors import UserError
from offline.environment import charts
from offline.environment.episodes import Episodes
from offline.environment.timeline import Data


class TradingEnv(gymnasium.Env):
    """`options` are those of `Episodes`. A reward is the change in equity, in the account's currency."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012

    def __init__(self, data: Data = None, *, render_mode: str | None = None, **options: Any) -> None:
        if render_mode not in (None, "rgb_array"):
            raise UserError(
                f"render_mode must be 'rgb_array', not {render_mode!r}. `chart()` is interactive."
            )
        self.render_mode = render_mode
        self.episodes = episodes = Episodes(1, data, **options)
        self.timeline, self.views = episodes.timeline, episodes.timeline.views
        self.action_space, self.observation_space = episodes.action_space, episodes.observation_space
        self._observations, self._figures = episodes.outputs()
        self._alone = len(self.timeline.markets) == 1
        self._start, self._over = 0, True
        self._balances: list[float] = []
        self._equities: list[float] = []

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self.episodes.restart(np.zeros(1, int), self.np_random)
        self.episodes.play(self._observations, self._figures, False)
        self.episodes.records["fresh"] = 0
        self._start, self._balances, self._equities = int(self.episodes.records["moment"][0]), [], []
        observation, *_, info = self._outcome()
        return observation, info

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict]:
        episodes = self.episodes
        if self._over:
            raise gymnasium.error.ResetNeeded("No episode is running. Call reset().")
        try:
            if self._alone:
                episodes.actions[0, 0] = operator.index(action)
            else:
                np.copyto(episodes.actions, np.reshape(action, episodes.actions.shape))
        except (TypeError, ValueError, OverflowError) as error:
            raise episodes.refusal(action) from error
        if not episodes.play(self._observations, self._figures, True):
            raise episodes.refusal(action)
        return self._outcome()

    def _outcome(self) -> tuple[np.ndarray, float, bool, bool, dict]:
        reward, stopped, ended, balance, equity, margin, free_margin, level = self._figures.ravel().tolist()
        info = {
            "time": self.timeline.times[self._start + len(self._equities)],
            "balance": balance,
            "equity": equity,
            "margin": margin,
            "free_margin": free_margin,
            "margin_level": level,
        }
        self._balances.append(balance)
        self._equities.append(equity)
        self._over = stopped > 0 or ended > 0
        return self._observations.flatten(), reward, stopped > 0, ended > 0, info

    def orders(self) -> pd.DataFrame:
        """The episode's filled orders so far: a backtest's deals with a `symbol` column."""
        return self.timeline.deals(self.episodes.accounts[0], self.episodes.journals)

    def curve(self) -> pd.DataFrame:
        """The episode so far: time, balance, equity and a column of bids for each symbol."""
        timeline, moments = self.timeline, slice(self._start, self._start + len(self._equities))
        bids = timeline.bars["sides"]["exit"][timeline.places["row"][moments], 0]
        return pd.DataFrame(
            {"time": timeline.times[moments], "balance": self._balances, "equity": self._equities}
            | {
                market.symbol: points / 10**market.specification.digits
                for market, points in zip(timeline.markets, bids.T, strict=True)
            }
        )

    def render(self) -> Any:
        return charts.picture(self.curve(), self.orders()) if self.render_mode else None

    def chart(self) -> Any:
        """The episode so far as an interactive plotly figure."""
        return charts.figure(self.curve(), self.orders())
