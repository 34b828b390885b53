"""The head of FQF (Yang et al. 2019): it proposes fractions of the return's distribution, and values them."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

HUBER_KAPPA = 1.0
ENTROPY_WEIGHT = 1e-3  # keeps the fractions from drifting to one end
FRACTION_RATE_SHARE = 0.02


class QuantileHead(nn.Module):
    def __init__(
        self, size: int, actions: int, hidden: int = 512, fractions: int = 32, cosines: int = 64
    ) -> None:
        super().__init__()
        self.proposal = nn.Linear(size, fractions)
        for parameter in self.proposal.parameters():
            nn.init.zeros_(parameter)
        self.cosine_count = cosines
        self.cosines = nn.Sequential(nn.Linear(cosines, size), nn.LeakyReLU())
        self.values = nn.Sequential(nn.Linear(size, hidden), nn.LeakyReLU(), nn.Linear(hidden, actions))

    def fractions(self, embedding: Tensor) -> tuple[Tensor, Tensor]:
        """Their widths and their midpoints. The fraction loss does not reach the encoder."""
        widths = self.proposal(embedding.detach()).softmax(1)
        return widths, widths.cumsum(1) - widths / 2

    def quantiles(self, embedding: Tensor, fractions: Tensor) -> Tensor:
        """(states, fractions, actions)."""
        frequencies = math.pi * torch.arange(self.cosine_count, device=fractions.device)
        waves = torch.cos(fractions[:, :, None] * frequencies)
        return self.values(embedding[:, None] * self.cosines(waves))

    def forward(self, embedding: Tensor) -> Tensor:
        """Each action's expected return."""
        widths, midpoints = self.fractions(embedding)
        return (widths[:, :, None] * self.quantiles(embedding, midpoints)).sum(1)

    def best_outcomes(self, embedding: Tensor) -> tuple[Tensor, Tensor]:
        """The best action's quantiles and their widths, at the proposed fractions: no others are trained."""
        widths, midpoints = self.fractions(embedding)
        quantiles = self.quantiles(embedding, midpoints)
        best = (widths[:, :, None] * quantiles).sum(1, keepdim=True).argmax(2, keepdim=True)
        return quantiles.take_along_dim(best, 2)[:, :, 0], widths

    def losses(self, embedding: Tensor, returns: Tensor, chances: Tensor) -> tuple[Tensor, Tensor]:
        """The quantile and fraction losses. `returns` and their `chances` are (states, samples, actions)."""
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
        quantile_loss = (tilt * huber * chances[:, None]).sum(2).mean()
        return quantile_loss, ((slopes * inner).sum(1) - ENTROPY_WEIGHT * entropy).mean()


def optimiser_for(network: nn.Module, head: QuantileHead, rate: float) -> torch.optim.Optimizer:
    """The two losses share no parameter, so each group is an optimiser of its own; the fractions move slowly."""
    proposal = set(head.proposal.parameters())
    groups: list[dict[str, Any]] = [
        {"params": [parameter for parameter in network.parameters() if parameter not in proposal]},
        {"params": list(head.proposal.parameters()), "lr": rate * FRACTION_RATE_SHARE},
    ]
    return torch.optim.Adam(groups, rate, fused=True)
