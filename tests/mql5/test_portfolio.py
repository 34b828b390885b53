"""One EA trades several symbols, which tick at their own times and have their own troubles."""

import dataclasses
import itertools
import string

import pytest

from offline import Settings
from offline.model.folder import Model
from tests.harness.scripted_portfolio import SHUT, live_portfolio, portfolio_model, portfolio_program
from tests.harness.terminal import Mishap, Program

THREE = ("EURUSD", "GBPUSD", "AUDUSD")
LONG, SHORT, FLAT = (1, 0), (0, 1), (0, 0)
ALL_LONG = {symbol: [LONG] * 8 for symbol in THREE}
ALL_HELD = dict.fromkeys(THREE, 0.01)
WITHOUT_GBPUSD = {"EURUSD": 0.01, "AUDUSD": 0.01}


def test_each_symbol_follows_its_own_graph_and_writes_its_own_log():
    terminal = live_portfolio({"EURUSD": [LONG], "GBPUSD": [(0, 2)], "AUDUSD": [FLAT]})
    terminal.play(1)
    assert terminal.net_lots == {"EURUSD": 0.01, "GBPUSD": -0.02}
    logged = [terminal.log_of(symbol).query("event == 'deal'")["volume"].tolist() for symbol in THREE]
    assert logged == [[0.01], [0.02], []]
    assert terminal.said("alerts") == ""


@pytest.mark.parametrize("tester", [False, True])
def test_the_others_trade_while_the_charts_symbol_is_shut(tester):
    terminal = live_portfolio({"EURUSD": [SHUT, SHUT, LONG], "GBPUSD": [LONG, SHORT, FLAT]}, tester=tester)
    terminal.play(2)
    assert terminal.net_lots == {"GBPUSD": -0.01}


def test_a_late_symbol_decides_at_its_own_first_tick():
    terminal = live_portfolio({"EURUSD": [LONG] * 2, "GBPUSD": [LONG, SHORT]})
    terminal.play(1)
    terminal.next_moment()
    terminal.tick_of("EURUSD")
    terminal.timer(5)
    assert terminal.net_lots["GBPUSD"] == 0.01
    terminal.tick_of("GBPUSD", 900)
    assert terminal.net_lots["GBPUSD"] == -0.01


def test_attached_while_every_market_is_shut_it_sends_nothing():
    terminal = live_portfolio({"EURUSD": [LONG], "GBPUSD": [LONG]})
    terminal.stop()
    terminal.next_moment()
    for symbol in ("EURUSD", "GBPUSD"):
        terminal.quote(symbol, 5)
    terminal.timer(600)
    terminal.start()
    terminal.timer(601)
    assert len(terminal.requests) == 0
    terminal.tick_of("GBPUSD", 700)
    assert terminal.net_lots == {"GBPUSD": 0.01}


def test_a_refused_order_is_not_sent_again_in_the_next_bar_on_the_last_bars_quote():
    terminal = live_portfolio({"EURUSD": [FLAT] * 2, "GBPUSD": [LONG, FLAT]}, **{"GBPUSD closed": True})
    terminal.play(1)
    terminal.set(**{"GBPUSD closed": None})
    terminal.next_moment()  # GBPUSD has a tick in the bar's last second
    terminal.tick_of("EURUSD")
    assert terminal.net_lots == {}


LIMITED = Settings(lot=1, max_position=3, max_daily_loss_percent=4, stop_loss_percent=0)


def test_a_loss_in_one_symbol_closes_all_and_a_quiet_one_at_its_next_quote():
    terminal = live_portfolio(ALL_LONG, LIMITED)
    terminal.play(1)
    terminal.tick_of("EURUSD", 100)
    terminal.tick_of("GBPUSD", 101, move_points=-400)
    assert terminal.net_lots == {"AUDUSD": 1}
    terminal.timer(110)
    assert terminal.requests["quote_age"].max() <= 1
    terminal.start()
    terminal.tick_of("AUDUSD", 200)
    terminal.play(2)
    assert terminal.net_lots == {}
    assert all("daily loss limit" in set(terminal.log_of(symbol)["comment"]) for symbol in THREE)


def test_the_target_is_the_accounts_and_is_said_once():
    terminal = live_portfolio(ALL_LONG, LIMITED.replace(profit_target_percent=3))
    terminal.play(1)
    for symbol in THREE:
        assert len(terminal.net_lots) == 3
        terminal.tick_of(symbol, 5, move_points=120)
    assert terminal.net_lots == {}
    assert terminal.said("alerts").count("profit target is reached") == 1


