"""When the worst drawdown began, reached its bottom and ended."""

from datetime import datetime
from typing import NamedTuple

import numpy as np

from offline.judge.runs import bar_profits
from offline.market.basket import Markets
from offline.report.series import closed_equity
from offline.tester.run import Backtest


class Drawdown(NamedTuple):
    amount: float
    percent: float
    peak: int
    trough: int
    """Both are places in `closed_equity`."""
    peak_time: datetime
    trough_time: datetime
    recovery_time: datetime | None
    worst_symbol: int
    """The place of the symbol that lost most in it."""


def worst_drawdowns(markets: Markets, backtest: Backtest) -> list[Drawdown]:
    """The largest in money, and then the deepest in percent if that is another one."""
    equity = closed_equity(backtest)
    peaks = np.maximum.accumulate(np.maximum(equity, backtest.deposit))
    falls = (peaks - equity).round(2)

    def time(place: int) -> datetime:
        return markets.time(min(place, len(markets) - 1))

    def ending_at(trough: int) -> Drawdown:
        at_peak = np.flatnonzero(falls == 0)
        peak, later = int(at_peak[at_peak < trough].max(initial=0)), at_peak[at_peak > trough]
        results = [
            bar_profits(part)[slice(*markets.moments_of(market).searchsorted([peak, trough]))].sum()
            for market, part in zip(markets.markets, backtest.parts, strict=True)
        ]
        sizes = float(falls[trough]), float(100 * falls[trough] / peaks[trough])
        recovery = time(later[0]) if len(later) else None
        return Drawdown(*sizes, peak, trough, time(peak), time(trough), recovery, int(np.argmin(results)))

    troughs = dict.fromkeys([int(falls.argmax()), int((falls / peaks).argmax())])
    return [ending_at(trough) for trough in troughs if falls[trough]]
