import base64
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from offline.judge.runs import bar_profits
from offline.report import series, trades
from tests.markets import market_of, random_bars


@given(st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=300), st.integers(1, 20))
def test_thinning_keeps_the_ends_and_the_extremes(values, buckets):
    kept = series.extremes(np.array(values), buckets)
    assert {0, len(values) - 1, np.argmin(values), np.argmax(values)} <= set(kept)
    assert len(kept) <= 2 * buckets + 2
    assert (np.diff(kept) > 0).all()


def test_thinned_curves_keep_every_lone_spike_at_its_time():
    times, up, down = np.arange(100_000).astype("datetime64[ms]"), np.zeros(100_000), np.zeros(100_000)
    up[[123, 54_321]], down[54_322] = (5, 9), -7
    thinned = series.curves(times, up=up, down=down)
    points = set(zip(thinned["times"], thinned["up"], thinned["down"], strict=True))
    assert {(123, 5, 0), (54_321, 9, 0), (54_322, 0, -7)} <= points
    assert len(points) < 3000


@given(st.lists(st.one_of(*(st.integers(-(2**bits), 2**bits) for bits in (7, 15, 31, 45))), max_size=9))
def test_packing_loses_no_cent(cents):
    column = series.packed(np.array(cents) / 100, 0.01)
    steps = np.frombuffer(zlib.decompress(base64.b64decode(column["steps"])), column["type"])
    assert (column["first"] + steps.cumsum(dtype=float)).tolist() == cents


def test_the_drawdown_curve_reaches_the_statistics_figure(held_out):
    tested = held_out[1]
    curve = series.drawdown_percent(series.closed_equity(tested), tested.deposit)
    assert -curve.min() == pytest.approx(tested.statistics["equity_drawdown_relative_percent"])


def test_months_hours_and_weekdays_each_add_up_to_the_net_profit(held_out, manifest):
    market, tested, _ = held_out
    years = series.monthly(market, bar_profits(tested), np.zeros(len(market)))
    totals = [sum(month["profit"] for months in years.values() for month in months.values())]
    results = trades.net_results(market, manifest.rules, tested.deals)
    totals += [sum(period["profit"]) for period in series.habits(market, tested, results).values()]
    assert totals == pytest.approx([tested.statistics["net_profit"]] * 3)


def test_habits_are_on_the_trading_clock_and_results_go_to_the_entry_hour(trade, manifest):
    market = market_of(random_bars(480), clock="utc")
    shorts = np.isin(market.bars["time"].dt.hour, (8, 9))
    tested = trade(market, np.column_stack([0 * shorts, shorts]))
    hours = series.habits(market, tested, trades.net_results(market, manifest.rules, tested.deals))["hour"]
    assert np.flatnonzero(hours["short"]).tolist() == [10, 11]
    assert np.flatnonzero(hours["profit"]).tolist() == np.flatnonzero(hours["trades"]).tolist() == [10]
    assert not any(hours["long"])
