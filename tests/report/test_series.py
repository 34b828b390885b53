import base64
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from offline.report import series, trades
from offline.report.drawdowns import worst_drawdowns
from tests.markets import market_of, random_bars
from tests.report.conftest import UNLIMITED, market_along


@given(st.lists(st.one_of(*(st.integers(-(2**bits), 2**bits) for bits in (7, 15, 31, 45))), max_size=9))
def test_packing_loses_no_cent(cents):
    column = series.packed(np.array(cents) / 100, 0.01)
    steps = np.frombuffer(zlib.decompress(base64.b64decode(column["steps"])), column["type"])
    assert (column["first"] + steps.cumsum(dtype=float)).tolist() == cents


def test_the_worst_drawdowns_are_those_of_the_statistics(held_out):
    market, tested, _ = held_out
    found = worst_drawdowns(market, tested)
    assert found[0].amount == pytest.approx(tested.statistics["equity_drawdown_maximal"])
    assert found[-1].percent == pytest.approx(tested.statistics["equity_drawdown_relative_percent"])


def test_a_drawdown_has_its_peak_its_trough_and_its_recovery(trade):
    market = market_along([0, 0, -1000, 0, 50_000, 50_000, 49_500, 48_900, 49_000])
    tested = trade(market, np.tile([10, 0], (len(market), 1)), **UNLIMITED)
    in_money, in_percent = worst_drawdowns(market, tested)
    assert (in_money.amount, in_money.peak_time, in_money.trough_time) == (
        110,
        market.time(5),
        market.time(7),
    )
    assert in_money.recovery_time is None
    assert (in_percent.trough_time, in_percent.recovery_time) == (market.time(2), market.time(4))


def test_months_hours_and_weekdays_each_add_up_to_the_net_profit(held_out, manifest):
    market, tested, _ = held_out
    totals = [
        sum(each.profit for each in series.by_period(market, [tested], np.zeros(len(market)), "M").values())
    ]
    results = trades.net_results(market, manifest.rules, tested.deals)
    totals += [sum(period["profit"]) for period in series.habits(market, tested, [results]).values()]
    assert totals == pytest.approx([tested.statistics["net_profit"]] * 3)


def test_where_lots_follow_the_equity_a_month_is_in_percent_of_its_own_start(held_out, trade):
    market = held_out[0]
    tested = trade(market, risk_percent=2.0, risk_moves=5.0, **UNLIMITED)
    months = series.by_period(market, [tested], np.zeros(len(market)), "M")
    starts = tested.deposit + np.cumsum([0] + [each.profit for each in months.values()])
    assert [each.percent for each in months.values()] == pytest.approx(100 * np.diff(starts) / starts[:-1])


def test_habits_are_on_the_trading_clock_and_results_go_to_the_entry_hour(trade, manifest):
    market = market_of(random_bars(480), clock="utc")
    shorts = np.isin(market.bars["time"].dt.hour, (8, 9))
    tested = trade(market, np.column_stack([0 * shorts, shorts]))
    hours = series.habits(market, tested, [trades.net_results(market, manifest.rules, tested.deals)])["hour"]
    assert np.flatnonzero(hours["short"]).tolist() == np.flatnonzero(hours["profit"]).tolist() == [10]
    assert hours["short"][10] == 20
    assert not any(hours["long"])
