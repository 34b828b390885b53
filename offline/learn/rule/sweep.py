"""Many rules over the same bars, in the replica but without a graph. What they share is computed once."""

from collections.abc import Sequence

import numpy as np
import torch

from offline.core.progress import Progress
from offline.core.rules import Rules, risk_percent_of
from offline.core.settings import CommonSettings
from offline.features.rule import Rule
from offline.learn.rule.policy import FEWEST_DECISIONS, features_of
from offline.learn.shared.experience import STANDARD_DEPOSIT
from offline.learn.shared.rule_settings import RuleSettings
from offline.market.basket import Markets
from offline.market.graph_input import graph_bars
from offline.market.market import Market
from offline.model.risk import least_move_percent
from offline.tester.account import new_accounts
from offline.tester.daily import mark_equity
from offline.tester.pricing import price_market
from offline.tester.sizing import closed_point_values, usual_points

KEPT_BYTES = 256_000_000
"""Of the series that rules may share."""
RISKED_CENTS = 100_000
"""Sized by risk, a position's usual move is worth this, which neither whole lots nor whole cents distort."""


def daily_profits(
    markets: Markets, variants: Sequence[RuleSettings], known: int, marks: np.ndarray, progress: Progress
) -> np.ndarray:
    """(marks - 1, variants): the profit from the open of each of these moments to that of the next.

    A rule's costs and trading hours are taken from the first `known` moments. The account has no loss limits, and
    any number of symbols are added up as if each had its own.
    """
    rules, profits = [variant.rule() for variant in variants], np.zeros((len(variants), len(marks) - 1))
    by_terms: dict[tuple[object, ...], list[int]] = {}
    for place, variant in enumerate(variants):
        by_terms.setdefault(variant.common_values(), []).append(place)
    done, total = 0, len(variants) * len(markets.markets)
    for market in markets.markets:
        moments = markets.moments_of(market)
        signals = _Signals(market, rules, int(moments.searchsorted(known)))
        own_marks = (moments.searchsorted(marks, side="right") - 1).clip(min=signals.first_decided)
        for places in by_terms.values():
            bars, terms, units = _priced(market, variants[places[0]], signals.known)
            cents = np.empty(len(marks), np.int64)
            for place in places:
                orders = signals.orders(rules[place])
                mark_equity(new_accounts(1, terms), bars, terms, *orders, units, own_marks, cents)
                profits[place] += np.diff(cents) / 100
                progress("Trying the rules", done := done + 1, total)
    return profits.T


class _Signals:
    """One market's chart. All rules wait for the longest window, so that they are compared on the same bars."""

    def __init__(self, market: Market, rules: list[Rule], known_bars: int) -> None:
        longest = max(rule.window(market.bar_seconds) for rule in rules)
        # A symbol that starts late is known from its first bars, and is not traded on those.
        needed_bars = longest + FEWEST_DECISIONS - market.first
        self.known = market.slice(0, max(known_bars, needed_bars, FEWEST_DECISIONS))
        features = features_of(rules, self.known)
        bars = graph_bars(market, features.window, features.context)
        self.chart = features.chart(torch.from_numpy(bars))
        self.bar_count = len(market)
        self.first_decided = max(0, longest - market.first)
        if len(self.known) > known_bars:
            self.first_decided = len(self.known) - 1

    def orders(self, rule: Rule) -> tuple[np.ndarray, np.ndarray]:
        """At each bar of the market: the side, and whether it may be opened."""
        sides = rule.sides(self.chart)
        may_open = rule.may_open(self.chart, sides)
        self.chart.keep_latest(KEPT_BYTES // (8 * self.bar_count))
        return self._by_bar(sides.numpy()), self._by_bar(may_open.numpy())

    def _by_bar(self, rows: np.ndarray) -> np.ndarray:
        """No row decides the first bar of a history."""
        return rows[-self.bar_count :] if len(rows) >= self.bar_count else np.concatenate([rows[:1], rows])


def _priced(market: Market, settings: CommonSettings, known: Market) -> tuple[np.ndarray, ...]:
    """The bars, the terms, and the units with which a position opens at each bar."""
    specification, by_risk = market.specification, risk_percent_of(settings)
    rules = Rules.resolve(settings.replace(risk_percent=None), specification, market.timeframe)
    units = np.full(len(market), rules.max_units)
    if by_risk:
        rules = rules.replace(least_move_percent=least_move_percent(known, rules))
        usual_cents = 100 * rules.lot * usual_points(market, rules) * closed_point_values(market)
        units = np.ceil(RISKED_CENTS / usual_cents).astype(np.int64)
    ample = rules.replace(max_units=int(units.max()), deposit=STANDARD_DEPOSIT)
    return *price_market(market, ample), units
