"""Spreads that ticks have shown, and slippage."""

from datetime import date

import numpy as np
import pytest
import torch

import offline
from benchmarks.verdicts import in_utc
from offline import Settings
from offline.features.scale import Scale
from offline.learn.shared.fit import fit
from offline.market import costs
from offline.market.graph_input import graph_bars
from offline.tester.actions import BUY, CLOSE, WAIT
from tests.harness import assert_matches_replica
from tests.markets import EURUSD, market_of, momentum, random_bars, random_market
from tests.policies import busy_model

FREE_NIGHTS = {"swap_long": 0.0, "swap_short": 0.0}


def profile(by_hour, days=range(5), usual=3.0):
    """Measured on the weekdays `days`."""
    return tuple(by_hour.get(hour % 24, usual) if hour // 24 in days else -1.0 for hour in range(168))


def hours_of(market):
    return market.seconds % 86_400 // 3600


def round_trips(market, settings=None):
    """The net profit of buying at 01:00 and closing at 02:00 each day, and the bids' share of it, in cents."""
    hours, opens = hours_of(market), market.points("open")
    actions = np.select([hours == 1, hours == 2], [BUY, CLOSE], WAIT)
    net = offline.replay(market, actions[None], settings)[0]
    return round(100 * net), opens[hours == 2].sum() - opens[hours == 1].sum()


def test_buying_at_one_pays_the_spread_that_ticks_showed():
    net, gross = round_trips(
        random_market(240, hourly_spread_points=profile({0: 90, 1: 24.5}), **FREE_NIGHTS)
    )
    assert net == gross - 10 * 25


def test_a_wide_hour_does_not_pay_for_an_unknown_commission():
    """Ticks show 3 points where a round trip typically costs 10."""
    raw = {"hourly_spread_points": profile({1: 25}), "commission_entry": None}
    net, gross = round_trips(random_market(240, **raw, **FREE_NIGHTS))
    assert net == gross - 10 * (25 + 7)
    market = random_market(240, **raw)
    expected = Scale(market).cost_points(torch.from_numpy(graph_bars(market, 1)))
    assert expected.max() == 25 + 7


def test_without_ticks_no_order_is_placed_at_one():
    assert round_trips(random_market(240))[0] == 0


def test_an_hour_without_ticks_takes_the_other_days_and_no_bar_gets_cheaper():
    market = random_market(240, hourly_spread_points=profile({9: 30}, days=[2]))
    assert (market.spread_points == np.where(hours_of(market) == 9, 30, 12)).all()


def test_spreads_measured_in_summer_follow_the_rollover_into_winter():
    terms = EURUSD.replace(hourly_spread_points=profile({21: 90}), spreads_measured_on=date(2021, 7, 1))
    market = market_of(in_utc(random_bars(240)), terms, clock="utc")
    assert set(market.bars["time"].dt.hour[market.spread_points == 90]) == {22}


def test_bars_above_an_hour_keep_their_spreads_when_summer_time_moves_their_opens():
    opens = profile(dict.fromkeys(range(0, 24, 4), 30), days=range(7), usual=-1.0)
    terms = EURUSD.replace(hourly_spread_points=opens, spreads_measured_on=date(2021, 7, 1))
    bars = random_bars(240)[::4].reset_index(drop=True)
    assert (market_of(bars, terms, timeframe="H4", clock="utc").spread_points == 30).all()


@pytest.mark.parametrize("given", ["settings", "specification"])
def test_slippage_is_lost_on_each_deal(given):
    market = random_market(240, hourly_spread_points=profile({}), **FREE_NIGHTS)
    if given == "settings":
        net, gross = round_trips(market, Settings(slippage_points=3))
    else:
        net, gross = round_trips(market.with_terms(slippage_points=3))
    assert net == gross - 10 * (12 + 2 * 3)


def test_a_backtest_charges_slippage_that_was_set_after_training():
    market = random_market(300)
    model = busy_model(market, Settings(max_position=0.01))
    plain, slipping = (offline.backtest(model, market.with_terms(slippage_points=each)) for each in (0, 2))
    assert plain.statistics["net_profit"] - slipping.statistics["net_profit"] == pytest.approx(
        0.02 * plain.statistics["deals"]
    )


def test_the_ea_trades_at_one_as_the_replica_does():
    market = random_market(600, hourly_spread_points=profile({0: 90, 1: 25}))
    model = busy_model(market)
    assert (offline.backtest(model, market).deals["time"].dt.hour == 1).any()
    assert_matches_replica(model, market)


@pytest.mark.parametrize("learner", ["goexplore", "qtable"])
@pytest.mark.parametrize(
    ("terms", "settings"),
    [({"hourly_spread_points": profile({}, usual=1512)}, {}), ({}, {"slippage_points": 750})],
    ids=["measured spreads", "slippage"],
)
def test_a_learner_weighs_real_costs_as_it_does_a_recorded_spread(learner, terms, settings):
    def trades(market, **settings):
        # Without a stop, which a spread brings nearer and slippage does not.
        model = fit(market, Settings(learner=learner, stop_loss_percent=0, **settings))
        return offline.backtest(model, market).statistics["trades"]

    market = random_market(3000, 1, momentum)
    recorded = trades(market_of(market.bars.assign(spread=1512)))
    assert trades(market.with_terms(**terms), **settings) == pytest.approx(recorded, abs=5)
    assert recorded < trades(market) / 5


@pytest.mark.parametrize("learner", ["goexplore", "qtable", "meta"])
def test_a_learner_neither_opens_nor_closes_in_a_dear_hour_if_it_can_wait(learner):
    market = random_market(6000, 1, momentum, hourly_spread_points=profile({14: 55}))
    deals = offline.backtest(fit(market, Settings(learner=learner, risk_percent=0)), market).deals
    for direction in ("in", "out"):
        by_hour = deals["time"][deals["direction"] == direction].dt.hour.value_counts()
        assert by_hour.get(14, 0) < 0.8 * by_hour.median()


@pytest.mark.parametrize(
    ("commission", "spread", "points"),
    [(0.0, 3, 3), (4.0, 3, 7), (4.0, 0, 10), (None, 3, 10), (None, 14, 14)],
)
def test_a_policy_expects_the_cost_that_the_replica_charges(commission, spread, points):
    market = market_of(random_bars(60, spread=spread), EURUSD.replace(commission_entry=commission))
    charged = market.spread_points + costs.commission_points(market) + costs.shortfall_points(market)
    expected = Scale(market).cost_points(torch.from_numpy(graph_bars(market, 1)))
    assert (float(expected[-1]), charged[-1]) == pytest.approx((points, points))
