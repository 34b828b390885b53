"""From an agent trained in the environment to a model that the EA runs."""

import copy

import torch
from torch import Tensor, nn

from offline.core import contract
from offline.core.errors import UserError
from offline.environment.episodes import Episodes
from offline.model.policy import Policy, action_targets
from offline.tester.actions import action_table


class AgentPolicy(Policy):
    """The environment's observation, the agent's network, and the target of its best-scored action."""

    def __init__(self, network: nn.Module, episodes: Episodes) -> None:
        super().__init__()
        if len(episodes.timeline.markets) > 1:
            raise UserError("An EA trades one symbol. Train the agent to be deployed on one.")
        (view,), (rules,) = episodes.timeline.views, episodes.timeline.rules
        self.view, self.network = view, copy.deepcopy(network).cpu().eval()
        self.window, self.max_units, self.choices = view.window, rules.max_units, int(episodes.choices[0])
        self.width = episodes.shape[-1]
        self.action_kind = episodes.action_kind
        self.reads_account = self.action_kind == "article" and not rules.netting
        expected = (
            f"The network must turn (batch, {self.width}) observations into (batch, {self.choices}) scores."
        )
        try:
            scores = self.network(torch.zeros(2, self.width))
        except (RuntimeError, TypeError) as error:
            raise UserError(f"{expected} It failed: {error}") from error
        if getattr(scores, "shape", None) != (2, self.choices):
            raise UserError(expected)

    def forward(self, bars: Tensor, account: Tensor) -> Tensor:
        seen, held = self.view(bars).float(), account[:, [contract.LONG_UNITS, contract.SHORT_UNITS]].float()
        rows, states = seen.shape[0], held.shape[0]
        observations = torch.cat(
            [seen[:, None].expand(-1, states, -1), (held / self.max_units)[None].expand(rows, -1, -1)], 2
        )
        scores = self.network(observations.reshape(-1, self.width)).float().reshape(rows, states, -1)
        action, lead = scores.argmax(2), scores.amax(2) - scores.mean(2)
        targets = action_targets(action_table(self.action_kind, self.max_units), action, account)
        return torch.cat([targets, lead[:, :, None]], 2)
