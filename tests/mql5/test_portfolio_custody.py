"""A portfolio's positions and loss limits outlive restarts, and changes to its symbols."""

import pytest

from offline import Settings
from tests.harness import onnx_host
from tests.harness.scripted_portfolio import SHUT, live_portfolio, portfolio_program
from tests.mql5.test_portfolio import ALL_LONG, LONG, THREE
from tests.mql5.test_upgrade import LOG, MAGIC, ONE_SYMBOL_STATE, STATE

SHORT_LIVED = Settings(lot=1, max_position=3, lifetime_bars=3, stop_loss_percent=0, max_daily_loss_percent=0)
LONG_LIVED = SHORT_LIVED.replace(lifetime_bars=100, max_drawdown_percent=50)
DRAWDOWN = LONG_LIVED.replace(lot=0.01, max_position=None, max_drawdown_percent=10)


@pytest.mark.parametrize("kept", [("EURUSD",), ("EURUSD", "AUDUSD"), ("AUDUSD", "EURUSD")], ids=str)
def test_a_dropped_symbols_position_is_closed_at_its_lifetime_while_the_charts_is_shut(kept):
    terminal = live_portfolio(ALL_LONG | {"EURUSD": [LONG, LONG, SHUT, SHUT, LONG]}, SHORT_LIVED)
    terminal.play(1)
    terminal.start(portfolio_program(kept, LONG_LIVED))
    terminal.play(2)
    assert terminal.net_lots["GBPUSD"] == 1
    assert "no chart trades the GBPUSD positions" in terminal.said("alerts")
    terminal.play(1)
    assert "GBPUSD" not in terminal.net_lots
    terminal.play(1)
    assert "GBPUSD" not in terminal.net_lots


def test_a_position_without_a_lifetime_is_closed_once_its_rule_no_longer_trades_it():
    endless = LONG_LIVED.replace(long="1", lifetime_bars=0)
    terminal = live_portfolio({symbol: [LONG] * 56 for symbol in THREE[:2]}, endless)
    terminal.play(52)
    assert (len(terminal.deals), terminal.net_lots) == (1, dict.fromkeys(THREE[:2], 1))
    terminal.start(portfolio_program(THREE[:1], endless))
    terminal.play(2)
    assert terminal.net_lots == {THREE[0]: 1}


def test_a_dropped_charts_symbol_is_closed_at_a_loss_limit_with_the_rest():
    terminal = live_portfolio(ALL_LONG, LONG_LIVED)
    terminal.play(1)
    terminal.start(portfolio_program(THREE[1:], LONG_LIVED))
    terminal.play(2)
    assert len(terminal.net_lots) == 3
    terminal.tick_of("EURUSD", 10, move_points=-6000)
    assert terminal.net_lots == {}


def test_a_model_that_may_not_trade_stays_for_a_dropped_symbol():
    terminal = live_portfolio({"EURUSD": [(0, 0)] * 8, "GBPUSD": [LONG] * 8}, SHORT_LIVED, InpMagic=7)
    terminal.play(1)
    terminal.stop()
    terminal.set(ACCOUNT_TRADE_MODE="ACCOUNT_TRADE_MODE_REAL", InpMagic=None)
    assert terminal.start(portfolio_program(("EURUSD",), LONG_LIVED))
    terminal.play(3)
    assert terminal.positions == []


def test_another_charts_symbol_and_other_programs_positions_are_left_alone():
    terminal = live_portfolio(ALL_LONG, SHORT_LIVED)
    terminal.play(1)
    terminal.place(77, 0.5, "AUDUSD")
    terminal.set(busy=f"GBPUSD_{MAGIC}_3923.lock")
    terminal.start(portfolio_program(("EURUSD",), LONG_LIVED))
    terminal.play(5)
    terminal.tick_of("EURUSD", 10, move_points=-6000)
    assert (terminal.net_lots, terminal.held_in("AUDUSD", 77)) == ({"GBPUSD": 1}, (0.5, 0))


def test_a_symbol_that_is_added_back_takes_its_position_over():
    terminal = live_portfolio(ALL_LONG, LONG_LIVED)
    for symbols in (THREE, THREE[:2], THREE):
        terminal.start(portfolio_program(symbols, LONG_LIVED))
        terminal.play(2)
    assert len(terminal.requests) == 3
    assert "Closing earlier" not in terminal.said("chart")


def lose(terminal, percent):
    """On a trade by hand."""
    terminal.place(5, 1.0)
    terminal.tick_of("EURUSD", 1, move_points=-100 * percent)
    terminal.close_by_hand(magic=5)


def forget_marks(terminal):
    """As a crash of the terminal can."""
    marks = ("day", "day equity", "peak equity", "deal", "deals from")
    terminal.set(**{f"global goexplore {symbol} 3923 {mark}": None for symbol in THREE for mark in marks})


