"""A backtest with its bars and rules, and the quick yardsticks for it: no resampling, no scipy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from offline.market import costs
from offline.market.market import Market
from offline.market.timeframe import DAY
from offline.tester.rules import Rules
from offline.tester.run import Backtest, run_targets

LIMITS = ("stop_loss_percent", "take_profit_percent", "max_daily_loss_percent", "max_drawdown_percent")


@dataclass(frozen=True)
class Stretch:
    """One model's backtest. A held-out test is one stretch; a walk-forward is several, end to end."""

    market: Market
    rules: Rules
    backtest: Backtest

    def stressed_profit(self, cost_factor: float = 1, delay_bars: int = 0) -> float:
        targets = self.backtest.decisions[["long_units", "short_units"]].shift(delay_bars, fill_value=0)
        market = self.market.with_costs(cost_factor * self.market.cost_factor)
        return run_targets(market, self.rules, targets.to_numpy()).statistics["net_profit"]


def bar_profits(backtest: Backtest) -> np.ndarray:
    """From each open to the next, open positions included. They add up to the net profit."""
    end = backtest.deposit + backtest.statistics["net_profit"]
    return np.diff(backtest.equity["equity"].to_numpy()[1:], prepend=backtest.deposit, append=end)


def by_day(market: Market, amounts: np.ndarray) -> np.ndarray:
    return np.bincount(np.unique(market.seconds // DAY, return_inverse=True)[1], amounts)


def point_values(market: Market) -> np.ndarray:
    """What a point is worth to one lot at each bar, in the deposit currency."""
    specification = market.specification
    return specification.contract_size * specification.point * costs.profit_rates(market)[:, 0]


def buy_and_hold(market: Market, rules: Rules) -> Backtest:
    """The largest allowed position, held throughout, after its costs."""
    free = rules.replace(lifetime_bars=len(market), close_before_weekend=False, **dict.fromkeys(LIMITS, 0.0))
    return run_targets(market, free, np.tile([rules.max_units, 0], (len(market), 1)))


def headroom(market: Market, backtest: Backtest, stretches: Sequence[Stretch]) -> dict[str, Any]:
    """The judgement's fields on costs and delay. `backtest` covers `market`, and is made of `stretches`."""
    entries = backtest.deals[backtest.deals["direction"] != "out"]
    spread = break_even = None
    if len(entries):
        bars = market.times.searchsorted(entries["time"].to_numpy())
        # A reversal's volume includes the position that it closes.
        held = (backtest.equity["long_lots"] + backtest.equity["short_lots"]).to_numpy()[bars]
        exposure = (
            np.where(entries["direction"] == "in/out", held, entries["volume"]) * point_values(market)[bars]
        )
        spread = float(np.average(market.spread_points[bars], weights=exposure))
        break_even = spread + backtest.statistics["net_profit"] / float(exposure.sum())
    return {
        "spread_points": spread,
        "break_even_spread_points": break_even,
        "doubled_costs_profit": round(sum(each.stressed_profit(cost_factor=2) for each in stretches), 2),
        "delayed_profit": round(sum(each.stressed_profit(delay_bars=1) for each in stretches), 2),
    }


def stitch(stretches: Sequence[Stretch]) -> Backtest:
    """One account history: each stretch goes on from the balance that the one before left."""
    deals, equity, gained, positions = [], [], 0.0, 0
    for stretch in stretches:
        part = stretch.backtest
        deals.append(
            part.deals.assign(
                position=part.deals["position"] + positions, balance=(part.deals["balance"] + gained).round(2)
            )
        )
        equity.append(
            part.equity.assign(
                **{name: (part.equity[name] + gained).round(2) for name in ("balance", "equity")}
            )
        )
        gained += part.statistics["net_profit"]
        positions += part.deals["position"].nunique()
    parts = [stretch.backtest for stretch in stretches]
    return Backtest(
        parts[0].deposit,
        pd.concat(deals, ignore_index=True),
        pd.concat(equity, ignore_index=True),
        pd.concat([part.decisions for part in parts], ignore_index=True),
        tuple(note for part in parts for note in part.notes),
    )
