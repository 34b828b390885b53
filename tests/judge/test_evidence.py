import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from offline.judge.runs import bar_profits, stitch
from tests.judge.positions import follow_momentum, judge, random_sides, run_of
from tests.markets import market_of, momentum, random_bars, random_market

NO_STOP = {"stop_loss_percent": 0.0}


@pytest.mark.parametrize("account", ["hedging", "netting"])
def test_the_break_even_spread_leaves_no_profit(account):
    bars = random_bars(1000, 1, momentum)
    market = market_of(bars)
    sides = follow_momentum(market)
    judgement = judge(market, sides, account=account, **NO_STOP)
    spread = judgement.break_even_spread_points
    below, above = (
        run_of(market_of(bars.assign(spread=points)), sides, account=account, **NO_STOP).backtest.statistics
        for points in (int(spread), int(spread) + 1)
    )
    assert judgement.spread_points == pytest.approx(12)
    assert below["net_profit"] >= 0 > above["net_profit"]


def test_the_comparisons_equal_what_the_prices_give_by_hand():
    market = random_market(200, 2, swap_long=0.0, swap_short=0.0).slice(2)
    opens, last = market.points("open"), market.points("close")[-1]
    held = np.isin(np.arange(len(market)), range(3, 9))
    judgement = judge(market, held, **NO_STOP)
    dollars_a_point = 0.01
    assert judgement.net_profit == pytest.approx((opens[9] - opens[3] - 12) * dollars_a_point)
    assert judgement.doubled_costs_profit == pytest.approx((opens[9] - opens[3] - 24) * dollars_a_point)
    assert judgement.delayed_profit == pytest.approx((opens[10] - opens[4] - 12) * dollars_a_point)
    assert judgement.buy_and_hold_profit == pytest.approx((last - opens[0] - 12) * dollars_a_point)
    moves = np.diff(opens, append=last)
    shifts = np.array([np.roll(held, by) @ moves - 12 for by in range(1, len(market))]) * dollars_a_point
    assert judgement.shifted_profit == pytest.approx(shifts.mean(), abs=0.006)
    assert judgement.shifted_share == pytest.approx((shifts >= judgement.net_profit - 1e-9).mean())


@settings(max_examples=10)
@given(st.integers(0, 1000), st.integers(1, 199), st.booleans())
def test_stitched_stretches_keep_one_balance(seed, cut, second_stays_out):
    market = random_market(200, seed)
    first, second = market.slice(0, cut), market.slice(cut)
    parts = [
        run_of(first, random_sides(first, seed)),
        run_of(second, 0 if second_stays_out else random_sides(second, seed + 1), lifetime_bars=3),
    ]
    whole = stitch(parts)
    changes = whole.deals[["profit", "swap", "commission"]].sum(axis=1)
    assert whole.deals["balance"].to_numpy() == pytest.approx((10_000 + changes.cumsum()).to_numpy())
    assert whole.deals["position"].nunique() == sum(
        part.backtest.deals["position"].nunique() for part in parts
    )
    assert (whole.equity["time"] == market.times).all()
    total = sum(part.backtest.statistics["net_profit"] for part in parts)
    assert whole.statistics["net_profit"] == pytest.approx(total)
    assert bar_profits(whole).sum() == pytest.approx(total)
