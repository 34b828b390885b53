"""Seeded weeks of redeploys, refusals and restarts, on prices without gaps."""

import functools
import random
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from offline import Settings
from tests.harness.scripted import scripted_market, scripted_model, scripted_program
from tests.harness.terminal import Program, Terminal
from tests.harness.venue import Venue
from tests.mql5.faults import FAULTS, HINDRANCES, SOUND, redeploy

RUNS, BARS, TICKS_A_BAR = 40, 120, 6  # from Monday 10:00 across the weekend
LIMIT_PERCENT, SPREAD_POINTS, EXIT_COMMISSION = 4, 12, 3.5
POINT_VALUE = 1  # of one lot
MISFORTUNES = [*(apply for apply, _ in FAULTS.values()), *HINDRANCES.values()]


def settings_of(lifetime_bars, account):
    limits = {"max_daily_loss_percent": LIMIT_PERCENT, "max_drawdown_percent": 0}
    return Settings(lot=0.6, max_position=3, lifetime_bars=lifetime_bars, account=account, **limits)


@functools.cache
def scene(number):
    draw, account = random.Random(number), ("hedging", "netting")[number % 2]
    targets = [(draw.randrange(6), draw.choice([0, 0, 3, 5])) for _ in range(BARS // 4)]
    market = scripted_market(np.repeat(targets, 4, axis=0).tolist(), number, commission_exit=EXIT_COMMISSION)
    return account, market, Venue.of(market, scripted_model(settings_of(1, account)).manifest.rules)


@dataclass
class Opened:
    bar: int
    lifetime_bars: int
    bar_hours: int


class Watch:
    """Checks both promises at every tick, from the broker's books alone."""

    def __init__(self, terminal, market):
        self.terminal, self.times = terminal, pd.DatetimeIndex(market.history.bars["time"])
        self.bar_numbers = {hours: pd.factorize(self.times.floor(f"{hours}h"))[0] for hours in (1, 4)}
        self.hours, self.days = self.times.hour.tolist(), self.times.day.tolist()
        self.opened, self.day, self.seen = {}, None, Counter()
        self.floor = self.allowance = self.worst_share = self.lots = 0.0

    def tick(self, seconds, move_points, moved_points):
        terminal = self.terminal
        terminal.library.quote(seconds, move_points, -1)
        if self.days[terminal.bar] != self.day:
            self.day, self.allowance = self.days[terminal.bar], None
            self.floor = terminal.equity * (1 - LIMIT_PERCENT / 100)
        if self.allowance is None and terminal.equity <= self.floor:
            # This tick reaches the limit. The day may lose what it moved, and the costs of closing.
            per_lot = (abs(moved_points) + SPREAD_POINTS) * POINT_VALUE + EXIT_COMMISSION
            self.allowance = self.lots * per_lot + 0.01
            self.seen["lost days"] += 1
            self.seen["at the rollover"] += self.hours[terminal.bar] < 2
        traded_lots = self.held_lots()
        terminal.tick(seconds, move_points)
        self.lots = max(traded_lots, self.held_lots())
        if self.allowance is None and terminal.equity <= self.floor:
            # The EA's own orders have reached it. The day may lose what it cost to open and close their lots.
            closes = terminal.deals.query("direction != 'in' and time == time.max()")
            self.allowance = closes["volume"].sum() * (SPREAD_POINTS * POINT_VALUE + EXIT_COMMISSION) + 0.01
            self.seen["lost to costs"] += 1
        self.check_lifetimes()
        if self.allowance is not None:
            share = (self.floor - terminal.equity) / self.allowance
            self.worst_share = max(self.worst_share, share)
            assert share <= 1, "a day is past its loss limit"
            assert not terminal.positions, "a position is open past the loss limit"

    def held_lots(self):
        return sum(abs(lots) for *_, lots in self.terminal.positions)

    def check_lifetimes(self):
        bar, values = self.terminal.bar, self.terminal.program.values
        new = Opened(bar, values["MEMBER_LIFETIME_BARS"][0], int(values["MODEL_TIMEFRAME_NAME"][1:]))
        earlier = self.opened
        keys = [(identifier, lots > 0) for identifier, _, lots in self.terminal.positions]
        self.opened = {key: earlier.get(key, new) for key in keys}
        for key, opened in earlier.items():
            numbers = self.bar_numbers[opened.bar_hours]
            expired = numbers[bar] - numbers[opened.bar] >= opened.lifetime_bars
            # No order is placed in a bar that opens at the rollover.
            may_close = self.hours[bar] // opened.bar_hours * opened.bar_hours >= 2
            assert not (expired and may_close and key in self.opened), "a position is past its lifetime"
            self.seen["expired"] += expired and key not in self.opened


def disturb(terminal, draw, account):
    settings = settings_of(draw.choice([2, 5, 9]), account)
    if draw.random() < 0.2 and terminal.running:
        terminal.change_timeframe("M5")
        if terminal.positions:
            terminal.change_symbol("GBPUSD")
        terminal.change_timeframe("H1")
        return
    other_magic = terminal.program.values["MODEL_TIMEFRAME_NAME"] != "H1" or terminal.is_set("InpMagic")
    if draw.random() < 0.5 or other_magic:
        terminal.stop()  # otherwise it crashes
    terminal.set(**SOUND)
    if draw.random() < 0.7:  # the trader deletes damaged files, and some sound ones
        terminal.set(
            **{name: None for name in terminal.files if name.endswith(".state") and draw.random() < 0.5}
        )
    (draw.choice(MISFORTUNES) if draw.random() < 0.6 else redeploy())(terminal, settings)


def run(seed, program=None):
    draw, (account, market, venue) = random.Random(seed), scene(seed % 20)
    terminal = Terminal(venue, **SOUND)
    assert terminal.start(program or scripted_program(settings_of(5, account)))
    watch, opens, price = Watch(terminal, market), market.points("open"), market.points("open")[0]
    for bar in range(BARS - 1):
        if bar:
            terminal.next_bar(hidden_ticks=False)
        wander = np.cumsum([0, *(draw.randint(-80, 80) for _ in range(TICKS_A_BAR))])
        path = (wander + np.linspace(0, opens[bar + 1] - opens[bar] - wander[-1], len(wander))).round()
        for tick, move in enumerate(path[:-1]):
            if not program and draw.random() < 0.04:
                disturb(terminal, draw, account)
                watch.seen["disturbances"] += 1
            watch.tick(tick * 3600 // TICKS_A_BAR, move, opens[bar] + move - price)
            price = opens[bar] + move
    return watch


def test_no_position_outlives_its_lifetime_and_no_day_passes_the_limit_by_more_than_a_tick_and_costs():
    seen = Counter()
    for seed in range(RUNS):
        try:
            seen += run(seed).seen
        except AssertionError as error:
            raise AssertionError(f"seed {seed}: {error}") from error
    assert min(seen["expired"], seen["disturbances"]) > 150
    assert seen["lost days"] > 30
    assert seen["at the rollover"] > 0


def test_the_week_in_which_a_close_reaches_the_limit_while_the_history_of_deals_fails():
    assert run(48).seen["lost to costs"] > 0


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (
            ("Events.mqh", "   WatchLossLimits(", "if(now == g_account.bar) WatchLossLimits("),
            "loss limit",
        ),
        (("Lifetime.mqh", ">= lifetime.bars", "> lifetime.bars"), "lifetime"),
    ],
    ids=["limits only at the open", "a bar late"],
)
def test_a_broken_ea_fails_those_runs(edit, words):
    program = Program.expert(scripted_model(settings_of(5, "hedging")), edit)
    with pytest.raises(AssertionError, match=words):
        for seed in range(0, RUNS, 2):
            run(seed, program)
