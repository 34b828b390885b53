"""The head of FQF (Yang et al. 2019): it proposes fractions of the return's distribution, and values them."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

FRACTIONS, COSINES = 32, 64
HUBER_KAPPA = 1.0
ENTROPY_WEIGHT = 1e-3  # keeps the fractions from drifting to one end
FRACTION_RATE_SHARE = 0.02


class QuantileHead(nn.Module):
    def __init__(self, size: int, actions: int, hidden: int = 512) -> None:
        super().__init__()
        self.proposal = nn.Linear(size, FRACTIONS)
        for parameter in self.proposal.parameters():
            nn.init.zeros_(parameter)
        self.cosines = nn.Sequential(nn.Linear(COSINES, size), nn.LeakyReLU())
        self.values = nn.Sequential(nn.Linear(size, hidden), nn.LeakyReLU(), nn.Linear(hidden, actions))

    def fractions(self, embedding: Tensor) -> tuple[Tensor, Tensor]:
        """Their widths and their midpoints. The fraction loss does not reach the encoder."""
        widths = self.proposal(embedding.detach()).softmax(1)
        return widths, widths.cumsum(1) - widths / 2

    def quantiles(self, embedding: Tensor, fractions: Tensor) -> Tensor:
        """(states, fractions, actions)."""
        waves = torch.cos(fractions[:, :, None] * (math.pi * torch.arange(COSINES, device=fractions.device)))
        return self.values(embedding[:, None] * self.cosines(waves))

    def forward(self, embedding: Tensor) -> Tensor:
        """Each action's expected return."""
        widths, midpoints = self.fractions(embedding)
        return (widths[:, :, None] * self.quantiles(embedding, midpoints)).sum(1)

    def losses(self, embedding: Tensor, returns: Tensor) -> tuple[Tensor, Tensor]:
        """The quantile and fraction losses. `returns` is (states, equally likely samples, actions)."""
        widths, midpoints = self.fractions(embedding)
        midpoints, inner = midpoints.detach(), widths.cumsum(1)[:, :-1]
        quantiles = self.quantiles(embedding, midpoints)
        predicted, wanted = torch.broadcast_tensors(quantiles[:, :, None], returns[:, None])
        huber = functional.smooth_l1_loss(predicted, wanted, reduction="none", beta=HUBER_KAPPA)
        tilt = (midpoints[:, :, None, None] - (wanted < predicted).float()).abs()
        with torch.no_grad():
            # The gradient of the 1-Wasserstein distance in each inner fraction.
            slopes = (2 * self.quantiles(embedding, inner) - quantiles[:, :-1] - quantiles[:, 1:]).mean(2)
        entropy = -(widths * widths.clamp(min=1e-9).log()).sum(1)
        return (tilt * huber).mean(), ((slopes * inner).sum(1) - ENTROPY_WEIGHT * entropy).mean()


def optimiser_for(network: nn.Module, head: QuantileHead, rate: float) -> torch.optim.Optimizer:
    """The two losses share no parameter, so each group is an optimiser of its own; the fractions move slowly."""
    proposal = set(head.proposal.parameters())
    groups: list[dict[str, Any]] = [
        {"params": [parameter for parameter in network.parameters() if parameter not in proposal]},
        {"params": list(head.proposal.parameters()), "lr": rate * FRACTION_RATE_SHARE},
    ]
    return torch.optim.Adam(groups, rate, fused=True)
