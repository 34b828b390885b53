import pytest

from offline import Settings
from tests.harness.scripted import live

STOPS = {"stop_loss_percent": 1, "take_profit_percent": 2}
SERVERS = ["drops_stops", "refuses_stops_with_orders"]


@pytest.mark.parametrize("account", ["hedging", "netting"])
@pytest.mark.parametrize("server", SERVERS)
def test_stops_that_cannot_go_with_the_order_are_set_in_the_same_tick(server, account):
    stops = []
    for awkward in (False, True):
        terminal = live([(3, 1)], Settings(account=account, **STOPS), **{server: awkward})
        terminal.tick()
        stops.append(terminal.stops)
    assert stops[0] == stops[1]
    assert min(map(min, stops[1])) > 0


@pytest.mark.parametrize("server", SERVERS)
def test_a_broker_that_takes_no_stop_loss_gets_one_trade_and_no_more(server):
    terminal = live([(1, 0)] * 4, refuses_stops_later=True, **{server: True})
    for seconds in range(11):
        terminal.tick(seconds)
    assert terminal.held() == (0, 0)
    terminal.play(3)
    assert terminal.deals["direction"].tolist() == ["in", "out"]
    assert terminal.said("alerts").count("refuses its stop losses") == 1


def test_one_refusal_of_the_stops_is_retried():
    terminal = live([(1, 0)], drops_stops=True, refuses_stops_later=True)
    terminal.tick()
    terminal.set(refuses_stops_later=False)
    terminal.tick(5)
    assert terminal.stops[0][0] > 0


def test_a_bare_position_past_its_level_is_closed_and_trading_goes_on():
    terminal = live([(1, 0)] * 2, Settings(**STOPS), drops_stops=True, refuses_stops_later=True)
    terminal.tick()
    terminal.set(refuses_stops_later=False)
    terminal.tick(5, move_points=-1500)
    assert terminal.held() == (0, 0)
    terminal.play(1)
    assert terminal.held() == (0.01, 0)


def test_a_foreign_position_is_given_no_stop():
    terminal = live([(0, 0)])
    terminal.place(5, 0.1)
    terminal.tick()
    assert terminal.stops == [[0, 0]]
