"""A thousand seeded runs against a broker that misbehaves, with restarts and other EAs about."""

import functools
import random
from collections import Counter

import numpy as np
import pytest

from offline import Settings
from tests.harness.scripted import scripted_market, scripted_model, scripted_program
from tests.harness.terminal import Mishap, Program, Terminal
from tests.harness.venue import Venue

RUNS, BARS, MAX_UNITS, STEP, FOREIGN_MAGIC = 1000, 5, 6, 0.01, 77
# Seconds into the bar. The broker is calm from CALM on, so the target must be reached by the last tick.
TICKS, CALM = (0, 1, 3, 20, 100, 250, 600, 1200, 1600, 2000, 2400), 1200
FILLINGS = (
    {"SYMBOL_FILLING_MODE": 2},
    {"SYMBOL_FILLING_MODE": 1},
    {"SYMBOL_FILLING_MODE": 0, "SYMBOL_TRADE_EXEMODE": "SYMBOL_TRADE_EXECUTION_EXCHANGE"},
)


@functools.cache
def scene(number):
    """Targets go beyond the limit, so that the limit has work to do."""
    draw, netting = random.Random(number), number % 2 == 1
    settings = Settings(lot=0.02, max_position=0.02 * MAX_UNITS, account="netting" if netting else "hedging")
    asked = np.array([[draw.choice([0, 0, 1, 2, 3, 5, 6, 9]) for _ in range(2)] for _ in range(BARS)])
    targets = asked.clip(max=MAX_UNITS)
    targets -= netting * targets.min(axis=1, keepdims=True)
    venue = Venue.of(scripted_market(asked.tolist(), number), scripted_model(settings).manifest.rules)
    return settings, venue, 2 * targets  # in volume steps


def run(seed, program=None):
    draw, (settings, venue, targets) = random.Random(seed), scene(seed % 40)
    netting = settings.account == "netting"
    terminal = Terminal(venue, InpServerClock="ny+7", **draw.choice(FILLINGS))
    magic = scripted_program(settings).values["MODEL_MAGIC"]
    terminal.place(magic, 0.05, "GBPUSD")
    foreign = (0.0, 0.0) if netting else (0.03, 0.07)
    if not netting:
        terminal.place(FOREIGN_MAGIC, 0.03)
        terminal.place(FOREIGN_MAGIC, -0.07)
    assert terminal.start(program or scripted_program(settings))
    before, restarts = (0, 0), 0
    for bar, target in enumerate(targets.tolist()):
        if bar:
            terminal.next_bar(hidden_ticks=False)
        for _ in range(draw.randrange(6)):
            terminal.queue(draw.choice(list(Mishap)), delay_seconds=draw.choice([1, 2, 15, 90, 240]))
        for seconds in TICKS:
            if seconds == CALM:
                terminal.library.clear_mishaps()
            terminal.set(closed=seconds < CALM and draw.random() < 0.1)
            terminal.set(TERMINAL_CONNECTED=seconds >= CALM or draw.random() > 0.05)
            if seconds < CALM and draw.random() < 0.08:
                terminal.stop() if draw.random() < 0.5 else None
                terminal.running = False
            if not terminal.running:
                restarts += 1
                assert terminal.start()
            terminal.tick(seconds, move_points=draw.randint(-20, 20))
            held = [round(lots / STEP) for lots in terminal.held()]
            assert max(held) <= 2 * MAX_UNITS, "over the position limit"
            # Each side moves towards its target and never beyond it, as a doubled order would.
            for was, now, wanted in zip(before, held, target, strict=True):
                assert min(was, wanted) <= now <= max(was, wanted), "an order was doubled"
            before = held
        assert held == target, "the target was not reached"
    requests = terminal.requests
    assert not requests["unfilled"].any(), "an order was doubled"
    assert (requests["owner"] == magic).all(), "a foreign position was addressed"
    assert terminal.held(FOREIGN_MAGIC) == foreign
    return Counter(requests["code"].astype(int).tolist()) + Counter(restarts=restarts)


def test_no_mishap_breaks_the_limit_doubles_an_order_or_touches_a_foreign_position():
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
    assert (
        min(
            seen[kind]
            for kind in (crash, requote, placed, partial, timeout, closed, disconnected, "restarts")
        )
        > 200
    )


def test_an_ea_that_does_not_wait_for_its_order_fails_those_runs():
    impatient = ("Orders.mqh", "!OrderIsLost(symbol, now)", "now < 0")
    program = Program.expert(scripted_model(scene(0)[0]), impatient)
    with pytest.raises(AssertionError, match=r"doubled|over the position limit"):
        for seed in range(0, RUNS, 2):
            run(seed, program)
