"""Lots that follow the balance.

Under other costs the terminal's balance drifts from the replica's, and a model that is sized by risk then opens other
lots for the same decision. So the lots are checked by themselves, and all else is compared at the terminal's lots.
"""

import dataclasses
from collections.abc import Iterator

import numpy as np
import pandas as pd

from bridge.reconcile.alignment import Alignment
from bridge.reconcile.mismatch import Mismatch
from bridge.reconcile.report import MONEY_COLUMNS
from offline.core.rules import Rules
from offline.core.settings import NO_LIMITS
from offline.market.market import Market
from offline.report.trades import entry_deals
from offline.tester.orders import in_smallest_units
from offline.tester.run import Backtest, run_targets
from offline.tester.sizing import sizes_of

UNLIMITED = {"deposit": 1e12, **NO_LIMITS, "max_spread_points": 0}
TOLERANCE = 0.01  # of the lots, for the equity and the conversion rate at the tick, which are not known
BY_BALANCE = "This is expected: the lots follow the balance, which earlier deals left elsewhere."
NOT_BY_BALANCE = (
    "The terminal's balance does not explain that. Check the EA's inputs for size, the broker's lots and margin, and "
    "that the history is from this terminal. For a log, give reconcile the EA's size, such as --risk-percent."
)


def replayed(market: Market, rules: Rules, replica: Backtest) -> pd.DataFrame:
    """The deals of the replica's own positions, traded again without limits."""
    held = (replica.equity[["long_lots", "short_lots"]].to_numpy() / rules.lot).round()
    return run_targets(market, rules.replace(**UNLIMITED), held).deals


def at_the_terminals_lots(alignment: Alignment, funds: np.ndarray) -> Alignment:
    """`funds` are what the terminal sized by, at each bar."""
    market, replica = alignment.market, alignment.replica
    rules = in_smallest_units(market, alignment.rules).replace(risk_percent=0.0)
    entries = _entries(alignment, replica.deals.assign(row=replica.deals.index)).merge(
        _entries(alignment, alignment.deals), "left", ["bar", "type"], suffixes=("_replica", "")
    )
    entries["lots"] = entries["lots"].fillna(entries["lots_replica"])
    other = entries[~np.isclose(entries["lots"], entries["lots_replica"])]
    if other.empty:
        return dataclasses.replace(alignment, rules=rules)
    other = other.assign(by_balance=_follows_the_funds(alignment, other, funds))
    restated = _restated(market, rules, replica, entries)
    return dataclasses.replace(alignment, rules=rules, replica=restated, other_lots=other)


def _entries(alignment: Alignment, deals: pd.DataFrame) -> pd.DataFrame:
    """The first opening deal of each bar and side, with the `lots` that all of them opened."""
    net = deals["volume"].where(deals["type"] == "buy", -deals["volume"]).cumsum()
    lots = deals["volume"].where(deals["direction"] == "in", net.abs())
    opening = deals.assign(lots=lots, bar=alignment.bars_of(deals["time"]))[deals["direction"] != "out"]
    groups = opening.astype({"type": str}).groupby(["bar", "type"], as_index=False)
    return groups.first().assign(lots=groups["lots"].sum()["lots"].round(8))


def _follows_the_funds(alignment: Alignment, entries: pd.DataFrame, funds: np.ndarray) -> np.ndarray:
    bars, specification = entries["bar"].to_numpy(), alignment.market.specification
    sizes, cents = sizes_of(alignment.market, alignment.rules)[bars], 100 * funds[bars]
    # The margin's count is rounded down, and the risk's to the nearest.
    due = np.minimum(cents * sizes["wanted"], cents * sizes["most"] - 0.5)
    due = due.clip(1, specification.volume_max / specification.volume_min)
    return np.abs(entries["lots"].to_numpy() / specification.volume_min - due) <= 0.5 + TOLERANCE * due


def _restated(market: Market, rules: Rules, replica: Backtest, entries: pd.DataFrame) -> Backtest:
    deals, bars = replica.deals, pd.RangeIndex(len(market))
    opened = entries.set_index("row")["lots"].reindex(deals.index, fill_value=0.0).to_numpy()
    volumes = (opened + opened[entry_deals(deals)] * (deals["direction"] != "in")).round(8)
    latest = entries.groupby("bar")["lots"].last().reindex(bars).ffill().fillna(0.0)
    held = {side: latest * (replica.equity[side] > 0) for side in ("long_lots", "short_lots")}
    restated = dataclasses.replace(replica, equity=replica.equity.assign(**held))

    money = deals[list(MONEY_COLUMNS)].mul(volumes / deals["volume"], axis=0).round(2)
    # Trading them again rounds as the broker does. It cannot repeat a close at a limit, which stays in proportion.
    if len(again := replayed(market, rules, restated)) == len(deals):
        same = (again["price"] == deals["price"]) & np.isclose(again["volume"], volumes)
        money = again[list(MONEY_COLUMNS)].where(same, money, axis=0)
    return dataclasses.replace(restated, deals=deals.assign(volume=volumes, **money))


def size_differences(alignment: Alignment) -> Iterator[Mismatch]:
    if alignment.other_lots is None:
        return
    for by_balance, entries in alignment.other_lots.groupby("by_balance"):
        first = entries.iloc[0]
        found, expected, deal = float(first["lots"]), float(first["lots_replica"]), int(first["deal"])
        message = (
            f"Deal {deal} ({first['time']}) opens {found:g} lots, and the replica {expected:g}. "
            f"{BY_BALANCE if by_balance else NOT_BY_BALANCE}"
        )
        name = "balance" if by_balance else "size"
        yield Mismatch(name, message, found, expected, deal, str(first["time"]), len(entries))
