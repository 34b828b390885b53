"""Whatever stops the EA from trading, what it owns is still closed in time."""

import functools

import pytest

from offline import Settings
from tests.harness.scripted import live, scripted_program
from tests.harness.terminal import Mishap
from tests.markets import EURUSD
from tests.mql5.faults import FAULTS, HINDRANCES, other_timeframe, redeploy, setting

SHORT_LIVED = Settings(lot=1, max_position=3, lifetime_bars=3, max_daily_loss_percent=4, stop_loss_percent=0)
LONG_LIVED = SHORT_LIVED.replace(lifetime_bars=100)
MAGIC = 5_136_360
OTHER_SYMBOL = {"CURRENCY_BASE": "GBP", "CURRENCY_PROFIT": "USD", "TRADE_CONTRACT_SIZE": 1e5}
OTHER_SYMBOL |= {"VOLUME_MIN": 0.01, "VOLUME_STEP": 0.01, "DIGITS": 5, "POINT": 1e-5}


def other_pair(terminal, settings):
    terminal.stop()
    terminal.set(InpSymbol="EURUSD")
    redeploy(symbol="GBPUSD", specification=EURUSD.replace(currency_base="GBP"))(terminal, settings)


CASES = FAULTS | {name: (apply, "") for name, apply in HINDRANCES.items()}
CASES |= {
    "contract size": (setting(SYMBOL_TRADE_CONTRACT_SIZE=100_001), "A lot here"),
    "context input": (setting(InpContextSymbols="GBPUSD"), "watches 0 context symbols"),
    "other pair": (other_pair, "another pair"),
    "other timeframe": (functools.partial(other_timeframe, spread_limit=1), "no chart trades"),  # opens none
    "longer-lived model": (redeploy(), ""),
}


def holding(settings=SHORT_LIVED, bars=8):
    terminal = live([(1, 0)] * bars, settings)
    terminal.tick()
    assert terminal.held(MAGIC) == (1, 0)
    return terminal


@pytest.mark.parametrize("case", CASES)
def test_a_position_is_kept_to_the_lifetime_that_it_was_opened_with_and_the_trader_is_told(case):
    apply, words = CASES[case]
    terminal = holding()
    terminal.set(InpMaxDailyLoss=0)
    apply(terminal, LONG_LIVED.replace(max_daily_loss_percent=0))
    terminal.play(2)
    assert terminal.held(MAGIC) == (1, 0)
    terminal.play(1)
    assert terminal.held(MAGIC) == (0, 0)
    assert words in terminal.said("alerts")
    assert terminal.running


@pytest.mark.parametrize("case", CASES)
def test_the_daily_limit_still_closes_it(case):
    terminal = holding(LONG_LIVED)
    CASES[case][0](terminal, LONG_LIVED)
    terminal.play(1)
    assert terminal.held(MAGIC) == (1, 0)
    terminal.tick(1, move_points=-600)
    assert terminal.held(MAGIC) == (0, 0)


def test_a_refusal_in_the_middle_of_a_bar_opens_nothing_that_was_still_due():
    terminal = live([(1, 0), (3, 0)], SHORT_LIVED)
    terminal.tick()
    terminal.queue(Mishap.REJECTED)
    terminal.play(1)
    FAULTS["verdict"][0](terminal, SHORT_LIVED)
    terminal.tick(600)
    assert terminal.held() == (1, 0)
    assert "Not trading. This is a real account" in terminal.said("chart")
    assert terminal.said("alerts").count("It still closes its positions") == 1


def test_the_weekend_rule_of_the_model_that_opened_a_position_outlives_it():
    terminal = live([(0, 0)] * 106 + [(1, 0)] * 3, LONG_LIVED.replace(close_before_weekend=True))
    terminal.play(106)  # Friday 20:00
    FAULTS["verdict"][0](terminal, LONG_LIVED)
    terminal.play(1)
    assert terminal.held() == (1, 0)
    terminal.play(1)
    assert terminal.held() == (0, 0)


def test_a_new_models_longer_lifetime_applies_once_the_old_positions_are_gone():
    terminal = holding(bars=12)
    terminal.start(scripted_program(LONG_LIVED.replace(max_daily_loss_percent=0)))
    terminal.play(11)
    assert terminal.deals["direction"].tolist() == ["in", "out", "in"]


def test_a_chart_whose_history_has_stopped_still_ends_a_position():
    terminal = holding()
    terminal.set(history_ends=terminal.deals["time"][0].timestamp())
    terminal.play(2)
    assert terminal.held() == (1, 0)
    terminal.play(1)
    assert terminal.held() == (0, 0)


def test_a_weekend_is_not_counted_as_bars_while_the_chart_catches_up():
    terminal = live(
        [(0, 0)] * 109 + [(1, 0)] * 4, LONG_LIVED.replace(lifetime_bars=5, lot=0.01, max_position=None)
    )
    terminal.play(109)  # Friday 23:00
    terminal.set(history_ends=terminal.deals["time"][0].timestamp())
    for _ in range(3):
        terminal.next_bar()
    terminal.tick()  # Monday 02:00
    assert terminal.held() == (0.01, 0)


def test_an_order_that_stays_listed_stops_opening_but_not_the_lifetime():
    terminal = live([(1, 0), (2, 0), (3, 0), (3, 0)], SHORT_LIVED.replace(lot=0.01, max_position=None))
    terminal.tick()
    terminal.queue(Mishap.PLACED, delay_seconds=10**6)
    for _ in range(3):
        terminal.play(1)
        for seconds in (300, 600, 700):
            terminal.tick(seconds)
    assert terminal.deals["direction"].tolist() == ["in", "out"]


