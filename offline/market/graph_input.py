"""A market as the graph's `bars` input, with the closes of the symbols that a policy watches."""

from collections.abc import Iterable

import numpy as np

from offline.core.errors import UserError
from offline.core.timeframe import HOUR, SECONDS, WEEK
from offline.history.catalogue import instrument
from offline.history.history import History
from offline.market.lead import require_no_foresight, rows_seen
from offline.market.market import Market


def graph_bars(market: Market, window: int, context: Iterable[str] = ()) -> np.ndarray:
    """The graph's `bars` input that decides every bar with `window` closed bars before it.

    Those are the last `len(result) - window + 1` bars; at the very start of a history there are fewer.
    """
    rows = slice(max(0, market.first - window), market.stop - 1)
    bars, seconds = market.history.bars.iloc[rows], market.history_seconds[rows]
    prices = [
        bars[name].to_numpy().round(market.specification.digits) for name in ("open", "high", "low", "close")
    ]
    spread = bars["spread"].to_numpy().clip(min=0) * market.specification.point
    columns = [seconds, *prices, bars["tick_volume"].to_numpy(), spread]
    columns += [_context_closes(market, symbol)[rows] for symbol in context]
    return np.column_stack(columns).astype(np.float64, copy=False)


def context_gaps(market: Market, context: Iterable[str]) -> list[str]:
    """A sentence for each watched symbol whose history starts later or ends sooner than these bars."""
    said = []
    for symbol in dict.fromkeys(context):
        other = _watched(market, symbol)
        first, last = other.trading_seconds()[[0, -1]]
        lacking = int(((market.seconds < first - WEEK) | (market.seconds > last + WEEK)).sum())
        dates = " to ".join(f"{time:%Y-%m-%d}" for time in other.bars["time"].iloc[[0, -1]])
        gap = (
            f"The history of {symbol} runs only from {dates}, so the policy cannot see it on {lacking:,} of "
            f"these {len(market):,} bars of {market.symbol}. Sync {symbol} for the same dates."
        )
        if lacking == len(market):
            raise UserError(gap)
        said += [gap] if lacking else []
    return said


def reason_not_to_watch(market: Market, symbol: str) -> str:
    """Empty if there is none."""
    try:
        context_gaps(market, [symbol])
        _context_closes(market, symbol)
    except UserError as error:
        return str(error)
    return ""


def _watched(market: Market, symbol: str) -> History:
    other = market.others.get(symbol)
    if other is None or other.timeframe != market.timeframe:
        raise UserError(
            f"The policy watches {symbol}, so it needs its {market.timeframe} history in the same folder. "
            f"Run `goexplore sync {symbol} --timeframe {market.timeframe}`. In Python, also load the bars with "
            f"context=[{symbol!r}]."
        )
    return other


def _context_closes(market: Market, symbol: str) -> np.ndarray:
    """For every bar of the history; 0 before the symbol's first."""
    other = _watched(market, symbol)
    if not (other.server and other.server == market.history.server):
        for history in filter(_offset_unknown, (market.history, other)):
            raise UserError(
                f"The bars of {history.symbol} do not show their clock, and on a wrong one {symbol} would give "
                f"away {market.symbol}'s future. State it with --clock, or as `clock` in the file's TOML."
            )
    rows = rows_seen(market.history, other)
    traded_rows = np.where(np.arange(len(rows)) < market.first, -1, rows)
    require_no_foresight(market.history, other, traded_rows)
    return np.where(rows < 0, 0.0, other.bars["close"].to_numpy()[rows])


def _offset_unknown(history: History) -> bool:
    """Hourly bars of a market that keeps New York's week show their offset, even where the rule is assumed."""
    known = instrument(history.symbol)
    keeps_week = known.kind in ("forex", "exotic", "metal") or (
        known.kind in ("index", "energy") and known.quote == "USD"
    )
    return history.clock_assumed and not (keeps_week and SECONDS[history.timeframe] <= HOUR)
