"""The rewards that the default learner, qtable and meta share."""

from functools import cache

import numpy as np
import pytest
import torch

import offline
from offline import Settings
from offline.core.specification import WEEKDAYS
from offline.learn.shared.estimates import Estimates
from offline.learn.shared.experience import STANDARD_DEPOSIT, experience, standard_lot, training_rules
from offline.learn.shared.fit import fit
from offline.learn.shared.holds import SIGNS, holds_of
from offline.learn.shared.returns import lambda_returns, whole_returns
from offline.learn.shared.rewards import Rewards
from offline.tester.run import Run
from tests.markets import EURUSD, market_of, momentum, random_bars, random_market


def drawn_market_and_rules(random):
    def some(**choices):
        return {name: value for name, value in choices.items() if random.random() < 0.5}

    bars = random_bars(600, random.integers(1000))
    bars["spread"] = random.choice([8, 12, 200], len(bars), p=[0.5, 0.4, 0.1])
    gaps = random.normal(0, 80e-5, len(bars)).round(5) * (random.random(len(bars)) < 0.2)
    prices = ["open", "high", "low", "close"]
    bars[prices] = bars[prices].add(gaps.cumsum(), axis=0).round(5)
    terms = some(
        commission_entry=3.5,
        commission_exit=2.0,
        hourly_spread_points=tuple(random.choice([3.0, 41.0], 168)),
        sessions=tuple(f"{day} 04:00-21:00" for day in WEEKDAYS[:5]),
    )
    market = market_of(bars, EURUSD.replace(**terms))
    settings = some(
        stop_loss_percent=random.choice([0.02, 0.2]),
        take_profit_percent=random.choice([0.03, 0.3]),
        lifetime_bars=int(random.choice([1, 2, 7])),
        close_before_weekend=True,
        slippage_points=2.0,
        account="netting",
    )
    return market, training_rules(Settings(max_daily_loss_percent=0, **settings), market)


def drawn_choices(random, rows):
    """Where a policy opens each side, and where it keeps it."""
    leans = np.convolve(random.normal(size=rows), np.ones(4), "same")[:, None] * SIGNS
    return leans > 1, leans > -0.5


@pytest.mark.parametrize("seed", range(40))
def test_the_returns_of_any_policy_add_up_to_its_profit_in_the_replica(seed):
    random = np.random.default_rng(seed)
    market, rules = drawn_market_and_rules(random)
    steps = experience(market, rules, 1)
    wishes, keeps = drawn_choices(random, len(steps.bars))

    holds = holds_of(market, rules, steps)
    opens = wishes & holds.may_open
    returns = whole_returns(holds, SIGNS * steps.move_points[:, None] + holds.carry_points, opens, keeps)

    decisions = np.zeros((len(market), 3, 3))  # from short, flat and long
    decisions[steps.bars, :, :2] = wishes[:, None]
    decisions[steps.bars[keeps[:, 0]], 2, :2], decisions[steps.bars[keeps[:, 1]], 0, :2] = (1, 0), (0, 1)
    lot = standard_lot(market)
    run = Run(market, rules.replace(lot=lot, max_units=1, deposit=STANDARD_DEPOSIT))
    run.play(decisions)
    statistics = run.result().statistics
    assert statistics["trades"] > 20
    assert (returns - holds.cost_points)[opens].sum() == pytest.approx(
        statistics["net_profit"] / lot, abs=0.01
    )


def test_a_trace_decay_of_0_leans_on_the_next_rows_values_and_one_of_1_on_none():
    random, market = np.random.default_rng(0), random_market(300)
    rules = training_rules(Settings(lifetime_bars=2000, stop_loss_percent=0), market)
    holds = holds_of(market, rules, experience(market, rules, 1))
    gains, values = random.normal(0, 10, (2, *holds.cost_points.shape))
    opens, keeps = drawn_choices(random, len(gains))
    returns = whole_returns(holds, gains, opens, keeps)

    from_flat = ((values - holds.cost_points) * opens).sum(1, keepdims=True)
    saved = np.where(keeps, values - from_flat, 0)
    one_step, whole = (lambda_returns(holds, returns, values, opens, keeps, decay) for decay in (0.0, 1.0))
    np.testing.assert_allclose(one_step[:-1], gains[:-1] + saved[1:], atol=1e-6)
    np.testing.assert_allclose(whole, returns, atol=1e-6)


