"""The chance of reaching a profit target, and the verdict of a test that stopped at one."""

import math

import numpy as np
import pytest

import offline
from offline import Settings
from offline.judge import evidence
from offline.judge.challenge import Days, attempt, challenge, days_of, draw_days
from tests.judge.follower import FIRST_FADING_SEED
from tests.judge.positions import follow_momentum, judge, random_sides, run_of
from tests.markets import market_of, momentum, random_market
from tests.tester.tables import rules_of, run, table_bars

pytestmark = pytest.mark.usefixtures("any_sharpe_ratio")

MARKET = random_market(3000, 21, momentum)


@pytest.fixture(autouse=True)
def fewer_resamples(monkeypatch):
    monkeypatch.setattr(evidence, "RESAMPLES", 200)


def coin_days(up_share, dip=0.0):
    """Days that gain or lose 100, after a fall of `dip`."""
    count = 100_000
    profit = np.random.default_rng(1).permutation(
        np.where(np.arange(count) < up_share * count, 100.0, -100.0)
    )
    return Days(profit, np.minimum(profit, -dip), np.maximum(profit, 0), np.zeros(count))


def outcomes(days, horizon=600, **limits):
    """The target is 4 steps up, and the maximum loss 6 down."""
    rules = rules_of(MARKET, **{"profit_target_percent": 3.5, "max_loss_percent": 5.5} | limits)
    return attempt(days, draw_days(len(days.profit), horizon, 5000), rules)


@pytest.mark.parametrize("up_share", [0.45, 0.55])
def test_the_chance_is_that_of_the_gamblers_ruin(up_share):
    odds = (1 - up_share) / up_share
    found = outcomes(coin_days(up_share))
    assert found.target == pytest.approx((1 - odds**6) / (1 - odds**10), abs=0.02)
    assert found.target + found.limit == pytest.approx(1)


def test_without_an_edge_the_chance_is_the_limits_share_of_the_range():
    lucky = coin_days(0.52)
    assert outcomes(lucky).target > 0.66
    assert outcomes(lucky.times(0.5).earning(0), 2000).target == pytest.approx(5.5 / 9.1, abs=0.025)


def test_an_attempt_that_outlasts_the_horizon_is_no_success():
    found = outcomes(coin_days(0.5), horizon=4)
    assert (found.target, found.limit) == (pytest.approx(math.pow(0.5, 4), abs=0.01), 0)


def test_a_days_worst_moment_counts_although_it_recovers():
    assert outcomes(coin_days(0.5, dip=200)).target == pytest.approx(4 / 8, abs=0.02)
    assert outcomes(coin_days(1, dip=200), max_daily_loss_percent=2).limit == 1
    assert outcomes(coin_days(1, dip=200), max_drawdown_percent=2.5).limit == 1


def test_bad_days_that_came_in_runs_are_drawn_in_runs():
    mixed = coin_days(0.5)
    in_runs = Days(*(amounts[:10_000].repeat(10) for amounts in mixed))
    assert outcomes(in_runs, horizon=6).limit > 10 * outcomes(mixed, horizon=6).limit


def test_a_day_has_its_worst_moment_its_opening_gap_and_the_floating_loss_that_it_began_with():
    times = ["2024-01-09 10:00", "2024-01-09 11:00", "2024-01-10 10:00"]
    bars = table_bars([(0, 50, -300, 0), (0, 0, -90, -90), (-290, -190, -390, -190)], times)
    market = market_of(bars, MARKET.specification.replace(swap_mode="disabled"))
    days = days_of(market, rules_of(market), run(market, [(1, 0)] * 3))
    np.testing.assert_allclose(days, [[-1, -1], [-3.1, -3], [0.4, 0], [0, 1]], atol=1e-9)
    shifted = days_of(market, rules_of(market, day_reset_hour=11), run(market, [(1, 0)] * 3))
    np.testing.assert_allclose(shifted.profit, [-0.1, -1.9])


def chances(sides, **settings):
    tested = run_of(MARKET, sides, **{"profit_target_percent": 8, "max_loss_percent": 10} | settings)
    return challenge(MARKET, [tested], [tested.unlimited]).chances


def test_an_edge_beats_no_edge_and_sizes_that_cannot_be_traded_are_left_out():
    found = chances(follow_momentum(MARKET), deposit=1000)
    assert [chance.size for chance in found] == [1, 2, 4]  # half the smallest order is none
    assert found[0].target_first >= found[0].at_low_profit > found[0].without_edge + 0.2
    assert [chance.size for chance in chances(follow_momentum(MARKET), deposit=1000, leverage=2)] == [1]


def chances_by_risk(**changes):
    sides = follow_momentum(MARKET)
    fixed = run_of(MARKET, sides, profit_target_percent=8, max_loss_percent=10)
    tested = fixed.on(MARKET, fixed.all_rules(risk_percent=0.5, risk_moves=6.0, **changes))
    return {each.risk_percent: each for each in challenge(MARKET, [tested], [tested.unlimited]).chances}


def test_a_risk_that_the_margin_cuts_has_the_chance_of_the_lots_that_it_gets():
    assert chances_by_risk()[0.5].target_first > 0.5
    cut = chances_by_risk(leverage=1, risk_positions=4)
    assert cut[0.5].target_first == cut[2].target_first < 0.01


def test_a_risk_at_which_no_position_would_open_has_no_chance():
    assert list(chances_by_risk(deposit=400)) == [1, 2]


def test_a_target_neither_buys_nor_costs_an_edge():
    fading = random_market(
        6000, 2, lambda moves, time: momentum(moves, time) * (1 if len(moves) < 3000 else -2)
    )
    for market, verdict in ((fading, "no edge"), (MARKET, "edge")):
        sides = follow_momentum(market)
        plain = judge(market, sides, deposit=1000)
        stopped = judge(market, sides, deposit=1000, profit_target_percent=1, max_loss_percent=50)
        assert 10 <= stopped.net_profit < 12
        assert (stopped.verdict, plain.verdict) == (verdict, verdict)
        assert stopped.without_target.net_profit == plain.net_profit


def test_the_run_without_limits_has_neither_a_target_nor_a_maximum_loss():
    sides = random_sides(MARKET, 0)
    free = run_of(MARKET, sides, profit_target_percent=0.01, max_loss_percent=0.01).unlimited
    assert free.backtest.deals.equals(run_of(MARKET, sides).backtest.deals)


@pytest.mark.parametrize(
    ("seed", "limit"), [(0, "profit_target_percent"), (FIRST_FADING_SEED, "max_loss_percent")]
)
def test_the_folds_share_one_starting_balance(fits, seed, limit):
    def validate(**limits):
        settings = Settings(seed=seed, max_daily_loss_percent=0, **limits)
        return offline.validate(MARKET, settings, folds=3, seeds=1, workers=1)

    plain = validate()
    beyond_any_fold = 1.3 * max(abs(fold.net_profit) for fold in plain.judgement.folds)
    result = validate(**{limit: beyond_any_fold / 100})
    assert abs(result.statistics["net_profit"]) == pytest.approx(beyond_any_fold, abs=20)
    assert sum("ended trading" in note for note in result.backtest.notes) == 1
    assert result.verdict == plain.verdict
