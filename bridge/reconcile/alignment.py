"""The terminal's deals and decisions, side by side with the replica's."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from bridge.reconcile.log import Log
from bridge.reconcile.report import MONEY_COLUMNS
from offline.core.rules import Rules
from offline.market.market import Market
from offline.tester.pricing import LONG, SHORT, price_market
from offline.tester.run import Backtest

NO_BAR = -1
END_OF_TEST, AT_LIMIT = "end of test", ("loss limit", "profit target")
SAME_ORDERS = ["bar", "type", "direction", "ends_test"]
SAME_DEAL = [*SAME_ORDERS, "volume", "repeat"]


@dataclass(frozen=True)
class Alignment:
    market: Market
    rules: Rules
    replica: Backtest
    deals: pd.DataFrame
    """The terminal's."""
    log: Log | None
    whole_test: bool
    """Both sides end together, closing what is left."""
    other_lots: pd.DataFrame | None = None
    """Sized by risk: the entries at which the terminal's lots were not the replica's. `replica` has the terminal's."""

    def bars_of(self, times: pd.Series) -> np.ndarray:
        """The bar that each time falls in, or NO_BAR."""
        opens, moments = self.market.times, times.to_numpy()
        bars = opens.searchsorted(moments, side="right") - 1
        inside = moments < opens[bars] + np.timedelta64(self.market.bar_seconds, "s")
        return np.where(inside & (bars >= 0), bars, NO_BAR)

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """A row a deal, in order of time. The replica's columns end in `_replica`; `side` says who has the deal."""
        ours = self._keyed(self.replica.deals.assign(row=np.arange(len(self.replica.deals))))
        theirs = self._keyed(self.deals)
        # An order filled in parts, and the positions that it leaves, make other deals for the same decision.
        volumes = [deals.groupby(SAME_ORDERS)["volume"].agg(["sum", "size"]) for deals in (theirs, ours)]
        totals = volumes[0].merge(volumes[1], left_index=True, right_index=True)
        split = totals.index[
            np.isclose(totals["sum_x"], totals["sum_y"]) & (totals["size_x"] != totals["size_y"])
        ]
        theirs, ours = (_numbered(_pooled(deals, split)) for deals in (theirs, ours))
        pairs = theirs.merge(ours, "outer", SAME_DEAL, suffixes=("", "_replica"), indicator="side")
        sides = pairs["side"].astype(str).replace({"left_only": "terminal", "right_only": "replica"})
        pairs = pairs.assign(side=sides, when=pairs["time"].fillna(pairs["time_replica"]))
        if not self.whole_test:  # the last bar may still be forming, and its stops are yet to come
            unfinished = (pairs["bar"] == len(self.market) - 1) & (pairs["side"] == "replica")
            pairs = pairs[~(unfinished & (pairs["comment_replica"] != ""))]
        return pairs.sort_values(["when", "deal", "row"], ignore_index=True)

    @cached_property
    def matched(self) -> pd.DataFrame:
        """The deals that both have. `points` is how much worse the terminal's price is; see `_gapped` too."""
        both = self.pairs[self.pairs["side"] == "both"]
        points = (both["price"] - both["price_replica"]) / self.market.specification.point
        both = both.assign(points=points.where(both["type"] == "buy", -points).round(3) + 0.0)
        return both.assign(gapped=self._gapped(both))

    @cached_property
    def comparable(self) -> pd.DataFrame:
        """The deals that both have and that both price by the same rule."""
        matched = self.matched
        return matched[~matched["gapped"] & ~matched["comment_replica"].isin(AT_LIMIT)]

    def spread_is_over_limit(self, bar: int) -> bool:
        return bool(price_market(self.market, self.rules).bars["wide"][bar])

    @cached_property
    def unmatched(self) -> pd.DataFrame:
        return self.pairs[self.pairs["side"] != "both"]

    @cached_property
    def decisions(self) -> pd.DataFrame:
        """The log's decisions, with `bar` and the replica's columns; none without a log."""
        ours = self.replica.decisions.drop(columns="time")
        logged = self.log.events("decision").drop_duplicates("bar_time") if self.log else None
        if logged is None:
            logged = ours.iloc[:0].assign(bar_time=self.market.bars["time"].iloc[:0])
        logged = logged[
            logged["bar_time"] < self.market.time(-1) + pd.Timedelta(seconds=self.market.bar_seconds)
        ]
        logged = logged.assign(bar=self.bars_of(logged["bar_time"]))
        return logged.merge(ours, "left", left_on="bar", right_index=True, suffixes=("", "_replica"))

    def _gapped(self, deals: pd.DataFrame) -> pd.Series:
        """Stops that an open has jumped past, which the tester filled at their level and the replica at the open."""
        sides = np.where(deals["type"] == "sell", LONG, SHORT)
        exits = price_market(self.market, self.rules).bars["sides"]["exit"][deals["bar"].to_numpy(int), sides]
        point = self.market.specification.point
        at_open = (deals["price_replica"] - np.abs(exits) * point).abs() < point / 2
        # A report has the level in the comment, and a log as the requested price.
        level = deals["comment"].str.extract(r"^sl (\d+\.?\d*)", expand=False).astype(float)
        level = level.fillna(deals.get("requested_price", np.nan))
        at_level = level.isna() | ((deals["price"] - level).abs() < point / 2)
        stops = (deals["comment_replica"] == "sl") & deals["comment"].str.match(r"sl\b").astype(bool)
        return stops & at_open & at_level & (deals["points"] < 0)

    def _keyed(self, deals: pd.DataFrame) -> pd.DataFrame:
        ends_test = (deals["comment"] == END_OF_TEST).to_numpy(bool)
        bars = np.where(ends_test, len(self.market), self.bars_of(deals["time"]))
        deals = deals.assign(bar=bars, ends_test=ends_test, volume=deals["volume"].round(8))
        deals = deals.astype({"type": str, "direction": str, "comment": str})
        return deals if self.whole_test else deals[~ends_test]


def _pooled(deals: pd.DataFrame, groups: pd.Index) -> pd.DataFrame:
    """Each of `groups` as one deal at its average price."""
    chosen = pd.MultiIndex.from_frame(deals[SAME_ORDERS]).isin(groups)
    if not chosen.any():
        return deals.assign(pooled=False)
    parts = deals[chosen].assign(price=deals["price"] * deals["volume"]).groupby(SAME_ORDERS, as_index=False)
    summed = ["volume", "price", *MONEY_COLUMNS]
    whole = parts.first().assign(**parts[summed].sum()[summed].round(8))
    whole = whole.assign(price=(whole["price"] / whole["volume"]).round(8), pooled=True)
    return pd.concat([deals[~chosen].assign(pooled=False), whole])


def _numbered(deals: pd.DataFrame) -> pd.DataFrame:
    return deals.assign(repeat=deals.groupby(SAME_DEAL[:-1]).cumcount().to_numpy())