def rewards_of(market, estimated_cost_points=12.0, **settings):
    rules = training_rules(Settings(**settings), market)
    steps = experience(market, rules, 1)
    estimates = (torch.full(steps.bars.shape, points) for points in (80.0, estimated_cost_points, 0.0))
    return Rewards.of(market, rules, steps, Estimates(*estimates))


def targets_of_holding_a_long(rewards, expected_moves):
    """For a policy that keeps a long, and opens nothing."""
    rows = len(rewards.moves)
    sides = torch.tensor([1.0, 0.0, 0.0]).expand(rows, 3)
    return rewards.expecting(np.full(rows, expected_moves)).targets(torch.zeros(rows, 2), sides, 1.0)[:, 0]


def test_which_positions_happen_to_meet_their_stop_is_not_taught():
    market = random_market(3000, swap_long=0.0)
    rewards = rewards_of(market, stop_loss_percent=0.1, lifetime_bars=10)
    targets, gain_points = targets_of_holding_a_long(rewards, 0.25), 20 * rewards.holds.held_rows[:, 0]
    assert 0.5 * gain_points.mean() < targets.mean() < gain_points.mean() < 150
    assert targets.std() < 0.2 * gain_points.std()


def test_a_stop_cuts_off_the_gain_of_its_row():
    moves = np.random.default_rng(0).choice([-40, 40], 3000)
    market = random_market(3000, edge=lambda past, time: moves[len(past)])
    rewards = rewards_of(market, stop_loss_percent=0.01)  # within the spread
    steps = experience(market, training_rules(Settings(), market), 1)
    (constant, slope), _ = rewards.level_effect(moves[steps.bars] / 80)
    assert constant == pytest.approx(0, abs=0.05)
    assert slope == pytest.approx(-1, abs=0.15)


def test_a_return_must_pass_the_cost_that_is_charged_where_that_is_above_the_estimate():
    market = random_market(300, swap_long=0.0)
    true, low, high = (
        targets_of_holding_a_long(rewards_of(market, cost_points, lifetime_bars=1, stop_loss_percent=0), 0.25)
        for cost_points in (12.0, 6.0, 24.0)
    )
    np.testing.assert_allclose([true, low, high], np.broadcast_to([[20], [10], [20]], (3, len(true))))


DEAR_MARKET = market_of(random_bars(7000, 1, momentum, spread=60))
LEARNERS = {"goexplore": {"phases": "rewards"}, "qtable": {}, "meta": {"meta_horizon_bars": 6}}


@cache
def trained(learner, **rule):
    settings = Settings(learner=learner, max_position=0.01, **LEARNERS[learner], **rule)
    return fit(DEAR_MARKET.slice(0, 4000), settings)


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize(
    "rule", [{"stop_loss_percent": 0.07}, {"lifetime_bars": 1}], ids=["stop", "lifetime"]
)
def test_a_model_trained_under_a_rule_does_better_under_it(learner, rule):
    aware, unaware = trained(learner, **rule), trained(learner)
    under_rule, held_out = aware.manifest.rules, DEAR_MARKET.slice(4000)
    better, worse = (offline.backtest(model, held_out, under_rule).statistics for model in (aware, unaware))
    assert better["net_profit"] > worse["net_profit"] + 50
    assert better["trades"] < worse["trades"] / 2


@pytest.mark.parametrize(
    "rule", [{"stop_loss_percent": 0.05}, {"lifetime_bars": 1}], ids=["stop", "lifetime"]
)
def test_an_edge_that_still_pays_under_a_rule_is_still_traded(rule):
    market = random_market(7000, 1, momentum)
    model = fit(market.slice(0, 4000), Settings(learner="qtable", **rule))
    statistics = offline.backtest(model, market.slice(4000)).statistics
    assert statistics["trades"] > 500
    assert statistics["profit_factor"] > 1.2
