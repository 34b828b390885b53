"""What the table says of each function is true. A new entry is tested here without a change."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch

from offline.core import contract
from offline.core.errors import UserError
from offline.features import market_state, table
from offline.features.compiled import Features
from offline.features.expression import parse
from offline.features.function import Mirror
from offline.features.table import FUNCTIONS
from offline.market.graph_input import graph_bars
from offline.model.runtime import decide, open_session
from tests.features.graphs import ACCOUNT, MARKET, graph_of

PAGE = (Path(__file__).parents[2] / "docs" / "expressions.md").read_text("utf-8")
BARS = graph_bars(MARKET, 1, ["GBPUSD"])
OPERATIONS = [
    *(
        f"close {sign} open"
        for sign in ("+", "-", "*", "/", "//", "%", "**", "<", "<=", ">", ">=", "==", "!=")
    ),
    "not -body > 0 and hour > 3 or GBPUSD.close > 1.3",
    "move(2) * move(3) - wicks(2) / volatility(4)",
    "-(close + gap - sma(open, 3)) + macd",
]
RUN_GRAPH = """
import sys, numpy, onnxruntime
assert onnxruntime.__version__.startswith("1.15")
session = onnxruntime.InferenceSession("graph.onnx", providers=["CPUExecutionProvider"])
numpy.save("values.npy", session.run(None, dict(numpy.load("inputs.npz")))[0][:, 0])
"""


def calls(name, series="close"):
    """With its smallest whole number, a middling one, and one beyond the 240 bars of the usual move."""
    function = FUNCTIONS[name]
    if not function.takes_number:
        return [f"{name}({', '.join([series] * len(function.parameters))})"]
    arguments = f"{series}, " * (len(function.parameters) - 1)
    numbers = [
        n for n in (function.numbers[0], 6, 250) if n in function.numbers and function.rows_read(n) < 1000
    ]
    return [f"{name}({arguments}{n})" for n in numbers]


def values(texts, bars=BARS, rows=400):
    return Features(MARKET, texts)(torch.from_numpy(bars)).numpy()[-rows:]


def assert_close(ours, expected, text=""):
    np.testing.assert_allclose(ours, expected, rtol=2e-5, atol=2e-5, equal_nan=False, err_msg=text)


EVERYTHING = [*(text for name in FUNCTIONS for text in calls(name)), *OPERATIONS]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_its_window_alone_gives_what_a_history_and_a_batch_give(name):
    for text, whole in zip(calls(name), values(calls(name)).T, strict=True):
        features = Features(MARKET, [text])
        for back in range(1, 60, 5):
            window = BARS[: len(BARS) + 1 - back][-features.window :]
            assert_close(features(torch.from_numpy(window)), [[whole[-back]]], text)


def test_what_is_said_to_flip_or_to_stay_does_so_when_the_chart_is_turned_over():
    turned, axis = BARS.copy(), 2.4  # a multiple of every round number tried
    prices = [contract.OPEN, contract.HIGH, contract.LOW, contract.CLOSE]
    turned[:, prices] = axis - BARS[:, [contract.OPEN, contract.LOW, contract.HIGH, contract.CLOSE]]
    texts = [text for series in ("body", "volume") for name in FUNCTIONS for text in calls(name, series)]
    texts = list(dict.fromkeys([*EVERYTHING, *texts]))
    for text, upright, upside_down in zip(texts, values(texts).T, values(texts, turned).T, strict=True):
        expected = {Mirror.FLIPS: -upright, Mirror.STAYS: upright, Mirror.PRICE: axis - upright}
        if parse(text).mirror in expected:
            assert_close(upside_down, expected[parse(text).mirror], text)


@pytest.fixture(scope="module")
def graph():
    return graph_of(Features(MARKET, EVERYTHING), BARS)


def test_the_graph_gives_what_torch_does(graph):
    assert_close(decide(open_session(graph), BARS, ACCOUNT)[-400:, 0], values(EVERYTHING))


def test_an_old_runtime_gives_it_too(graph, tmp_path):
    python = os.environ.get("GOEXPLORE_OLD_RUNTIME")
    if not python:
        pytest.skip("GOEXPLORE_OLD_RUNTIME does not name a Python with onnxruntime 1.15")
    (tmp_path / "graph.onnx").write_bytes(graph)
    np.savez(tmp_path / "inputs.npz", bars=BARS, account=ACCOUNT)
    subprocess.run([python, "-c", RUN_GRAPH], cwd=tmp_path, check=True)
    assert_close(np.load(tmp_path / "values.npy")[-400:], values(EVERYTHING))


POINT = 0.00001
HEIGHT = f"(high - low + {POINT})"
TOP, BOTTOM = "highest(high, 9)", "lowest(low, 9)"
MOVE = "(close - lag(close, 1))"
MACD = "(ema(close, 12) - ema(close, 26))"
DEFINITIONS = {
    "usual_move": f"sma(abs({MOVE}), 240)",
    "move(9)": "(close - lag(close, 9)) / usual_move",
    "past_move(9)": f"lag({MOVE}, 9) / usual_move",
    "session_move(8) * (bar_hour == 10)": "(lag(close, 3) - lag(close, 7)) / usual_move * (bar_hour == 10)",
    "day_move * (bar_hour == 5)": "(close - lag(open, 5)) / usual_move * (bar_hour == 5)",
    "gap": "(open - lag(close, 1)) / usual_move",
    "above_average(9)": "(close - sma(close, 9)) / usual_move",
    "wicks(9)": "9 * sma(high - max(open, close) - (min(open, close) - low), 9) / usual_move",
    "volume_flow(9)": f"9 * sma({MOVE} * volume, 9) / sma(volume, 240) / usual_move",
    "macd": f"{MACD} / usual_move",
    "macd_above_signal": f"({MACD} - sma({MACD}, 9)) / usual_move",
    "rsi_above_50": "rsi(close, 14) - 50",
    "cci(2)": "sign(high + low + close - lag(high + low + close, 1)) / 0.015",
    "place_in_range(9)": f"(2 * close - {TOP} - {BOTTOM}) / ({TOP} - {BOTTOM} + {POINT})",
    "percent_of_range(9)": f"100 * (close - {BOTTOM}) / ({TOP} - {BOTTOM})",
    "breakout(9)": f"(close > lag({TOP}, 1)) - (close < lag({BOTTOM}, 1))",
    "net_rises(9)": f"9 * sma(sign({MOVE}), 9)",
    "body": f"(close - open) / {HEIGHT}",
    "place_in_bar": f"(2 * close - high - low) / {HEIGHT}",
    "above_round(4)": f"(close / {POINT} % 4 == 1) - (close / {POINT} % 4 == 3)",
    "near_round(2)": f"1 - 2 * (close / {POINT} % 2)",
    "cost": f"12 * {POINT} / usual_move",
    "volatility(9)": f"sma(abs({MOVE}), 9) / usual_move",
    "log_volatility(9)": "log(volatility(9) + 0.1)",
    "log_volatility_points(9)": f"log((volatility(9) + 0.1) * usual_move / {POINT})",
    "log_atr(9)": "log(atr(9) / usual_move + 0.1)",
    "log_volume(9)": "log(sma(volume, 9) / sma(volume, 240) + 0.1)",
    "log_range(9)": f"log(({TOP} - {BOTTOM}) / usual_move + 0.1)",
    "bar_hour": "lag(hour, 1)",
    "bar_weekday": "lag(weekday, 1)",
    "bar_hour_is(9)": "bar_hour == 9",
    "bar_weekday_is(4)": "bar_weekday == 4",
    "hour_sine(6)": "(bar_hour % 4 == 1) - (bar_hour % 4 == 3)",
    "hour_cosine(12)": "1 - 2 * (bar_hour % 2)",
}


@pytest.mark.parametrize("measure", DEFINITIONS)
def test_a_measure_equals_its_definition_in_plainer_functions(measure):
    ours, defined = values([measure, DEFINITIONS[measure]]).T
    assert_close(ours, defined)


def test_a_part_of_the_month_is_three_days():
    days = MARKET.bars["time"].dt.day[:-1][-400:]
    np.testing.assert_array_equal(values(["month_part_is(1)"])[:, 0], days.between(4, 6))


def test_neighbouring_calls_and_common_parts_are_computed_once():
    def nodes(texts):
        return graph_of(Features(MARKET, texts), BARS).count(b"_output_0")

    assert nodes(table.each("move({})", range(1, 30))) == nodes(["move(1)", "move(2)"])
    assert nodes(["ema(close, 9) > 1", "ema(close,9.0) < 2"]) < 1.2 * nodes(["ema(close, 9) > 1"])


def test_the_learners_lists_fit_their_use():
    assert all(parse(text).flips for text in table.ECHOES)
    assert set(table.DIRECTION_GATES) <= set(market_state.DIRECTIONS)
    assert len(set(market_state.NAMES)) == market_state.SIZE


@pytest.mark.parametrize("text", ["ema(close, 400)", "GBPUSD.close"])
def test_a_reader_refuses_what_its_bars_cannot_give(text):
    with pytest.raises(UserError, match="Use Features"):
        market_state.Reader(MARKET, ["body", text])


def test_every_function_says_what_it_means():
    assert [name for name, function in FUNCTIONS.items() if not function.meaning] == []


def test_each_row_of_the_manual_is_true_of_a_function():
    def row(function):
        return f"| `{function.usage}` | {function.meaning} | {'yes' if function.flips else ''} |"

    listed = re.findall(r"^\| `.*", PAGE.split("## Functions")[1].split("\n## ")[0], re.MULTILINE)
    assert listed
    assert set(listed) - set(map(row, FUNCTIONS.values())) == set()


def test_the_manuals_examples_are_canonical():
    examples = PAGE.split("```text\n")[1].split("```")[0].splitlines()
    assert examples == [parse(text).text for text in examples] != []


def test_the_move_of_a_price_is_in_its_own_usual_moves_and_0_until_it_has_one():
    own, scaled, inverse = values(["move(6)", "move_of(150 * close, 6)", "move_of(1 / close, 6)"]).T
    assert np.abs(scaled - own).max() < 0.05 * np.abs(own).max()
    assert_close(inverse, -scaled)
    late = BARS.copy()
    late[:-100, -1] = 0
    moves = values(["move_of(GBPUSD.close, 6)"], late)[:, 0]
    assert not moves[:-94].any() and 0 < np.abs(moves).max() < 20
