import pytest

from offline import Settings
from tests.harness.scripted import live, scripted_program
from tests.harness.terminal import Mishap

NETTING = Settings(account="netting")
DONE = 10009


def refusals(terminal):
    return terminal.log.query("event == 'refusal'")["comment"].tolist()


@pytest.mark.parametrize(
    ("execution", "mask"), [("MARKET", 1), ("MARKET", 2), ("MARKET", 3), ("INSTANT", 0), ("EXCHANGE", 0)]
)
def test_opens_and_closes_use_a_filling_mode_that_the_broker_allows(execution, mask):
    terminal = live(
        [(2, 0), (0, 0)], SYMBOL_TRADE_EXEMODE=f"SYMBOL_TRADE_EXECUTION_{execution}", SYMBOL_FILLING_MODE=mask
    )
    terminal.tick()
    terminal.play(1)
    assert terminal.requests["code"].tolist() == [DONE, DONE]


@pytest.mark.parametrize(
    ("settings", "orders"),
    [
        ({"InpLot": 0.29}, [0.87]),
        ({"InpLot": 0.025}, [0.06]),
        ({"InpLot": 0.1, "InpMaxLots": 0.25}, [0.2]),
        ({"InpLot": 0.1, "SYMBOL_VOLUME_MAX": 0.2}, [0.2, 0.1]),
    ],
)
def test_volume_is_whole_units_rounded_down_within_the_limits(settings, orders):
    terminal = live([(3, 0)], **settings)
    terminal.tick()
    assert terminal.deals["volume"].tolist() == orders


def test_a_requote_is_retried_at_once_and_endless_requotes_are_not_hammered():
    terminal = live([(1, 0), (2, 0)])
    terminal.queue(Mishap.REQUOTE)
    terminal.tick()
    assert terminal.held() == (0.01, 0)
    terminal.queue(*[Mishap.REQUOTE] * 1000)
    terminal.next_bar()
    for seconds in range(600):
        terminal.tick(seconds)
    assert 5 < len(terminal.requests) < 25
    assert refusals(terminal) == ["requote (10004)"] * 2


@pytest.mark.parametrize(
    ("setting", "shut", "reason"),
    [("closed", True, "market closed"), ("TERMINAL_TRADE_ALLOWED", False, "algo")],
)
def test_a_refused_order_is_retried_within_the_bar(setting, shut, reason):
    terminal = live([(1, 0)], **{setting: shut})
    terminal.tick()
    assert reason in terminal.said("chart")
    terminal.set(**{setting: not shut})
    terminal.tick(300)
    assert terminal.held() == (0.01, 0)
    assert refusals(terminal)[0].startswith(reason)


def test_a_retry_does_not_slip_into_the_rollover():
    terminal = live([(0, 0)] * 13 + [(1, 0)])
    terminal.tick()
    terminal.set(closed=True)
    terminal.play(13)
    terminal.set(closed=False)
    terminal.tick(51 * 60)  # 23:51
    assert len(terminal.requests) == 1
    assert terminal.held() == (0, 0)


def test_an_order_without_margin_is_not_repeated_and_the_other_side_still_goes():
    terminal = live([(9, 1)], Settings(deposit=50))
    for seconds in range(0, 600, 60):
        terminal.tick(seconds)
    assert terminal.requests["code"].tolist() == [10019, DONE]


def test_a_lost_order_is_sent_again_only_after_five_minutes():
    terminal = live([(1, 0)])
    terminal.queue(Mishap.TIMEOUT_LOST)
    for seconds in (0, 1, 240, 299):
        terminal.tick(seconds)
    assert len(terminal.requests) == 1
    terminal.tick(301)
    assert terminal.held() == (0.01, 0)


@pytest.mark.parametrize("settings", [None, NETTING])
@pytest.mark.parametrize("running", [True, False])
@pytest.mark.parametrize("hour", [10, 23], ids=["by day", "at the rollover"])
def test_an_order_that_fills_after_it_was_given_up_is_cut_back_at_once(settings, running, hour):
    terminal = live([(0, 0)] * (hour - 10) + [(3, 0)], settings)
    terminal.queue(Mishap.TIMEOUT_LATE, delay_seconds=3300)
    terminal.play(hour - 10)
    for seconds in (0, 240, 301, 302):
        terminal.tick(seconds)
    assert terminal.held() == (0.03, 0)
    if not running:
        terminal.stop()
        terminal.tick(3300)
        terminal.start()
    terminal.tick(3301)
    assert terminal.deals["direction"].tolist() == ["in", "in", "out"]
    assert terminal.held() == (0.03, 0)


def test_the_first_tick_after_an_outage_does_not_give_an_order_up():
    terminal = live([(1, 0)])
    terminal.queue(Mishap.DISCONNECTED_LATE, delay_seconds=905)
    for seconds in (0, 900, 910, 1500):
        terminal.tick(seconds)
    assert len(terminal.requests) == 1
    assert terminal.held() == (0.01, 0)


def test_positions_that_have_not_loaded_are_not_opened_again():
    terminal = live([(1, 0), (1, 0), (2, 0)])
    terminal.tick()
    terminal.set(positions_are_loading=True)
    terminal.start()
    terminal.play(1)
    assert terminal.held() == (0.01, 0)
    terminal.set(positions_are_loading=False)
    terminal.play(1)
    assert terminal.held() == (0.02, 0)


