"""The tester's portfolio, made from an environment's options, and what the agent sees at each of its moments."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from torch import nn

from offline import history
from offline.core.errors import UserError
from offline.core.rules import Rules
from offline.core.settings import CommonSettings
from offline.environment.observing import features_of
from offline.environment.view import View
from offline.market.basket import Basket
from offline.market.market import Market
from offline.tester.portfolio import Portfolio

Source = Market | Path | str
Data = Source | Basket | Sequence[Source] | None


class ObservedTimeline(Portfolio):
    """`seen` is (moments, symbols): the row of `features` that the agent sees. It begins after the views' warm-up."""

    def __init__(
        self, data: Data, settings: CommonSettings | Sequence[CommonSettings] | None, view: Any
    ) -> None:
        markets = _markets(data)
        self.settings = _one_each(settings or CommonSettings(), len(markets), "settings")
        rules = _rules(markets, self.settings)
        choices = _one_each(view, len(markets), "view")
        self.views = [_view(*pair) for pair in zip(markets, choices, strict=True)]
        features = [features_of(*pair) for pair in zip(markets, self.views, strict=True)]
        if len({values.shape[1] for values in features}) > 1:
            raise UserError("Every symbol's view must give the same number of values.")
        warm_up_bars = [len(market) + 1 - len(seen) for market, seen in zip(markets, features, strict=True)]
        super().__init__(markets, rules, warm_up_bars)
        self.features = np.concatenate(features)
        first_seen = np.cumsum([0, *map(len, features[:-1])])
        self.seen = first_seen + self.latest_bars + self.closed - warm_up_bars


def _markets(data: Data) -> list[Market]:
    if data is None:
        return [Market.of(history.sample())]
    if isinstance(data, Basket):
        return list(data.markets)
    sources: Sequence[Any] = data if isinstance(data, list | tuple) else [data]
    if not sources or not all(isinstance(source, Source) for source in sources):
        raise UserError("data must be a bar file's path, a Market, a list of them or a Basket.")
    return [source if isinstance(source, Market) else Market.load(source) for source in sources]


def _one_each(value: Any, count: int, name: str) -> list[Any]:
    values = list(value) if isinstance(value, list | tuple) else [value] * count
    if len(values) != count:
        raise UserError(f"Give one {name} for all symbols or one for each of the {count}, not {len(values)}.")
    return values


def _rules(markets: list[Market], settings: list[CommonSettings]) -> list[Rules]:
    if not all(isinstance(one, CommonSettings) for one in settings):
        raise UserError("settings must be an offline.Settings, or a list with one for each symbol.")
    return [
        Rules.resolve(one, market.specification, market.timeframe)
        for market, one in zip(markets, settings, strict=True)
    ]


def _view(market: Market, choice: Any) -> Any:
    window: int = getattr(choice, "window", 0) if isinstance(choice, nn.Module) else View.window
    if not isinstance(window, int | np.integer) or window < 1:
        raise UserError(
            "A view needs a `window` attribute: the whole number of closed bars that one decision reads."
        )
    if not len(market) or market.stop <= window:
        raise UserError(
            f"{market.symbol} has too few bars: the view reads {window} before the first decision, and there "
            f"are {len(market)}. Sync more history or widen the dates."
        )
    return choice if isinstance(choice, nn.Module) else View(market, choice)
