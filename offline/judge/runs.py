"""A backtest with its bars and rules, and the quick yardsticks for it: no resampling, no scipy."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, Self, TypeVar

import numpy as np
import pandas as pd

from offline.core.contract import DECISION_COLUMNS
from offline.core.rules import Rules, all_day_moves
from offline.core.settings import NO_LIMITS
from offline.core.timeframe import DAY
from offline.market import costs
from offline.market.basket import Markets
from offline.market.market import Market
from offline.model.backtest import all_rules_on, backtest, members_on
from offline.model.folder import Model
from offline.tester import statistics
from offline.tester.run import Backtest, run_decisions, run_targets

LOTS = ["long_lots", "short_lots"]
LIMITS = ("stop_loss_percent", "take_profit_percent", *NO_LIMITS)
Traded = TypeVar("Traded", bound=Markets)


@dataclass(frozen=True)
class ModelRun(Generic[Traded]):
    """One model's backtest. A held-out test is one run; a walk-forward is several, end to end."""

    market: Traded
    rules: Rules
    """The account's, and the first symbol's."""
    backtest: Backtest
    model: Model | None = None
    """Without it, the backtest's decisions are taken as given."""
    other_rules: tuple[Rules, ...] = ()

    @classmethod
    def of(
        cls, markets: Traded, rules: Sequence[Rules], result: Backtest, model: Model | None = None
    ) -> Self:
        return cls(markets, rules[0], result, model, tuple(rules[1:]))

    @classmethod
    def tested(cls, model: Model, markets: Traded) -> Self:
        return cls.of(markets, all_rules_on(markets, model), backtest(model, markets), model)

    @cached_property
    def parts(self) -> list["ModelRun[Market]"]:
        """A run of each symbol, whose `market` is a `Market`."""
        markets = self.market.markets
        members = members_on(self.model, self.market) if self.model else [None] * len(markets)
        return [
            ModelRun(*each)
            for each in zip(markets, self.all_rules(), self.backtest.parts, members, strict=True)
        ]

    def all_rules(self, **changes: Any) -> list[Rules]:
        """Each symbol's."""
        return [each.replace(**changes) for each in (self.rules, *self.other_rules)]

    def on(self, markets: Any, rules: Sequence[Rules], peak_equity: float = 0.0) -> Self:
        """The same model on the same bars, with other terms or another account."""
        again = run_decisions(markets, rules, decisions_of(self.backtest), peak_equity)
        # A model decides by what it holds, so its decisions stand only while the positions are the same.
        if self.model and not self._holds_the_same(again):
            again = backtest(self.model, markets, rules, peak_equity=peak_equity)
        return self.of(markets, rules, again, self.model)

    def _holds_the_same(self, other: Backtest) -> bool:
        def as_seen(part: Backtest) -> pd.DataFrame:
            return part.equity[LOTS] > 0 if self.rules.risk_percent else part.equity[LOTS]

        pairs = zip(self.backtest.parts, other.parts, strict=True)
        return all(as_seen(own).equals(as_seen(others)) for own, others in pairs)

    @cached_property
    def unlimited(self) -> Self:
        """Without what can end a test before its losses: loss limits, the target, the spread limit, margin.

        Sized by risk, it keeps to the size of the deposit, so that every day weighs the same.
        """
        markets = self.market.holding(each.with_terms(margin_rate=0.0) for each in self.market.markets)
        return self.on(markets, self.all_rules(**NO_LIMITS, max_spread_points=0, level_size=True))

    @cached_property
    def without_target(self) -> Self:
        if not self.rules.profit_target_percent:
            return self
        return self.on(self.market, self.all_rules(profit_target_percent=0.0))

    def stressed(self, cost_factor: float = 1, delay_bars: int | Mapping[str, int] = 0) -> Self:
        """`delay_bars` is for every symbol, or for each by its name."""
        dearer, decisions = [], []
        for market, part in zip(self.market.markets, self.backtest.parts, strict=True):
            delay = delay_bars if isinstance(delay_bars, int) else delay_bars[market.symbol]
            dearer.append(market.with_costs(cost_factor * market.cost_factor))
            decisions.append(part.decisions[list(DECISION_COLUMNS)].shift(delay, fill_value=0).to_numpy())
        markets: Any = self.market.holding(dearer)
        rules = self.all_rules()
        return self.of(markets, rules, run_decisions(markets, rules, decisions))


def decisions_of(backtest: Backtest) -> list[np.ndarray]:
    """As `run_decisions` takes them."""
    return [part.decisions[list(DECISION_COLUMNS)].to_numpy(np.float32) for part in backtest.parts]


def staying_flat(markets: Markets, rules: Sequence[Rules]) -> Backtest:
    return run_targets(markets, rules, *(np.zeros((len(market), 2)) for market in markets.markets))


def total_profit(runs: Iterable[ModelRun]) -> float:
    return round(sum(each.backtest.statistics["net_profit"] for each in runs), 2)


