"""The shipped EA on several symbols in the stand-in terminal, against the replica."""

import random

import numpy as np

from offline.model.backtest import backtest
from tests.harness.parity import assert_same_deals, assert_same_scores, by_bar
from tests.harness.portfolio import PortfolioTerminal
from tests.harness.terminal import Program
from tests.harness.venue import Venue

DELAYS = (0, 0, 0, 1, 1, 2, 7, 45, 600)
"""Seconds from a bar's open to its first tick."""
TIMER_SECONDS = (1, 2, 3, 4, 10)
"""After a tick. A timer event in every second of every bar would take too long."""


def run_portfolio(model, basket, *, seed=0, delays=DELAYS, edit=None, suffix="", renamed=None, **settings):
    """At each moment the symbols open in a drawn order, after drawn delays. `settings` are as for `run_tester`.

    Without `delays` they open all at once, and have no other tick.
    """
    draw = random.Random(seed)
    venues = [
        Venue.of(market, member.manifest.rules, suffix, renamed=renamed)
        for market, member in zip(basket.markets, model.members, strict=True)
    ]
    terminal = PortfolioTerminal(venues, **{"InpServerClock": str(basket.clock), "tester": True} | settings)
    assert terminal.start(Program.expert(model, edit)), terminal.said("alerts")
    while opening := terminal.next_moment(hidden_ticks=bool(delays)):
        if delays:
            _open_in_turn(terminal, [(draw.choice(delays), draw.random(), symbol) for symbol in opening])
        else:
            _open_at_once(terminal, opening)
    terminal.end_test()
    return terminal


def _open_in_turn(terminal, ticks):
    timers = {(seconds + later, 1.0, "") for seconds, *_ in ticks for later in TIMER_SECONDS}
    for seconds, _, symbol in sorted([*ticks, *timers]):
        if not symbol:
            terminal.timer(seconds)
        elif symbol == terminal.venue.symbol:
            terminal.tick_of(symbol, seconds)
        else:
            terminal.quote(symbol, seconds)


def _open_at_once(terminal, symbols):
    """Late enough that the last quote of a symbol which does not open is stale."""
    for symbol in symbols:
        terminal.quote(symbol, 60)
    terminal.timer(60)


def assert_portfolio_matches_replica(model, basket, *, least_trades=1, **options):
    """Every symbol has the replica's deals and decisions, and the account its last balance.

    The running balance depends on the order of the ticks, and is not compared. The replica moves the symbols
    through a bar together, so a limit or the target may be reached only if the bars have no range and no `delays`.
    """
    expected, terminal = backtest(model, basket), run_portfolio(model, basket, **options)
    trades = 0
    for market, name, part in zip(basket.markets, terminal.venues, expected.parts, strict=True):
        actual = terminal.deals_in(name)
        ours, theirs = (by_bar(deals, market).drop(columns="balance") for deals in (actual, part.deals))
        assert_same_deals(ours, theirs, terminal, name)
        assert len(actual), f"nothing compared in {name}"
        assert_same_scores(terminal.log_of(name), part.decisions)
        trades += (actual["direction"] != "in").sum()
    np.testing.assert_allclose(terminal.equity, expected.deals["balance"].iloc[-1], rtol=0, atol=1e-6)
    assert trades >= least_trades, f"too little compared: {trades} trades"
    return terminal
