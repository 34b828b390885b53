import sys

import pytest

import offline
from benchmarks.ppo import train_ppo
from offline.learn.shared.fit import fit
from tests.harness import assert_matches_replica
from tests.markets import momentum, random_market

pytestmark = pytest.mark.usefixtures("any_sharpe_ratio")

LEARNERS = ["ppo", "a2c", "dqn"]
SHORT_MARKET = random_market(400)


@pytest.fixture(scope="module")
def trending():
    return random_market(8000, seed=1, edge=momentum)


@pytest.mark.parametrize("learner", LEARNERS)
def test_it_learns_an_edge_that_the_ea_trades_as_the_replica_does(learner, trending):
    result = offline.train(trending, offline.Settings(learner=learner, steps=40_000), trending.time(4000))
    assert result.verdict == "edge"
    assert_matches_replica(result.model, result.held_out, least_trades=200)


@pytest.mark.parametrize("learner", LEARNERS)
def test_the_seed_decides_the_model(learner):
    first, again, other = (
        fit(SHORT_MARKET, offline.Settings(learner=learner, steps=5000, seed=seed)).graph
        for seed in (1, 1, 2)
    )
    assert first == again != other


def test_a_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "stable_baselines3", None)
    with pytest.raises(offline.UserError, match=r'pip install "\.\[sb3\]"'):
        fit(SHORT_MARKET, offline.Settings(learner="ppo"))


def test_too_few_bars_are_refused():
    with pytest.raises(offline.UserError, match="Too few bars"):
        fit(SHORT_MARKET.slice(0, 280), offline.Settings(learner="dqn"))


def test_the_benchmarks_ppo_stops_when_its_time_is_spent():
    model = train_ppo(SHORT_MARKET, offline.Settings(), seconds=0)
    assert (model.manifest.settings.learner, model.manifest.findings["steps"]) == ("ppo", 64)
