"""Whichever rules are drawn together, the EA makes the replica's deals."""

import dataclasses
import functools
import random
from collections import Counter

import numpy as np
import pytest

from offline import Settings
from offline.core.rules import Rules
from offline.model.backtest import backtest
from tests.harness import assert_matches_replica
from tests.markets import EURUSD, market_of, random_bars
from tests.policies import busy_model

DRAWS, BARS = 30, 150
LEVELS = {"EURUSD": 110_000, "USDCHF": 90_000, "USDJPY": 140_000, "EURGBP": 86_000, "GBPUSD": 127_000}
MOST_UNITS = 5


def market_for(symbol, seed, **changes):
    digits = 3 if symbol.endswith("JPY") else 5
    bars = random_bars(BARS, seed, level=LEVELS[symbol], digits=digits)
    generator = np.random.default_rng(seed)
    bars["spread"] = generator.choice([8, 12, 30], BARS, p=[0.5, 0.4, 0.1])
    gaps = generator.choice([0, -150, 150], BARS, p=[0.94, 0.03, 0.03]).cumsum() / 10**digits
    for name in ("open", "high", "low", "close"):
        bars[name] += gaps
    currencies = {"currency_base": symbol[:3], "currency_margin": symbol[:3], "currency_profit": symbol[3:]}
    others = [market_for("GBPUSD", seed + 1).history] if symbol == "EURGBP" else []
    return market_of(bars, EURUSD.replace(digits=digits, **currencies, **changes), symbol, others=others)


def draw_market(draw, seed):
    symbol, commission = draw.choice(["EURUSD", "USDCHF", "USDJPY", "EURGBP"]), draw.choice([0, 3.5])
    costs = {"commission_entry": commission, "commission_exit": commission}
    return market_for(symbol, seed, stop_out_percent=draw.choice([50, 90]), **costs)


@functools.cache
def graph_of(holds_both_sides):
    settings = Settings(lot=0.01, max_position=0.01 * MOST_UNITS, deposit=1000)
    return busy_model(market_of(random_bars(BARS)), settings, reads_account=holds_both_sides)


def draw_model(draw, market, funded):
    thin = draw.random() < 0.4
    settings = Settings(
        lot=0.01,
        max_position=0.01 * MOST_UNITS,
        account=draw.choice(["hedging", "netting"]),
        deposit=draw.choice([25, 40]) if thin else 1000,
        leverage=draw.choice([100, 200]),
        stop_loss_percent=draw.choice([0, 0.1, 0.3]),
        take_profit_percent=draw.choice([0, 0.15]),
        max_daily_loss_percent=draw.choice([0, 0, 30] if thin else [0, 1]),
        max_drawdown_percent=draw.choice([0, 0, 60] if thin else [0, 2, 4]),
        lifetime_bars=draw.choice([4, 48]),
    )
    model = graph_of(draw.random() < 0.5)
    if funded:
        settings = settings.replace(
            max_loss_percent=draw.choice([0, 30, 50] if thin else [0, 1.5, 5]),
            profit_target_percent=draw.choice([0, 5, 15] if thin else [0, 0.1, 0.4]),
            day_reset_hour=draw.randrange(24),
            day_reset_clock=draw.choice(["ny+7", "cet", "utc"]),
        )
    changes = {"symbol": market.symbol, "specification": market.specification, "settings": settings}
    rules = Rules.resolve(settings, market.specification, market.timeframe)
    manifest = model.manifest.replace(**changes, rules=rules, max_spread_points=draw.choice([20, 50]))
    return dataclasses.replace(model, manifest=manifest)


def compare(seed, funded):
    """What came into play."""
    draw = random.Random(seed)
    market = draw_market(draw, seed)
    model = draw_model(draw, market, funded)
    assert_matches_replica(model, market, tester=draw.random() < 0.7)
    result = backtest(model, market)
    events = {"margin": result.refused_orders, "spread": result.held_back_orders, "halt": result.halted}
    happened = {name for name, count in events.items() if count}
    happened |= {note for note in ("maximum loss", "The profit target") if note in " ".join(result.notes)}
    return {market.symbol, *result.deals["comment"], *result.deals["direction"], *happened}


@pytest.mark.parametrize(
    ("funded", "wanted"),
    [
        (False, ["USDCHF", "EURGBP", "in/out", "sl", "tp", "so", "loss limit", "margin", "spread", "halt"]),
        (True, ["sl", "tp", "loss limit", "profit target", "maximum loss", "The profit target"]),
    ],
    ids=["own money", "funded"],
)
def test_the_ea_and_the_replica_are_equal_under_any_combination_of_rules(funded, wanted):
    seen = Counter()
    for seed in range(DRAWS):
        try:
            seen.update(compare(seed, funded))
        except AssertionError as error:
            raise AssertionError(f"seed {seed}: {error}") from error
    assert min(seen[name] for name in wanted) >= 2, seen
