"""Small views and networks for an agent of one's own."""

import numpy as np
import torch
from torch import nn


class LastMoves(nn.Module):
    window = 4

    def forward(self, bars):
        close = bars[:, 4]
        return 1000 * torch.stack([close[3:] - close[2:-1], close[3:] - close[:-3]], 1)


def network_for(env, seed=0):
    torch.manual_seed(seed)
    width, choices = env.observation_space.shape[0], int(np.sum(env.unwrapped.episodes.choices))
    return nn.Sequential(nn.Linear(width, 16, bias=False), nn.Tanh(), nn.Linear(16, choices, bias=False))