def test_no_symbol_opens_once_the_costs_of_those_before_it_have_reached_a_limit():
    terminal = live_portfolio(ALL_LONG, LIMITED, InpMaxDailyLoss=0.2)
    for symbol in terminal.next_moment():
        terminal.quote(symbol)
    terminal.timer(1)
    assert (terminal.net_lots, terminal.equity) == ({}, 9976)


def with_broken_graph(symbol):
    members = [
        dataclasses.replace(member, graph=b"not a graph") if member.manifest.symbol == symbol else member
        for member in portfolio_model(THREE).members
    ]
    return Program.expert(Model.of(members))


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ({"GBPUSD withheld_bars": 100}, "lacks bars"),
        ({"GBPUSD SERIES_SYNCHRONIZED": False}, "lacks bars"),
        ({"GBPUSD has_no_quote": True}, "no quote"),
        ({"GBPUSD trade_is_disabled": True}, "refuses its orders: trading is disabled"),
        ({"GBPUSD SYMBOL_VOLUME_MIN": 1}, "below this broker's minimum"),
        ({"GBPUSD SYMBOL_POINT": 0}, "gives no contract size"),
        ({"busy": "GBPUSD_5136360_3923.lock"}, "Another chart already trades GBPUSD"),
        ({"Files\\goexplore\\GBPUSD_5136360_3923.state": b"short"}, "is damaged"),
    ],
    ids=str,
)
def test_one_symbols_trouble_is_said_once_and_stops_no_other(setting, words):
    terminal = live_portfolio(ALL_LONG, **setting)
    for _ in range(2):
        terminal.play(1)
        for seconds in range(100, 700, 100):
            terminal.tick_of("GBPUSD", seconds)
            terminal.tick_of("EURUSD", seconds + 1)
    assert terminal.net_lots == WITHOUT_GBPUSD
    (alert,) = terminal.said("alerts").splitlines()
    assert alert.startswith("GoExplore will not trade GBPUSD.")
    assert words in alert
    assert "In trouble (1):" in terminal.said("chart")
    terminal.set(**dict.fromkeys(setting) | {"GBPUSD SYMBOL_VOLUME_MIN": 0.01, "GBPUSD SYMBOL_POINT": 1e-5})
    terminal.play(1)
    assert terminal.net_lots == ALL_HELD


@pytest.mark.parametrize("tester", [False, True])
def test_a_broken_graph_stops_only_its_symbol(tester):
    terminal = live_portfolio(ALL_LONG, program=with_broken_graph("GBPUSD"), tester=tester)
    terminal.play(1)
    assert terminal.net_lots == WITHOUT_GBPUSD
    assert "will not trade GBPUSD. The terminal cannot load the model" in terminal.said("alerts")


@pytest.mark.parametrize("missing", THREE[:2])
@pytest.mark.parametrize("tester", [False, True])
def test_a_symbol_that_the_broker_lacks_stops_only_itself_and_those_that_watch_it(missing, tester):
    listed = {symbol: [LONG] for symbol in (*THREE, "NZDUSD") if symbol != missing}
    program = portfolio_program((*THREE, "NZDUSD"), watching=(("NZDUSD", missing),))
    terminal = live_portfolio(listed, program=program, tester=tester)
    terminal.play(1)
    assert set(terminal.net_lots) == set(THREE) - {missing}
    assert f"does not list {missing}" in terminal.said("alerts")
    assert f"will not trade NZDUSD. The model watches {missing}" in terminal.said("alerts")
    terminal.end_test()


def test_a_first_symbol_without_history_does_not_keep_the_clock_in_doubt():
    hours = 24 * 16
    targets = {symbol: [FLAT] * hours + [LONG] for symbol in THREE[:2]}
    terminal = live_portfolio(targets, InpServerClock="", **{"EURUSD withheld_bars": 1000})
    terminal.play(hours + 1)
    assert terminal.net_lots == {"GBPUSD": 0.01}


def test_what_stops_every_symbol_is_said_once_and_the_ea_leaves():
    terminal = live_portfolio(ALL_LONG, started=False, ACCOUNT_TRADE_MODE="ACCOUNT_TRADE_MODE_REAL")
    (alert,) = terminal.said("alerts").splitlines()
    assert alert.startswith("GoExplore will not trade. This is a real account")


