import sys

import numpy as np
import pytest
import torch

from offline import Settings
from offline.core.errors import UserError
from offline.learn.meta import signals
from offline.learn.meta.trees import Trees
from offline.learn.shared.fit import fit
from offline.model.backtest import backtest
from tests.harness import assert_matches_replica
from tests.markets import market_of, momentum, random_bars, random_market


def test_the_trees_give_xgboosts_probabilities():
    values = np.random.default_rng(0).normal(size=(500, 4)).round(1).astype(np.float32)
    booster = signals.boost(values, np.digitize(values[:, 0] + values[:, 2], [-0.5, 0.5]), seed=0)
    ours = Trees(booster, signals.DEPTH)(torch.from_numpy(values))
    np.testing.assert_allclose(ours, booster.inplace_predict(values), atol=1e-5)


def test_no_fitted_row_sees_a_move_that_a_predicted_row_bets_on():
    bars = np.arange(0, 2000, 2)
    folds = list(signals.purged_folds(bars, 20, 50))
    assert np.concatenate([predicted for _, predicted in folds]).tolist() == list(range(1000))
    for fitted, predicted in folds:
        seen = (bars[fitted, None] + np.arange(-50, 21)).ravel()
        assert len(seen)
        assert not np.isin(bars[predicted, None] + np.arange(21), seen).any()


def test_long_only_never_sells_and_the_findings_are_the_backtests():
    market = random_market(6000, edge=momentum)
    settings = Settings(learner="meta", long_only=True, meta_horizon_bars=6, risk_percent=0)
    model = fit(market.slice(0, 4500), settings, held_out=market.slice(4500))
    result, findings = backtest(model, market.slice(4500)), model.manifest.findings["meta_held_out"]
    assert result.equity["short_lots"].max() == 0
    assert result.equity["long_lots"].nunique() > 2, "signals are sized"
    assert findings["with_supervisor"]["net_profit"] == result.statistics["net_profit"] > 0
    assert findings["confusion"]["precision"] > findings["confusion"]["base_rate"]


def test_the_supervisor_heeds_a_leading_symbol_that_starts_late_and_the_ea_feeds_it():
    leader = random_bars(4000, seed=1)
    lead = (leader["close"] - leader["open"]).shift(fill_value=0).to_numpy() * 1e5
    bars = random_bars(4000, edge=lambda moves, time: 0.5 * lead[len(moves)])
    other = market_of(leader[400:].reset_index(drop=True), symbol="GBPUSD").history
    market = market_of(bars, others=[other])
    model = fit(market.slice(0, 2500), Settings(learner="meta", context=("GBPUSD",)))
    assert "GBPUSD 1-bar move" in model.manifest.findings["meta"]["heeded"]
    assert_matches_replica(model, market.slice(2500), least_trades=200)


def test_a_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "xgboost", None)
    with pytest.raises(UserError, match=r"pip install.*xgboost"):
        fit(random_market(600), Settings(learner="meta"))


def test_too_few_bars_to_purge_are_refused():
    with pytest.raises(UserError, match="Too few bars for meta"):
        fit(random_market(450), Settings(learner="meta"))