@pytest.mark.parametrize("settings", [None, NETTING])
def test_a_wide_spread_at_the_open_stops_opening_for_the_bar_but_never_closing(settings):
    terminal = live([(2, 0), (0, 1), (0, 1)], settings)
    terminal.tick()
    terminal.next_bar()
    terminal.tick(spread_points=51)
    assert terminal.held() == (0, 0)
    assert refusals(terminal) == ["spread above 50 points"]
    terminal.start()
    terminal.tick(5, spread_points=10)
    assert terminal.held() == (0, 0)
    terminal.next_bar()
    terminal.tick(spread_points=50)
    assert terminal.held() == (0, 0.01)


def test_a_model_without_a_spread_limit_opens_at_any_spread():
    terminal = live([(1, 0)], program=scripted_program(max_spread_points=0))
    terminal.tick(spread_points=500)
    assert terminal.held() == (0.01, 0)


def test_the_spread_limit_follows_the_brokers_digits():
    terminal = live([(1, 0)], specification={"digits": 4})
    terminal.tick(spread_points=6)
    assert refusals(terminal) == ["spread above 5 points"]


def test_stops_keep_the_brokers_distance_and_tick_size():
    settings = Settings(stop_loss_percent=0.01, take_profit_percent=0.01)
    terminal = live([(1, 1)], settings, SYMBOL_TRADE_STOPS_LEVEL=80, SYMBOL_TRADE_TICK_SIZE=0.00005)
    terminal.tick()
    assert terminal.requests["code"].tolist() == [DONE, DONE]
    assert terminal.requests["sl"].all()


@pytest.mark.parametrize("by_hand", [False, True])
def test_what_a_stop_or_the_trader_closed_stays_closed_until_the_next_bar(by_hand):
    terminal = live([(1, 2), (1, 2)], Settings(stop_loss_percent=0.1))
    terminal.queue(Mishap.NONE, Mishap.REJECTED)
    terminal.tick()
    terminal.close_by_hand() if by_hand else terminal.tick(1, move_points=-200)
    terminal.start()
    terminal.tick(600)
    assert terminal.held() == (0, 0)
    terminal.play(1)
    assert terminal.held() == (0.01, 0.02)


def test_a_foreign_position_on_a_netting_account_stops_all_orders():
    terminal = live([(0, 3)], NETTING)
    terminal.place(0, 0.5)
    terminal.tick()
    assert len(terminal.requests) == 0
    assert refusals(terminal) == ["foreign position on a netting account"]
    terminal.close_by_hand()
    terminal.tick(60)
    assert terminal.held() == (0, 0.03)


@pytest.mark.parametrize(("account", "trained"), [(NETTING, None), (None, NETTING)])
def test_only_the_net_counts_if_model_or_account_is_netting(account, trained):
    terminal = live([(3, 1)], account, program=scripted_program(trained))
    terminal.tick()
    assert terminal.held() == (0.02, 0)


def test_a_new_model_takes_over_the_open_positions_and_their_age():
    terminal = live([(5, 0), (2, 0), (2, 0), (2, 0)])
    terminal.tick()
    terminal.stop()
    assert terminal.start(scripted_program(Settings(lot=0.02, lifetime_bars=3), graph_hash="b" * 64))
    terminal.tick(60)
    terminal.play(2)
    assert terminal.deals[["direction", "volume"]].to_numpy().tolist() == [["in", 0.05], ["out", 0.01]]
    terminal.play(1)
    assert terminal.held() == (0, 0)
    assert terminal.log["model"].nunique() == 2


def test_without_a_place_to_save_its_state_it_closes_but_does_not_open():
    terminal = live([(1, 0), (0, 1)])
    terminal.tick()
    terminal.set(disk_full=True)
    terminal.play(1)
    assert terminal.held() == (0, 0)
    assert "disk" in terminal.said("chart")


def test_stale_history_delays_the_decision():
    terminal = live([(1, 0)], SERIES_SYNCHRONIZED=False)
    terminal.tick()
    assert terminal.held() == (0, 0)
    terminal.set(SERIES_SYNCHRONIZED=True)
    terminal.tick(5)
    assert terminal.held() == (0.01, 0)


@pytest.mark.parametrize("settings", [None, NETTING])
def test_signals_only_alerts_each_change_once_and_sends_no_order(settings):
    terminal = live([(2, 0), (2, 0), (3, 0), (0, 1)], settings, InpSignalsOnly=True)
    terminal.tick()
    terminal.start()
    terminal.play(3)
    alerts = terminal.said("alerts").splitlines()
    assert len(terminal.requests) == 0
    assert "buy 0.02 lots" in alerts[0] and "stop loss" in alerts[0]
    assert "buy 0.01 lots" in alerts[1] and "Now long 0.03, short 0.00" in alerts[1]
    assert "Now long 0.00, short 0.01" in alerts[-1]
    pushed = terminal.said("notifications").splitlines()
    assert pushed[:2] == alerts[:2]
    assert len(pushed) == 3 and pushed[2].startswith(alerts[-1])


def test_signals_only_follows_stops_and_lifetime():
    terminal = live([(1, 0)] * 4, Settings(lifetime_bars=2, stop_loss_percent=1), InpSignalsOnly=True)
    terminal.tick()
    terminal.tick(5, move_points=-2000)
    terminal.play(3)
    _, stopped, reopened, expired = terminal.said("alerts").splitlines()
    assert "at its stop loss" in stopped
    assert "buy 0.01" in reopened
    assert "close 0.01 lots of the long from 2021.01.04 11:00:00" in expired
