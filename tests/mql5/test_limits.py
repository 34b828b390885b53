import itertools
import random
from collections import Counter

import numpy as np
import pytest

from bridge.deploy.expert import expert_inputs
from offline import Settings
from offline.tester.run import run_targets
from tests.harness.scripted import live, scripted_market, scripted_model, scripted_program
from tests.harness.terminal import Mishap, Terminal
from tests.harness.venue import Venue

HOLD_ON = [(1, 0)] * 20
DRAWDOWN = Settings(max_daily_loss_percent=0, stop_loss_percent=0)
DAILY = Settings(max_daily_loss_percent=4, stop_loss_percent=0)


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


def test_a_limit_closes_at_the_tick_that_reaches_it():
    terminal = live(HOLD_ON, DAILY, InpLot=1)
    terminal.tick()
    terminal.tick(1, move_points=-387)  # and the spread of 12
    assert terminal.held() == (1, 0)
    terminal.tick(2, move_points=-388)
    assert terminal.held() == (0, 0)
    assert terminal.equity == 9600
    assert terminal.log["comment"].tolist()[-2:] == ["daily loss limit", "goexplore"]


def test_a_limit_that_an_orders_own_costs_reach_closes_at_the_same_tick():
    terminal = live(HOLD_ON, DAILY, InpLot=1, InpMaxDailyLoss=0.1)
    terminal.tick()
    assert (terminal.held(), terminal.equity) == ((0, 0), 9988)


def test_the_drawdown_counts_from_a_peak_within_the_bar_even_after_a_crash():
    terminal = live(HOLD_ON, DRAWDOWN, InpLot=1, InpMaxDrawdown=5)
    terminal.tick()
    terminal.tick(1, move_points=1012)
    terminal.start()
    terminal.tick(2, move_points=463)
    assert terminal.held() == (1, 0)
    terminal.tick(3, move_points=462)
    assert terminal.held() == (0, 0)


def test_a_limit_closes_at_the_rollover():
    terminal = live([(0, 0)] * 13 + [(1, 0)] * 2, DAILY, InpLot=1)
    terminal.play(14)
    assert terminal.held() == (1, 0)
    terminal.tick(1, move_points=-450)
    assert terminal.held() == (0, 0)


@pytest.mark.parametrize("mishap", [Mishap.TIMEOUT_LOST, Mishap.PLACED, Mishap.REJECTED])
def test_a_limit_does_not_wait_for_an_earlier_order(mishap):
    terminal = live([(1, 1), (2, 0)], DAILY, InpLot=1)
    terminal.tick()
    terminal.queue(Mishap.NONE, mishap, delay_seconds=100)
    terminal.play(1)
    terminal.tick(1, move_points=-2000)
    assert terminal.held() == (0, 0)
    terminal.tick(100, move_points=-2000)
    assert terminal.held() == (0, 0)


def test_a_close_at_a_limit_that_gets_no_answer_is_sent_again_within_seconds():
    terminal = live(HOLD_ON, DAILY, InpLot=1)
    terminal.tick()
    terminal.queue(Mishap.TIMEOUT_LOST)
    for seconds in (1, 6):
        terminal.tick(seconds, move_points=-500)
    assert terminal.held() == (0, 0)


def test_a_withdrawal_that_the_history_shows_late_is_no_loss():
    terminal = live(HOLD_ON)
    terminal.tick()
    terminal.transfer(-5_000)
    terminal.set(withheld_deals=1)
    terminal.tick(1)
    terminal.set(withheld_deals=0)
    terminal.tick(2)
    assert holds_after_a_bar(terminal)


def test_a_new_models_limits_apply_on_a_chart_that_keeps_its_inputs():
    terminal = losing(3, Settings(), **expert_inputs(scripted_model()) | {"InpServerClock": "ny+7"})
    assert holds_after_a_bar(terminal)
    terminal.start(scripted_program(Settings(max_daily_loss_percent=2)))
    terminal.tick(1)
    assert terminal.held() == (0, 0)


@pytest.mark.parametrize(("typed", "holds"), [(0, True), (7, True), (2, False)])
def test_a_limit_that_the_trader_types_replaces_the_models(typed, holds):
    terminal = losing(
        1.5, Settings(max_daily_loss_percent=3), InpMaxDailyLoss=typed, InpAllowLooserLimits=True
    )
    terminal.start()
    terminal.play(1)
    lose(terminal, 3 if holds else 1)
    assert holds_after_a_bar(terminal) == holds


def test_another_magic_number_gets_no_second_allowance_for_the_day():
    terminal = losing(3, DAILY)
    terminal.change_inputs(InpMagic=9)
    terminal.play(1)
    assert terminal.held(9) == (0.01, 0)
    lose(terminal, 1.5)
    terminal.play(1)
    assert terminal.held(9) == (0, 0)


def test_the_days_start_outlives_a_restart_on_a_full_disk():
    terminal = live(HOLD_ON, DAILY)
    terminal.play(13)
    terminal.set(disk_full=True)
    terminal.play(1)  # midnight
    lose(terminal, 3)
    terminal.set(disk_full=False)
    terminal.start()
    terminal.play(2)
    lose(terminal, 1.5)
    assert not holds_after_a_bar(terminal)


