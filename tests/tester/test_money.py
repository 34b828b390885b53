import numpy as np
import pandas as pd
import pytest

from offline.core.clock import TRADING_CLOCK
from offline.core.errors import UserError
from offline.history.history import History
from offline.tester.money import margin_cents_per_lot, whole_cents
from tests.markets import EURUSD, market_of
from tests.tester.tables import FLAT, deals, run, table_bars, trade

LONG, SHORT = (1, 0), (0, 1)


def swap(days, targets=None, **terms):
    """Of one lot, held from the first of these days of January 2024 to the last. The 8th is a Monday."""
    times = [f"2024-01-{day:02} 10:00" for day in days]
    targets = targets or [LONG] * (len(days) - 1) + [FLAT]
    return trade([0] * len(days), targets, times, terms=terms, lot=1).deals["swap"].sum()


def test_halves_round_away_from_zero_despite_binary_fractions():
    assert [whole_cents(cents) for cents in (0.5, -0.5, 0.49, 1.005 * 100)] == [1, -1, 0, 101]


def test_each_rollover_charges_one_night_at_the_sides_own_rate():
    assert (swap([8, 9]), swap([8, 9], [SHORT, FLAT])) == (-7, 2)


def test_wednesday_rollover_charges_three_nights():
    assert swap([10, 11]) == -21


def test_the_weekend_is_free_unless_every_day_is_charged():
    assert swap([12, 15]) == -7
    assert swap([13, 14, 15], swap_triple_day="none") == -14


def test_a_holiday_is_charged_one_rollover_late_to_whoever_holds_then():
    assert swap([9, 11, 12], [LONG, FLAT, FLAT]) == -7
    assert swap([9, 11, 12], [FLAT, LONG, FLAT]) == -28


def test_swap_is_rounded_at_each_rollover():
    assert swap([8, 9, 10], swap_long=-0.004) == 0
    assert swap([10, 11], swap_long=-0.004) == -0.01


@pytest.mark.parametrize(
    ("mode", "charged"),
    [
        ("disabled", 0),
        ("points", -7),
        ("currency_symbol", -7.7),
        ("currency_margin", -7.7),
        ("currency_profit", -7),
        ("currency_deposit", -7),
        ("interest_current", -21.39),
    ],
)
def test_swap_modes(mode, charged):
    assert swap([8, 9], swap_mode=mode) == charged


def test_interest_on_the_open_price_ignores_later_prices():
    times = ["2024-01-08 10:00", "2024-01-09 10:00"]
    result = trade([0, 50_000], [LONG, FLAT], times, terms={"swap_mode": "interest_open"}, lot=1)
    assert result.deals["swap"].sum() == -21.39


def test_a_partial_close_books_its_share_of_the_swap():
    times = ["2024-01-08 10:00", "2024-01-09 10:00", "2024-01-09 11:00"]
    assert trade([0] * 3, [(3, 0), (2, 0), FLAT], times).deals["swap"].tolist() == [0, -0.07, -0.14]


@pytest.mark.parametrize(
    ("terms", "charged"),
    [
        ({"commission_entry": 3.5}, [-0.04, 0]),
        ({"commission_exit": 3.5}, [0, -0.04]),
        ({"commission_entry": 0.1, "commission_exit": 0.2, "commission_unit": "percent"}, [-1.1, -2.2]),
    ],
)
def test_commission_is_rounded_and_taken_at_each_deal(terms, charged):
    assert trade([0, 0], [LONG, FLAT], terms=terms).deals["commission"].tolist() == charged


@pytest.mark.parametrize(
    ("spread", "commission", "price", "charged"),
    [(0, None, 10, 0), (3, None, 3, -0.07), (12, None, 12, 0), (0, 7.0, 3, -0.07), (3, 0.0, 3, 0)],
)
def test_trading_is_never_free_where_the_history_is_silent(spread, commission, price, charged):
    result = trade([0, 0], [LONG, FLAT], spread=spread, terms={"commission_entry": commission})
    assert deals(result, "commission")[0][4::2] == (price, charged)


def test_profit_in_yen_converts_at_the_closing_deals_price():
    usdjpy = EURUSD.replace(digits=3, currency_base="USD", currency_margin="USD", currency_profit="JPY")
    market = market_of(table_bars([0, 1010], base=150_000, digits=3), usdjpy, "USDJPY")
    assert run(market, [LONG, FLAT], lot=1).deals["profit"].iloc[1] == round(100_000 / 151.010, 2)


GBPCAD = EURUSD.replace(currency_base="GBP", currency_margin="GBP", currency_profit="CAD")


def test_a_cross_converts_at_the_third_pairs_bid_for_longs_and_ask_for_shorts():
    usdcad = EURUSD.replace(currency_base="USD", currency_margin="USD", currency_profit="CAD")
    pair = History("USDCAD", "H1", table_bars([0, 15_000], spread=100), usdcad, TRADING_CLOCK)
    market = market_of(table_bars([0, 1010]), GBPCAD, "GBPCAD", others=[pair])
    assert run(market, [(1, 1), FLAT], lot=1).deals["profit"].tolist()[2:] == [800, round(-1020 / 1.251, 2)]


def test_a_cross_without_its_third_pair_names_it():
    with pytest.raises(UserError, match="sync USDCAD"):
        market_of(table_bars([0, 0]), GBPCAD, "GBPCAD")


@pytest.mark.parametrize(("mode", "profit"), [("forex", 0.01), ("cfd", 0.0)])
def test_forex_modes_round_each_leg_and_others_the_difference(mode, profit):
    coin = EURUSD.replace(
        digits=2, contract_size=1, calc_mode=mode, currency_base="BTC", currency_margin="USD"
    )
    market = market_of(table_bars([30, 60], base=5_000_000, digits=2), coin, "BTCUSD")
    assert run(market, [LONG, FLAT]).deals["profit"].iloc[1] == profit


@pytest.mark.parametrize(
    ("terms", "margin"),
    [
        ({"calc_mode": "forex"}, 2),
        ({"calc_mode": "forex_no_leverage"}, 200),
        ({"calc_mode": "cfd", "currency_margin": "USD"}, 200),
        ({"calc_mode": "exch_stocks", "currency_margin": "USD", "margin_rate": 0.2}, 40),
        ({"calc_mode": "cfd_leverage", "currency_margin": "USD"}, 2),
        ({"calc_mode": "cfd_leverage", "currency_margin": "EUR"}, 2),
        ({"calc_mode": "cfd_index", "currency_margin": "USD", "tick_value_ratio": 0.5}, 100),
        ({"calc_mode": "cfd", "currency_margin": "USD", "margin_initial": 30}, 30),
    ],
)
def test_margin_follows_the_calculation_mode(terms, margin):
    specification = EURUSD.replace(contract_size=10, **terms)
    assert margin_cents_per_lot(specification, 100, np.array([20.0]), np.array([1.0])) == pytest.approx(
        100 * margin
    )


def test_doubled_costs_double_the_spread_the_commission_and_a_swap_charge():
    bars = table_bars([0, 0], list(pd.to_datetime(["2024-01-08 10:00", "2024-01-09 10:00"])))
    market = market_of(bars, EURUSD.replace(commission_entry=3.0))
    profits = [run(market.with_costs(factor), [LONG, FLAT]).statistics["net_profit"] for factor in (1, 2)]
    assert profits == [-0.2, -0.4]
