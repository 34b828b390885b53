"""One recorded run, under the EA's loss limits: deals, equity and statistics."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from offline.core import contract
from offline.core.rules import Rules
from offline.market.market import Market
from offline.tester.account import equity_cents, floating_cents, margin_cents, new_accounts
from offline.tester.compiled import outlined
from offline.tester.deals import COMMENTS, DIRECTIONS, OUT, new_journal, reduce_to
from offline.tester.limits import LIMITS, limit_reached, live_through
from offline.tester.pricing import LONG, SHORT, price_market
from offline.tester.statistics import summarise
from offline.tester.step import act, arrive, finish

HOLD = -1
"""A target that keeps what is held."""

POINT = np.dtype(
    [*((name, "i8") for name in ("balance_cents", "equity_cents", "longs", "shorts")), ("decision", "f4", 3)]
)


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
    """By the drawdown limit or a stop-out."""

    @cached_property
    def statistics(self) -> dict[str, Any]:
        return summarise(self.deals, self.deposit, self.equity)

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
    """An account on its way through a market. `play` some bars at a time, then take the `result`."""

    def __init__(self, market: Market, rules: Rules, peak_equity: float = 0.0) -> None:
        self.market, self.rules, self.now = market, rules, 0
        self.bars, self.terms = price_market(market, rules)
        self.accounts, self.journal = new_accounts(1, self.terms), new_journal(len(market))
        self.curve = np.zeros(len(market), POINT)
        self.limits = np.full(1, -1, LIMITS)
        self.limits["peak_cents"] = round(peak_equity * 100)

    def play(self, decisions: np.ndarray) -> None:
        """`decisions` is (bars, states, 3): one state, or one for each net position from the shortest up."""
        table = np.require(decisions, np.float32, ["C", "W"])
        _play(self.accounts, self.limits, self.bars, self.terms, self.now, table, self.journal, self.curve)
        self.now += len(table)

    def state(self) -> np.ndarray:
        """The graph's `account` input at the present open."""
        state = np.empty((1, len(contract.ACCOUNT_COLUMNS)))
        observe(self.accounts, self.bars, self.terms, self.now, state)
        return state

    def result(self) -> Backtest:
        market, curve, lot = self.market, self.curve, self.rules.lot
        finish(self.accounts[0], self.bars, self.terms[0], len(market), self.journal)
        equity = {
            "time": market.times,
            "balance": curve["balance_cents"] / 100,
            "equity": curve["equity_cents"] / 100,
            "long_lots": (curve["longs"] * lot).round(8),
            "short_lots": (curve["shorts"] * lot).round(8),
        }
        decisions = pd.DataFrame(curve["decision"], columns=contract.DECISION_COLUMNS)
        decisions = decisions.astype({"long_units": int, "short_units": int})
        decisions.insert(0, "time", market.times)
        deals = deals_frame(market, self.rules, self.journal[: self.accounts["deals"][0]])
        notes = []
        if (halted := self.limits["halted_bar"][0]) >= 0:
            notes.append(f"The drawdown limit ended trading at {market.time(halted)}.")
        if self.accounts["stopped_out"][0]:
            notes.append(f"A stop-out ended trading at {deals['time'].iloc[-1]}.")
        refused, held_back = (int(self.accounts[name][0]) for name in ("refused_orders", "held_back_orders"))
        if refused:
            orders = "1 opening order was" if refused == 1 else f"{refused:,} opening orders were"
            notes.append(f"{orders} refused for lack of margin.")
        return Backtest(
            self.rules.deposit,
            deals,
            pd.DataFrame(equity),
            decisions,
            tuple(notes),
            refused,
            held_back,
            peak_equity=int(self.limits["peak_cents"][0]) / 100,
            halted=bool(halted >= 0 or self.accounts["stopped_out"][0]),
        )


def run_targets(market: Market, rules: Rules, targets: np.ndarray) -> Backtest:
    """Trade towards `targets`: long and short units for each bar."""
    run = Run(market, rules)
    run.play(np.column_stack([targets, np.zeros(len(market))])[:, None])
    return run.result()


def deals_frame(market: Market, rules: Rules, deals: np.ndarray) -> pd.DataFrame:
    end = market.times[-1] + np.timedelta64(market.bar_seconds - 1, "s")
    buys = (deals["side"] == LONG) != (deals["direction"] == OUT)
    return pd.DataFrame(
        {
            "time": np.append(market.times, end)[deals["bar"]],
            "position": pd.factorize(2 * deals["opened"] + deals["side"])[0] + 1,
            "type": np.where(buys, "buy", "sell"),
            "direction": np.array(DIRECTIONS)[deals["direction"]],
            "volume": (deals["units"] * rules.lot).round(8),
            "price": np.abs(deals["price"]) / 10**market.specification.digits,
            **{name: deals[f"{name}_cents"] / 100 for name in ("commission", "swap", "profit", "balance")},
            "comment": np.array(COMMENTS)[deals["reason"]],
        }
    )


@outlined
def _play(
    accounts: np.ndarray,
    limits: np.ndarray,
    bars: np.ndarray,
    all_terms: np.ndarray,
    first: int,
    decisions: np.ndarray,
    journal: np.ndarray,
    curve: np.ndarray,
) -> None:
    account, terms = accounts[0], all_terms[0]
    long, short = account.sides[LONG], account.sides[SHORT]
    for now in range(first, first + len(decisions)):
        bar, point = bars[now], curve[now]
        state = long.units - short.units + terms.max_units if decisions.shape[1] > 1 else 0
        longs, shorts = int(decisions[now - first, state, 0]), int(decisions[now - first, state, 1])
        if longs == HOLD:
            longs, shorts = long.units, short.units
        point.decision[0], point.decision[1], point.decision[2] = (
            longs,
            shorts,
            decisions[now - first, state, 2],
        )
        if not limit_reached(limits[0], terms, now, bar.day, equity_cents(account, bar, terms)):
            act(account, bars, terms, now, max(0, longs), max(0, shorts), journal)
        elif bar.in_session:
            reduce_to(account, bars, terms, now, 0, 0, journal)
        point.balance_cents, point.equity_cents = account.balance_cents, equity_cents(account, bar, terms)
        point.longs, point.shorts = long.units, short.units
        live_through(account, limits[0], bars, terms, now, journal)
        arrive(account, bars, terms, now + 1, False, journal)


@outlined
def observe(
    accounts: np.ndarray, bars: np.ndarray, all_terms: np.ndarray, now: int, states: np.ndarray
) -> None:
    account, bar, terms = accounts[0], bars[now], all_terms[0]
    states[0, contract.LONG_UNITS] = account.sides[LONG].units
    states[0, contract.SHORT_UNITS] = account.sides[SHORT].units
    states[0, contract.AGE_BARS] = max(0, now - account.oldest)
    states[0, contract.BALANCE] = account.balance_cents / 100
    states[0, contract.EQUITY] = equity_cents(account, bar, terms) / 100
    states[0, contract.MARGIN] = margin_cents(account, terms) / 100
    states[0, contract.LONG_PROFIT] = floating_cents(account, bar, terms, LONG) / 100
    states[0, contract.SHORT_PROFIT] = floating_cents(account, bar, terms, SHORT) / 100
