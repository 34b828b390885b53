"""The default learner on several symbols at once."""

import numpy as np
import pytest
import torch

import offline
from offline import Settings, UserError
from offline.core.progress import silent
from offline.learn.goexplore.learning import learn_together
from offline.learn.goexplore.records import sides_of
from offline.learn.goexplore.trader import Trader
from offline.learn.shared.fit import fit
from offline.market.market import Market
from offline.model.export import export
from tests.harness import assert_matches_replica
from tests.learn.correlated import NAMES, basket_with, trend
from tests.markets import market_of, momentum, random_bars

SPLIT = 4000


def policies(markets, **settings):
    torch.manual_seed(0)
    chosen = Settings(**settings).for_learner()
    return learn_together([market.slice(0, SPLIT) for market in markets], chosen, silent)


def sharers(policy):
    return [rule["symbols"] for rule in policy.findings["rules"]]


def held(model, market):
    equity = offline.backtest(model, market.slice(SPLIT)).equity
    return np.sign(equity["long_lots"] - equity["short_lots"]).to_numpy()


def follower(moves, time):
    """The second symbol follows the third one's last four bars."""
    return np.array([0, 45, 0, 0]) * np.sign(trend(moves, 4)[2]) * (abs(trend(moves, 4)[2]) > 0.8)


@pytest.fixture(scope="module")
def led():
    markets, expected = basket_with(follower, 5500)
    return markets, expected, policies(markets)


def test_an_effect_too_faint_for_any_one_symbol_is_found_in_all():
    markets, _ = basket_with(lambda moves, time: 9 * np.tanh(trend(moves, 12)), SPLIT)
    assert [sharers(each) for each in policies(markets, phases="rewards")] == [[NAMES]] * len(NAMES)
    assert sum(bool(sharers(policies([market], phases="rewards")[0])) for market in markets) <= 1


def test_an_effect_of_some_symbols_is_not_given_to_those_that_move_with_them():
    markets, _ = basket_with(lambda moves, time: np.array([30, 0, 30, 0]) * np.tanh(trend(moves, 12)), SPLIT)
    pair = [NAMES[0], NAMES[2]]
    assert [sharers(each) for each in policies(markets, phases="rewards")] == [[pair], [], [pair], []]


def test_copies_of_a_symbol_are_no_more_evidence_than_the_symbol():
    markets, _ = basket_with(lambda moves, time: 7 * np.tanh(trend(moves, 12)), SPLIT, correlation=1.0)
    together, alone = (
        policies(each, phases="archive")[0].findings["archive"]["best_by_round"][-1]
        for each in (markets, markets[:1])
    )
    assert together == pytest.approx(alone, abs=3)


def test_a_follower_watches_its_leader_and_the_others_watch_nothing(led):
    markets, expected, learned = led
    assert [each.context for each in learned] == [(), (NAMES[2],), (), ()]
    assert [sharers(each) for each in learned] == [[], [[NAMES[1]]], [], []]
    rule = learned[1].findings["rules"][0]
    assert f"move_of({NAMES[2]}.close, 4) > " in rule["long"]
    assert np.corrcoef(sides_of(rule, markets[1])[SPLIT:], expected[SPLIT:, 1])[0, 1] > 0.8


def test_two_followers_of_leaders_that_move_alike_each_get_their_own():
    def followers(moves, time):
        leaders = trend(moves, 4)[2:]
        return np.append(60 * np.sign(leaders) * (abs(leaders) > 0.8), [0, 0])

    learned = policies(basket_with(followers, SPLIT, correlation=0.6)[0], phases="archive")
    assert [sharers(each)[:1] for each in learned] == [[[NAMES[0]]], [[NAMES[1]]], [], []]


def test_the_ea_makes_the_deals_of_a_policy_that_watches_another_symbol(led):
    markets, expected, learned = led
    model = export(learned[1], markets[1].slice(0, SPLIT), Settings())
    assert np.corrcoef(held(model, markets[1]), expected[SPLIT:, 1])[0, 1] > 0.7
    assert_matches_replica(model, markets[1].slice(SPLIT), least_trades=100)


def test_one_symbol_learns_from_a_context_symbol_and_hands_that_on(led, tmp_path):
    markets, expected, _ = led
    model = fit(markets[1].slice(0, SPLIT), Settings(context=[NAMES[2], NAMES[3]]))
    assert model.manifest.context == (NAMES[2],)
    assert np.corrcoef(held(model, markets[1]), expected[SPLIT:, 1])[0, 1] > 0.7
    model.write(tmp_path)
    heirs = [
        fit(markets[1].slice(SPLIT, SPLIT + 500), Settings(init=tmp_path, context=context, freeze_layers=1))
        for context in ([NAMES[2]], [])
    ]
    assert [heir.manifest.context for heir in heirs] == [(NAMES[2],), ()]


def test_a_symbol_on_a_wrong_clock_is_not_watched_and_is_refused_if_it_is_named():
    markets, _ = basket_with(None, SPLIT, early=NAMES[3])
    learned = policies(markets, phases="archive")
    assert not any(each.context or sharers(each) for each in learned)
    assert [list(each.findings["unwatched"]) for each in learned[:3]] == [[NAMES[3]]] * 3
    with pytest.raises(UserError, match="give away"):
        policies(markets, context=[NAMES[3]])


def test_symbols_may_have_different_histories_and_sessions():
    markets, _ = basket_with(lambda moves, time: 25 * np.tanh(trend(moves, 12)), SPLIT)
    late, by_day = markets[1].bars[1500:], markets[2].bars.query("8 <= time.dt.hour < 20")
    changed = [
        market_of(bars.reset_index(drop=True), symbol=name)
        for bars, name in ((late, NAMES[1]), (by_day, NAMES[2]))
    ]
    histories = [each.history for each in (markets[0], *changed, markets[3])]
    learned = policies([Market.of(own, histories) for own in histories])
    assert all(each.findings["opens"] for each in learned)


@pytest.mark.parametrize(("cost", "price"), [(0.2, 0.075), (0.9, 0.01)])
def test_in_a_portfolio_a_bar_must_earn_half_of_the_mean_net_gain(cost, price):
    trader = Trader(market_of(random_bars(400)), 1)
    trader.price_shared_risk(torch.tensor([0, 0.2, 0.2, 0.2, 0.2, 0] * 5), torch.full((30,), cost))
    assert trader.risk_price == pytest.approx(price)


def test_long_only_never_sells_and_prints_no_sale():
    market = market_of(random_bars(5000, seed=1, edge=momentum))
    model = fit(market.slice(0, SPLIT), Settings(long_only=True, phases="rewards"))
    sides = held(model, market)
    assert sides.min() == 0 and sides.mean() > 0.3
    assert [(bool(rule["long"]), rule["short"]) for rule in model.manifest.findings["rules"]][:1] == [
        (True, None)
    ]


def test_long_only_stays_out_of_a_falling_market_and_says_why():
    model = fit(market_of(random_bars(2000, edge=lambda moves, time: -25)), Settings(long_only=True))
    assert "because of --long-only" in offline.explain(model)["summary"]