def on_one_account(runs: Sequence[ModelRun]) -> list[ModelRun]:
    """Each goes on from the balance and the peak that the one before left. After a halt, none trades.

    All count the maximum loss and the target from the first one's starting balance.
    """
    chained, start = [runs[0]], runs[0].rules.starting_balance or runs[0].rules.deposit
    for run in runs[1:]:
        before = chained[-1].backtest
        balance = round(before.deposit + before.statistics["net_profit"], 2)
        rules = run.all_rules(deposit=balance, starting_balance=start)
        if before.halted:
            idle = replace(staying_flat(run.market, rules), halted=True, notes=())
            chained.append(ModelRun.of(run.market, rules, idle))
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


def by_day(market: Markets, amounts: np.ndarray) -> np.ndarray:
    return statistics.by_day(market.seconds // DAY, amounts)


def point_values(market: Market) -> np.ndarray:
    """What a point is worth to one lot at each bar, in the deposit currency."""
    specification = market.specification
    return specification.contract_size * specification.point * costs.profit_rates(market)[:, 0]


def buy_and_hold(markets: Markets, rules: Rules | Sequence[Rules]) -> Backtest:
    """A whole position in every symbol, held throughout, after its costs."""
    unbounded = {"close_before_weekend": False, "max_spread_points": 0, **dict.fromkeys(LIMITS, 0.0)}
    free = [
        each.replace(lifetime_bars=len(markets), level_size=True, **unbounded)
        for each in ([rules] if isinstance(rules, Rules) else rules)
    ]
    if free[0].risk_percent:  # it is in the market all day, so it is sized for that
        all_day = all_day_moves(markets.bar_seconds) * math.sqrt(len(free))
        free = [each.replace(risk_moves=all_day, risk_positions=len(free)) for each in free]
    targets = (
        np.tile([each.max_units, 0], (len(market), 1))
        for market, each in zip(markets.markets, free, strict=True)
    )
    return run_targets(markets, free, *targets)


def latest_rules(markets: Markets, runs: Sequence[ModelRun]) -> list[Rules]:
    """Those under which each symbol last traded."""
    by_symbol = {part.market.symbol: part.rules for run in runs for part in run.parts}
    return [by_symbol[market.symbol] for market in markets.markets]


def rules_from_the_start(markets: Markets, runs: Sequence[ModelRun]) -> list[Rules]:
    return [rules.replace(deposit=runs[0].rules.deposit) for rules in latest_rules(markets, runs)]


def spreads(market: Market, backtest: Backtest) -> dict[str, Any]:
    """Of one symbol: the mean spread that it paid, the one at which it would have made nothing, and their cost."""
    entries = backtest.deals[backtest.deals["direction"] != "out"]
    if entries.empty:
        return {"spread_points": None, "break_even_spread_points": None, "spread_cost": 0.0}
    bars = market.times.searchsorted(entries["time"].to_numpy())
    # A reversal's volume includes the position that it closes.
    held = (backtest.equity["long_lots"] + backtest.equity["short_lots"]).to_numpy()[bars]
    exposure = (
        np.where(entries["direction"] == "in/out", held, entries["volume"]) * point_values(market)[bars]
    )
    spread = float(np.average(market.spread_points[bars], weights=exposure))
    return {
        "spread_points": spread,
        "break_even_spread_points": spread + backtest.statistics["net_profit"] / float(exposure.sum()),
        "spread_cost": round(spread * float(exposure.sum()), 2),
    }


def headroom(markets: Markets, backtest: Backtest, runs: Sequence[ModelRun]) -> dict[str, Any]:
    """The judgement's fields on costs and delay. `backtest` covers `markets`, and is made of `runs`."""
    # Points of different symbols do not add up.
    paid = spreads(markets, backtest) if isinstance(markets, Market) else {}
    return {
        "spread_points": paid.get("spread_points"),
        "break_even_spread_points": paid.get("break_even_spread_points"),
        "doubled_costs_profit": total_profit(each.stressed(cost_factor=2) for each in runs),
        "delayed_profit": total_profit(each.stressed(delay_bars=1) for each in runs),
    }


def stitch(runs: Sequence[ModelRun], markets: Markets | None = None) -> Backtest:
    """One account history: each run goes on from the balance that the one before left.

    `markets` gives the order of a portfolio's symbols, where the first run lacks some.
    """
    parts = [run.backtest for run in runs]
    symbols = [each.symbol for each in (markets or runs[0].market).markets] if parts[0].by_symbol else []
    by_symbol = {
        symbol: _joined(
            [part.by_symbol[symbol] for part in parts if symbol in part.by_symbol], parts[0].deposit
        )
        for symbol in symbols
    }
    return replace(_joined(parts, parts[0].deposit), by_symbol=by_symbol)


def _joined(parts: Sequence[Backtest], deposit: float) -> Backtest:
    deals, equity, extremes, balance, positions = [], [], [], deposit, 0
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
        deposit,
        pd.concat(deals, ignore_index=True),
        pd.concat(equity, ignore_index=True),
        pd.concat([part.decisions for part in parts], ignore_index=True),
        tuple(dict.fromkeys(note for part in parts for note in part.notes)),
        sum(part.refused_orders for part in parts),
        sum(part.held_back_orders for part in parts),
        undersized_orders=sum(part.undersized_orders for part in parts),
        needed_deposit=max(part.needed_deposit for part in parts),
        compounds=parts[0].compounds,
        days=np.concatenate([part.days for part in parts]),
        extremes=np.concatenate(extremes),
    )
