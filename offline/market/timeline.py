"""The bars of one account's symbols, laid along one sequence of moments."""

from collections.abc import Sequence

import numpy as np

from offline.core.clock import Clock
from offline.core.errors import UserError
from offline.market.basket import require_one_account
from offline.market.market import Market


class Timeline:
    """The moments are the opens of every symbol's bars, and then the last close.

    With `warm_up_bars`, each symbol's first so many are left out, and so are the dates that not all symbols have.
    `latest_bars`, `closed` and `opens` are (moments, symbols). `times` are on `clock`, or the first symbol's.
    """

    def __init__(
        self, markets: Sequence[Market], warm_up_bars: Sequence[int] | None = None, clock: Clock | None = None
    ) -> None:
        require_one_account(markets)
        self.markets = list(markets)
        self.seconds, self.latest_bars = _moments(self.markets, warm_up_bars)
        """On the trading clock; and the bar of each symbol that opened last, at that moment or before, or its first."""
        opened = [market.seconds[bars] for market, bars in zip(markets, self.latest_bars.T, strict=True)]
        age_seconds = self.seconds[:, None] - np.column_stack(opened)
        self.opens = age_seconds == 0
        self.closed = age_seconds >= [market.bar_seconds for market in markets]
        if clock or len(markets) > 1:
            self.times = (clock or markets[0].clock).times(self.seconds)
        else:
            self.times = markets[0].times[self.latest_bars[:, 0]] + age_seconds[:, 0].astype("timedelta64[s]")
        self.times[-1] -= np.timedelta64(1, "s")  # a test ends in the last second of its last bar

    def __len__(self) -> int:
        """The steps from the first moment to the last."""
        return len(self.seconds) - 1


def _moments(markets: list[Market], warm_up_bars: Sequence[int] | None) -> tuple[np.ndarray, np.ndarray]:
    first_bars = warm_up_bars or [0] * len(markets)
    starts = [market.seconds[bar] for market, bar in zip(markets, first_bars, strict=True)]
    ends = [market.seconds[-1] + market.bar_seconds for market in markets]
    start, end = (max(starts), min(ends)) if warm_up_bars else (min(starts), max(ends))
    if start >= end:
        spans = "; ".join(f"{one.symbol} {one.time(0)} to {one.time(-1)}" for one in markets)
        raise UserError(f"The symbols have no dates in common after their warm-up ({spans}). Sync more.")
    if len(markets) == 1:
        # Every bar, even in the hour that the trading clock repeats when summer time ends.
        bars = np.arange(first_bars[0], len(markets[0]))
        return np.append(markets[0].seconds[bars], end), np.append(bars, bars[-1])[:, None]
    opens = np.unique(np.concatenate([market.seconds for market in markets]))
    seconds = np.append(opens[(opens >= start) & (opens < end)], end)
    rising = [np.maximum.accumulate(market.seconds) for market in markets]
    latest_bars = np.column_stack([each.searchsorted(seconds, side="right") - 1 for each in rising])
    return seconds, latest_bars.clip(min=0)
