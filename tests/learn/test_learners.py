"""What qtable, meta and the article's learner all promise."""

import pytest

from offline import Settings
from offline.learn.shared.fit import fit
from offline.model.backtest import backtest
from tests.harness import assert_matches_replica
from tests.markets import market_of, momentum, random_bars, random_market

SETTINGS = {
    "qtable": Settings(learner="qtable", lifetime_bars=6),
    "meta": Settings(learner="meta", meta_horizon_bars=6, lifetime_bars=6),
    "fqf": Settings(learner="fqf", steps=120, rollouts=8, lifetime_bars=6),
    "article": Settings(preset="article", steps=20, rollouts=8, lifetime_bars=6),
}
BARS, SPLIT = random_bars(5500, edge=momentum), 3000


def changed_from(bar):
    bars = BARS.copy()
    bars.loc[bar:, "tick_volume"] *= 3
    bars.loc[bar:, ["high", "close"]] += 0.004
    return market_of(bars)


@pytest.fixture(scope="module", params=SETTINGS)
def model(request):
    return fit(market_of(BARS).slice(0, SPLIT), SETTINGS[request.param])


def test_the_same_seed_gives_the_same_graph_whatever_the_later_bars(model):
    assert fit(changed_from(SPLIT).slice(0, SPLIT), model.manifest.settings).graph == model.graph


def test_no_decision_depends_on_its_own_bar_or_a_later_one(model):
    plain, changed = (
        backtest(model, market.slice(SPLIT, SPLIT + 200)).decisions
        for market in (market_of(BARS), changed_from(SPLIT + 100))
    )
    assert plain[:101].equals(changed[:101])
    assert not plain[101:].equals(changed[101:])


def test_the_ea_makes_the_replicas_deals(model):
    assert_matches_replica(model, market_of(BARS).slice(SPLIT), least_trades=200)


@pytest.mark.parametrize("name", ["qtable", "meta"])
def test_without_an_edge_it_stays_out(name):
    market = random_market(5000)
    model = fit(market.slice(0, 4000), SETTINGS[name])
    assert backtest(model, market.slice(4000)).statistics["trades"] == 0
