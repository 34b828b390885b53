"""One account's recorded run, on one symbol or many, under the EA's loss limits: deals, equity and statistics."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike
from pyarrow import csv

from offline.core import contract
from offline.core.errors import UserError
from offline.core.rules import Rules
from offline.core.timeframe import DAY, HOUR
from offline.market.market import Market
from offline.tester.account import MAX_POSITIONS
from offline.tester.deals import new_journal
from offline.tester.limits import ENDINGS, new_limits
from offline.tester.orders import in_smallest_units, targets_of_decisions, targets_of_lots
from offline.tester.portfolio import Portfolio
from offline.tester.pricing import limit_days
from offline.tester.recording import HOLDING, POINT, observe, record
from offline.tester.shared_account import finish_all, new_targets
from offline.tester.statistics import summarise


@dataclass(frozen=True)
class Backtest:
    deposit: float
    deals: pd.DataFrame
    equity: pd.DataFrame
    decisions: pd.DataFrame
    notes: tuple[str, ...] = ()
    refused_orders: int = 0
    """Opening orders that lacked the margin."""
    held_back_orders: int = 0
    """Opening orders that met a spread over the limit."""
    peak_equity: float = 0.0
    """What the drawdown limit counts from, at the end."""
    halted: bool = False
    """By a final loss limit, the profit target or a stop-out."""
    days: np.ndarray = field(kw_only=True)
    """The day of each row of `equity`, on the trading clock."""
    extremes: np.ndarray = field(kw_only=True)
    """The lowest and the highest equity within the bar, for each row of `equity`."""

    @cached_property
    def statistics(self) -> dict[str, Any]:
        return summarise(self.deals, self.deposit, self.equity.assign(day=self.days))

    def write(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        for name in ("deals", "equity"):
            table = pa.Table.from_pandas(
                getattr(self, name).astype({"time": "datetime64[s]"}), preserve_index=False
            )
            with (folder / f"{name}.csv").open("wb") as file:
                file.write(f"{','.join(table.column_names)}\n".encode())
                csv.write_csv(table, file, csv.WriteOptions(include_header=False, quoting_style="none"))


class Run:
    """An account on its way through one market or several. Play some moments at a time, then take the `result`.

    `rules` are one for all markets, or one for each. The moments are those of `portfolio`; with one market, its bars.
    """

    def __init__(
        self, markets: Market | Sequence[Market], rules: Rules | Sequence[Rules], peak_equity: float = 0.0
    ) -> None:
        markets = [markets] if isinstance(markets, Market) else markets
        rules = [rules] * len(markets) if isinstance(rules, Rules) else rules
        if len(rules) != len(markets):
            raise UserError(
                f"Give rules for all symbols or for each of the {len(markets)}, not {len(rules)}."
            )
        fine_rules = [in_smallest_units(*pair) for pair in zip(markets, rules, strict=True)]
        self.portfolio = portfolio = Portfolio(markets, fine_rules)
        self.unit_sizes = np.array(
            [fine.max_units // one.max_units for fine, one in zip(fine_rules, rules, strict=True)]
        )
        """How many of the portfolio's units make each symbol's unit in `rules`."""
        self.now, self.accounts, self.limits = 0, portfolio.new_account(), new_limits(peak_equity)
        self.journals = new_journal(len(markets) * max(map(len, markets))).reshape(len(markets), -1)
        shape = len(portfolio), len(markets)
        self.targets, self.holdings = new_targets(shape), np.zeros(shape, HOLDING)
        self.curve, self.scores = np.zeros(len(portfolio), POINT), np.zeros(len(portfolio), np.float32)
        self._given_lots = False

    def play(self, decisions: np.ndarray) -> None:
        """One symbol's graph output, (bars, states, 3): one state, or one for each net position from the shortest."""
        if len(self.accounts) > 1:
            raise UserError("A graph's decisions are for one symbol. Use `play_lots` for several.")
        decisions = np.asarray(decisions, np.float32)
        played = self._play(targets_of_decisions(decisions, self.unit_sizes[0])[:, None])
        self.scores[played] = decisions[np.arange(len(decisions)), self.holdings["state"][played, 0], 2]

    def play_lots(
        self,
        long_lots: ArrayLike,
        short_lots: ArrayLike,
        stop_points: ArrayLike = np.nan,
        take_points: ArrayLike = np.nan,
    ) -> None:
        """The lots to hold, and the distances that an order for them carries: 0 for none, NaN for the rules' own.

        Together they broadcast to (moments, symbols); with one symbol, (moments,) will do.
        """
        self._play(
            targets_of_lots(self.portfolio, long_lots, short_lots, stop_points, take_points)[:, :, None]
        )
        self._given_lots = True

    def _play(self, choices: np.ndarray) -> slice:
        portfolio, played = self.portfolio, slice(self.now, self.now + len(choices))
        if played.stop > len(portfolio):
            raise UserError(f"Cannot play {len(choices):,} moments: {len(portfolio) - self.now:,} are left.")
        record(
            self.accounts,
            self.limits,
            portfolio.places[self.now :],
            portfolio.bars,
            portfolio.terms,
            choices,
            self.journals,
            self.targets[played],
            self.holdings[played],
            self.curve[played],
        )
        self.now = played.stop
        return played

    def state(self) -> np.ndarray:
        """The graph's `account` input at the present moment, a row for each symbol."""
        portfolio = self.portfolio
        states = np.empty((len(self.accounts), len(contract.ACCOUNT_COLUMNS)))
        rows = portfolio.places["row"][self.now].copy()
        observe(self.accounts, portfolio.bars, portfolio.terms, rows, states)
        for column in (contract.LONG_UNITS, contract.SHORT_UNITS):
            states[:, column] /= self.unit_sizes
        states[:, contract.AGE_BARS] //= portfolio.rows_a_bar
        states[:, contract.BALANCE] = self.accounts["balance_cents"].sum() / 100
        return states

    def result(self) -> Backtest:
        """With several symbols, the deals and the decisions have a `symbol` column, and the equity has no lots."""
        portfolio = self.portfolio
        if self.now < len(portfolio):
            raise UserError(f"The run is not over: {len(portfolio) - self.now:,} moments are still to play.")
        finish_all(self.accounts, portfolio.places[-1], portfolio.bars, portfolio.terms, self.journals)
        deals, decisions = portfolio.deals(self.accounts, self.journals), self._decisions()
        equity = {
            "time": portfolio.times[:-1],
            "balance": self.curve["balance_cents"] / 100,
            "equity": self.curve["equity_cents"] / 100,
        }
        if len(self.accounts) == 1:
            equity |= {name: lots[:, 0] for name, lots in self._lots(self.holdings).items()}
            del deals["symbol"]
        return Backtest(
            portfolio.rules[0].deposit,
            deals,
            pd.DataFrame(equity),
            decisions,
            self._notes(deals),
            refused_orders=int(self.accounts["refused_orders"].sum()),
            held_back_orders=int(self.accounts["held_back_orders"].sum()),
            peak_equity=int(self.limits["peak_cents"][0]) / 100,
            halted=bool(self.limits["ending"][0] or self.accounts["stopped_out"][0]),
            days=portfolio.seconds[:-1] // DAY,
            extremes=np.column_stack([self.curve["lowest_cents"], self.curve["highest_cents"]]) / 100,
        )

    def _lots(self, units: np.ndarray) -> dict[str, np.ndarray]:
        lots = [rules.lot for rules in self.portfolio.rules]
        return {
            "long_lots": (units["longs"] * lots).round(8),
            "short_lots": (units["shorts"] * lots).round(8),
        }

    def _decisions(self) -> pd.DataFrame:
        """In the form that they were given in."""
        times, targets = self.portfolio.times[:-1], self.targets
        if not self._given_lots:
            longs, shorts = (targets[side][:, 0] // self.unit_sizes[0] for side in ("longs", "shorts"))
            columns = zip(contract.DECISION_COLUMNS, (longs, shorts, self.scores), strict=True)
            return pd.DataFrame({"time": times, **dict(columns)})
        symbols = [market.symbol for market in self.portfolio.markets]
        asked = self._lots(targets) | {name: targets[name] for name in ("stop_points", "take_points")}
        return pd.DataFrame(
            {"time": times.repeat(len(symbols)), "symbol": np.tile(symbols, len(times))}
            | {name: values.ravel() for name, values in asked.items()}
        )

    def _notes(self, deals: pd.DataFrame) -> tuple[str, ...]:
        notes = []
        if _day_resets_within_bars(self.portfolio.markets[0], self.portfolio.rules[0]):
            notes.append(
                "The day resets within a bar, so the daily loss limit starts afresh only at the next bar's open. "
                "A shorter timeframe keeps to the hour."
            )
        if ending := self.limits["ending"][0]:
            time = pd.Timestamp(self.portfolio.times[self.limits["moments_unhalted"][0]])
            notes.append(f"The {ENDINGS[ending]} ended trading at {time}.")
        if self.accounts["stopped_out"][0]:
            notes.append(f"A stop-out ended trading at {deals['time'].iloc[-1]}.")
        for counter, cause in (
            ("refused_orders", "for lack of margin"),
            ("surplus_orders", f"because {MAX_POSITIONS} positions were open on that side"),
        ):
            if count := int(self.accounts[counter].sum()):
                orders = "1 opening order was" if count == 1 else f"{count:,} opening orders were"
                notes.append(f"{orders} refused {cause}.")
        return tuple(notes)


def _day_resets_within_bars(market: Market, rules: Rules) -> bool:
    """Said only to a trader who has a firm's day to keep."""
    if not (rules.max_daily_loss_percent and (rules.max_loss_percent or rules.day_reset_hour)):
        return False
    resets = np.unique(limit_days(market, rules))[1:] * HOUR
    bars_before = market.seconds[market.seconds.searchsorted(resets) - 1]
    return market.bar_seconds > DAY or bool((resets < bars_before + market.bar_seconds).any())


def run_targets(market: Market, rules: Rules, targets: np.ndarray) -> Backtest:
    """Trade towards `targets`: long and short units for each bar."""
    run = Run(market, rules)
    run.play(np.column_stack([targets, np.zeros(len(market))])[:, None])
    return run.result()
