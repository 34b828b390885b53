"""Seeded runs of a portfolio against a broker that misbehaves, with restarts and other EAs about."""

import functools
import random
from collections import Counter

import numpy as np
import pytest

from offline import Settings
from tests.harness.portfolio import PortfolioTerminal
from tests.harness.scripted_portfolio import SHUT, portfolio_model, portfolio_program, venues_for
from tests.harness.terminal import Mishap, Program
from tests.mql5.test_mishaps import CALM, FILLINGS, FOREIGN_MAGIC, MAX_UNITS, STEP, TICKS

RUNS, BARS, SCENES = 150, 4, 20
SYMBOLS = ("EURUSD", "GBPUSD", "AUDUSD", "NZDUSD", "XAGUSD")
STALE_SECONDS = 30


@functools.cache
def scene(number):
    """Each symbol's target at each bar, in volume steps. One that is shut keeps the last."""
    draw, netting = random.Random(number), number % 2 == 1
    settings = Settings(lot=0.02, max_position=0.02 * MAX_UNITS, account="netting" if netting else "hedging")
    asked, targets = {}, {}
    for symbol in SYMBOLS:
        units = np.array([[draw.choice([0, 0, 1, 2, 3, 5, 6, 9]) for _ in range(2)] for _ in range(BARS)])
        shut = draw.choice([1, 2, None, None]) if symbol != SYMBOLS[-1] else None
        asked[symbol] = [SHUT if bar == shut else each for bar, each in enumerate(units.tolist())]
        held = units.clip(max=MAX_UNITS)
        held -= netting * held.min(axis=1, keepdims=True)
        targets[symbol] = [(2 * held[bar - (bar == shut)]).tolist() for bar in range(BARS)]
    return settings, venues_for(asked, settings, number), targets


def disturb(terminal, draw, seconds):
    if seconds == CALM:
        terminal.library.clear_mishaps()
    terminal.set(**{f"{symbol} closed": seconds < CALM and draw.random() < 0.1 for symbol in SYMBOLS})
    terminal.set(TERMINAL_CONNECTED=seconds >= CALM or draw.random() > 0.05)
    if seconds < CALM and draw.random() < 0.08:
        terminal.stop() if draw.random() < 0.5 else None
        terminal.running = False


def run(seed, program=None):
    draw, (settings, venues, targets) = random.Random(seed), scene(seed % SCENES)
    terminal = PortfolioTerminal(venues, InpServerClock="ny+7", **draw.choice(FILLINGS))
    foreign = (0.0, 0.0) if settings.account == "netting" else (0.03, 0.07)
    for symbol in SYMBOLS if any(foreign) else ():
        terminal.place(FOREIGN_MAGIC, foreign[0], symbol)
        terminal.place(FOREIGN_MAGIC, -foreign[1], symbol)
    assert terminal.start(program or portfolio_program(SYMBOLS, settings))
    held, restarts = dict.fromkeys(SYMBOLS, (0, 0)), 0
    for bar in range(BARS):
        opening = terminal.next_moment(hidden_ticks=False)
        for _ in range(draw.randrange(16)):
            terminal.queue(draw.choice(list(Mishap)), delay_seconds=draw.choice([1, 2, 15, 90, 240]))
        for seconds in TICKS:
            disturb(terminal, draw, seconds)
            ticking = [symbol for symbol in opening if seconds >= CALM or draw.random() < 0.7]
            for symbol in draw.sample(ticking, len(ticking)):
                if not terminal.running:
                    restarts += 1
                    assert terminal.start()
                terminal.tick_of(symbol, seconds, move_points=draw.randint(-20, 20))
            for symbol in SYMBOLS:
                now = [round(lots / STEP) for lots in terminal.held_in(symbol)]
                # Each side moves towards its target and never beyond it, as a doubled order would.
                for was, lots, wanted in zip(held[symbol], now, targets[symbol][bar], strict=True):
                    assert min(was, wanted) <= lots <= max(was, wanted), f"an order was doubled in {symbol}"
                held[symbol] = now
        assert held == {symbol: targets[symbol][bar] for symbol in SYMBOLS}, "a target was not reached"
    requests = terminal.requests
    assert not requests["unfilled"].any(), "an order was doubled"
    assert (requests["owner"] != FOREIGN_MAGIC).all(), "a foreign position was addressed"
    assert requests["quote_age"].max() <= STALE_SECONDS, "an order went out on a stale quote"
    assert all(terminal.held_in(symbol, FOREIGN_MAGIC) == foreign for symbol in SYMBOLS)
    return Counter(requests["code"].astype(int).tolist()) + Counter(restarts=restarts)


def test_no_mishap_doubles_an_order_misses_a_target_or_trades_on_a_stale_quote():
    seen = Counter()
    for seed in range(RUNS):
        try:
            seen += run(seed)
        except AssertionError as error:
            raise AssertionError(f"seed {seed}: {error}") from error
    crash, requote, placed, partial, timeout, closed, disconnected = (
        0,
        10004,
        10008,
        10010,
        10012,
        10018,
        10031,
    )
    kinds = (crash, requote, placed, partial, timeout, closed, disconnected, "restarts")
    assert min(seen[kind] for kind in kinds) > 100, seen


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (("Quotes.mqh", "return IsFresh(symbol);", "return true;"), "stale quote"),
        (
            (
                "State.mqh",
                "FileSafe(symbol_name) + ",
                "FileSafe(symbol_name) + IntegerToString(g_account.saved_at) + ",
            ),
            "doubled|not reached",
        ),
    ],
    ids=["any quote will do", "a state that is not found again"],
)
def test_a_broken_ea_fails_those_runs(edit, words):
    program = Program.expert(portfolio_model(SYMBOLS, scene(0)[0]), edit)
    with pytest.raises(AssertionError, match=words):
        for seed in range(0, RUNS, 2):
            run(seed, program)
