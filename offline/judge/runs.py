"""A backtest with its bars and rules, and the quick yardsticks for it: no resampling, no scipy."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from offline.core.contract import DECISION_COLUMNS
from offline.core.rules import Rules
from offline.core.settings import NO_LIMITS
from offline.core.timeframe import DAY
from offline.market import costs
from offline.market.market import Market
from offline.model.backtest import backtest
from offline.model.folder import Model
from offline.tester import statistics
from offline.tester.run import Backtest, Run, run_targets

LOTS = ["long_lots", "short_lots"]
LIMITS = ("stop_loss_percent", "take_profit_percent", *NO_LIMITS)


@dataclass(frozen=True)
class ModelRun:
    """One model's backtest. A held-out test is one run; a walk-forward is several, end to end."""

    market: Market
    rules: Rules
    backtest: Backtest
    model: Model | None = None
    """Without it, the backtest's decisions are taken as given."""

    def on(self, market: Market, rules: Rules, peak_equity: float = 0.0) -> Self:
        """The same model on the same bars, with other terms or another account."""
        run = Run(market, rules, peak_equity)
        run.play(self.backtest.decisions[list(DECISION_COLUMNS)].to_numpy()[:, None])
        again = run.result()
        # A model decides by what it holds, so its decisions stand only while the positions are the same.
        if self.model and not again.equity[LOTS].equals(self.backtest.equity[LOTS]):
            again = backtest(self.model, market, rules, peak_equity=peak_equity)
        return type(self)(market, rules, again, self.model)

    @cached_property
    def unlimited(self) -> Self:
        """Without what can end a test before its losses: loss limits, the target, the spread limit, margin."""
        rules = self.rules.replace(**NO_LIMITS, max_spread_points=0)
        return self.on(self.market.with_terms(margin_rate=0.0), rules)

    @cached_property
    def without_target(self) -> Self:
        if not self.rules.profit_target_percent:
            return self
        return self.on(self.market, self.rules.replace(profit_target_percent=0.0))

    def stressed(self, cost_factor: float = 1, delay_bars: int = 0) -> Self:
        targets = self.backtest.decisions[["long_units", "short_units"]].shift(delay_bars, fill_value=0)
        market = self.market.with_costs(cost_factor * self.market.cost_factor)
        return type(self)(market, self.rules, run_targets(market, self.rules, targets.to_numpy()))


def total_profit(runs: Iterable[ModelRun]) -> float:
    return round(sum(each.backtest.statistics["net_profit"] for each in runs), 2)


def on_one_account(runs: Sequence[ModelRun]) -> list[ModelRun]:
    """Each goes on from the balance and the peak that the one before left. After a halt, none trades.

    All count the maximum loss and the target from the first one's starting balance.
    """
    chained, start = [runs[0]], runs[0].rules.starting_balance or runs[0].rules.deposit
    for run in runs[1:]:
        before = chained[-1].backtest
        rules = run.rules.replace(
            deposit=round(before.deposit + before.statistics["net_profit"], 2), starting_balance=start
        )
        if before.halted:
            idle = run_targets(run.market, rules, np.zeros((len(run.market), 2)))
            chained.append(ModelRun(run.market, rules, replace(idle, halted=True, notes=())))
        else:
            chained.append(run.on(run.market, rules, before.peak_equity))
    return chained


def net_lots(backtest: Backtest) -> np.ndarray:
    return (backtest.equity["long_lots"] - backtest.equity["short_lots"]).to_numpy()


def open_moves(market: Market) -> np.ndarray:
    """What a long lot gains from each open to the next, in the deposit currency."""
    return np.diff(market.points("open"), append=market.points("close")[-1]) * point_values(market)


def bar_profits(backtest: Backtest) -> np.ndarray:
    """From each open to the next, open positions included. They add up to the net profit."""
    end = backtest.deposit + backtest.statistics["net_profit"]
    return statistics.open_to_open(backtest.deposit, backtest.equity["equity"].to_numpy(), end)


def by_day(market: Market, amounts: np.ndarray) -> np.ndarray:
    return statistics.by_day(market.seconds // DAY, amounts)


def point_values(market: Market) -> np.ndarray:
    """What a point is worth to one lot at each bar, in the deposit currency."""
    specification = market.specification
    return specification.contract_size * specification.point * costs.profit_rates(market)[:, 0]


def buy_and_hold(market: Market, rules: Rules) -> Backtest:
    """The largest allowed position, held throughout, after its costs."""
    free = rules.replace(
        lifetime_bars=len(market),
        close_before_weekend=False,
        max_spread_points=0,
        **dict.fromkeys(LIMITS, 0.0),
    )
    return run_targets(market, free, np.tile([rules.max_units, 0], (len(market), 1)))


def headroom(market: Market, backtest: Backtest, runs: Sequence[ModelRun]) -> dict[str, Any]:
    """The judgement's fields on costs and delay. `backtest` covers `market`, and is made of `runs`."""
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
        "doubled_costs_profit": total_profit(each.stressed(cost_factor=2) for each in runs),
        "delayed_profit": total_profit(each.stressed(delay_bars=1) for each in runs),
    }


def stitch(runs: Sequence[ModelRun]) -> Backtest:
    """One account history: each run goes on from the balance that the one before left."""
    parts = [run.backtest for run in runs]
    deals, equity, extremes, balance, positions = [], [], [], parts[0].deposit, 0
    for part in parts:
        gained = balance - part.deposit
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
        extremes.append(part.extremes + gained)
        balance += part.statistics["net_profit"]
        positions += part.deals["position"].nunique()
    return Backtest(
        parts[0].deposit,
        pd.concat(deals, ignore_index=True),
        pd.concat(equity, ignore_index=True),
        pd.concat([part.decisions for part in parts], ignore_index=True),
        tuple(dict.fromkeys(note for part in parts for note in part.notes)),
        sum(part.refused_orders for part in parts),
        sum(part.held_back_orders for part in parts),
        days=np.concatenate([part.days for part in parts]),
        extremes=np.concatenate(extremes),
    )
