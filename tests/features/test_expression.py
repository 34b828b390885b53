import random

import numpy as np
import pandas as pd
import pytest
import torch

from offline.core.errors import UserError
from offline.features.compiled import Features
from offline.features.expression import parse
from offline.market.graph_input import graph_bars
from tests.features.graphs import MARKET
from tests.markets import market_of, random_bars


def values(text, market=MARKET):
    features = Features(market, [text])
    return features(torch.from_numpy(graph_bars(market, features.window, features.context)))[:, 0].numpy()


@pytest.mark.parametrize(
    ("text", "canonical", "window", "context"),
    [
        ("  close>sma( (close),20.0 )\n", "close > sma(close, 20)", 20, ()),
        (
            "lag(highest(high, 10), 5)\nand +1e1 < hour() < 0x10",
            "lag(highest(high, 10), 5) and 10 < hour < 16",
            15,
            (),
        ),
        ("close - (open - 0.50)", "close - (open - 0.5)", 1, ()),
        ("(-2) ** atr(14)", "(-2) ** atr(14)", 15, ()),
        ("'GBPUSD'.close / lag(GBPUSD.close, 3)", "GBPUSD.close / lag(GBPUSD.close, 3)", 4, ("GBPUSD",)),
        ('US30.cash.close > "#AAPL".close', "'US30.cash'.close > '#AAPL'.close", 1, ("US30.cash", "#AAPL")),
    ],
)
def test_an_expression_knows_its_canonical_text_its_window_and_its_symbols(text, canonical, window, context):
    expression = parse(text)
    assert (expression.text, expression.window, expression.context) == (canonical, window, context)
    assert parse(canonical) == expression


@pytest.mark.parametrize(
    ("text", "flips"),
    [
        ("close - sma(close, 5)", True),
        ("-move(3) / std(close, 9)", True),
        ("close", False),
        ("high - close", False),
    ],
)
def test_an_expression_knows_whether_it_flips(text, flips):
    assert parse(text).flips == flips


@pytest.mark.parametrize(
    ("text", "marked", "cause"),
    [
        ("close > smaa(close, 20)", "smaa", "Did you mean sma(x, n)?"),
        ("Close > open", "Close", "Did you mean close?"),
        ("'Köln'.close > xyzzy", "xyzzy", "unknown"),
        ("lag(close, -1) > close", "-1", "looks ahead"),
        ("move(-3)", "-3", "looks ahead"),
        ("sma(close, 0)", "0", "whole number from 1 to 4,000"),
        ("sma(close, 2.5)", "2.5", "whole number"),
        ("sma(close, 1e999)", "1e999", "whole number"),
        ("sma(close, hour)", "hour", "whole number"),
        ("bar_hour_is(24)", "24", "from 0 to 23"),
        ("1 + sma(close)", "sma(close)", "sma(x, n)"),
        ("1 + atr", "atr", "atr(n)"),
        ("sma(close, n=5)", "n=5", "in order"),
        ("1 + lag(sma(close, 3000), 1001)", "lag(sma(close, 3000), 1001)", "4,001 closed bars"),
        ("ema(close, 1000)", "ema(close, 1000)", "the limit is 4,000"),
        ("close > 1e999", "1e999", "below"),
        ("GBPUSD.high > 1", "GBPUSD.high", "GBPUSD.close"),
        ("close.mean", "close.mean", "another symbol"),
        ("close[1] > 1", "close[1]", "lag(x, n)"),
        ("(hour > 1) & (hour < 5)", "(hour > 1) & (hour < 5)", "`and`"),
        ("hour == 8 or 9", "9", "no condition"),
        ("hour in (8, 9)", "(8, 9)", "Only numbers"),
        ("hour = 8", "=", "`==`"),
        ("sma(close, 20", "(", "never closed"),
        ("close > 1 # why\nand hour < 5", "#", "quotes"),
        ("close\0", "?", "cannot be used"),
        ("close > 'open'", "'open'", "Only numbers"),
        ("open('file').read()", "open('file').read()", "Only numbers"),
        ("1 + (lambda: 1)", "lambda: 1", "Only numbers"),
    ],
)
def test_a_fault_is_named_and_pointed_at(text, marked, cause):
    with pytest.raises(UserError) as caught:
        parse(text)
    message, shown, marks = str(caught.value).splitlines()
    assert cause in message
    assert shown[marks.index("^") : len(marks)] == marked


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" ", "empty"),
        ("close + " * 100_000, "longer than 1,000"),
        ("-" * 999 + "1", "more than 40 deep"),
        ("abs(" * 41 + "1" + ")" * 41, "more than 40 deep"),
        ("1" + "+1" * 499, "more than 40 deep"),
        ("(" * 499 + "1" + ")" * 499, "nested"),
        ("9" * 999, "below"),
        ("1" + "<1" * 499, "longer than 1,000"),
    ],
    ids=lambda value: value[:12],
)
def test_too_much_gets_a_short_message(text, cause):
    with pytest.raises(UserError, match=cause) as caught:
        parse(text)
    assert len(str(caught.value)) < 300


