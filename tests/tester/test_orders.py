import pandas as pd
import pytest

from offline.core.errors import UserError
from tests.markets import market_of
from tests.tester.tables import FLAT, deals, run, table_bars, trade

LONG, SHORT = (1, 0), (0, 1)


def test_a_long_buys_at_the_ask_and_sells_at_the_bid():
    assert deals(trade([0, 50], [LONG, FLAT])) == [
        (0, "buy", "in", 0.01, 10, 0),
        (1, "sell", "out", 0.01, 50, 0.4),
    ]


def test_a_short_sells_at_the_bid_and_buys_at_the_ask():
    assert deals(trade([0, -50], [SHORT, FLAT])) == [
        (0, "sell", "in", 0.01, 0, 0),
        (1, "buy", "out", 0.01, -40, 0.4),
    ]


def test_equity_values_longs_at_the_bid_and_shorts_at_the_ask():
    equity = trade([0, 30], [(2, 1), (2, 1)]).equity
    assert equity["equity"].tolist() == [9999.7, 10000.0]
    assert equity.iloc[0][["balance", "long_lots", "short_lots"]].tolist() == [10000, 0.02, 0.01]


def test_hedging_closes_the_oldest_first_and_the_last_in_part():
    assert deals(trade([0, 10, 40, 40], [LONG, (4, 0), (2, 0), FLAT]), "position")[2:] == [
        (2, "sell", "out", 0.01, 40, 0.3, 1),
        (2, "sell", "out", 0.01, 40, 0.2, 2),
        (3, "sell", "out", 0.02, 40, 0.4, 2),
    ]


def test_hedging_closes_before_it_opens():
    assert [deal[1:3] for deal in deals(trade([0, 0], [LONG, SHORT]))[1:3]] == [
        ("sell", "out"),
        ("sell", "in"),
    ]


def test_a_target_is_clipped_to_the_largest_position():
    assert deals(trade([0, 0], [(9, 0), (9, 0)], max_position=0.03))[0][3] == 0.03


def test_netting_averages_the_price_of_an_addition():
    assert deals(trade([0, 30, 100], [LONG, (3, 0), FLAT], account="netting"))[2:] == [
        (2, "sell", "out", 0.03, 100, 2.1)
    ]


def test_netting_trades_only_the_net_of_a_target():
    assert deals(trade([0, 0], [(3, 1), FLAT], account="netting"))[0] == (0, "buy", "in", 0.02, 10, 0)


def test_a_netting_reversal_is_one_deal_with_both_commissions():
    terms = {"commission_entry": 3.0, "commission_exit": 2.0}
    reversal = deals(trade([0, 50, 0], [LONG, (0, 2), FLAT], terms=terms, account="netting"), "commission")[1]
    assert reversal == (1, "sell", "in/out", 0.03, 50, 0.4, -0.08)


def test_everything_closes_when_the_oldest_position_reaches_its_lifetime():
    lots = trade([0] * 5, [LONG, (1, 1), (1, 1), (1, 1), (1, 1)], lifetime_bars=3).equity
    assert (lots["long_lots"] + lots["short_lots"]).tolist() == [0.01, 0.02, 0.02, 0, 0.02]


@pytest.mark.parametrize(
    ("clock", "first"),
    [("ny+7", "2024-01-09 23:00"), ("utc", "2024-01-09 21:00"), ("utc", "2024-07-09 20:00")],
)
def test_no_order_is_placed_at_the_two_opens_of_the_rollover(clock, first):
    times = list(pd.date_range(first, periods=4, freq="h"))
    assert [deal[0] for deal in deals(trade([0] * 4, [LONG, FLAT, FLAT, FLAT], times, clock=clock))] == [0, 3]


def test_a_forced_close_waits_for_the_end_of_the_rollover():
    times = ["2024-01-09 23:00", "2024-01-10 00:00", "2024-01-10 01:00", "2024-01-10 02:00"]
    assert deals(trade([0] * 4, [LONG] * 4, times, lifetime_bars=1), "comment")[1][::6] == (3, "")


