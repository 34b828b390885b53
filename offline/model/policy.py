"""What a learner returns: a torch module with the graph's inputs and output."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from offline.core import contract
from offline.core.rules import Rules
from offline.market.market import Market
from offline.model.exposed import DOMAIN


class Policy(nn.Module):
    """`forward(bars, account)` gives the decision of `offline.core.contract`."""

    window: int
    context: tuple[str, ...] = ()
    reads_account: bool = False
    """False if the net position is all that it takes from the account, which makes backtests much quicker."""

    def __init__(self) -> None:
        super().__init__()
        self.findings: dict[str, Any] = {}
        """What the learner has to tell the report, as JSON values; numpy's and torch's are turned into them."""

    def assess(self, held_out: Market, rules: Rules) -> dict[str, Any]:
        """More findings, from held-out bars. It is called after the export, so it cannot change the model."""
        return {}


class _Exposed(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, tensor: Tensor, name: str) -> Tensor:
        return tensor.clone()

    @staticmethod
    def symbolic(graph: Any, tensor: Any, name: str) -> Any:
        return graph.op(f"{DOMAIN}::{name}", tensor).setType(tensor.type())


def expose(name: str, tensor: Tensor) -> Tensor:
    """`tensor`, which `read_exposed` can then find in the graph, provided that the decision depends on it."""
    return _Exposed.apply(tensor, name) if torch.jit.is_tracing() else tensor


def net_units(account: Tensor) -> Tensor:
    return (account[:, contract.LONG_UNITS] - account[:, contract.SHORT_UNITS]).float()


def action_targets(table: np.ndarray, actions: Tensor, account: Tensor) -> Tensor:
    """(bars, states, 2) long and short units. `actions` is (bars, states): rows of a table of the tester's."""
    rows = torch.tensor(table.tolist(), dtype=torch.float32, device=actions.device)[actions]
    keeps, added = rows[:, :, :1], rows[:, :, 1:]
    return account[:, [contract.LONG_UNITS, contract.SHORT_UNITS]].float() * keeps + added


def decision(net: Tensor, score: Tensor) -> Tensor:
    """The graph's output from net target units and scores, both (bars, states)."""
    return torch.stack([net.clamp(min=0), (-net).clamp(min=0), score], dim=-1)
