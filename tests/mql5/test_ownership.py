"""The EA touches no position that this terminal did not open, and none that another chart manages."""

import pytest

from tests.harness.scripted import live, scripted_program
from tests.harness.terminal import REASON_ACCOUNT, REASON_CLOSE, Mishap
from tests.mql5.test_custody import LONG_LIVED, MAGIC, SHORT_LIVED, holding

REAL = {"ACCOUNT_TRADE_MODE": "ACCOUNT_TRADE_MODE_REAL"}
LOCK = f"{MAGIC}_3923.lock"


def tempt(terminal):
    """Past every lifetime and loss limit."""
    for seconds in (10, 20):
        terminal.tick(seconds)
    terminal.play(4)
    for seconds in (10, 20):
        terminal.tick(seconds, move_points=-2000)


@pytest.mark.parametrize("account", ["hedging", "netting"])
@pytest.mark.parametrize("traded_here", [False, True])
@pytest.mark.parametrize("later", [{}, {"InpMagic": 9}, {"InpSignalsOnly": True}, REAL], ids=str)
def test_another_terminals_position_is_never_touched(later, traded_here, account):
    terminal = live([(int(traded_here), 0)] + [(0, 0)] * 7, SHORT_LIVED.replace(account=account))
    terminal.tick()
    terminal.play(1)
    terminal.stop()
    terminal.place(MAGIC, 1, comment="goexplore")
    sent = len(terminal.requests)
    terminal.set(**later)
    terminal.start()
    tempt(terminal)
    assert (terminal.held(MAGIC), len(terminal.requests)) == ((1, 0), sent)


@pytest.mark.parametrize("mishap", [Mishap.REJECTED, Mishap.PARTIAL])
def test_an_order_that_has_ended_claims_no_later_position(mishap):
    terminal = live([(1, 0)] + [(0, 0)] * 7, SHORT_LIVED)
    terminal.queue(mishap)
    terminal.tick()
    terminal.tick(5)
    terminal.place(MAGIC, 0.5, comment="goexplore")
    tempt(terminal)
    assert terminal.held() == (0.5, 0)


def test_beside_another_terminals_position_it_closes_its_own_opens_none_and_says_why():
    terminal = holding()
    terminal.place(MAGIC, 0.5, comment="goexplore")
    terminal.play(6)
    assert terminal.held() == (0.5, 0)
    assert terminal.said("alerts").count("This terminal did not open") == 1


@pytest.mark.parametrize("later", [{}, {"InpMagic": 9}, {"InpSignalsOnly": True}], ids=str)
def test_an_order_that_fills_after_a_crash_is_its_own(later):
    terminal = live([(1, 0)] * 5, SHORT_LIVED.replace(max_daily_loss_percent=0))
    terminal.queue(Mishap.CRASH_LATE, delay_seconds=900)
    terminal.tick()
    terminal.set(**later)
    terminal.start()
    terminal.tick(900)
    terminal.play(2)
    assert terminal.held(MAGIC) == (1, 0)
    terminal.play(1)
    assert terminal.held(MAGIC) == (0, 0)


def halted_beside_a_neighbour():
    """This chart has lost its day, and the terminal has restarted. The neighbour has yet to take its lock."""
    terminal = holding(LONG_LIVED)
    terminal.stop(REASON_CLOSE)
    terminal.set(busy=LOCK, InpMagic=9, InpMaxDailyLoss=1)
    terminal.start()
    terminal.tick(10, move_points=-200)
    terminal.stop(REASON_CLOSE)
    terminal.set(busy=None)
    terminal.start()
    terminal.tick(100, move_points=-200)
    assert terminal.held(MAGIC) == (1, 0)
    return terminal


def test_a_halted_chart_leaves_the_positions_of_a_chart_that_is_still_starting():
    terminal = halted_beside_a_neighbour()
    terminal.set(busy=LOCK)
    tempt(terminal)
    assert terminal.held(MAGIC) == (1, 0)


def test_it_closes_them_if_that_chart_does_not_come_back():
    terminal = halted_beside_a_neighbour()
    terminal.tick(105, move_points=-200)
    assert terminal.held(MAGIC) == (0, 0)


def test_a_second_chart_leaves_the_positions_to_the_first_and_takes_over_when_that_goes():
    terminal = holding()
    log = terminal.log_bytes
    terminal.set(busy=LOCK, InpMaxDailyLoss=1)
    terminal.start()
    tempt(terminal)
    assert (terminal.held(), terminal.log_bytes) == ((1, 0), log)
    assert terminal.said("alerts").endswith("change the number. It leaves the positions to that chart.\n")
    terminal.set(busy=None)
    terminal.tick(30, move_points=-2000)
    assert terminal.held() == (0, 0)


def test_its_position_under_an_old_magic_number_on_a_netting_account_is_not_called_the_traders():
    terminal = holding(SHORT_LIVED.replace(account="netting"))
    terminal.change_inputs(InpMagic=9)
    terminal.play(4)
    assert (terminal.held(MAGIC), terminal.held(9)) == ((0, 0), (1, 0))
    assert "yours to close" not in terminal.said("alerts")


def before_its_first_tick(**inputs):
    terminal = holding()
    terminal.change_inputs(**inputs)
    terminal.tick(1)
    terminal.stop(REASON_CLOSE)
    terminal.set(TERMINAL_CONNECTED=False, alerts=None)
    terminal.start()
    return terminal


@pytest.mark.parametrize("connected", [False, True])
@pytest.mark.parametrize("inputs", [{}, {"InpMagic": 9}], ids=str)
def test_before_its_first_tick_it_provides_for_its_positions(connected, inputs):
    terminal = before_its_first_tick(**inputs)
    terminal.set(TERMINAL_CONNECTED=connected)
    assert terminal.change_symbol("GBPUSD")
    assert "turns its chart back" in terminal.said("alerts")
    terminal = before_its_first_tick(**inputs)
    terminal.set(TERMINAL_CONNECTED=connected)
    terminal.stop()
    assert "its positions have only their stops" in terminal.said("alerts")


def test_on_another_account_it_says_what_it_leaves_and_waits_for_the_trader_to_come_back():
    terminal = holding()
    terminal.set(ACCOUNT_LOGIN=777, **REAL)
    terminal.stop(REASON_ACCOUNT)
    assert "Until you log in to the last one again" in terminal.said("alerts")
    assert terminal.start()
    terminal.stop(REASON_ACCOUNT)
    terminal.set(ACCOUNT_LOGIN=51_234_567)
    terminal.start(scripted_program(LONG_LIVED))
    terminal.play(3)
    assert terminal.held() == (0, 0)


@pytest.mark.parametrize("mishap", [Mishap.DONE_LATE, Mishap.PLACED])
@pytest.mark.parametrize("later", [{}, {"InpMagic": 9}], ids=str)
def test_another_terminals_position_that_opens_while_its_order_is_out_is_not_taken_for_its_own(mishap, later):
    terminal = live([(1, 0)] + [(0, 0)] * 7, SHORT_LIVED)
    terminal.queue(mishap, delay_seconds=3)
    terminal.tick()
    terminal.place(MAGIC, 1, comment="goexplore")
    theirs = terminal.positions
    terminal.tick(1)
    terminal.change_inputs(**later)
    tempt(terminal)
    assert terminal.positions == theirs
