"""`--feature`: a trader's own expressions, for a learner to see."""

import numpy as np
import pytest

import offline
from bridge.cli.settings import from_options
from offline import Settings, UserError
from offline.learn.shared.fit import fit
from offline.learn.shared.settings import usable
from offline.market.basket import as_markets
from tests.harness import assert_matches_replica
from tests.learn.correlated import basket_with

LAG, SPLIT = 300, 3000
FEATURE = f"lag(change(GBPUSD.close, 1), {LAG})"


def echo(moves, time):
    """The second symbol repeats the third one's move of long ago, which no built-in measure reads."""
    return np.array([0, 60, 0, 0]) * (np.sign(moves[-LAG - 1, 2]) if len(moves) > LAG else 0)


MARKETS, EXPECTED = basket_with(echo, 3600)
MARKET = MARKETS[1]


def trained(**settings):
    return fit(MARKET.slice(0, SPLIT), Settings(max_position=0.01, **settings))


def agreement(model):
    """Of the later bars, the share on the paying side less the share on the other."""
    equity = offline.backtest(model, MARKET.slice(SPLIT)).equity
    return np.mean(np.sign(equity["long_lots"] - equity["short_lots"]) * np.sign(EXPECTED[SPLIT:, 1]))


@pytest.fixture(scope="module")
def forecaster():
    return trained(feature=[FEATURE], phases="rewards")


def test_without_the_feature_there_is_nothing_to_find():
    assert not offline.explain(trained())["rules"]


def test_a_setup_has_a_condition_on_it():
    model = trained(feature=[FEATURE], phases="archive")
    rule = offline.explain(model)["rules"][0]
    assert FEATURE in rule["long"]
    assert FEATURE in rule["short"]
    assert agreement(model) > 0.6


def test_the_forecast_follows_it_and_so_does_the_ea(forecaster):
    told = offline.explain(forecaster)
    assert FEATURE in told["rules"][0]["text"]
    assert any(FEATURE in note for note in told["notes"])
    assert agreement(forecaster) > 0.6
    assert_matches_replica(forecaster, MARKET.slice(-100))


@pytest.mark.parametrize(
    "settings", [{"learner": "qtable"}, {"learner": "meta", "meta_horizon_bars": 1, "context": ["AUDUSD"]}]
)
def test_other_learners_trade_on_it(settings):
    if settings["learner"] == "meta":
        pytest.importorskip("xgboost")
    assert agreement(trained(feature=[FEATURE], **settings)) > 0.4


def test_the_compact_network_reads_it():
    model = trained(feature=[FEATURE], learner="fqf", steps=10, phases="rewards")
    assert (model.context, model.manifest.window) == (("GBPUSD",), LAG + 2)


def test_a_rule_is_improved_by_it():
    model = trained(feature=[FEATURE], learner="goexplore", long="hour > 5")
    assert FEATURE in offline.explain(model)["rules"][0]["long"]


def test_in_a_portfolio_the_symbol_that_it_names_reads_its_own_close():
    markets = as_markets(MARKETS[1:3]).slice(0, 1500)
    follower, leader = fit(markets, Settings(feature=[FEATURE], phases="rewards")).members
    assert FEATURE in follower.manifest.findings["rules"][0]["text"]
    assert not leader.context


def test_transfer_may_add_features_but_not_lose_them(forecaster, tmp_path):
    for name, model in {"with": forecaster, "without": trained(phases="rewards")}.items():
        (tmp_path / name).mkdir()
        model.write(tmp_path / name)
    assert agreement(trained(feature=[FEATURE], phases="rewards", init=tmp_path / "without")) > 0.6
    with pytest.raises(UserError, match="--init needs the same: lag"):
        trained(init=tmp_path / "with")


def test_commas_do_not_part_features_and_their_symbols_are_loaded(tmp_path):
    (tmp_path / "mine.toml").write_text(f'feature = ["{FEATURE}", "rsi(close, 5)"]')
    settings = from_options(None, feature=[FEATURE, "rsi(close, 5)"])
    assert settings == from_options(tmp_path / "mine.toml")
    assert (settings.feature, settings.watched) == ((FEATURE, "rsi(close, 5)"), ("GBPUSD",))


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"learner": "ppo"}, "--feature works with .* not ppo"),
        ({"long": "close > open"}, "--feature works with .* not rule"),
        ({"preset": "article"}, "--fqf-design compact"),
        ({"feature": "smaa(close, 3)"}, "--feature: .*Did you mean"),
        ({"feature": " + ".join(["sma(close, 10)"] * 15)}, "200 characters"),
    ],
)
def test_a_feature_that_cannot_be_used_is_refused(settings, words):
    with pytest.raises(UserError, match=words):
        usable(Settings(**{"feature": "gap"} | settings))


def test_a_window_beyond_the_limit_is_refused():
    with pytest.raises(UserError, match="--feature may read 3,977"):
        trained(feature="sma(close, 4000)")
