"""Sizing by risk in the replica."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from offline.market.basket import Basket
from offline.tester.run import run_targets
from offline.tester.sizing import closed_point_values, sizes_of, usual_points
from tests.baskets import major
from tests.markets import EURUSD, market_of, random_bars, random_market
from tests.tester.tables import rules_of, table_bars

LONG, SHORT, FLAT = (10, 0), (0, 10), (0, 0)
ZIGZAG = [(0, 100, 0, 100), (100, 100, 0, 0)] * 2
"""Its usual move is 100 points, which is 1 USD to the least lot."""


def by_risk(market, **changes):
    """With these, 10,000 USD is allowed 10 USD a usual move."""
    return rules_of(market).replace(**{"risk_percent": 0.5, "risk_moves": 5.0} | changes)


def volumes(prices, targets, terms=None, **changes):
    market = market_of(table_bars([*ZIGZAG, *prices]), EURUSD.replace(**terms or {})).slice(len(ZIGZAG))
    result = run_targets(market, by_risk(market, **changes), np.array(targets))
    return result.deals["volume"][result.deals["direction"] != "out"].tolist(), result


@pytest.mark.parametrize(
    ("changes", "lots"),
    [
        ({}, 0.1),
        ({"risk_percent": 1.0}, 0.2),
        ({"deposit": 25_400}, 0.25),
        ({"deposit": 25_600}, 0.26),
        ({"risk_moves": 10.0}, 0.05),
        ({"deposit": 700}, 0.01),
        ({"least_move_percent": 0.2}, 0.05),
        ({"leverage": 1}, 0.04),
        ({"leverage": 1, "risk_positions": 2}, 0.02),
    ],
)
def test_the_lots_follow_the_funds_the_risk_the_usual_move_and_the_margin(changes, lots):
    assert volumes([0, 0], [LONG, FLAT], **changes)[0] == [lots]


def test_the_lots_keep_within_the_brokers_least_and_largest():
    assert volumes([0, 0], [SHORT, FLAT], {"volume_max": 0.1}, deposit=1e6)[0] == [0.1]
    assert volumes([0, 0], [SHORT, FLAT], {"volume_min": 0.1, "volume_step": 0.1}, deposit=27_000)[0] == [0.3]


def test_a_least_lot_that_is_too_much_risk_stays_unopened_and_the_deposit_needed_is_said():
    made, result = volumes([0, 0], [LONG, FLAT], deposit=600)
    assert (made, result.undersized_orders, result.needed_deposit) == ([], 1, 667)
    assert "a deposit of 667 USD" in result.notes[0]
    assert volumes([0, 0], [LONG, FLAT], deposit=667)[0] == [0.01]
    assert volumes([0, 0], [LONG, FLAT], deposit=600, level_size=True)[0] == [0.01]


@pytest.mark.parametrize(("netting", "expected"), [(False, [0.1, 0.01]), (True, [0.1, 0.11])])
def test_a_held_side_keeps_its_lots_and_a_reversal_is_sized_afresh(netting, expected):
    wild = [0, (0, 3000, 0, 3000), (3000, 3000, 0, 0), 0, 0]
    assert volumes(wild, [LONG, LONG, LONG, SHORT, FLAT], netting=netting)[0] == expected


def test_the_funds_follow_the_account_unless_the_size_is_level():
    market = random_market(1500)
    moves = np.sign(market.bars["close"] - market.bars["open"]).to_numpy()
    foresight = 10 * np.column_stack([moves > 0, moves < 0])
    for level_size, grows in ((False, True), (True, False)):
        lots = run_targets(market, by_risk(market, level_size=level_size), foresight).deals["volume"]
        assert (lots.iloc[-50:].mean() > 2 * lots.iloc[100:150].mean()) == grows


def test_a_large_floating_loss_shrinks_the_next_position_in_another_symbol():
    first = major("EUR", table_bars([*ZIGZAG, 0, -50_000, -50_000]))
    basket = Basket.of([first, major("GBP", table_bars([*ZIGZAG, ZIGZAG[0], ZIGZAG[1], 0]))]).slice(
        len(ZIGZAG)
    )
    rules = [by_risk(market, deposit=100_000) for market in basket.markets]
    deals = run_targets(basket, rules, np.array([LONG] * 3), np.array([FLAT, LONG, LONG])).deals
    assert deals["volume"].tolist()[:2] == [1.0, 0.52]  # of half the balance, and the 5% of tolerance


def test_a_stop_that_a_gap_fills_at_this_open_does_not_change_this_bars_size():
    """Whether that symbol has ticked yet is chance."""
    first = major("EUR", table_bars([*ZIGZAG, 0, -3000, -3000]))
    basket = Basket.of([first, major("GBP", table_bars([*ZIGZAG, ZIGZAG[0], ZIGZAG[1], 0]))]).slice(
        len(ZIGZAG)
    )
    rules = [by_risk(market, deposit=100_000, stop_loss_percent=1) for market in basket.markets]
    deals = run_targets(basket, rules, np.array([LONG, FLAT, FLAT]), np.array([FLAT, LONG, LONG])).deals
    assert deals[["volume", "comment"]].to_numpy().tolist()[:3] == [[1.0, ""], [1.0, "sl"], [1.0, ""]]


@given(st.integers(0, 1000), st.integers(2, 400))
def test_the_usual_move_is_the_mean_of_the_last_ten_days_closed_moves(seed, first):
    market = random_market(420, seed)
    expected = pd.Series(market.points("close")).diff().abs().rolling(240, min_periods=1).mean().shift()
    found = usual_points(market.slice(first), by_risk(market))
    assert found == pytest.approx(expected[first:].clip(lower=0.5).to_numpy())


def test_no_wanted_size_reads_its_own_bar_or_the_conversion_pairs():
    cross = EURUSD.replace(currency_profit="GBP")

    def wanted(changed_from):
        bars, pair = random_bars(300, 1), random_bars(300, 2)
        for frame in (bars, pair):
            frame.loc[changed_from:, ["open", "high", "low", "close"]] *= 1.02
        market = market_of(bars, cross, "EURGBP", others=[major("GBP", pair).history])
        assert closed_point_values(market)[9] == pytest.approx(pair["close"][8])
        return sizes_of(market, by_risk(market))["wanted"]

    assert np.flatnonzero(wanted(200) != wanted(300))[0] == 201
