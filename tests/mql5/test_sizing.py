"""Sizing by risk in a live terminal. That the sizes are the replica's is shown in `test_portfolio_parity.py` too."""

import functools
import re

import numpy as np
import pytest

from offline import Settings
from offline.core.settings import NO_LIMITS
from offline.model.resizing import resized
from tests.harness import assert_matches_replica
from tests.harness.scripted import FIRST_BAR, live, scripted_market, scripted_model
from tests.harness.terminal import Mishap, Program
from tests.mql5.test_combinations import market_for
from tests.mql5.test_upgrade import upgraded
from tests.policies import busy_model

WHOLE = (10, 0)
RISK_MOVES = 2.0
USUAL_POINTS = np.abs(
    np.diff(scripted_market([WHOLE]).with_earlier_bars(FIRST_BAR).points("close")[:-1])
).mean()


def by_risk(model, **rules):
    rules = {"risk_percent": 0.5, "risk_moves": RISK_MOVES} | rules
    return model.amended(rules=model.manifest.rules.replace(**rules))


@functools.cache
def program(settings=None, **rules):
    return Program.expert(by_risk(scripted_model(settings), **rules))


def lots_for(risk_dollars, point_value=1.0):
    return round(risk_dollars / (RISK_MOVES * USUAL_POINTS * point_value), 2)


def opened(targets=(WHOLE,), settings=None, rules=None, **options):
    terminal = live(list(targets), settings, program=program(settings, **rules or {}), **options)
    terminal.tick()
    return terminal


@pytest.mark.parametrize(
    ("inputs", "lots"),
    [
        ({}, lots_for(50)),
        ({"InpRiskPercent": 2}, lots_for(200)),
        ({"InpLot": 0.03}, 0.3),
        ({"InpMaxLots": 0.04}, 0.04),
        ({"SYMBOL_TRADE_CONTRACT_SIZE": 10_000}, lots_for(50, 0.1)),
    ],
    ids=str,
)
def test_the_inputs_choose_another_risk_or_fixed_lots(inputs, lots):
    assert opened(**inputs).held() == (lots, 0)


def test_a_model_of_fixed_lots_can_be_sized_by_the_input_if_its_risk_was_measured():
    assert opened(rules={"risk_percent": 0.0}).held() == (0.1, 0)
    assert opened(rules={"risk_percent": 0.0}, InpRiskPercent=0.5).held() == (lots_for(50), 0)
    assert "only fixed lots" in live([WHOLE], started=False, InpRiskPercent=0.5).said("alerts")


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ({"InpRiskPercent": -1}, "percentage up to 10"),
        ({"InpRiskPercent": 50}, "percentage up to 10"),
        ({"InpRiskPercent": 1, "InpLot": 0.1}, "either"),
    ],
    ids=str,
)
def test_a_size_that_cannot_work_is_named(inputs, words):
    assert words in live([WHOLE], program=program(), started=False, **inputs).said("alerts")


def test_a_position_keeps_its_lots_through_a_deposit_and_a_restart_and_a_reversal_is_sized_anew():
    terminal = opened([WHOLE, (3, 0), (1, 2)])
    terminal.transfer(90_000)
    terminal.start()
    terminal.play(1)
    assert (terminal.held(), len(terminal.requests)) == ((lots_for(50), 0), 1)
    terminal.play(1)
    longs, shorts = terminal.held()
    assert (longs, shorts) == (0, pytest.approx(lots_for(500), rel=0.3))


def test_the_rest_of_a_partial_fill_is_ordered_after_a_restart():
    terminal = live([WHOLE], program=program())
    terminal.queue(Mishap.PARTIAL, Mishap.REJECTED)
    terminal.tick()
    assert 0 < terminal.held()[0] < lots_for(50)
    terminal.start()
    terminal.tick(60)
    assert terminal.held() == (lots_for(50), 0)


