from types import SimpleNamespace

import pytest
import torch

from offline.core import contract
from offline.learn.shared import fit as fitting
from offline.model.export import export
from offline.model.policy import Policy, decision, net_units
from offline.workflows import train

FIRST_FADING_SEED = 1000


class Follower(Policy):
    """Trades with the last six bars' move, or against it."""

    window = 7

    def __init__(self, side):
        super().__init__()
        self.side = side

    def forward(self, bars, account):
        move = (bars[6:, contract.CLOSE] - bars[:-6, contract.CLOSE]).float()[:, None] + 0 * net_units(
            account
        )
        return decision(self.side * torch.sign(move), move)


@pytest.fixture
def fits(monkeypatch):
    """Puts a rule in place of learning, and lists the fits.

    With `phases="archive"` or a late seed it trades the other way.
    """
    calls, graphs = [], {}

    def fit(market, settings, progress=None, held_out=None):
        calls.append(SimpleNamespace(market=market, settings=settings))
        side = -1 if settings.phases == "archive" or settings.seed >= FIRST_FADING_SEED else 1
        if side not in graphs:
            graphs[side] = export(Follower(side), market, settings)
        rules = graphs[side].manifest.rules.resolve(settings, market.specification, market.timeframe)
        trained = {"first_trained": market.time(0), "last_trained": market.time(-1)}
        return graphs[side].amended(settings=settings, rules=rules, **trained)

    monkeypatch.setattr(fitting, "fit", fit)
    monkeypatch.setattr(train, "fit", fit)
    return calls