def test_a_symbol_whose_requests_for_bars_time_out_is_asked_seldom():
    terminal = live_portfolio(ALL_LONG, **{"GBPUSD timeout": 20})
    terminal.next_moment()
    waited = 0
    for seconds in range(0, 600, 30):
        for symbol in THREE:
            terminal.quote(symbol, seconds)
        terminal.timer(seconds)
        waited += terminal.library.server_time() - terminal.moment - seconds
    assert (terminal.net_lots, waited) == (WITHOUT_GBPUSD, 40)
    terminal.set(**{"GBPUSD timeout": None})
    terminal.tick_of("GBPUSD", 700)
    assert terminal.net_lots == ALL_HELD


def test_a_loss_limit_is_watched_and_closes_without_waiting_for_bars_that_time_out():
    terminal = live_portfolio(ALL_LONG, LIMITED)
    terminal.play(1)
    terminal.set(**{f"{symbol} timeout": 5 for symbol in THREE})
    for symbol in terminal.next_moment():
        terminal.quote(symbol)
    terminal.timer(1)
    for symbol in THREE:
        terminal.quote(symbol, 100, move_points=-1000)
    terminal.timer(100)
    assert terminal.net_lots == {}
    assert terminal.requests["time"].max() == terminal.moment + 100


@pytest.mark.parametrize("terms", [{"SYMBOL_VOLUME_MIN": 1}, {"SYMBOL_TRADE_CONTRACT_SIZE": 1000}], ids=str)
def test_one_symbols_terms_bring_no_advice_that_would_multiply_every_symbols_lots(terms):
    terminal = live_portfolio(ALL_LONG, **{f"GBPUSD {name}": value for name, value in terms.items()})
    assert "Set the lots" not in terminal.said("alerts")
    assert "every symbol" in terminal.said("alerts")


def test_a_deal_in_a_symbol_whose_terms_have_not_loaded_stops_no_other():
    terminal = live_portfolio(ALL_LONG, LIMITED)
    terminal.play(1)
    terminal.set(**{"GBPUSD SYMBOL_POINT": 0})
    terminal.start()
    for symbol in THREE[::-1]:
        terminal.tick_of(symbol, 5, move_points=-400)
    assert terminal.net_lots == {}


def test_an_order_without_an_answer_holds_up_no_other_symbol():
    terminal = live_portfolio(ALL_LONG)
    terminal.queue(Mishap.NONE, Mishap.TIMEOUT_LOST)
    terminal.play(1)
    assert terminal.net_lots == WITHOUT_GBPUSD


@pytest.mark.parametrize("options", [{"watching": (("EURUSD", "GBPUSD"),)}, {"with_peers": True}], ids=str)
def test_no_decision_reads_a_watched_symbol_whose_history_is_behind_its_quotes(options):
    targets = {"EURUSD": [FLAT, FLAT, LONG], "GBPUSD": [FLAT] * 3}
    terminal = live_portfolio(targets, program=portfolio_program(tuple(targets), **options))
    terminal.play(1)
    terminal.set(**{"GBPUSD history_ends": terminal.moment})
    terminal.play(2)
    terminal.tick_of("EURUSD", 10)
    assert terminal.net_lots == {}
    terminal.set(**{"GBPUSD history_ends": None})
    terminal.tick_of("EURUSD", 20)
    assert terminal.net_lots == {"EURUSD": 0.01}


def test_a_watched_symbol_is_put_back_into_the_market_watch():
    targets = {"EURUSD": [FLAT] * 4, "GBPUSD": [FLAT] * 4}
    program = portfolio_program(("EURUSD",), watching=(("EURUSD", "GBPUSD"),))
    terminal = live_portfolio(targets, program=program)
    terminal.play(1)
    terminal.set(**{"GBPUSD hidden_since": terminal.moment})
    terminal.play(3)
    rates = terminal.venues["GBPUSD"].series["GBPUSD PERIOD_H1"]
    assert terminal.onnx.last_inputs[0][0, 7] == rates["close"][-2]