def test_a_withdrawal_or_a_large_floating_loss_lowers_the_size_at_once():
    inputs = {"program": program(Settings(**NO_LIMITS)), "InpRiskPercent": 5}
    terminal = live([WHOLE], **inputs)
    terminal.transfer(-5000)
    terminal.tick()
    assert terminal.held() == (lots_for(0.05 * 5000), 0)
    terminal = live([WHOLE], **inputs)
    terminal.place(5, 1.0)
    terminal.tick(move_points=-3988)
    assert terminal.held() == (lots_for(0.05 * 6000 * 1.05), 0)


def test_a_deposit_too_small_is_said_once_with_the_deposit_that_would_do():
    terminal = opened([WHOLE] * 3, Settings(deposit=100))
    terminal.play(2)
    (alert,) = terminal.said("alerts").splitlines()
    assert terminal.positions == []
    assert terminal.log["comment"].tolist().count("size below the least lot") == 3
    needed = int(re.search(r"a deposit of (\d+) USD", alert)[1])
    assert opened(settings=Settings(deposit=needed)).held() == (0.01, 0)
    assert opened(settings=Settings(deposit=needed - 1)).held() == (0, 0)


def test_signals_are_sized_alike():
    terminal = opened([WHOLE, WHOLE], InpSignalsOnly=True)
    terminal.play(1)
    (alert,) = terminal.said("alerts").splitlines()
    assert f"buy {lots_for(50):.2f} lots" in alert
    assert len(terminal.requests) == 0


def test_what_the_terminal_cannot_value_is_not_opened_and_is_still_closed():
    terminal = opened([WHOLE, (0, 10)])
    terminal.set(valuation_fails=True)
    terminal.play(1)
    assert terminal.positions == []
    assert "no position can be sized" in terminal.said("alerts")


def test_an_earlier_versions_position_keeps_its_lots():
    terminal = upgraded(Settings())
    terminal.start(program())
    terminal.tick(120)
    terminal.play(1)
    assert (terminal.held(), len(terminal.deals)) == ((0.01, 0), 5)


@pytest.mark.parametrize(
    "pair",
    [{"symbols": "EURUSD"}, {"USDCHF withheld_bars": 1000}, {}],
    ids=["no such pair", "no history of it", "a wrong price"],
)
def test_in_another_currency_the_terminals_own_value_of_a_point_counts(pair):
    """The account is in francs, at two to the dollar. The pair's bars say 0.9."""
    terminal = live(
        [WHOLE], program=program(), ACCOUNT_CURRENCY="CHF", **{"symbols": "EURUSD\nUSDCHF"} | pair
    )
    terminal.serve(market_for("USDCHF", 0).history)
    terminal.set(conversion_factor=2.0)
    terminal.tick()
    assert terminal.held() == (lots_for(50, point_value=2), 0)


@pytest.mark.parametrize("symbol", ["USDJPY", "EURGBP"])
def test_one_symbol_has_the_replicas_sizes_from_its_first_bars(symbol):
    market = market_for(symbol, 3)
    model = by_risk(busy_model(market, Settings(deposit=100_000, lifetime_bars=3)), risk_moves=7.0)
    assert assert_matches_replica(model, market, least_trades=20).deals["volume"].nunique() > 5


def test_a_whole_position_that_is_no_multiple_of_its_units_is_traded_whole():
    model = resized(by_risk(scripted_model()), max_position=0.03)
    assert model.manifest.rules.lot == 0.003
    terminal = live([WHOLE, (0, 10)], program=Program.expert(model))
    terminal.tick()
    terminal.play(1)
    assert terminal.deals["volume"].tolist() == [0.03] * 3


def test_an_order_that_fills_after_it_was_given_up_does_not_double_the_next_bars_position():
    terminal = live([WHOLE] * 3, program=program())
    terminal.queue(Mishap.TIMEOUT_LATE, delay_seconds=3000)
    for seconds in (0, 1, 250, 320):
        terminal.tick(seconds)
    assert terminal.held() == (lots_for(50), 0)
    terminal.play(2)
    assert terminal.deals["direction"].tolist() == ["in", "in", "out"]
    assert terminal.held() == (lots_for(50), 0)
