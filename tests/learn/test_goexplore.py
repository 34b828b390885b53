import numpy as np
import pandas as pd
import pytest

import offline
from offline import Settings
from offline.core.errors import UserError
from offline.learn.shared.fit import fit
from offline.model.export import weights_of
from tests.markets import EURUSD, market_of, momentum, random_bars, random_market

SPLIT = 4000
BARS = random_bars(6000, seed=1, edge=momentum)
MARKET = market_of(BARS)


@pytest.fixture(scope="module")
def model():
    return fit(MARKET.slice(0, SPLIT), Settings())


def rewritten_from(bar, seed):
    """The same bars before `bar`, and from its open on another market with other volumes and spreads."""
    other = random_bars(len(BARS), seed, spread=seed % 3 * 20)
    prices = ["open", "high", "low", "close"]
    other[prices] = (other[prices] - other["open"][bar] + BARS["open"][bar]).round(5)
    return pd.concat([BARS[:bar], other[bar:]])


def test_it_learns_an_edge_that_is_there(model):
    expected = np.array(
        [momentum(np.diff(MARKET.points("open")[bar - 6 : bar + 1]), None) for bar in range(SPLIT, 6000)]
    )
    equity = offline.backtest(model, MARKET.slice(SPLIT)).equity
    assert np.sign(equity["long_lots"] - equity["short_lots"]) @ expected > 0.75 * np.abs(expected).sum()


@pytest.mark.parametrize("seed", [0, 1])
def test_it_stays_out_of_a_market_without_an_edge(seed):
    market = random_market(5000, seed)
    assert offline.backtest(fit(market.slice(0, SPLIT), Settings()), market.slice(SPLIT)).deals.empty


@pytest.mark.parametrize("bar", [4500, 4777, 5203])
def test_changing_bars_from_a_moment_on_changes_no_decision_up_to_it(model, bar):
    before, after = (
        offline.backtest(model, market.slice(SPLIT)).decisions
        for market in (MARKET, market_of(rewritten_from(bar, bar)))
    )
    known = bar - SPLIT + 1
    assert before[:known].equals(after[:known])
    assert not before[known : known + 1].equals(after[known : known + 1])


def test_changing_held_out_bars_does_not_change_the_trained_policy(goexplore, tmp_path):
    graphs = []
    for name, bars in (("first", BARS), ("second", rewritten_from(SPLIT, 9))):
        (tmp_path / name).mkdir()
        bars.to_csv(tmp_path / name / "EURUSD_H1.csv", index=False)
        arguments = (
            "--data",
            f"{name}/EURUSD_H1.csv",
            "--test-from",
            BARS["time"][SPLIT],
            "--out",
            f"models/{name}",
        )
        assert goexplore("train", *arguments, "--json").json["statistics"]["trades"] > 50
        graphs.append((tmp_path / "models" / name / "policy.onnx").read_bytes())
    assert graphs[0] == graphs[1]


def test_the_same_seed_gives_the_same_model_and_another_seed_another(model):
    same, other = (fit(MARKET.slice(0, SPLIT), Settings(seed=seed)) for seed in (0, 1))
    assert same.graph == model.graph != other.graph


def test_multiplying_the_volumes_or_the_deposit_changes_no_decision(model):
    busier = market_of(BARS.assign(tick_volume=BARS["tick_volume"] * 37))
    richer = model.manifest.rules.replace(deposit=1e6)
    one, other = (
        offline.backtest(model, MARKET.slice(SPLIT)),
        offline.backtest(model, busier.slice(SPLIT), richer),
    )
    assert one.decisions[["long_units", "short_units"]].equals(other.decisions[["long_units", "short_units"]])


def test_a_bid_dip_at_the_rollover_is_not_learned():
    market = random_market(SPLIT, edge=lambda moves, time: {23: -150, 1: 150}.get(time.hour, 0))
    assert fit(market, Settings()).manifest.findings["effects"] == 0


@pytest.fixture(scope="module")
def ancestor(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ancestor")
    model.write(folder)
    return folder


def test_a_model_to_start_from_finds_an_edge_in_bars_too_few_to_show_it(ancestor):
    market = random_market(3000, seed=5, edge=lambda moves, time: 0.5 * momentum(moves, time))
    scratch, moved = (
        offline.backtest(fit(market.slice(0, 400), settings), market.slice(400)).statistics["net_profit"]
        for settings in (Settings(), Settings(init=ancestor))
    )
    assert scratch == 0 < moved


def test_frozen_layers_stay_as_they_were(model, ancestor):
    tuned = fit(random_market(1500, seed=6), Settings(init=ancestor, freeze_layers=2))
    before, after = weights_of(model.graph), weights_of(tuned.graph)
    kept = [
        name
        for name in ("forecast.weights", "layers.0.weight", "layers.2.weight")
        if np.array_equal(before[name], after[name])
    ]
    assert kept == ["forecast.weights", "layers.0.weight"]


@pytest.mark.parametrize(
    ("bars", "settings", "cause"),
    [
        (280, {}, "Too few bars"),
        (600, {"device": "abacus"}, "device"),
        (600, {"long_only": True, "learner": "qtable"}, "--long-only works with --learner goexplore or meta"),
        (600, {"freeze_layers": 1}, "--init"),
    ],
)
def test_what_cannot_be_trained_is_refused_by_name(bars, settings, cause):
    with pytest.raises(UserError, match=cause):
        fit(market_of(BARS[:bars], EURUSD), Settings(**settings))


def test_the_archive_alone_does_not_trade_an_inherited_effect_that_these_bars_contradict(ancestor):
    market = random_market(900, seed=5, edge=lambda moves, time: -2 * momentum(moves, time))
    assert not fit(market, Settings(init=ancestor, phases="archive")).manifest.findings["opens"]
