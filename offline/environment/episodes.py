"""What the single and the vector environment share: their options, their spaces and their accounts."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any, Literal

import numba
import numpy as np
from gymnasium import spaces

from offline.core.errors import UserError
from offline.core.rules import MAX_UNITS
from offline.core.settings import CommonSettings
from offline.environment.stepping import CONTROL, EPISODE, FIGURES, play, restart
from offline.environment.timeline import Data, ObservedTimeline
from offline.tester.actions import action_table
from offline.tester.deals import new_journal


class Episodes:
    """`count` accounts, each on its own part of one timeline. The options are in docs/python.md."""

    def __init__(
        self,
        count: int,
        data: Data = None,
        settings: CommonSettings | Sequence[CommonSettings] | None = None,
        actions: Literal["target", "units", "article"] = "target",
        episode_bars: int | tuple[int, int] | None = None,
        view: Any = "compact",
    ) -> None:
        if actions not in ("target", "units", "article"):
            raise UserError(f"actions must be 'target', 'units' or 'article', not {actions!r}.")
        self.timeline = timeline = ObservedTimeline(data, settings, view)
        self.lengths = _lengths(episode_bars, len(timeline))
        self.action_kind, symbols = actions, len(timeline.markets)
        self._controls = np.zeros(symbols, CONTROL)
        self._controls["stop_points"] = self._controls["take_points"] = np.nan  # the rules' own
        for control, rules in zip(self._controls, timeline.rules, strict=True):
            table = action_table(actions, rules.max_units)
            control["choices"], control["table"][: len(table)] = len(table), table
        self.choices = self._controls["choices"].copy()
        self.action_space: spaces.Space = (
            spaces.MultiDiscrete(self.choices) if symbols > 1 else spaces.Discrete(self.choices[0])
        )
        # Each symbol's view, its long and short shares and, among several, whether it takes orders now.
        self.shape = count, symbols, timeline.features.shape[1] + 2 + (symbols > 1)
        limit = max(getattr(one, "limit", np.finfo(np.float32).max) for one in timeline.views)
        self.observation_space = spaces.Box(-limit, limit, (symbols * self.shape[2],), np.float32)

        self._blank = timeline.new_account()
        self.accounts, self.records = np.tile(self._blank, (count, 1)), np.zeros(count, EPISODE)
        self.actions = np.zeros((count, symbols), np.int64)
        recorded_bars = MAX_UNITS + (self.lengths[1] if count == 1 else 0)
        self.journals = new_journal(symbols * recorded_bars).reshape(symbols, -1)

    @cached_property
    def play(self) -> Callable[[np.ndarray, np.ndarray, bool], bool]:
        """The kernel, given all but its last three arguments: arrays as `outputs` makes them, and `moves`.

        It is bound to their types once, since numba takes longer to look at a call's records than to step.
        """
        timeline = self.timeline
        market = timeline.places, timeline.bars, timeline.terms, timeline.seen, timeline.features
        bound = self.records, self.accounts, *market, self._controls, self.actions, self.journals
        types = tuple(map(numba.typeof, (*bound, *self.outputs(), True)))
        return partial(play.compile(types), *bound)  # type: ignore[attr-defined]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "play"}

    def outputs(self) -> tuple[np.ndarray, np.ndarray]:
        """New arrays for `play`'s observations and figures."""
        return np.empty(self.shape, np.float32), np.empty((len(FIGURES), self.shape[0]))

    def restart(self, which: np.ndarray, random: np.random.Generator) -> None:
        """Begin anew at these indices. `play` must look at them once before it moves them."""
        draws = random.random((len(which), 2))
        restart(self.records, self.accounts, self._blank, which, draws, *self.lengths, len(self.timeline))

    def refusal(self, action: Any) -> UserError:
        return UserError(f"An action must be whole numbers within {self.action_space}, not {action!r}.")


def _lengths(episode_bars: Any, available: int) -> tuple[int, int]:
    asked = np.asarray(available if episode_bars is None else episode_bars)
    if asked.dtype.kind in "iu" and asked.shape in ((), (2,)):
        shortest, longest = np.broadcast_to(asked, 2).tolist()
        if 1 <= shortest <= longest <= available:
            return shortest, longest
    raise UserError(
        f"episode_bars must be a number from 1 to {available:,} (the bars after the warm-up) or a pair "
        f"(shortest, longest) of them, not {episode_bars!r}."
    )
