import json
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from offline.judge.runs import bar_profits, by_day
from offline.tester.statistics import summarise
from tests.markets import market_of, random_bars
from tests.tester.tables import run

COLUMNS = ["type", "direction", "commission", "swap", "profit"]


def longs(*profits, commission=0.0):
    rows = [[("buy", "in", commission, 0, 0), ("sell", "out", 0, 0, profit)] for profit in profits]
    return pd.DataFrame([deal for trade in rows for deal in trade], columns=COLUMNS)


def equity_of(values, bars_a_day=1):
    return pd.DataFrame({"day": np.arange(len(values)) // bars_a_day, "equity": values})


def test_entry_commission_is_a_gross_loss_but_no_part_of_a_trade():
    figures = summarise(longs(10, -4, commission=-1), 1000)
    assert (figures["gross_profit"], figures["gross_loss"], figures["net_profit"]) == (10, -6, 4)
    assert (figures["average_loss_trade"], figures["largest_loss_trade"]) == (-4, -4)
    assert (figures["trades"], figures["deals"], figures["expected_payoff"]) == (2, 4, 2)
    assert figures["profit_factor"] == pytest.approx(10 / 6)


def test_a_result_of_zero_is_a_win_even_if_doubles_make_it_negative():
    deals = pd.DataFrame([("buy", "out", -0.1, -0.2, 0.3), ("buy", "out", 0, 0, -1)], columns=COLUMNS)
    figures = summarise(deals, 1000)
    assert (figures["profit_trades_percent"], figures["short_trades"], figures["long_trades"]) == (50, 2, 0)


def test_a_reversal_is_a_trade_of_the_side_it_closes():
    deals = pd.DataFrame(
        [("buy", "in", 0, 0, 0), ("sell", "in/out", 0, 0, 5), ("buy", "out", 0, 0, -2)], columns=COLUMNS
    )
    figures = summarise(deals, 1000)
    assert (figures["long_trades_won_percent"], figures["short_trades_won_percent"], figures["trades"]) == (
        100,
        0,
        2,
    )


def test_maximal_drawdown_is_the_largest_in_money_and_relative_in_percent():
    figures = summarise(longs(-50, 950, -100), 100)
    assert figures["balance_drawdown_absolute"] == 50
    assert (figures["balance_drawdown_maximal"], figures["balance_drawdown_maximal_percent"]) == (100, 10)
    assert (figures["balance_drawdown_relative"], figures["balance_drawdown_relative_percent"]) == (50, 50)


def test_of_equally_long_streaks_the_one_with_more_money_is_shown():
    figures = summarise(longs(1, 1, -1, 2, 3, -1, -2, 9, -7), 1000)
    assert (figures["maximum_consecutive_wins"], figures["maximum_consecutive_wins_money"]) == (2, 5)
    assert (figures["maximal_consecutive_profit"], figures["maximal_consecutive_profit_count"]) == (9, 1)
    assert (figures["maximum_consecutive_losses_money"], figures["maximal_consecutive_loss"]) == (-3, -7)
    assert (figures["average_consecutive_wins"], figures["average_consecutive_losses"]) == (2, 1)


def test_a_withdrawal_is_neither_a_loss_nor_a_drawdown():
    deals = longs(10, 5)
    deals.loc[1.5] = ("balance", "", 0, 0, -500)
    assert summarise(deals.sort_index(), 1000) == summarise(longs(10, 5), 1000)


def test_a_ruined_account_counts_as_ending_at_one_in_ghpr():
    assert summarise(longs(-50, -60), 100)["ghpr"] == pytest.approx(0.1)


def test_recovery_factor_divides_by_the_drawdown_of_equity():
    figures = summarise(longs(30), 1000, equity_of([1000, 1020, 960, 1030]))
    assert (figures["equity_drawdown_maximal"], figures["equity_drawdown_absolute"]) == (60, 40)
    assert (figures["recovery_factor"], figures["balance_drawdown_maximal"]) == (0.5, 0)


def test_our_sharpe_ratio_is_of_days_whatever_the_timeframe():
    changes = np.tile([3.0, -1.0], 50)
    expected = changes.mean() / changes.std(ddof=1) * math.sqrt(365.25)
    for bars in (1, 24):
        at_each_open = (1000 + changes.cumsum() - changes).repeat(bars)
        equity = equity_of(at_each_open, bars)
        assert summarise(longs(100), 1000, equity)["our_sharpe_ratio"] == pytest.approx(expected)


def test_a_day_is_the_trading_clocks_whatever_the_sources():
    bars = random_bars(400)
    in_utc = bars.assign(time=bars["time"] - pd.Timedelta(hours=2))  # Sunday evening is no day of its own
    markets = market_of(bars), market_of(in_utc, clock="utc")
    results = [run(market, [(1, 0)] * 400) for market in markets]
    daily = by_day(markets[1], bar_profits(results[1]))
    expected = daily.mean() / daily.std(ddof=1) * math.sqrt(17 / 23 * 365.25)
    assert [result.statistics["our_sharpe_ratio"] for result in results] == pytest.approx([expected] * 2)


def test_without_deals_everything_but_the_deposit_is_zero():
    figures = summarise(longs(), 1000, equity_of([1000, 1000]))
    assert {name: value for name, value in figures.items() if value} == {"initial_deposit": 1000}


@given(st.lists(st.integers(-90_000, 90_000), max_size=30))
def test_the_figures_add_up_and_are_plain_json(cents):
    figures = summarise(longs(*(amount / 100 for amount in cents)), 1000)
    assert json.loads(json.dumps(figures, allow_nan=False)) == figures
    assert (
        figures["net_profit"] == sum(cents) / 100 == round(figures["gross_profit"] + figures["gross_loss"], 2)
    )
    assert figures["profit_trades"] + figures["loss_trades"] == len(cents)
    assert figures["balance_drawdown_maximal"] >= max(
        figures["balance_drawdown_absolute"], -figures["largest_loss_trade"]
    )
