"""Against the terminal's exports, and against its recursive definitions."""

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from offline.features import calendar, indicators, series
from tests.markets import random_bars

WARM = 256
BARS = random_bars(700)
HIGH, LOW, CLOSE = (torch.tensor(BARS[name].to_numpy()) for name in ("high", "low", "close"))


def assert_same(ours, theirs, tolerance):
    np.testing.assert_allclose(ours.numpy()[WARM:], np.asarray(theirs)[WARM:], atol=tolerance, rtol=0)


def column(frame, word):
    return frame[next(name for name in frame if word in name.lower())].to_numpy().copy()


def test_rsi_matches_the_terminals_export(reference_data):
    export = pd.read_csv(reference_data / "indicators" / "eurusd_m1_rsi14_5000.csv")
    assert_same(indicators.rsi(torch.tensor(column(export, "close"))), column(export, "rsi"), 0.0052)


def test_rsi_and_the_moving_average_match_the_export_of_an_index(reference_data):
    export = pd.read_csv(reference_data / "indicators" / "nasdaq_h1_sma50_rsi13.csv")[::-1]
    close = torch.tensor(export.iloc[:, 1].to_numpy().copy())
    assert_same(indicators.rsi(close, 13), column(export, "rsi"), 0.0502)
    assert_same(series.means(close, [50])[:, 0], column(export, "sma"), 0.0502)


def test_atr_is_a_simple_mean_of_the_true_range():
    before = BARS["close"].shift()
    true_range = np.maximum(BARS["high"], before) - np.minimum(BARS["low"], before)
    assert_same(indicators.atr(HIGH, LOW, CLOSE), true_range.rolling(14).mean(), 1e-9)


def test_macds_signal_is_a_simple_mean_of_the_difference_of_exponential_averages():
    fast, slow = (BARS["close"].ewm(span=span, adjust=False).mean() for span in (12, 26))
    main, signal = indicators.macd(CLOSE)
    assert_same(main, fast - slow, 2e-8)
    assert_same(signal, (fast - slow).rolling(9).mean(), 2e-8)


def test_cci_uses_the_mean_absolute_deviation_of_the_typical_price():
    typical = BARS[["high", "low", "close"]].mean(axis=1)
    expected = typical.rolling(14).apply(
        lambda last: (last[-1] - last.mean()) / (0.015 * np.abs(last - last.mean()).mean()), raw=True
    )
    assert_same(indicators.cci(HIGH, LOW, CLOSE), expected, 1e-3)


def test_without_movement_rsi_is_fifty_and_cci_zero():
    still = torch.full((300,), 1.1, dtype=torch.float64)
    assert (indicators.rsi(still)[-1], indicators.cci(still, still, still)[-1]) == (50, 0)


@pytest.mark.parametrize("day", ["1971-01-01", "2000-02-29", "2024-02-29", "2024-03-01", "2099-12-31"])
@given(seconds=st.integers(-2 * 10**7, 86_399))
def test_calendar_fields_agree_with_pandas(day, seconds):
    time = pd.Timestamp(day) + pd.Timedelta(seconds=seconds)
    stamp = torch.tensor([time.timestamp()], dtype=torch.float64)
    fields = (calendar.hour(stamp), calendar.weekday(stamp), *calendar.month_and_day(stamp))
    assert [int(field) for field in fields] == [time.hour, time.day_of_week, time.month, time.day]
