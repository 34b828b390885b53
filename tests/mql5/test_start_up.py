import dataclasses

import pytest

from tests.harness.scripted import live, scripted_model, scripted_program
from tests.harness.terminal import Program
from tests.markets import EURUSD

REAL = {"ACCOUNT_TRADE_MODE": "ACCOUNT_TRADE_MODE_REAL"}


def complaint(**options):
    return live([(1, 0)], started=False, **options).said("alerts")


def trades(**options):
    terminal = live([(1, 0)], **options)
    terminal.tick()
    return terminal.held()[0] > 0


@pytest.mark.parametrize("suffix", ["m", ".r", "#", "-ECN", "_i"])
def test_a_brokers_suffix_is_the_same_symbol(suffix):
    assert trades(suffix=suffix)
    assert trades(program=scripted_program(symbol=f"EURUSD{suffix}"))


@pytest.mark.parametrize("suffix", ["T", "247m", "_x100m"])
def test_a_longer_name_is_another_contract_unless_the_trader_says_so(suffix):
    assert "The model is for EURUSD, not" in complaint(suffix=suffix)
    assert trades(suffix=suffix, InpSymbol=f"EURUSD{suffix}")


def test_another_pair_is_refused_even_when_named_in_the_input():
    program = scripted_program(symbol="GBPUSD", specification=EURUSD.replace(currency_base="GBP"))
    assert "The model is for GBPUSD" in complaint(program=program)
    assert "another pair" in complaint(program=program, InpSymbol="EURUSD")


def test_another_timeframe_is_refused():
    assert "The model is for M15" in complaint(program=scripted_program(timeframe="M15"))


def test_once_running_it_keeps_the_models_bars_whatever_the_chart_shows():
    terminal = live([(1, 0), (2, 0), (0, 0)])
    terminal.tick()
    assert terminal.change_timeframe("M5")
    terminal.play(1)
    assert terminal.held() == (0.02, 0)
    assert terminal.start()
    terminal.play(1)
    assert terminal.held() == (0, 0)


@pytest.mark.parametrize("decision", [[4, 2, 302], [3, 1, 302], [3, 2, 303]])
def test_a_test_vector_that_does_not_repeat_stops_the_ea(decision):
    model = scripted_model()
    model = dataclasses.replace(model, checks=(*model.checks, model.checks[0].replace(decision=decision)))
    assert "test vector 2" in complaint(program=Program.expert(model))


def test_a_graph_that_does_not_load_stops_the_ea():
    model = dataclasses.replace(scripted_model(), graph=b"not a graph")
    assert "cannot load the model" in complaint(program=Program.expert(model))


@pytest.mark.parametrize("verdict", ["no edge", "too little data"])
def test_real_money_needs_an_edge_or_the_traders_word(verdict):
    program = scripted_program(verdict=verdict)
    assert f"verdict is '{verdict}'" in complaint(program=program, **REAL)
    assert trades(program=program, InpAllowWithoutEdge=True, **REAL)
    assert trades(program=program, tester=True, **REAL)
    assert trades(program=scripted_program(verdict="edge"), **REAL)


def test_nothing_lets_a_practice_model_trade_real_money():
    program = scripted_program(verdict="edge", practice=True)
    assert "for practice" in complaint(program=program, InpAllowWithoutEdge=True, **REAL)
    assert trades(program=program)


def test_an_account_that_connects_later_is_judged_then():
    terminal = live([(1, 0)], TERMINAL_CONNECTED=False)
    terminal.set(TERMINAL_CONNECTED=True, **REAL)
    terminal.tick()
    assert not terminal.running
    assert len(terminal.requests) == 0


def test_another_contract_size_needs_the_lot_input():
    assert "0.001 is the tested size" in complaint(SYMBOL_TRADE_CONTRACT_SIZE=1e6)
    assert trades(SYMBOL_TRADE_CONTRACT_SIZE=1e6, InpLot=0.01)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"InpMagic": 0}, "magic number"),
        ({"InpLot": -1}, "negative"),
        ({"InpLot": 0.001}, "below this broker's minimum"),
        ({"SYMBOL_VOLUME_MIN": 0.1}, "0.10 or more"),
        ({"InpMaxLots": 0.005}, "less than one unit"),
        ({"InpMaxDrawdown": 100}, "percentage"),
        ({"InpServerClock": "mars"}, "not a clock rule"),
        ({"InpContextSymbols": "EURUSD"}, "watches 0 context symbols"),
        ({"busy": ".lock"}, "Another chart already trades"),
    ],
)
def test_a_setting_that_cannot_work_is_named(settings, words):
    assert words in complaint(**settings)


def test_a_damaged_state_file_is_named_and_not_overwritten():
    terminal = live([(1, 0), (2, 0), (2, 0)])
    terminal.tick()
    (name,) = (name for name in terminal.files if name.endswith(".state"))
    terminal.set(**{name: b"short"})
    terminal.start()
    terminal.play(1)
    assert f"{name} is damaged" in terminal.said("alerts")
    assert terminal.files[name] == b"short"
    assert terminal.held() == (0.01, 0)
    terminal.set(**{name: None})
    terminal.play(1)
    assert terminal.held() == (0.02, 0)
    assert "trades again" in terminal.said("alerts")


def test_a_failed_run_of_the_graph_gives_its_error_code():
    terminal = live([(1, 0)] * 2)
    terminal.onnx.error = 5803
    terminal.tick()
    assert "OnnxRun failed with error 5803" in terminal.said("alerts")
    assert terminal.log["comment"].tolist() == ["model: OnnxRun failed with error 5803"]
    terminal.start()
    assert "test vector 1 in this terminal: OnnxRun failed with error 5803" in terminal.said("alerts")