def test_a_chart_turned_to_another_symbol_is_turned_back_while_there_are_positions():
    terminal = holding()
    assert terminal.change_symbol("GBPUSD")
    assert "turns its chart back" in terminal.said("alerts")
    terminal.play(3)
    assert terminal.held() == (0, 0)
    terminal.set(**{f"GBPUSD SYMBOL_{name}": value for name, value in OTHER_SYMBOL.items()})
    assert not terminal.change_symbol("GBPUSD")


def test_removing_the_ea_says_what_it_leaves():
    terminal = holding()
    terminal.stop()
    assert "its positions have only their stops" in terminal.said("alerts")
    flat = live([(0, 0)])
    flat.tick()
    flat.stop()
    assert flat.said("alerts") == ""


def test_positions_of_other_programs_and_of_a_goexplore_ea_on_another_chart_are_left_alone():
    terminal = holding()
    terminal.place(77, 0.5)
    terminal.place(0, 0.5)
    terminal.set(busy=f"{MAGIC}_3923.lock")
    terminal.change_inputs(InpMagic=9)
    terminal.play(5)
    terminal.tick(1, move_points=-2000)
    assert [magic for _, magic, _ in terminal.positions] == [MAGIC, 77, 0]


def test_a_magic_number_that_has_gone_to_another_program_is_left_alone():
    terminal = live([(0, 0)] * 6, SHORT_LIVED, InpMagic=77)
    terminal.tick()
    terminal.change_inputs(InpMagic=None)
    terminal.place(77, 1, comment="grid")
    terminal.play(5)
    terminal.tick(1, move_points=-2000)
    assert (terminal.held(77), terminal.said("alerts").count("no chart trades")) == ((1, 0), 0)


def test_where_it_cannot_close_it_says_so():
    terminal = holding()
    terminal.set(TERMINAL_TRADE_ALLOWED=False)
    terminal.tick(1)
    assert "cannot close its positions" in terminal.said("alerts")
    merged = holding(SHORT_LIVED.replace(account="netting"))
    merged.place(0, 0.5)
    merged.tick(1)
    assert "now yours to close" in merged.said("alerts")


@pytest.mark.parametrize(
    ("first_bar", "settings", "closed"),
    [(8, SHORT_LIVED, "Monday 21"), (105, LONG_LIVED.replace(close_before_weekend=True), "Friday 22")],
    ids=["lifetime", "weekend"],
)
def test_a_longer_timeframe_with_the_same_magic_number_delays_no_close(first_bar, settings, closed):
    terminal = live([(1, 0)] * (first_bar + 8), settings, InpMagic=77, InpLot=0.01)
    for _ in range(first_bar):
        terminal.next_bar()
    terminal.tick()
    other_timeframe(terminal, LONG_LIVED)
    terminal.play(7)
    assert terminal.deals.query("direction == 'out'")["time"].iloc[0].strftime("%A %H") == closed


def test_without_any_history_a_position_ages_by_the_weekdays():
    terminal = live([(0, 0)] * 109 + [(1, 0)] * 8, LONG_LIVED.replace(lifetime_bars=5), InpLot=0.01)
    terminal.play(109)  # Friday 23:00
    terminal.set(history_ends=0)
    terminal.start()
    terminal.play(4)
    assert terminal.held() == (0.01, 0)
    terminal.play(1)
    assert terminal.held() == (0, 0)


def test_the_cut_back_after_a_late_fill_outlives_a_restart():
    terminal = live([(1, 0)], LONG_LIVED)
    terminal.queue(Mishap.TIMEOUT_LATE, delay_seconds=900)
    for seconds in (0, 1, 250, 320):
        terminal.tick(seconds)
    terminal.queue(Mishap.REJECTED)
    terminal.tick(900)
    assert terminal.held() == (2, 0)
    terminal.start()
    terminal.tick(910)
    assert terminal.held() == (1, 0)


def test_it_stays_for_an_order_of_another_magic_number_that_has_yet_to_fill():
    terminal = live([(1, 0)] * 5, SHORT_LIVED)
    terminal.queue(Mishap.TIMEOUT_LATE)
    terminal.tick()
    FAULTS["other timeframe, same chart"][0](terminal, SHORT_LIVED)
    terminal.tick(30)
    assert terminal.held(MAGIC) == (1, 0)
    terminal.play(3)
    assert terminal.held(MAGIC) == (0, 0)


def test_a_hedge_without_margin_is_not_forgotten_while_the_positions_load():
    terminal = live([(1, 1)] * 4, SHORT_LIVED, SYMBOL_MARGIN_HEDGED=0)
    terminal.tick()
    hedge = terminal.positions
    terminal.set(positions_are_loading=True)
    terminal.start()
    terminal.play(1)
    terminal.set(positions_are_loading=False)
    terminal.tick(1)
    assert terminal.positions == hedge
    terminal.play(2)
    assert terminal.positions == []


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:5],
        lambda data: bytes(len(data)),
        lambda data: b"\x7f" * len(data),
    ],
    ids=["empty", "short", "zeros", "garbled"],
)
def test_the_state_stands_in_for_damaged_claims(damage):
    terminal = holding()
    terminal.set(**{name: damage(data) for name, data in terminal.files.items() if name.endswith(".claims")})
    terminal.start()
    terminal.play(2)
    assert terminal.held() == (1, 0)
    terminal.play(1)
    assert terminal.held() == (0, 0)


def test_a_limit_closes_all_of_an_old_magic_numbers_position_that_is_larger_than_the_largest_order():
    terminal = live([(3, 0)], LONG_LIVED.replace(account="netting"), SYMBOL_VOLUME_MAX=1)
    terminal.tick()
    terminal.change_inputs(InpMagic=9)
    assert terminal.held(MAGIC) == (3, 0)
    terminal.tick(1, move_points=-200)
    assert terminal.held(MAGIC) == (0, 0)
