"""The EA takes over from its first version, whose files are those below."""

import pytest

from offline import Settings
from tests.harness.scripted import live, scripted_program

MAGIC = 5_136_360
# Saved at 11:00 on Monday 4 January 2021, holding one long: the day began with 10,000, which is also the peak.
STATE = bytes.fromhex(
    "0100000000000000c748000000000000000000000088c340000000000088c340000000000000000020e7f25f00000000"
    "060000000000000030f5f25f0000000030f5f25f00000000010000000100000000000000010100007b14ae47e17a843f"
    "00000000000000005f7b6649809af13fb4b0a71dfe9af13f"
)
# The same, from the version that had funded accounts and one symbol.
ONE_SYMBOL_STATE = STATE + bytes.fromhex(
    "0000000000000000000000000088c34000000000000000003d0ad7a370eac24030f5f25f000000000000000000000000"
)
LOG = (
    b"event,bar_time,time,model,long_units,short_units,score,lot,position,type,direction,volume,price,"
    b"requested_price,spread_points,commission,swap,profit,balance,equity,comment\r\n"
    b"decision,2021.01.04 11:00:00,2021.01.04 11:00:00,8d149adf1b59,1,0,100.000000,0.01,"
    b",,,,,,12,,,,9684.88,9684.88,\r\n"
)


def upgraded(settings, timeframe="H1", state=STATE, **inputs):
    """The books are as they were when the files were written: 3.15% down on the day."""
    terminal = live([(1, 0)] * 6, busy=".lock", started=False)
    terminal.place(MAGIC, 0.01)
    terminal.place(5, 1.0)
    terminal.tick(1, move_points=-300)
    terminal.close_by_hand()
    terminal.next_bar()
    terminal.place(MAGIC, 0.01, comment="goexplore")
    files = {
        f"Files\\goexplore\\EURUSD_{MAGIC}_3923.lock": b"",
        f"Files\\goexplore\\EURUSD_{MAGIC}_3923.state": state,
        f"Common\\goexplore\\EURUSD_H1_{MAGIC}_live3923.csv": LOG,
    }
    terminal.set(**files, **inputs, busy=None, alerts=None)
    assert terminal.start(scripted_program(settings, timeframe=timeframe))
    terminal.tick(60)
    return terminal


def test_its_state_and_log_go_on():
    terminal = upgraded(Settings())
    terminal.play(1)
    assert (terminal.held(), terminal.said("alerts")) == ((0.01, 0), "")
    assert "day's start 10000.00, at its peak 10000.00" in terminal.said("chart")
    assert terminal.log_bytes.startswith(LOG)
    assert terminal.log["bar_time"].dt.hour.tolist() == [11, 12]


def test_a_later_versions_starting_balance_goes_on():
    terminal = upgraded(Settings(max_loss_percent=10), state=ONE_SYMBOL_STATE)
    assert (terminal.held(), terminal.said("alerts")) == ((0.01, 0), "")
    assert "Starting balance 10000.00" in terminal.said("chart")


@pytest.mark.parametrize("kept", [0, 5])
def test_an_old_models_limit_that_the_chart_has_kept_does_not_loosen_the_new_ones(kept):
    assert upgraded(Settings(max_daily_loss_percent=3), InpMaxDailyLoss=kept).held() == (0, 0)
    terminal = upgraded(Settings(max_daily_loss_percent=4), InpMaxDailyLoss=kept)
    terminal.start(scripted_program(Settings(max_daily_loss_percent=3)))
    terminal.tick(61)
    assert terminal.held() == (0, 0)


def test_a_kept_limit_that_is_tighter_stays_and_a_looser_one_applies_once_it_is_allowed():
    assert upgraded(Settings(), InpMaxDailyLoss=3).held() == (0, 0)
    terminal = upgraded(Settings(max_daily_loss_percent=4), InpMaxDailyLoss=5)
    for typed in (6, 5):
        terminal.change_inputs(InpMaxDailyLoss=typed, InpAllowLooserLimits=True)
        terminal.tick(70 - typed)
        assert f"daily {typed}.00%" in terminal.said("chart")


def test_its_positions_under_another_magic_number_are_closed_since_it_saved_no_lifetime():
    terminal = upgraded(Settings(), InpMagic=9)
    assert terminal.held(MAGIC) == (0.01, 0)  # its own EA may only be starting
    terminal.tick(65)
    assert terminal.held(MAGIC) == (0, 0)


@pytest.mark.parametrize("change", [{"ACCOUNT_LOGIN": 777}, {"InpMagic": 9}], ids=str)
def test_a_kept_limit_loosens_nothing_on_another_account_or_magic_number(change):
    terminal = upgraded(Settings(max_daily_loss_percent=3), InpMaxDailyLoss=0)
    terminal.change_inputs(**change)
    terminal.tick(100)
    assert "daily 3.00%" in terminal.said("chart")
    assert "keeps the model's loss limit" in terminal.said("alerts")


def test_its_state_claims_no_position_that_opened_after_it_stopped():
    terminal = upgraded(Settings(lifetime_bars=2))
    terminal.place(MAGIC, 0.5, comment="goexplore")
    terminal.play(3)
    assert terminal.held() == (0.5, 0)


def test_a_model_that_may_not_trade_stays_until_the_terminal_has_listed_the_positions():
    terminal = upgraded(Settings(), timeframe="H4", positions_are_loading=True)
    terminal.set(positions_are_loading=False)
    for seconds in (65, 70):
        terminal.tick(seconds)
    assert terminal.held(MAGIC) == (0, 0)
