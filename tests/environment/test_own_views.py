"""Mistakes in a view of one's own get a short message, and nothing else is printed."""

import numpy as np
import pytest
import torch
from torch import nn

import offline
from tests.agents import network_for
from tests.episodes import make
from tests.markets import random_market

TRAINING = random_market(400).slice(0, 300)


class Own(nn.Module):
    def __init__(self, function, window=4):
        super().__init__()
        self.function, self.window = function, window

    def forward(self, bars):
        return self.function(bars)


def moves(bars):
    return bars[3:, 4:5] - bars[:-3, 4:5]


@pytest.mark.parametrize(
    ("view", "message"),
    [
        (Own(moves, 4.0), "whole number"),
        (Own(lambda bars: bars[3:] @ torch.ones(7, 2)), "are doubles"),
        (Own(lambda bars: bars[3:, 9]), "IndexError"),
        (Own(lambda bars: moves(bars).numpy()), "gave ndarray"),
        (Own(lambda bars: bars[:, 4:5]), r"gave \(300, 1\)"),
        (Own(lambda bars: moves(bars).log()), "column 0 has NaN"),
        (Own(lambda bars: bars[3:, 4:5] - bars[:, 4].mean()), "given alone"),
        (Own(lambda bars: moves(bars).roll(-1, 0)), "given alone"),
    ],
)
def test_a_view_that_breaks_the_contract_is_refused_before_any_training(view, message):
    with pytest.raises(offline.UserError, match=message):
        make(TRAINING, view=view)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda bars: bars[:, 4].unfold(0, 4, 1), "Unfold"),
        (lambda bars: bars[2:, 4:5].diff(dim=0), "aten::diff"),
        (lambda bars: moves(bars).atan(), "Atan.*no doubles"),
        (lambda bars: torch.from_numpy(np.diff(bars.numpy()[2:, 4:5], axis=0)), "no numpy"),
        (lambda bars: moves(bars).reshape(len(bars) - 3, 1), r"bars.shape\[0\]"),
    ],
)
def test_a_view_that_cannot_be_exported_gets_one_short_message(function, message, capfd):
    env = make(TRAINING, view=Own(function))
    with pytest.raises(offline.UserError, match=message) as caught:
        offline.judge_agent(network_for(env), env)
    assert len(str(caught.value)) < 400
    assert capfd.readouterr() == ("", "")
