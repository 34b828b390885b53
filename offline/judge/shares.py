"""What each symbol adds to a portfolio's result and to its risk."""

import numpy as np

from offline.core.timeframe import DAY
from offline.history.catalogue import instrument
from offline.judge.runs import LOTS, bar_profits, by_day, spreads
from offline.judge.verdict import Share
from offline.market.basket import Markets
from offline.tester.run import Backtest
from offline.tester.statistics import DAYS_A_YEAR, daily_sharpe_ratio

DEEP_MARKETS = ("forex", "exotic", "metal", "index", "energy")
DEEP_COINS = ("BTC", "XBT", "ETH")


def is_deep(symbol: str) -> bool:
    known = instrument(symbol)
    return known.kind in DEEP_MARKETS or known.base in DEEP_COINS


def daily_move_percent(markets: Markets, backtest: Backtest) -> float | None:
    """The deviation of the days with positions, each in percent of the equity that it began with."""
    held = markets.added_up(part.equity[LOTS].to_numpy().any(axis=1) for part in backtest.parts)
    profits = by_day(markets, bar_profits(backtest))
    starts = backtest.deposit + profits.cumsum() - profits
    percents = (100 * profits / starts.clip(min=0.01))[by_day(markets, held) > 0]
    return float(percents.std(ddof=1)) if len(percents) > 1 else None


def shares(markets: Markets, backtest: Backtest) -> tuple[Share, ...]:
    """None for one symbol."""
    if not backtest.by_symbol:
        return ()
    pairs = list(zip(markets.markets, backtest.parts, strict=True))
    moments = [
        np.bincount(markets.moments_of(market), bar_profits(part), len(markets)) for market, part in pairs
    ]
    daily = np.array([by_day(markets, profits / backtest.growth) for profits in moments])
    total, days = daily.sum(axis=0), markets.seconds // DAY
    days_a_year = len(total) * DAYS_A_YEAR / (days[-1] - days[0] + 1)
    return tuple(
        Share(
            symbol=market.symbol,
            net_profit=part.statistics["net_profit"],
            trades=part.statistics["trades"],
            sharpe_ratio=float(daily_sharpe_ratio(own) * np.sqrt(days_a_year)),
            risk_share=float(np.cov(own, total, ddof=0)[0, 1] / total.var()) if total.var() else 0.0,
            commission=round(-float(part.deals["commission"].sum()), 2) + 0.0,
            swap=round(float(part.deals["swap"].sum()), 2) + 0.0,
            correlation=_correlation(own, total - own),
            correlations=tuple(_correlation(own, other) for other in daily),
            deep_market=is_deep(market.symbol),
            **spreads(market, part),
        )
        for (market, part), own in zip(pairs, daily, strict=True)
    )


def _correlation(one: np.ndarray, other: np.ndarray) -> float | None:
    return round(float(np.corrcoef(one, other)[0, 1]), 3) if min(np.ptp(one), np.ptp(other)) > 1e-6 else None