def test_shared_parts_do_not_multiply_the_work():
    assert values("0 <= (" * 35 + "close > 0" + ") <= 1" * 35).all()


def test_any_jumble_of_words_is_refused_or_gives_numbers():
    words = "close hour atr sma( lag( log( abs( X . , , ( ) ) ) 0 2 2 1e29 True - + * ** / % < == and not ' [ ] if"
    rng, accepted = random.Random(0), 0
    for _ in range(6000):
        text = " ".join(rng.choices(words.split(), k=rng.randint(1, 6)))
        try:
            expression = parse(text)
        except UserError:
            continue
        accepted += 1
        assert parse(expression.text) == expression
        assert np.isfinite(values(text)).all(), text
    assert accepted > 100


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-7 // 2", -4),
        ("-7 % 3", 2),
        ("0.3 // 0.1", 3),
        ("2 ** 3 - 1 / 4", 7.75),
        ("1 < 2 < 2", 0),
        ("1 < 2 <= 2", 1),
        ("1.1005 - 1.1 >= 0.0005 >= 1.1005 - 1.1", 1),
        ("close / 0 + close % 0 + log(0) + log(-1) + (-1) ** 0.5 + 10 ** 99", 0),
        ("std(1.1, 7)", 0),
        ("rsi(1.1, 7)", 50),
    ],
)
def test_arithmetic_is_pythons_but_ignores_rounding_and_gives_zero_for_no_number(text, expected):
    assert set(values(text)) == {expected}


@pytest.mark.parametrize("level", [110_000, 4_000_000])
def test_rounding_decides_no_tie_between_prices(level):
    moves = np.random.default_rng(0).integers(-2, 3, 500)
    points = pd.Series(level + moves.cumsum())
    prices = {"open": points - moves, "close": points}
    prices |= {"high": np.maximum(*prices.values()) + 1, "low": np.minimum(*prices.values()) - 1}
    market = market_of(random_bars(500).assign(**{name: each / 1e5 for name, each in prices.items()}))
    opens, closes = (pd.Series(market.points(name)) for name in ("open", "close"))
    above_mean = np.sign(3 * closes - closes.rolling(3).sum())[2:-1]
    np.testing.assert_array_equal(
        values("(close > sma(close, 3)) - (close < sma(close, 3))", market), above_mean
    )
    np.testing.assert_array_equal(values("close - open == 0.00001", market), (closes - opens)[:-1] == 1)


@pytest.mark.parametrize(
    ("timeframe", "step", "session"),
    [
        ("H1", "h", ("00:00", "23:59")),
        ("M5", "5min", ("16:30", "22:50")),
        ("H4", "4h", ("00:00", "23:59")),
        ("D1", "D", ("00:00", "23:59")),
    ],
)
def test_hour_and_weekday_are_the_next_bars_across_nights_and_weekends(timeframe, step, session):
    times = pd.date_range("2021-01-04", "2021-02-20", freq=step)
    times = times[times.indexer_between_time(*session)]
    times = times[times.day_of_week < 5].delete(9)  # one missing bar is no habit
    market = market_of(random_bars(len(times)).assign(time=times), timeframe=timeframe)
    expected = (100 * times.day_of_week + times.hour)[1:]
    assert np.flatnonzero(values("100 * weekday + hour", market) != expected).tolist() in ([], [8])
