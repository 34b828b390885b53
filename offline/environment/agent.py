"""From an agent trained in the environment to a model that the EA runs."""

import copy

import torch
from torch import Tensor, nn

from offline.core import contract
from offline.core.errors import UserError, briefly
from offline.environment.episodes import Episodes
from offline.environment.timetable import Timetable
from offline.model.peers import UNITS
from offline.model.policy import Policy, action_targets
from offline.tester.actions import action_table


class AgentPolicy(Policy):
    """The environment's observation, the agent's network, and the target of its best-scored action for `symbol`."""

    def __init__(self, network: nn.Module, episodes: Episodes, symbol: int = 0) -> None:
        super().__init__()
        timeline, choices = episodes.timeline, episodes.choices.tolist()
        self.views, self.network = nn.ModuleList(timeline.views), copy.deepcopy(network).cpu().eval()
        self.windows = [view.window for view in timeline.views]
        self.window, self.symbol = max(self.windows), symbol
        self.max_units = timeline.rules[symbol].max_units
        self.peers_max_units = [rules.max_units for rules in timeline.rules]
        del self.peers_max_units[symbol]
        self.timetable = Timetable(timeline, symbol) if len(choices) > 1 else None
        self.width, self.action_kind = episodes.shape[1] * episodes.shape[2], episodes.action_kind
        self.own_scores = slice(sum(choices[:symbol]), sum(choices[: symbol + 1]))
        holds_both_sides = self.action_kind == "article" and not timeline.rules[symbol].netting
        self.reads_account = holds_both_sides or len(choices) > 1
        _require_scores(self.network, self.width, choices)

    def forward(self, bars: Tensor, account: Tensor) -> Tensor:
        observations = self._observations(bars, account)
        rows, states = observations.shape[0], observations.shape[1]
        scores = self.network(observations.reshape(-1, self.width)).float().reshape(rows, states, -1)
        scores = scores[:, :, self.own_scores]
        action, lead = scores.argmax(2), scores.amax(2) - scores.mean(2)
        targets = action_targets(action_table(self.action_kind, self.max_units), action, account)
        return torch.cat([targets, lead[:, :, None]], 2)

    def _observations(self, bars: Tensor, account: Tensor) -> Tensor:
        """(decisions, states, width)."""
        charts = self._in_order(_blocks(bars, 0, len(contract.BAR_COLUMNS), len(self.windows)))
        units = [account[:, UNITS]]
        units += _blocks(account, len(contract.ACCOUNT_COLUMNS), len(UNITS), len(self.peers_max_units))
        largest = [self.max_units, *self.peers_max_units]
        shares = self._in_order([held.float() / most for held, most in zip(units, largest, strict=True)])
        rows, states = bars.shape[0] - self.window + 1, account.shape[0]
        if self.timetable:
            opens = torch.stack([chart[self.window - 1 :, contract.TIME] for chart in charts])
            flags = self.timetable(opens.amax(0))[:, None].expand(-1, states, -1)
        parts = []
        for symbol, view in enumerate(self.views):
            seen = view(charts[symbol][self.window - self.windows[symbol] :]).float()
            parts += [seen[:, None].expand(-1, states, -1), shares[symbol][None].expand(rows, -1, -1)]
            if self.timetable:
                parts.append(flags[:, :, symbol : symbol + 1])
        return torch.cat(parts, 2)

    def _in_order(self, blocks: list[Tensor]) -> list[Tensor]:
        """From the graph's order, in which its own symbol is first, to the environment's."""
        own, *peers = blocks
        return [*peers[: self.symbol], own, *peers[self.symbol :]]


def _blocks(table: Tensor, first: int, width: int, count: int) -> list[Tensor]:
    return [table[:, column : column + width] for column in range(first, first + count * width, width)]


def _require_scores(network: nn.Module, width: int, choices: list[int]) -> None:
    expected = f"The network must turn (batch, {width}) observations into (batch, {sum(choices)}) scores"
    expected += ", each symbol's in turn." if len(choices) > 1 else "."
    try:
        scores = network(torch.zeros(2, width))
    except (RuntimeError, TypeError) as error:
        raise UserError(f"{expected} It failed ({briefly(error)}).") from error
    by_symbol = [(2, len(choices), choices[0])] if len(set(choices)) == 1 else []
    if getattr(scores, "shape", None) not in [(2, sum(choices)), *by_symbol]:
        raise UserError(expected)
