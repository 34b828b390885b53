"""One account's symbols laid along one sequence of moments: all that does not depend on the agent."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from offline import history
from offline.core.errors import UserError
from offline.core.rules import Rules
from offline.core.settings import CommonSettings
from offline.environment.view import View
from offline.features.market_state import CHUNK_ROWS
from offline.market.graph_input import graph_bars
from offline.market.market import Market
from offline.tester.pricing import price_market

Source = Market | Path | str
Data = Source | Sequence[Source] | None

SLOT = np.dtype([("row", "i4"), ("seen", "i4"), ("opens", "?")], align=True)
"""A symbol at a moment: its row of `bars`, its row of `features`, and whether a bar opens just then."""


class Timeline:
    """The moments are the opens of every symbol's bars while all have history, and then the last close.

    With several symbols each bar has two rows, itself and its close. A symbol waits on the second while its
    market is shut, so that no gap shows before it happens.
    """

    def __init__(
        self, data: Data, settings: CommonSettings | Sequence[CommonSettings] | None, view: Any
    ) -> None:
        self.markets = _markets(data)
        count = len(self.markets)
        self.settings = _one_each(settings or CommonSettings(), count, "settings")
        self.rules = _rules(self.markets, self.settings)
        self.views = [
            _view(market, choice)
            for market, choice in zip(self.markets, _one_each(view, count, "view"), strict=True)
        ]
        self.rows_a_bar = min(count, 2)
        priced = [self._priced(*pair) for pair in zip(self.markets, self.rules, strict=True)]
        features = [_features(*pair) for pair in zip(self.markets, self.views, strict=True)]
        if len({values.shape[1] for values in features}) > 1:
            raise UserError("Every symbol's view must give the same number of values.")
        self.bars, self.terms = (np.concatenate(parts) for parts in zip(*priced, strict=True))
        self.features = np.concatenate(features)
        self.first_rows = np.cumsum([0, *(len(bars) for bars, _ in priced)])

        warm_ups = [len(market) + 1 - len(seen) for market, seen in zip(self.markets, features, strict=True)]
        seconds = self._moments(warm_ups)
        self.slots = np.zeros((len(seconds), count), SLOT)
        first_seen = np.cumsum([0, *map(len, features)])
        for symbol, (market, slots) in enumerate(zip(self.markets, self.slots.T, strict=True)):
            bar = market.seconds.searchsorted(seconds, side="right") - 1
            closed = seconds >= market.seconds[bar] + market.bar_seconds
            slots["row"] = self.first_rows[symbol] + self.rows_a_bar * bar + closed
            slots["seen"] = first_seen[symbol] + bar + closed - warm_ups[symbol]
            slots["opens"] = seconds == market.seconds[bar]
            if symbol == 0:
                # On the first symbol's clock. A test ends in the last second of its last bar.
                self.times = market.times[bar] + (seconds - market.seconds[bar]).astype("timedelta64[s]")
                self.times[-1] -= np.timedelta64(1, "s")

    def __len__(self) -> int:
        """The steps of the longest episode."""
        return len(self.slots) - 1

    def _moments(self, warm_ups: list[int]) -> np.ndarray:
        start = max(market.seconds[bar] for market, bar in zip(self.markets, warm_ups, strict=True))
        end = min(market.seconds[-1] + market.bar_seconds for market in self.markets)
        if start >= end:
            spans = "; ".join(f"{one.symbol} {one.time(0)} to {one.time(-1)}" for one in self.markets)
            raise UserError(f"The symbols have no dates in common after their warm-up ({spans}). Sync more.")
        opens = np.unique(np.concatenate([market.seconds for market in self.markets]))
        return np.append(opens[(opens >= start) & (opens < end)], end)

    def _priced(self, market: Market, rules: Rules) -> tuple[np.ndarray, np.ndarray]:
        bars, terms = price_market(market, rules)
        if self.rows_a_bar == 1:
            return bars, terms
        bars, terms = bars[:-1].repeat(2), terms.copy()
        closes, close = bars[1::2], market.points("close")
        for price in ("exit", "worst", "best"):
            closes["sides"][price] = np.column_stack([close, -(close + market.spread_points)])
        closes["tradable"] = closes["rollover"] = False
        terms["lifetime_bars"] *= 2
        return bars, terms


def _markets(data: Data) -> list[Market]:
    if data is None:
        return [Market.of(history.sample())]
    sources: Sequence[Any] = data if isinstance(data, list | tuple) else [data]
    if not sources or not all(isinstance(source, Source) for source in sources):
        raise UserError("data must be a bar file's path, a Market, or a list of them.")
    return [source if isinstance(source, Market) else Market.load(source) for source in sources]


def _one_each(value: Any, count: int, name: str) -> list[Any]:
    values = list(value) if isinstance(value, list | tuple) else [value] * count
    if len(values) != count:
        raise UserError(f"Give one {name} for all symbols or one for each of the {count}, not {len(values)}.")
    return values


def _rules(markets: list[Market], settings: list[CommonSettings]) -> list[Rules]:
    """The deposit, and hedging or netting, belong to the account: the first symbol's count."""
    if not all(isinstance(one, CommonSettings) for one in settings):
        raise UserError("settings must be an offline.Settings, or a list with one for each symbol.")
    if len({market.symbol for market in markets}) < len(markets):
        raise UserError("data names a symbol twice. An account trades each symbol on one history.")
    if len(currencies := {market.specification.deposit_currency for market in markets}) > 1:
        raise UserError(
            f"One account has one currency, and these histories have {' and '.join(sorted(currencies))}. "
            "Sync them from the same account."
        )
    rules = [
        Rules.resolve(one, market.specification, market.timeframe)
        for market, one in zip(markets, settings, strict=True)
    ]
    return [one.replace(deposit=rules[0].deposit, netting=rules[0].netting) for one in rules]


def _view(market: Market, choice: Any) -> Any:
    window: int = getattr(choice, "window", 0) if isinstance(choice, nn.Module) else View.window
    if window < 1:
        raise UserError("A view needs a `window` attribute: how many closed bars it reads for one decision.")
    if not len(market) or market.stop <= window:
        raise UserError(
            f"{market.symbol} has too few bars: the view reads {window} before the first decision, and there "
            f"are {len(market)}. Sync more history or widen the dates."
        )
    return choice if isinstance(choice, nn.Module) else View(market, choice)


@torch.no_grad()
def _features(market: Market, view: Any) -> np.ndarray:
    """A row for each open that has a full window before it, and one for after the last close."""
    bars = graph_bars(dataclasses.replace(market, stop=market.stop + 1), view.window)
    parts = []
    for row in range(0, len(bars) - view.window + 1, CHUNK_ROWS):
        chunk = torch.from_numpy(bars[row : row + CHUNK_ROWS + view.window - 1])
        values = view(chunk).float()
        if values.ndim != 2 or len(values) != len(chunk) - view.window + 1 or not values.isfinite().all():
            raise UserError(
                "A view must turn (rows, 7) bars into (rows - window + 1, values) finite numbers."
            )
        parts.append(values)
    return torch.cat(parts).contiguous().numpy()
