"""The default learner on a market whose edge is a setup."""

import numpy as np
import pytest

import offline
from offline import Settings
from offline.core.progress import silent
from offline.learn.goexplore import learning
from offline.learn.shared.fit import fit
from offline.learn.shared.seedless import shared_between_seeds
from offline.model.export import weights_of
from tests.harness import assert_matches_replica
from tests.markets import market_of, random_bars, with_prices
from tests.setups import expected_moves, market_with, pullback

SPLIT, DRIFT, SPREAD = 9000, 55, 12


def edge(moves, time):
    return DRIFT * pullback(moves, time)


MARKET = market_with(edge, 14_000, seed=2)


def trained(**settings):
    return fit(MARKET.slice(0, SPLIT), Settings(max_position=0.01, **settings))


def sides(model, market):
    equity = offline.backtest(model, market).equity
    return np.sign(equity["long_lots"] - equity["short_lots"]).to_numpy()


def captured(model, market=MARKET, first=SPLIT):
    """Its expected profit after spread, as a share of that of the setup itself."""
    expected = expected_moves(market, edge)[first:]

    def profit(held):
        return held @ expected - SPREAD * np.sum((held != 0) & (np.diff(held, prepend=0) != 0))

    return profit(sides(model, market.slice(first))) / profit(np.sign(expected))


@pytest.fixture(scope="module")
def model():
    return trained()


def test_the_archive_finds_a_setup_that_rewards_alone_miss(model):
    assert captured(model) > 0.8
    assert captured(trained(phases="rewards")) < captured(model) / 2


def test_the_archive_alone_teaches_the_policy():
    assert captured(trained(phases="archive")) > 0.75


def test_it_is_flat_where_it_expects_nothing(model):
    paying = np.count_nonzero(expected_moves(MARKET, edge)[SPLIT:])
    assert np.count_nonzero(sides(model, MARKET.slice(SPLIT))) < 2 * paying


def test_another_seed_trades_much_the_same_and_can_share_the_search(model, monkeypatch):
    with shared_between_seeds([]):
        another = trained(seed=1)
        monkeypatch.delattr(learning, "discover")
        assert trained().graph == model.graph != another.graph
    one, other = (sides(each, MARKET.slice(SPLIT)) for each in (model, another))
    assert np.corrcoef(one, other)[0, 1] > 0.9


def test_the_ea_makes_the_replicas_deals(model):
    assert_matches_replica(model, MARKET.slice(SPLIT - 3500), least_trades=200)


@pytest.mark.parametrize("frozen", [0, 1])
def test_a_model_to_start_from_hands_on_its_setups(model, tmp_path, frozen):
    model.write(tmp_path)
    other = market_with(edge, 4000, seed=3)
    heir = fit(other.slice(0, 900), Settings(max_position=0.01, init=tmp_path, freeze_layers=frozen))
    assert captured(heir, other, 900) > 0.7


def test_a_frozen_first_layer_keeps_what_it_made_of_the_setups(model, tmp_path):
    model.write(tmp_path)
    heir = fit(MARKET.slice(0, 900), Settings(max_position=0.01, init=tmp_path, freeze_layers=2, seed=1))
    before, after = (weights_of(each.graph)["from_prospects.weight"] for each in (model, heir))
    assert np.array_equal(before, after)


def market_moving_by(move_points):
    prices = 1.1 + np.append(0, move_points.round().cumsum()) * 1e-5
    return market_of(with_prices(random_bars(len(move_points)), prices[:-1], prices[1:]))


@pytest.fixture(scope="module")
def crashing():
    """It climbs, and crashes of some 25 usual moves take all of that back."""
    generator = np.random.default_rng(3)
    noise, crashes = generator.normal(0, 100, 3500), 3000 * (generator.random(3500) < 0.01)
    return market_moving_by(noise - crashes + crashes.mean())


def test_a_climb_that_rare_crashes_undo_is_no_setup(crashing):
    assert not fit(crashing, Settings(phases="archive")).manifest.findings["rules"]


def test_nor_is_it_an_effect_to_trade(crashing):
    assert not fit(crashing, Settings(phases="rewards")).manifest.findings["opens"]


def test_no_candidate_is_listed_twice(crashing):
    candidates = learning.learn(crashing, Settings().for_learner(), silent).findings["candidates"]
    texts = [each["text"] for each in candidates]
    assert len(texts) == len(set(texts)) > 0


def test_it_stays_out_where_the_price_never_moves():
    findings = fit(market_moving_by(np.zeros(1400)), Settings()).manifest.findings
    assert not findings["rules"]
