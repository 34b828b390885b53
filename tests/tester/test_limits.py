"""The loss limits in a backtest. The deposit is 100, and a point costs a unit one cent."""

import pytest

from tests.tester.tables import deals, trade

LONG, SHORT = (1, 0), (0, 1)
DAILY = {"deposit": 100, "max_daily_loss_percent": 4}


def closes(result):
    return [(deal[0], *deal[4:]) for deal in deals(result, "comment") if deal[2] == "out"]


def test_the_daily_loss_limit_keeps_the_account_flat_until_the_next_day():
    times = ["2024-01-09 10:00", "2024-01-09 11:00", "2024-01-09 12:00", "2024-01-10 10:00"]
    result = trade([0, -490, -490, -490], [LONG] * 4, times, deposit=100, max_daily_loss_percent=5)
    assert result.equity["long_lots"].tolist() == [0.01, 0, 0, 0.01]


def test_the_drawdown_limit_counts_from_the_peak_and_is_final():
    times = ["2024-01-09 10:00", "2024-01-09 11:00", "2024-01-09 12:00", "2024-01-10 10:00"]
    result = trade([0, 1010, 440, 440], [LONG] * 4, times, deposit=100, max_drawdown_percent=5)
    assert result.equity["long_lots"].tolist() == [0.01, 0.01, 0, 0]
    assert "drawdown limit" in result.notes[0]


@pytest.mark.parametrize(
    ("target", "bar", "price"), [(LONG, (0, 0, -900, 0), -390), (SHORT, (0, 900, 0, 0), 400)]
)
def test_a_limit_closes_within_the_bar_where_it_is_reached_although_the_bar_recovers(target, bar, price):
    result = trade([0, bar, 0], [target] * 3, **DAILY)
    assert closes(result) == [(1, price, -4, "loss limit")]


def test_a_bar_that_stays_a_point_short_of_the_limit_closes_nothing():
    assert closes(trade([0, (0, 0, -389, 0)], [LONG] * 2, **DAILY))[0][3] == "end of test"


def test_a_gap_past_the_limit_closes_at_the_open():
    assert closes(trade([0, -900], [LONG] * 2, **DAILY)) == [(1, -900, -9.1, "")]


def test_a_limit_closes_at_the_rollover():
    times = ["2024-01-09 23:00", "2024-01-10 00:00", "2024-01-10 01:00"]
    terms = {"swap_mode": "disabled"}
    for prices, closed in (([10, (10, 10, -900, 0), 0], (1, -390)), ([10, 10, -900], (2, -900))):
        assert closes(trade(prices, [LONG] * 3, times, terms=terms, **DAILY))[0][:2] == closed


def test_a_limit_reached_outside_the_sessions_closes_when_they_resume():
    sessions = {"sessions": ("tuesday 10:00-11:00", "tuesday 12:00-20:00")}
    result = trade([0, (0, 0, -900, 0), -50, 0], [LONG] * 4, terms=sessions, **DAILY)
    assert closes(result) == [(2, -50, -0.6, "")]


def test_stops_on_the_way_fill_first_and_a_stop_that_comes_first_prevents_the_limit():
    prices, targets = [100, 0, (0, 0, -900, 0)], [LONG, (2, 0), (2, 0)]
    assert closes(trade(prices, targets, stop_loss_percent=0.2, **DAILY)) == [
        (2, -110, -2.2, "sl"),
        (2, -170, -1.8, "loss limit"),
    ]
    assert [deal[3] for deal in closes(trade(prices, targets, stop_loss_percent=0.15, **DAILY))] == ["sl"] * 2


def test_a_hedged_account_reaches_the_limit_on_the_way_although_the_extreme_is_a_gain():
    # Past the longs' stop at -210 the short would win everything back.
    result = trade([0, (0, 0, -2000, 0)], [(3, 1)] * 2, stop_loss_percent=0.2, **DAILY)
    assert closes(result) == [(1, -180, -5.7, "loss limit"), (1, -170, 1.7, "loss limit")]


def test_a_bar_that_reaches_the_limit_and_the_take_profit_is_a_loss():
    assert closes(trade([(0, 900, -900, 0)], [LONG], take_profit_percent=0.2, **DAILY))[0][2] == -4


@pytest.mark.parametrize(("low", "price"), [(0, 460), (-900, -490)])
def test_the_peak_counts_within_the_bar_but_never_softens_its_fall(low, price):
    result = trade([(0, 1010, low, 1010)], [LONG], deposit=100, max_drawdown_percent=5)
    assert closes(result)[0][1] == price
    assert "drawdown limit" in result.notes[0]


def test_a_high_raises_the_peak_before_the_bars_stop_fills():
    limits = {"deposit": 100, "stop_loss_percent": 0.3}
    prices = [(0, 610, -400, 0), 0]
    result = trade(prices, [LONG] * 2, max_drawdown_percent=8, **limits)
    assert (closes(result), result.halted) == ([(0, -238, -2.48, "loss limit")], True)
    result = trade(prices, [LONG] * 2, max_drawdown_percent=10, **limits)
    assert (closes(result)[0][3], result.peak_equity, result.halted) == ("sl", 106, False)


def test_a_limit_that_an_orders_own_costs_reach_closes_at_the_open_although_the_bar_rises():
    result = trade([(0, 500, 0, 500)], [LONG], deposit=100, max_daily_loss_percent=0.05)
    assert closes(result) == [(0, 0, -0.1, "loss limit")]


def test_a_hedge_that_its_stop_has_closed_prevents_no_stop_out():
    result = trade([(0, 1200, -900, 0)], [(2, 1)], deposit=25, stop_loss_percent=1)
    assert [(deal[1], deal[3]) for deal in closes(result)] == [(1100, "sl"), (-900, "so")]


def test_a_stop_out_that_comes_before_the_limit_is_not_softened():
    result = trade([(0, 0, -1900, 0)], [LONG], deposit=20, max_drawdown_percent=80)
    assert closes(result) == [(0, -1900, -19.1, "so")]
