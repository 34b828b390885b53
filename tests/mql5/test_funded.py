"""A funded account's rules in a live terminal. The account starts with 10,000."""

import pytest

from offline import Settings
from tests.harness.scripted import live, scripted_program
from tests.mql5.test_limits import HOLD_ON, holds_after_a_bar, lose, losing
from tests.mql5.test_upgrade import upgraded

FUNDED = Settings(max_loss_percent=10, profit_target_percent=8, max_daily_loss_percent=0, stop_loss_percent=0)
DAILY = FUNDED.replace(max_daily_loss_percent=4)


def starting_balance(terminal):
    terminal.play(1)
    return float(terminal.said("chart").rsplit("Starting balance ")[-1].split(":")[0])


def delete_state(terminal):
    terminal.stop()
    terminal.set(**{name: None for name in terminal.files if name.endswith(".state")})
    terminal.start()


@pytest.mark.parametrize(("percent", "cause"), [(11, "maximum loss limit"), (-9, "profit target")])
def test_the_end_outlives_restarts_and_redeploys_until_the_reset_input_is_raised(percent, cause):
    terminal = losing(percent, FUNDED)
    assert not holds_after_a_bar(terminal)
    assert f"The {cause} is reached" in terminal.said("alerts")
    lose(terminal, -percent / 2)
    for program in (None, scripted_program(DAILY.replace(max_daily_loss_percent=30))):
        terminal.start(program)
        assert not holds_after_a_bar(terminal)
    balance = terminal.equity
    terminal.change_inputs(InpLimitsReset=1)
    assert starting_balance(terminal) == balance
    assert terminal.held() == (0.01, 0)


@pytest.mark.parametrize(
    "change",
    [
        lambda terminal: terminal.start(),
        lambda terminal: terminal.start(scripted_program(FUNDED.replace(lifetime_bars=9))),
        lambda terminal: terminal.change_inputs(InpMagic=9),
        delete_state,
    ],
    ids=["restart", "redeploy", "magic number", "lost state"],
)
def test_the_starting_balance_stays(change):
    terminal = losing(6, FUNDED)
    assert "from 10000.00" in terminal.said("alerts")
    change(terminal)
    assert starting_balance(terminal) == 10_000


def test_a_typed_starting_balance_counts_what_was_lost_before_the_ea_came():
    assert holds_after_a_bar(losing(6, FUNDED))
    assert not holds_after_a_bar(losing(6, FUNDED, InpStartingBalance=10_500))


def test_the_target_closes_at_the_tick_that_passes_it_by_the_cushion():
    terminal = live(HOLD_ON, FUNDED, InpLot=1)
    terminal.tick()
    terminal.tick(1, move_points=821)  # less the spread of 12
    assert terminal.held() == (1, 0)
    terminal.tick(2, move_points=822)
    assert (terminal.held(), terminal.equity) == ((0, 0), 10_810)


def test_a_deposit_is_no_profit_and_a_payout_leaves_the_floor_where_it_was():
    terminal = losing(-5, FUNDED)
    terminal.transfer(-400)
    assert starting_balance(terminal) == 10_000
    terminal.transfer(2000)
    assert starting_balance(terminal) == 12_000
    terminal.transfer(-6000)
    assert starting_balance(terminal) == pytest.approx(terminal.equity, abs=5)
    assert terminal.held() == (0.01, 0)


@pytest.mark.parametrize(("name", "shown"), [("InpMaxLoss", "maximum loss"), ("InpProfitTarget", "target")])
def test_a_looser_input_applies_only_once_it_is_allowed(name, shown):
    terminal = live(HOLD_ON, FUNDED.replace(profit_target_percent=10))
    cases = [(5, False, "5.00%"), (12, False, "10.00%"), (0, False, "10.00%"), (12, True, "12.00%")]
    for typed, allowed, in_force in cases:
        terminal.change_inputs(**{name: typed}, InpAllowLooserLimits=allowed)
        terminal.play(1)
        assert f"{shown} {in_force}" in terminal.said("chart").rsplit("Starting balance")[-1]
    assert "keeps the model's" in terminal.said("alerts")


@pytest.mark.parametrize(
    ("bad", "said"),
    [
        ({"InpMaxLoss": 100}, "percentage"),
        ({"InpProfitTarget": -2}, "percentage"),
        ({"InpStartingBalance": -1}, "negative"),
        ({"InpDayResetHour": 24}, "from 0 to 23"),
        ({"InpDayResetClock": "prague"}, "prague is not a clock rule"),
    ],
)
def test_a_bad_input_is_named(bad, said):
    assert said in live(HOLD_ON, FUNDED, started=False, **bad).said("alerts")


@pytest.mark.parametrize(
    ("settings", "inputs"),
    [(DAILY.replace(day_reset_hour=14), {}), (DAILY, {"InpDayResetHour": 13, "InpDayResetClock": "cet"})],
)
def test_the_day_resets_at_its_hour_even_after_a_restart(settings, inputs):
    terminal = losing(5, settings, **inputs)
    terminal.start()
    assert [holds_after_a_bar(terminal) for _ in range(11, 15)] == [False, False, False, True]


@pytest.mark.parametrize("more", [{}, {"InpMagic": 9}])
def test_a_change_of_the_hour_gives_no_second_allowance(more):
    terminal = losing(5, DAILY)
    terminal.play(2)
    terminal.change_inputs(InpDayResetHour=11, **more)
    terminal.play(1)
    assert terminal.positions == []


def test_the_first_versions_state_goes_on_under_a_funded_model():
    terminal = upgraded(DAILY, InpStartingBalance=10_000)
    assert holds_after_a_bar(terminal)
    assert "day's start 10000.00" in terminal.said("chart")
    lose(terminal, 1)
    assert not holds_after_a_bar(terminal)
