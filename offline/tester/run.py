"""One account's recorded run, on one symbol or many, under the EA's loss limits."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from offline.core import contract
from offline.core.errors import UserError
from offline.core.rules import LEAST_LOT_SHARE, Rules
from offline.core.timeframe import DAY, HOUR, WEEK
from offline.market.basket import Basket, Markets
from offline.market.market import Market
from offline.tester.account import MAX_POSITIONS
from offline.tester.backtest import Backtest as Backtest
from offline.tester.deals import new_journal
from offline.tester.limits import ENDINGS, new_limits
from offline.tester.orders import in_smallest_units, targets_of_decisions, targets_of_lots
from offline.tester.portfolio import Portfolio
from offline.tester.pricing import limit_days
from offline.tester.recording import HOLDING, POINT, observe, record
from offline.tester.shared_account import finish_all, new_targets
from offline.tester.sizing import SIZE, SIZING, sizes_of


class Run:
    """An account on its way through one market or several. Play some moments at a time, then take the `result`.

    `rules` are one for all markets, or one for each. The moments are those of `portfolio`; with one market, its bars.
    """

    def __init__(
        self, markets: Markets | Sequence[Market], rules: Rules | Sequence[Rules], peak_equity: float = 0.0
    ) -> None:
        clock = markets.clock if isinstance(markets, Basket) else None
        markets = markets.markets if isinstance(markets, Markets) else markets
        self.is_portfolio = clock is not None or len(markets) > 1
        self.rules = rules = [rules] * len(markets) if isinstance(rules, Rules) else list(rules)
        if len(rules) != len(markets):
            raise UserError(
                f"Give rules for all symbols or for each of the {len(markets)}, not {len(rules)}."
            )
        fine_rules = [in_smallest_units(*pair) for pair in zip(markets, rules, strict=True)]
        self.portfolio = portfolio = Portfolio(markets, fine_rules, clock=clock)
        self.by_risk = bool(rules[0].risk_percent)
        self.unit_sizes = np.array(
            [
                1 if self.by_risk else fine.max_units // one.max_units
                for fine, one in zip(fine_rules, rules, strict=True)
            ]
        )
        """How many of the portfolio's units make each symbol's unit in `rules`."""
        self.sizes, self.sizings = self._sizing()
        self.now, self.accounts, self.limits = 0, portfolio.new_account(), new_limits(peak_equity)
        self.journals = new_journal(len(markets) * max(map(len, markets))).reshape(len(markets), -1)
        shape = len(portfolio), len(markets)
        self.holdings, self.curve = np.zeros(shape, HOLDING), np.zeros(len(portfolio), POINT)
        self.decisions = np.zeros((*shape, len(contract.DECISION_COLUMNS)), np.float32)
        self._given_lots: list[np.ndarray] = []

    def _sizing(self) -> tuple[np.ndarray, np.ndarray]:
        rules, sizings = self.rules[0], np.zeros(len(self.rules), SIZING)
        if not self.by_risk:
            return np.zeros(0, SIZE), sizings
        sizings["level_cents"] = round(100 * (rules.deposit if rules.level_size else rules.level_funds))
        sizings["least_share"] = 0.0 if rules.level_size else LEAST_LOT_SHARE
        sizes = np.zeros(len(self.portfolio.bars), SIZE)
        for first, market, own in zip(
            self.portfolio.first_rows, self.portfolio.markets, self.rules, strict=True
        ):
            sizes[first + self.portfolio.rows_a_bar * np.arange(len(market))] = sizes_of(market, own)
        return sizes, sizings

    def play(self, *tables: np.ndarray) -> None:
        """Each symbol's graph output, (moments, states, 3): one state, or one for each net position from the shortest.

        Sized by risk, three states will do: short, flat and long.
        """
        if len(tables) != len(self.accounts):
            raise UserError(
                f"Give decisions for each of the {len(self.accounts)} symbols, not {len(tables)}."
            )
        tables = tuple(np.asarray(table, np.float32) for table in tables)
        states = np.array([table.shape[1] for table in tables])
        choices = new_targets((len(tables[0]), len(tables), states.max()))
        for symbol, table in enumerate(tables):
            choices[:, symbol, : states[symbol]] = targets_of_decisions(table, self.unit_sizes[symbol])
        played = self._play(choices, states)
        for symbol, table in enumerate(tables):
            self.decisions[played, symbol] = table[
                np.arange(len(table)), self.holdings["state"][played, symbol]
            ]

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
        if self.by_risk:
            raise UserError("Lots of your own need rules with fixed lots, and these size by risk.")
        targets = targets_of_lots(self.portfolio, long_lots, short_lots, stop_points, take_points)
        self._play(targets[:, :, None], np.ones(len(self.accounts), int))
        self._given_lots.append(targets)

    def _play(self, choices: np.ndarray, states: np.ndarray) -> slice:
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
            states.astype(np.int64),
            self.sizes,
            self.sizings,
            self.journals,
            new_targets(choices.shape[:2]),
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
        portfolio = self.portfolio
        if self.now < len(portfolio):
            raise UserError(f"The run is not over: {len(portfolio) - self.now:,} moments are still to play.")
        finish_all(self.accounts, portfolio.places[-1], portfolio.bars, portfolio.terms, self.journals)
        deals, times = portfolio.deals(self.accounts, self.journals), portfolio.times[:-1]
        equity = {
            "time": times,
            **{name: self.curve[f"{name}_cents"] / 100 for name in ("balance", "equity")},
        }
        decisions, by_symbol = pd.DataFrame(), {}
        if self.is_portfolio:
            by_symbol = {market.symbol: self._part(symbol) for symbol, market in enumerate(portfolio.markets)}
        else:
            equity |= self._lots(0, self.holdings[:, 0])
            decisions = self._decisions(0, slice(None), times)
        return Backtest(
            self.rules[0].deposit,
            deals,
            pd.DataFrame(equity),
            decisions,
            self._notes(deals),
            peak_equity=int(self.limits["peak_cents"][0]) / 100,
            halted=bool(self.limits["ending"][0] or self.accounts["stopped_out"][0]),
            compounds=self.by_risk and not self.sizings["level_cents"][0],
            by_symbol=by_symbol,
            days=portfolio.seconds[:-1] // DAY,
            extremes=np.column_stack([self.curve["lowest_cents"], self.curve["highest_cents"]]) / 100,
            **self._unopened(slice(None)),
        )

    def _part(self, symbol: int) -> Backtest:
        portfolio, deposit = self.portfolio, self.rules[0].deposit
        market = portfolio.markets[symbol]
        moments = np.arange(len(market))
        if len(self.accounts) > 1:
            moments = portfolio.seconds.searchsorted(np.maximum.accumulate(market.seconds))
        holdings = self.holdings[moments, symbol]
        lacking_cents = round(100 * deposit) if symbol else 0  # the first symbol's record holds the deposit
        money = {name: (holdings[f"{name}_cents"] + lacking_cents) / 100 for name in ("balance", "equity")}
        return Backtest(
            deposit,
            portfolio.own_deals(symbol, self.journals[symbol, : self.accounts["deals"][symbol]]),
            pd.DataFrame({"time": market.times, **money, **self._lots(symbol, holdings)}),
            self._decisions(symbol, moments, market.times),
            days=market.seconds // DAY,
            extremes=np.column_stack([money["equity"]] * 2),
            **self._unopened(slice(symbol, symbol + 1)),
        )

    def _unopened(self, symbols: slice) -> dict[str, Any]:
        accounts, sizings = self.accounts[symbols], self.sizings[symbols]
        return {
            "refused_orders": int(accounts["refused_orders"].sum()),
            "held_back_orders": int(accounts["held_back_orders"].sum()),
            "undersized_orders": int(sizings["undersized_orders"].sum()),
            "needed_deposit": _rounded_up(sizings["needed_cents"].max()),
        }

    def _lots(self, symbol: int, units: np.ndarray) -> dict[str, np.ndarray]:
        lot = self.portfolio.rules[symbol].lot
        return {"long_lots": (units["longs"] * lot).round(8), "short_lots": (units["shorts"] * lot).round(8)}

    def _decisions(self, symbol: int, moments: np.ndarray | slice, times: np.ndarray) -> pd.DataFrame:
        """In the form that they were given in."""
        if self._given_lots:
            targets = np.concatenate(self._given_lots)[moments, symbol]
            distances = {name: targets[name] for name in ("stop_points", "take_points")}
            return pd.DataFrame({"time": times, **self._lots(symbol, targets), **distances})
        longs, shorts, scores = self.decisions[moments, symbol].T
        columns = longs.astype(np.int64), shorts.astype(np.int64), scores
        return pd.DataFrame({"time": times, **dict(zip(contract.DECISION_COLUMNS, columns, strict=True))})

    def _notes(self, deals: pd.DataFrame) -> tuple[str, ...]:
        notes = []
        if _day_resets_within_bars(self.portfolio.markets[0], self.portfolio.rules[0]):
            notes.append(
                "The day resets within a bar, so the daily loss limit starts afresh only at the next bar's open. "
                "A shorter timeframe keeps to the hour."
            )
        for market in self.portfolio.markets:
            if _ends_long_before(market, self.portfolio.seconds[-1]):
                notes.append(
                    f"The bars of {market.symbol} end on {market.time(-1):%Y-%m-%d}, so the rest of the test is "
                    "without it. Sync newer ones."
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
        for market, sizing in zip(self.portfolio.markets, self.sizings, strict=True):
            if sizing["undersized_orders"]:
                notes.append(
                    f"Some positions in {market.symbol} were not opened, because the broker's least lot would have "
                    f"been too much risk. They needed a deposit of {_rounded_up(sizing['needed_cents']):,.0f} "
                    f"{market.currency}, or a higher --risk-percent."
                )
        return tuple(notes)


def _rounded_up(cents: float) -> float:
    return float(math.ceil(cents / 100))


def _ends_long_before(market: Market, end_seconds: int) -> bool:
    """Its whole history, and by more than a holiday."""
    return bool(market.history_seconds[-1] + market.bar_seconds + WEEK < end_seconds)


def _day_resets_within_bars(market: Market, rules: Rules) -> bool:
    """Said only to a trader who has a firm's day to keep."""
    if not (rules.max_daily_loss_percent and (rules.max_loss_percent or rules.day_reset_hour)):
        return False
    resets = np.unique(limit_days(market, rules))[1:] * HOUR
    bars_before = market.seconds[market.seconds.searchsorted(resets) - 1]
    return market.bar_seconds > DAY or bool((resets < bars_before + market.bar_seconds).any())


def run_decisions(
    markets: Markets,
    rules: Rules | Sequence[Rules],
    decisions: Sequence[np.ndarray],
    peak_equity: float = 0.0,
) -> Backtest:
    """`decisions` has, for each symbol, long units, short units and a score at each of its bars."""
    run = Run(markets, rules, peak_equity)
    latest_bars = run.portfolio.latest_bars[:-1]
    run.play(*(each[latest_bars[:, symbol], None] for symbol, each in enumerate(decisions)))
    return run.result()


def run_targets(markets: Markets, rules: Rules | Sequence[Rules], *targets: np.ndarray) -> Backtest:
    """Trade each symbol towards its `targets`: long and short units for each of its bars."""
    return run_decisions(markets, rules, [np.column_stack([each, np.zeros(len(each))]) for each in targets])