def test_daily_bars_pay_a_surcharge_instead():
    result = trade([0, 0], [LONG, FLAT], ["2024-01-09", "2024-01-10"], timeframe="D1")
    assert deals(result)[0] == (0, "buy", "in", 0.01, 40, 0)


def test_no_order_is_placed_outside_the_brokers_sessions():
    assert deals(trade([0] * 3, [LONG] * 3, terms={"sessions": ("tuesday 11:30-20:00",)}))[0][0] == 1


def test_the_weekend_setting_closes_on_friday_evening():
    times = ["2024-01-12 21:00", "2024-01-12 22:00", "2024-01-12 23:00", "2024-01-15 02:00"]
    assert trade([0] * 4, [LONG] * 4, times, close_before_weekend=True).equity["long_lots"].tolist() == [
        0.01,
        0,
        0,
        0.01,
    ]


def test_the_end_of_a_test_closes_at_the_last_close_newest_first():
    result = trade([0, (0, 70, 0, 70)], [LONG, (1, 1)])
    assert deals(result, "comment")[2:] == [
        (1, "buy", "out", 0.01, 80, -0.8, "end of test"),
        (1, "sell", "out", 0.01, 70, 0.6, "end of test"),
    ]


def test_an_order_without_the_margin_is_refused_whole():
    # A unit takes 11.00 at 1:100.
    result = trade([0, 0, 0], [(3, 0), (3, 0), (2, 0)], deposit=30)
    assert result.equity["long_lots"].tolist() == [0, 0, 0.02]
    assert (result.refused_orders, result.held_back_orders) == (2, 0)
    assert result.notes == ("2 opening orders were refused for lack of margin.",)


def test_a_reversal_without_the_margin_leaves_the_position():
    result = trade([0, 0], [LONG, (0, 3)], deposit=30, account="netting")
    assert result.equity["long_lots"].tolist() == [0.01, 0.01]
    assert result.refused_orders == 1


@pytest.mark.parametrize("account", ["hedging", "netting"])
def test_a_spread_over_the_limit_opens_and_adds_nothing_and_closes_go_on(account):
    targets = [(2, 0), (2, 0), (3, 0), (1, 0), (0, 2), (0, 2)]
    result = trade([0] * 6, targets, spread=[31, 30, 31, 31, 31, 30], max_spread_points=30, account=account)
    assert result.equity["long_lots"].tolist() == [0, 0.02, 0.02, 0.01, 0, 0]
    assert result.equity["short_lots"].tolist() == [0, 0, 0, 0, 0, 0.02]
    assert (result.held_back_orders, result.refused_orders, result.notes) == (3, 0, ())


def test_doubled_costs_are_paid_and_not_escaped_through_the_spread_limit():
    market = market_of(table_bars([0, 0], spread=20)).with_costs(2)
    assert run(market, [LONG, FLAT], max_spread_points=30).statistics["net_profit"] == -0.4


@pytest.mark.parametrize(
    ("terms", "needed"),
    [
        ({"margin_hedged": 100_000}, 55),
        ({"margin_hedged": 50_000}, 44),
        ({"margin_hedged": 0}, 33),
        ({"margin_hedged": 0, "margin_hedged_use_leg": True}, 55),
    ],
)
def test_covered_volume_is_charged_at_the_hedged_size(terms, needed):
    # Two longs and five shorts: 33 for the three uncovered units, and up to 22 for the two covered.
    for deposit, lots in ((needed - 1, 0), (needed + 1, 0.05)):
        assert (
            trade([0, 0], [(2, 0), (2, 5)], terms=terms, deposit=deposit).equity["short_lots"].iloc[1] == lots
        )


@pytest.mark.parametrize("name", ["calc_mode", "swap_mode"])
def test_a_mode_that_is_not_modelled_is_refused_by_name(name):
    with pytest.raises(UserError, match=f"{name} 'exotic'"):
        trade([0, 0], [FLAT, FLAT], terms={name: "exotic"})
