import numpy as np
import pytest

import offline
from offline.learn.shared.fit import fit
from tests.markets import momentum, random_market

MARKET = random_market(3000, 4, momentum, commission_entry=3.3)


@pytest.mark.parametrize("learner", ["goexplore", "qtable", "meta", "ppo"])
def test_size_changes_how_much_is_traded_and_never_when(learner):
    def sides(**size):
        settings = offline.Settings(learner=learner, steps=5000 if learner == "ppo" else None, **size)
        held = offline.backtest(fit(MARKET.slice(0, 2400), settings), MARKET.slice(2400)).equity
        return np.sign(held["long_lots"] - held["short_lots"])

    usual = sides()
    assert usual.diff().abs().sum() > 20
    assert (sides(lot=0.07, max_position=0.21, deposit=50_000) == usual).all()
