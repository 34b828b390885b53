"""The bars of one account's symbols, laid along one sequence of moments."""

from collections.abc import Sequence

import numpy as np

from offline.core.errors import UserError
from offline.market.market import Market


class Timeline:
    """The moments are the opens of every symbol's bars while all have history, and then the last close.

    Each symbol's first `warm_up_bars` are left out. `latest_bars`, `closed` and `opens` are (moments, symbols).
    """

    def __init__(self, markets: Sequence[Market], warm_up_bars: Sequence[int] | None = None) -> None:
        _require_one_account(markets)
        self.markets = list(markets)
        self.seconds, self.latest_bars = _moments(self.markets, warm_up_bars or [0] * len(markets))
        """On the trading clock; and the bar of each symbol that opened last, at that moment or before."""
        opened = [market.seconds[bars] for market, bars in zip(markets, self.latest_bars.T, strict=True)]
        age_seconds = self.seconds[:, None] - np.column_stack(opened)
        self.opens = age_seconds == 0
        self.closed = age_seconds >= [market.bar_seconds for market in markets]
        self.times = markets[0].times[self.latest_bars[:, 0]] + age_seconds[:, 0].astype("timedelta64[s]")
        """On the first symbol's clock."""
        self.times[-1] -= np.timedelta64(1, "s")  # a test ends in the last second of its last bar

    def __len__(self) -> int:
        """The steps from the first moment to the last."""
        return len(self.seconds) - 1


def _require_one_account(markets: Sequence[Market]) -> None:
    if not markets:
        raise UserError("An account needs at least one symbol to trade.")
    if len({market.symbol for market in markets}) < len(markets):
        raise UserError("data names a symbol twice. An account trades each symbol on one history.")
    if len(currencies := {market.specification.deposit_currency for market in markets}) > 1:
        raise UserError(
            f"One account has one currency, and these histories have {' and '.join(sorted(currencies))}. "
            "Sync them from the same account."
        )


def _moments(markets: list[Market], warm_up_bars: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
    start = max(market.seconds[bar] for market, bar in zip(markets, warm_up_bars, strict=True))
    end = min(market.seconds[-1] + market.bar_seconds for market in markets)
    if start >= end:
        spans = "; ".join(f"{one.symbol} {one.time(0)} to {one.time(-1)}" for one in markets)
        raise UserError(f"The symbols have no dates in common after their warm-up ({spans}). Sync more.")
    if len(markets) == 1:
        # Every bar, even in the hour that the trading clock repeats when summer time ends.
        bars = np.arange(warm_up_bars[0], len(markets[0]))
        return np.append(markets[0].seconds[bars], end), np.append(bars, bars[-1])[:, None]
    opens = np.unique(np.concatenate([market.seconds for market in markets]))
    seconds = np.append(opens[(opens >= start) & (opens < end)], end)
    latest_bars = [market.seconds.searchsorted(seconds, side="right") - 1 for market in markets]
    return seconds, np.column_stack(latest_bars)