def test_in_whatever_order_a_bars_extremes_come_the_ea_fares_no_worse_than_the_replica():
    seen = Counter()
    for seed in range(60):
        draw = random.Random(seed)
        target = draw.choice([(1, 0), (0, 1)])
        limits = {
            "max_daily_loss_percent": draw.choice([0, 1, 2]),
            "max_drawdown_percent": draw.choice([1, 3]),
            "stop_loss_percent": draw.choice([0, 0.04]),
        }
        settings, market = Settings(lot=2, **limits), scripted_market([target], seed)
        rules = scripted_model(settings).manifest.rules
        terminal = Terminal(Venue.of(market, rules), InpServerClock="ny+7")
        terminal.start(scripted_program(settings))
        terminal.tick()
        first, high, low, last = (int(market.points(name)[0]) for name in ("open", "high", "low", "close"))
        peak = rules.deposit
        for start, end in itertools.pairwise([first, *draw.sample([high, low], 2), last]):
            for points in np.linspace(start, end, abs(end - start) + 1):
                terminal.glide(points / 1e5)
                peak = max(peak, terminal.equity)
        replica = run_targets(market, rules, np.array([target]))
        halted = "drawdown limit" in terminal.said("alerts")
        assert replica.halted or (not halted and replica.peak_equity >= peak), seed
        if replica.halted == halted:
            assert replica.deals["balance"].iloc[-1] <= terminal.equity, seed
        seen[halted, replica.halted] += 1
    assert min(seen[True, True], seen[False, False], seen[False, True]) >= 3


def lose_state(terminal):
    terminal.set(**{name: None for name in terminal.files if name.endswith(".state")})


@pytest.mark.parametrize("change", [lambda terminal: terminal.set(InpMagic=9), lose_state])
@pytest.mark.parametrize(("amount", "start"), [(10_000, "20000.00"), (-3_000, "7000.00")])
def test_a_transfer_while_it_was_off_counts_under_another_magic_number_or_without_the_state(
    change, amount, start
):
    terminal = live([(0, 0)] * 3, DAILY)
    terminal.tick()
    terminal.stop()
    terminal.tick(60)
    terminal.transfer(amount)
    terminal.next_bar()
    change(terminal)
    for seconds in (0, 1):  # and once only
        terminal.start()
        terminal.tick(seconds)
        assert f"day's start {start}, at its peak {start}" in terminal.said("chart")


def test_an_old_state_takes_the_newer_start_and_peak_of_another_magic_number():
    terminal = live([(0, 0)] * 30, DAILY)
    terminal.tick()
    terminal.change_inputs(InpMagic=9)
    terminal.transfer(10_000)
    terminal.play(20)
    lose(terminal, 3)
    terminal.change_inputs(InpMagic=None)
    terminal.tick(2)
    assert "day's start 20000.00, at its peak 20000.00" in terminal.said("chart")


@pytest.mark.parametrize("amount", [-10, 500])
def test_a_deal_that_the_history_shows_late_excuses_only_its_own_amount(amount):
    terminal = live(HOLD_ON, DAILY, InpLot=1)
    terminal.tick()
    terminal.transfer(amount)
    terminal.set(withheld_deals=1)
    terminal.tick(1, move_points=-387)
    assert terminal.held() == (1, 0)
    assert "at its peak 10000.00" in terminal.said("chart")
    terminal.tick(2, move_points=-388 - max(amount, 0))
    assert terminal.held() == (0, 0)


def test_a_close_that_the_history_lacks_excuses_no_loss():
    terminal = live([(1, 3), (1, 0)], DAILY, specification={"commission_exit": 3.5}, InpLot=1)
    terminal.tick()
    terminal.set(history_fails=True)
    terminal.next_bar(hidden_ticks=False)
    to_just_above_the_floor = (terminal.equity - 9605) // 2
    terminal.tick(move_points=to_just_above_the_floor)  # the short's commission does the rest
    assert 9590 < terminal.equity < 9600
    assert terminal.held() == (0, 0)


def test_another_programs_loss_that_the_history_shows_late_counts_at_once():
    terminal = live(HOLD_ON, DAILY)
    terminal.place(5, 1.0)
    terminal.tick()
    terminal.library.quote(1, -500, -1)
    terminal.close_by_hand(magic=5)
    terminal.set(withheld_deals=1)
    terminal.tick(1, move_points=-500)
    assert terminal.held() == (0, 0)


def test_a_withdrawal_that_the_history_shows_late_is_no_loss_beside_a_later_trade():
    terminal = live(HOLD_ON, DAILY, specification={"commission_entry": 3.5})
    terminal.tick()
    terminal.transfer(-5_000)
    terminal.set(withheld_deals=1)
    terminal.tick(1)
    terminal.place(5, 0.1)
    for seconds, withheld in ((2, 2), (3, 1), (4, 0)):
        terminal.set(withheld_deals=withheld)
        terminal.tick(seconds)
    assert terminal.held() == (0.01, 0)


def test_a_stop_that_the_history_shows_late_does_not_put_off_the_days_start():
    terminal = live([(0, 0)] * 13 + [(1, 0)] * 2, DAILY.replace(stop_loss_percent=0.2), InpLot=0.1)
    terminal.play(13)
    terminal.next_bar(hidden_ticks=False)  # midnight
    terminal.set(history_fails=True)
    terminal.tick(move_points=-1000)
    assert terminal.held() == (0, 0)
    assert f"day's start {terminal.equity:.2f}" in terminal.said("chart")
