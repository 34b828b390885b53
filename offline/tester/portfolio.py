"""One account's symbols as the kernels of `shared_account.py` read them, and their deals as a table."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from offline.core.clock import Clock
from offline.core.rules import Rules
from offline.core.settings import NO_LIMITS
from offline.market.market import Market
from offline.market.timeline import Timeline
from offline.tester.account import new_accounts
from offline.tester.deals import COMMENTS, DIRECTIONS, OUT
from offline.tester.pricing import LONG, PricedMarket, price_market

PLACE = np.dtype([("row", "i8"), ("opens", "?"), ("ends", "?")], align=True)
"""Where a symbol is at a moment: its row of `bars`, and whether just then a bar opens, or its history ends."""

ACCOUNT_RULES = ("deposit", "netting", "starting_balance", "day_reset_hour", "day_reset_clock", *NO_LIMITS)
"""These belong to the account, so the first symbol's count for all."""


class Portfolio(Timeline):
    """A timeline with each symbol's rules. `bars` holds the symbols' rows end to end, and `terms` one for each.

    With several symbols each bar has two rows, itself and its close. A symbol waits on the second while its
    market is shut, so that no gap shows before it happens.
    """

    def __init__(
        self,
        markets: Sequence[Market],
        rules: Sequence[Rules],
        warm_up_bars: Sequence[int] | None = None,
        clock: Clock | None = None,
    ) -> None:
        super().__init__(markets, warm_up_bars, clock)
        shared = {name: getattr(rules[0], name) for name in ACCOUNT_RULES}
        self.rules = [one.replace(**shared) for one in rules]
        if len(markets) == 1:
            self.rows_a_bar, first_rows = 1, np.zeros(1, int)
            self.bars, self.terms = price_market(markets[0], self.rules[0])
        else:
            priced = [_with_closes(*pair) for pair in zip(markets, self.rules, strict=True)]
            self.rows_a_bar, first_rows = 2, np.cumsum([0, *(len(bars) for bars, _ in priced[:-1])])
            self.bars, self.terms = (np.concatenate(parts) for parts in zip(*priced, strict=True))
        self.first_rows = first_rows
        self.places = np.zeros(self.opens.shape, PLACE)
        self.places["row"] = first_rows + self.rows_a_bar * self.latest_bars + self.closed
        self.places["opens"] = self.opens
        is_over = self.closed & (self.latest_bars == [len(market) - 1 for market in markets])
        self.places["ends"][1:] = is_over[1:] & ~is_over[:-1]

    def new_account(self) -> np.ndarray:
        """A record for each symbol. The first holds the deposit."""
        accounts = new_accounts(len(self.markets), self.terms)
        accounts["other_equity_cents"][1:] = accounts["balance_cents"][0]
        accounts["balance_cents"][1:] = 0
        return accounts

    def deals(self, accounts: np.ndarray, journals: np.ndarray) -> pd.DataFrame:
        """The account's deals so far, in order of time and then of the symbols."""
        frames = [
            self._deals_of(symbol, journals[symbol, :count]) for symbol, count in enumerate(accounts["deals"])
        ]
        if len(frames) == 1:
            return frames[0]
        deals = pd.concat(frames).sort_values("time", kind="stable", ignore_index=True)
        return deals.assign(
            position=deals.groupby(["symbol", "position"], sort=False).ngroup() + 1,
            balance=self._balances(deals),
        )

    def own_deals(self, symbol: int, deals: np.ndarray) -> pd.DataFrame:
        """One symbol's, as if it had the deposit to itself. Each is timed within its bar, on the symbol's own clock."""
        market, frame = self.markets[symbol], self._deals_of(symbol, deals)
        bars, at_close = np.divmod(deals["bar"] - self.first_rows[symbol], self.rows_a_bar)
        at_close, bars = at_close | (bars == len(market)), bars.clip(max=len(market) - 1)
        times = market.times[bars] + (at_close * (market.bar_seconds - 1)).astype("timedelta64[s]")
        return frame.assign(time=times, balance=self._balances(frame))

    def _balances(self, deals: pd.DataFrame) -> pd.Series:
        return (self.rules[0].deposit + deals[["commission", "swap", "profit"]].sum(axis=1).cumsum()).round(2)

    def _deals_of(self, symbol: int, deals: np.ndarray) -> pd.DataFrame:
        market = self.markets[symbol]
        # A deal bears the moment that reached its row; a bar's close is reached after the bar.
        moments = self.places["row"][:, symbol].searchsorted(deals["bar"])
        moments = moments.clip(min=self.opens[:, symbol].argmax())
        buys = (deals["side"] == LONG) != (deals["direction"] == OUT)
        money = {name: deals[f"{name}_cents"] / 100 for name in ("commission", "swap", "profit", "balance")}
        return pd.DataFrame(
            {
                "time": self.times[moments],
                "position": pd.factorize(2 * deals["opened"] + deals["side"])[0] + 1,
                "type": np.where(buys, "buy", "sell"),
                "direction": np.array(DIRECTIONS)[deals["direction"]],
                "volume": (deals["units"] * self.rules[symbol].lot).round(8),
                "price": np.abs(deals["price"]) / 10**market.specification.digits,
                **money,
                "comment": np.array(COMMENTS)[deals["reason"]],
                "symbol": market.symbol,
            }
        )


def _with_closes(market: Market, rules: Rules) -> PricedMarket:
    bars, terms = price_market(market, rules)
    bars, terms = bars[:-1].repeat(2), terms.copy()
    closes, close = bars[1::2], market.points("close")
    for price in ("exit", "worst", "best"):
        closes["sides"][price] = np.column_stack([close, -(close + market.spread_points)])
    closes["tradable"] = closes["in_session"] = closes["rollover"] = False
    terms["lifetime_bars"] *= 2
    return PricedMarket(bars, terms)