@pytest.mark.parametrize("later", [THREE, THREE[1:], THREE[::-1]], ids=str)
def test_a_halt_outlives_any_change_of_symbols_and_a_reset_ends_it_for_all(later):
    terminal = live_portfolio(ALL_LONG, DRAWDOWN)
    terminal.play(1)
    lose(terminal, 11)
    terminal.transfer(5000)
    terminal.start(portfolio_program(later, DRAWDOWN))
    terminal.play(1)
    assert terminal.net_lots == {}
    terminal.change_inputs(InpLimitsReset=1)
    terminal.start(portfolio_program(THREE, DRAWDOWN))  # with any dropped symbol's halted state
    terminal.play(1)
    assert len(terminal.net_lots) == 3


@pytest.mark.parametrize("later", [THREE, THREE[::-1]], ids=str)
def test_the_newest_state_has_the_peak_and_a_transfer_counts_once(later):
    terminal = live_portfolio({symbol: [(0, 0)] * 3 for symbol in THREE}, DRAWDOWN)
    terminal.play(1)
    terminal.transfer(10_000)
    terminal.tick_of("EURUSD", 1)
    terminal.place(5, 1.0)
    terminal.tick_of("EURUSD", 2, move_points=512)
    forget_marks(terminal)
    terminal.start(portfolio_program(later, DRAWDOWN))
    terminal.tick_of("EURUSD", 3)
    assert "day's start 20000.00, at its peak 20500.00" in terminal.said("chart")


def test_the_peak_outlives_the_symbol_whose_state_had_it():
    terminal = live_portfolio({symbol: [(0, 0)] * 3 for symbol in THREE}, DRAWDOWN)
    terminal.play(1)
    terminal.place(5, 1.0)
    terminal.tick_of("EURUSD", 2, move_points=512)
    terminal.quote("EURUSD", 3)
    terminal.start(portfolio_program(THREE[1:], DRAWDOWN))
    terminal.tick_of("GBPUSD", 4)
    assert "at its peak 10500.00" in terminal.said("chart")


def test_a_halt_on_one_symbols_own_chart_holds_for_the_portfolio_that_takes_it_over():
    terminal = live_portfolio(ALL_LONG, program=portfolio_program(("EURUSD",), DRAWDOWN))
    terminal.play(1)
    lose(terminal, 11)
    terminal.start(portfolio_program(THREE[1:], DRAWDOWN))
    terminal.play(1)
    assert len(terminal.net_lots) == 2
    terminal.start(portfolio_program(THREE, DRAWDOWN.replace(max_drawdown_percent=50)))
    terminal.play(1)
    assert terminal.net_lots == {}


@pytest.mark.parametrize(
    "state", [STATE, ONE_SYMBOL_STATE], ids=["the first version", "with funded accounts"]
)
def test_a_portfolio_goes_on_from_an_earlier_versions_state_and_log(state):
    terminal = live_portfolio({"GBPUSD": [LONG] * 3, "EURUSD": [LONG] * 3})
    terminal.stop()
    terminal.play(2)
    terminal.transfer(-315)
    terminal.place(MAGIC, 0.01, "EURUSD")
    log = f"Common\\goexplore\\EURUSD_H1_{MAGIC}_live3923.csv"
    terminal.set(**{f"Files\\goexplore\\EURUSD_{MAGIC}_3923.state": state, log: LOG})
    assert terminal.start()
    terminal.play(1)
    assert (terminal.net_lots, terminal.said("alerts")) == ({"GBPUSD": 0.01, "EURUSD": 0.01}, "")
    assert "day's start 10000.00" in terminal.said("chart")
    assert terminal.files[log].startswith(LOG)


@pytest.mark.parametrize("has_opened", [True, False], ids=["a position", "an order to retry"])
def test_a_symbol_that_joins_a_halted_portfolio_is_flat_within_the_bar(has_opened):
    terminal = live_portfolio(ALL_LONG, DRAWDOWN, **{"GBPUSD closed": not has_opened})
    terminal.play(1)
    terminal.set(busy=f"GBPUSD_{MAGIC}_3923.lock", **{"GBPUSD closed": None})
    terminal.start()
    lose(terminal, 11)
    assert ("GBPUSD" in terminal.net_lots) == has_opened
    terminal.set(busy=None)  # its own chart is removed
    terminal.tick_of("GBPUSD", 100)
    assert terminal.net_lots == {}


def test_every_lock_is_taken_before_the_graphs_load(monkeypatch):
    """Many graphs can take longer than another chart waits before it adopts the positions."""
    terminal, locks, open_graph = live_portfolio(ALL_LONG), [], onnx_host._open

    def count_locks(graph):
        locks.append(sum(name.endswith(".lock") for name in terminal.files))
        return open_graph(graph)

    terminal.stop()
    terminal.set(**{name: None for name in terminal.files if name.endswith(".lock")})
    monkeypatch.setattr(onnx_host, "_open", count_locks)
    terminal.start()
    assert locks == [3, 3, 3]