@pytest.mark.parametrize("restarts", [False, True])
def test_a_graph_gets_its_peers_closed_bars_and_their_units_before_this_moments_orders(restarts):
    targets = {"EURUSD": [(2, 1), (5, 0)], "GBPUSD": [FLAT, FLAT], "AUDUSD": [(0, 3), SHUT]}
    terminal = live_portfolio(targets, program=portfolio_program(THREE, with_peers=True))
    terminal.play(1)
    last_closed = terminal.moment
    terminal.next_moment()
    terminal.tick_of("EURUSD")
    terminal.timer(3)
    assert terminal.held() == (0.05, 0)
    if restarts:
        terminal.start()
    terminal.tick_of("GBPUSD", 60)
    terminal.timer(63)
    bars, account = terminal.onnx.last_inputs
    assert account[0, 8:].tolist() == [2, 1, 0, 3]
    for columns, peer in ((bars[0, 7:14], "EURUSD"), (bars[0, 14:], "AUDUSD")):
        rates = terminal.venues[peer].series[f"{peer} PERIOD_H1"]
        (bar,) = rates[rates["time"] == last_closed].tolist()
        assert columns.tolist() == pytest.approx([*bar[:6], bar[6] * 1e-5], abs=1e-9, rel=0)


@pytest.mark.parametrize(("trained", "suffix"), [("", "m"), ("m", ""), ("m", ".r"), (".r", ".r")])
def test_a_brokers_suffix_takes_the_place_of_the_trained_one(trained, suffix):
    program = portfolio_program(tuple(symbol + trained for symbol in THREE))
    terminal = live_portfolio(ALL_LONG, program=program, naming={"suffix": suffix})
    terminal.play(1)
    assert terminal.net_lots == {symbol + suffix: 0.01 for symbol in THREE}


def test_of_two_suffixes_the_charts_is_taken():
    targets = {symbol: [LONG] for symbol in ("EURUSD.r", "GBPUSD", "GBPUSD.r", "EURUSD")}
    terminal = live_portfolio(targets, program=portfolio_program(THREE[:2]))
    terminal.play(1)
    assert set(terminal.net_lots) == {"EURUSD.r", "GBPUSD.r"}


def test_a_renamed_symbol_trades_once_it_is_typed_in():
    terminal = live_portfolio(ALL_LONG, naming={"renamed": {"GBPUSD": "Cable"}})
    terminal.play(1)
    assert "GBPUSD=NAME" in terminal.said("alerts")
    terminal.change_inputs(InpSymbol="GBPUSD=Cable")
    terminal.play(1)
    assert set(terminal.net_lots) == {"EURUSD", "Cable", "AUDUSD"}


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ({"InpSymbol": "Cable"}, "such as XAUUSD=GOLD"),
        ({"InpSymbol": "GBPUSX=Cable"}, "has 'GBPUSX=Cable'"),
        ({"InpSymbol": "GBPUSD="}, "has 'GBPUSD='"),
        ({"InpContextSymbols": "GBPUSD"}, "Empty the context input"),
    ],
    ids=str,
)
def test_names_that_cannot_be_read_are_refused(inputs, words):
    assert words in live_portfolio(ALL_LONG, started=False, **inputs).said("alerts")


def test_a_symbol_that_is_given_anothers_name_is_not_traded_twice():
    program = portfolio_program(("EURUSD", "Euro"))
    terminal = live_portfolio({"EURUSD": [LONG]}, program=program, tester=True, InpSymbol="Euro=EURUSD")
    assert "EURUSD is taken for both" in terminal.said("alerts")


def test_each_symbols_last_signal_is_pushed():
    terminal = live_portfolio(ALL_LONG, InpSignalsOnly=True)
    terminal.play(1)
    for seconds in (7, 14):
        terminal.tick_of("EURUSD", seconds)
    assert [line.split()[1] for line in terminal.said("notifications").splitlines()] == [
        f"{s}:" for s in THREE
    ]
    assert len(terminal.requests) == 0


def test_the_panel_of_fifty_symbols_fits_the_charts_corner():
    names = ["".join(letters) + "XUSD" for letters in itertools.product(string.ascii_uppercase, repeat=2)][
        :50
    ]
    troubles = {f"{name}.micro SYMBOL_VOLUME_MIN": 1 for name in names[40:]}
    terminal = live_portfolio(
        {name: [(3, 2)] for name in names},
        Settings(max_loss_percent=10),
        naming={"suffix": ".micro"},
        **troubles,
    )
    terminal.play(1)
    terminal.tick_of(terminal.venue.symbol, 100)
    panel = terminal.said("chart")
    assert len(panel) <= 2045  # the terminal cuts the rest
    assert len(panel.splitlines()) <= 22
    assert max(map(len, panel.splitlines())) <= 130
    for words in (
        "40 of 50 symbols",
        "In trouble (10)",
        "Held (40):  AAXUSD.micro +0.03 -0.02",
        "quiet (49)",
    ):
        assert words in panel
