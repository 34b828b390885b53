"""Seeded random expressions against pandas, which shares no code with them."""

import operator
import random

import numpy as np
import pandas as pd
import pytest
import torch

from offline.features.compiled import Features
from offline.features.expression import parse
from offline.market.graph_input import graph_bars
from offline.model.runtime import decide, open_session
from tests.features.graphs import ACCOUNT, MARKET, OTHER, graph_of

BATCHES, BATCH, COMPARED_ROWS = 25, 8, 300
BARS = MARKET.bars
TRUE_RANGE = np.maximum(BARS["high"], BARS["close"].shift()) - np.minimum(BARS["low"], BARS["close"].shift())
NAMES = {
    **{name: BARS[name] for name in ("open", "high", "low", "close")},
    "volume": BARS["tick_volume"],
    "hour": BARS["time"].shift(-1).dt.hour,
    "weekday": BARS["time"].shift(-1).dt.day_of_week,
    "GBPUSD.close": OTHER.bars["close"],
}


def minus(x, y):
    return (x - y).mask(np.isclose(x, y, rtol=1e-9, atol=0), 0)


def over(x, y):
    return (x / y).mask(y == 0, 0)


def rsi(x, n):
    moves = minus(x, x.shift())
    gains, losses = ((way * moves).clip(lower=0).ewm(alpha=1 / n).mean() for way in (1, -1))
    return (100 * gains / (gains + losses)).mask(gains + losses == 0, 50)


OVER_BARS = {
    "sma": lambda x, n: x.rolling(n).apply(np.mean, raw=True),
    "std": lambda x, n: x.rolling(n).apply(lambda last: np.std(last - last[0]), raw=True),
    "highest": lambda x, n: x.rolling(n).max(),
    "lowest": lambda x, n: x.rolling(n).min(),
    "lag": lambda x, n: x.shift(n),
    "change": lambda x, n: over(minus(x, x.shift(n)), x.shift(n)),
}
# Ours forget old bars and those of pandas never do, which shows where a series rests for long.
RECURSIVE = {"ema": lambda x, n: x.ewm(span=n).mean(), "rsi": rsi}
ARITHMETIC = {"+": lambda x, y: minus(x, -y), "-": minus, "*": operator.mul, "/": over}
COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


def drawn(rng, table):
    return rng.choice(list(table.items()))


def leaf(rng):
    n, kind = rng.randint(1, 30), rng.random()
    if kind < 0.1:
        return f"atr({n})", TRUE_RANGE.rolling(n).mean()
    if kind < 0.35:
        name, function = drawn(rng, RECURSIVE)
        column = rng.choice(["open", "high", "low", "close", "volume", "GBPUSD.close"])
        return f"{name}({column}, {n})", function(NAMES[column], n)
    name, values = drawn(rng, NAMES)
    return name, values.astype(float)


def number(rng, depth):
    """A text and its values."""
    if not depth:
        return leaf(rng)
    text, x = (condition if rng.random() < 0.15 else number)(rng, depth - 1)
    kind = rng.random()
    if kind < 0.5:
        (name, function), n = drawn(rng, OVER_BARS), rng.randint(1, 40)
        return f"{name}({text}, {n})", function(x, n)
    if kind < 0.6:
        return rng.choice([(f"-({text})", -x), (f"abs({text})", x.abs())])
    other, y = number(rng, rng.randrange(depth))
    if kind < 0.7:
        return rng.choice(
            [(f"min({text}, {other})", np.minimum(x, y)), (f"max({text}, {other})", np.maximum(x, y))]
        )
    sign, function = drawn(rng, ARITHMETIC)
    return f"({text}) {sign} ({other})", function(x, y)


def condition(rng, depth):
    kind = rng.random()
    if depth and kind < 0.4:
        (text, x), (other, y) = condition(rng, depth - 1), condition(rng, depth - 1)
        return rng.choice(
            [
                (f"({text}) and ({other})", x * y),
                (f"({text}) or ({other})", np.maximum(x, y)),
                (f"not ({text})", 1 - x),
            ]
        )
    text, x = number(rng, depth)
    level, n = float(f"{x.median():.3g}"), rng.randint(1, 9)
    other, y = rng.choice([(level, pd.Series(level, x.index)), (f"lag({text}, {n})", x.shift(n))])
    sign, holds = drawn(rng, COMPARISONS)
    return f"({text}) {sign} {other}", holds(minus(x, y), 0).astype(float)


@pytest.mark.parametrize("seed", range(BATCHES))
def test_torch_and_the_graph_give_what_pandas_does_on_a_history_and_on_one_window(seed):
    rng = random.Random(seed)
    cases = [rng.choice([number, number, condition])(rng, rng.randint(1, 3)) for _ in range(BATCH)]
    features = Features(MARKET, ["GBPUSD.close", *(text for text, _ in cases)])
    bars = graph_bars(MARKET, features.window, features.context)
    session = open_session(graph_of(features, bars))
    in_torch = features(torch.from_numpy(bars)).numpy()[-COMPARED_ROWS:]
    np.testing.assert_array_equal(decide(session, bars, ACCOUNT)[-COMPARED_ROWS:, 0], in_torch)
    for back in range(1, 120, 7):
        window = bars[: len(bars) + 1 - back][-features.window :]
        np.testing.assert_array_equal(decide(session, window, ACCOUNT)[:, 0], in_torch[[-back]])

    for (text, values), ours in zip(cases, in_torch.T[1:], strict=True):
        # The market's last bar is the one about to open.
        expected = values.to_numpy()[:-1][-COMPARED_ROWS:]
        tolerance = 1e-6 * np.median(np.abs(expected)) + 1e-9
        np.testing.assert_allclose(ours, expected, rtol=1e-4, atol=tolerance, equal_nan=False, err_msg=text)
        alone = Features(MARKET, [text])
        assert alone(torch.from_numpy(bars[-alone.window :])).tolist() == [[ours[-1]]], text
        assert parse(parse(text).text).text == parse(text).text
