"""Guessed clocks in a portfolio. Different ones for the files of one feed would set symbols an hour apart."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from offline.core.clock import Clock
from offline.history.history import History
from offline.market.market import Market

MOST_ANCHORS = 5
CLEAR_DEVIATIONS = 10


def on_matching_clocks(markets: Sequence[Market]) -> list[Market]:
    """Those with one guessed clock take a known one together, if under it they clearly move more with its symbols."""
    anchors = [market.history for market in markets if not market.history.clock_assumed][:MOST_ANCHORS]
    guessed: dict[Clock, list[History]] = {}
    for market in markets:
        if market.history.clock_assumed:
            guessed.setdefault(market.clock, []).append(market.history)
    changes = {guess: _best_clock(guess, group, anchors) for guess, group in guessed.items()}
    return [_on_clocks(market, changes) for market in markets]


def _best_clock(guess: Clock, group: Sequence[History], anchors: Sequence[History]) -> Clock:
    clocks = list(dict.fromkeys([guess, *(anchor.clock for anchor in anchors)]))
    if len(clocks) == 1:
        return guess
    deviations = np.array(
        [[_together(each, clock, anchor) for each in group for anchor in anchors] for clock in clocks]
    )
    best = int(np.square(deviations).sum(axis=1).argmax())
    return clocks[best] if np.abs(deviations[best]).max() > CLEAR_DEVIATIONS else guess


def _together(history: History, clock: Clock, anchor: History) -> float:
    """How often the two rise and fall in the same bar, in standard deviations of chance."""
    seconds = clock.trading_seconds(history.bars["time"])
    _, rows, anchor_rows = np.intersect1d(seconds, anchor.trading_seconds(), return_indices=True)
    own, other = (np.sign(each.bars["close"] - each.bars["open"]).to_numpy() for each in (history, anchor))
    return float(own[rows] @ other[anchor_rows]) / np.sqrt(max(1, len(rows)))


def _on_clocks(market: Market, changes: dict[Clock, Clock]) -> Market:
    """Its conversion pair and context symbols keep in step with it."""

    def moved(history: History) -> History:
        clock = changes.get(history.clock, history.clock) if history.clock_assumed else history.clock
        return history if clock == history.clock else dataclasses.replace(history, clock=clock)

    history = moved(market.history)
    return dataclasses.replace(
        market,
        history=history,
        history_seconds=market.history_seconds if history is market.history else history.trading_seconds(),
        conversion=market.conversion and moved(market.conversion),
        others={symbol: moved(other) for symbol, other in market.others.items()},
    )
