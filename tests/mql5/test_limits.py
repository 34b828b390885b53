import pytest

from offline.settings import Settings
from tests.harness.scripted import live

HOLD_ON = [(1, 0)] * 20
DRAWDOWN = Settings(max_daily_loss_percent=0, stop_loss_percent=0)


def losing(percent, settings=DRAWDOWN, **options):
    """A terminal whose account has lost about `percent` on another trade since the EA's first bar."""
    terminal = live(HOLD_ON, settings, **options)
    terminal.tick()
    lose(terminal, percent)
    return terminal


def lose(terminal, percent):
    terminal.place(5, 1.0)
    terminal.tick(1, move_points=-100 * percent)
    terminal.close_by_hand()


def holds_after_a_bar(terminal):
    terminal.play(1)
    return terminal.held() == (0.01, 0)


def test_the_drawdown_limit_outlives_restarts_until_the_reset_input_is_raised():
    terminal = losing(21)
    assert not holds_after_a_bar(terminal)
    assert "drawdown limit" in terminal.said("alerts")
    terminal.start()
    terminal.transfer(50_000)
    assert not holds_after_a_bar(terminal)
    terminal.change_inputs(InpLimitsReset=1)
    assert holds_after_a_bar(terminal)


def test_a_reset_works_once_and_lowering_the_input_is_no_reset():
    terminal = losing(21, InpLimitsReset=1)
    terminal.start()
    assert not holds_after_a_bar(terminal)
    terminal.change_inputs(InpLimitsReset=0)
    assert not holds_after_a_bar(terminal)


def test_the_daily_limit_outlives_a_restart_and_ends_with_the_day():
    terminal = losing(6, Settings(stop_loss_percent=0))
    terminal.start()
    terminal.play(13)
    assert terminal.held() == (0, 0)
    terminal.play(3)  # 02:00
    assert terminal.held() == (0.01, 0)


@pytest.mark.parametrize("running", [True, False])
def test_a_withdrawal_is_no_loss(running):
    terminal = losing(4, Settings(stop_loss_percent=0))
    terminal.play(1)
    terminal.stop() if not running else None
    terminal.transfer(-8_000)
    terminal.start() if not running else None
    assert holds_after_a_bar(terminal)


def test_a_deposit_hides_no_loss():
    terminal = losing(15)
    terminal.transfer(8_500)
    assert holds_after_a_bar(terminal)
    lose(terminal, 12)  # 7% of the larger account
    assert not holds_after_a_bar(terminal)


def test_an_account_that_has_not_loaded_is_not_taken_for_ruined():
    terminal = losing(1)
    terminal.set(account_is_loading=True)
    terminal.play(1)
    terminal.set(account_is_loading=False)
    assert holds_after_a_bar(terminal)


def test_each_account_has_its_own_limits():
    terminal = losing(21)
    assert not holds_after_a_bar(terminal)
    terminal.change_inputs(ACCOUNT_LOGIN=60_000_001)
    assert holds_after_a_bar(terminal)


def test_the_limits_close_positions_while_the_model_cannot_be_asked():
    terminal = live(HOLD_ON, Settings(lifetime_bars=2))
    terminal.tick()
    terminal.set(computer_clock_error=3600)
    assert holds_after_a_bar(terminal)
    assert not holds_after_a_bar(terminal)
