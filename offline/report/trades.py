"""Deals as trades: which entry each exit belongs to, and what the two made together."""

from collections import defaultdict

import numpy as np
import pandas as pd

from offline.core.rules import Rules
from offline.market.market import Market
from offline.tester.pricing import LONG, SHORT, price_market


def deal_bars(market: Market, deals: pd.DataFrame) -> np.ndarray:
    return market.times.searchsorted(deals["time"].to_numpy(), side="right") - 1


def entry_deals(deals: pd.DataFrame) -> np.ndarray:
    """For each deal, the row of the latest entry into the position that it closes; an entry's own row."""
    rows, direction = pd.Series(np.arange(len(deals)), deals.index), deals["direction"]
    entries = rows.where(direction != "out")
    # Only a netting account reverses, and there the entry before is always into the same position.
    latest = entries.ffill().shift()
    closed = entries.groupby(deals["position"]).ffill().where(direction == "out").fillna(latest)
    return rows.where(direction == "in", closed).to_numpy(int)


def _entry_commissions_a_lot(market: Market, rules: Rules, deals: pd.DataFrame) -> np.ndarray:
    """What opening a lot is charged at each deal's bar, on the deal's side."""
    quotes = price_market(market, rules)[0]["sides"]
    sides = np.where(deals["type"] == "buy", LONG, SHORT)
    return -quotes["commission_cents"][deal_bars(market, deals), sides] / 100 / rules.lot


def net_results(market: Market, rules: Rules, deals: pd.DataFrame) -> np.ndarray:
    """For each deal, what the lots that it closes made after every cost, their entry's too; 0 for an entry.

    A partial close bears its share of the entries' commission. A reversal's commission is in two parts: what
    opening costs goes to the new position, and the rest to the old one.
    """
    reverses = (deals["direction"] == "in/out").any()
    opening_a_lot = _entry_commissions_a_lot(market, rules, deals) if reverses else np.zeros(len(deals))
    results = deals[["profit", "swap", "commission"]].to_numpy(float).sum(axis=1)
    positions = deals["position"].to_numpy()
    held_lots: dict[int, float] = defaultdict(float)
    paid: dict[int, float] = defaultdict(float)
    columns = (deals["direction"], deals["volume"], positions, positions[entry_deals(deals)])
    for row, (direction, lots, position, closed) in enumerate(zip(*columns, strict=True)):
        if direction == "in":
            opened_lots, commission, results[row] = lots, results[row], 0
        else:
            closed_lots = held_lots[closed] if direction == "in/out" else lots
            opened_lots = lots - closed_lots
            commission = round(opened_lots * opening_a_lot[row], 2)
            entry_share = round(paid[closed] * closed_lots / held_lots[closed], 2)
            results[row] += entry_share - commission
            held_lots[closed] -= closed_lots
            paid[closed] -= entry_share
        held_lots[position] += opened_lots
        paid[position] += commission
    return results.round(2)


def won_share(deals: pd.DataFrame, results: np.ndarray) -> float:
    """Of the trades, given their `net_results`. Like the terminal, this counts zero as a win."""
    closing = (deals["direction"] != "in").to_numpy()
    return float((results[closing] >= 0).mean()) if closing.any() else 0.0
