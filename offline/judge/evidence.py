"""Measuring a held-out backtest: against luck, against the market's drift, and under stress."""

from collections.abc import Sequence

import numpy as np
from arch.bootstrap import StationaryBootstrap
from scipy import stats

from offline.judge.stretch import Stretch, bar_profits, buy_and_hold, by_day, headroom, point_values
from offline.judge.verdict import CONFIDENCE, Judgement
from offline.market.doubt import doubtful_opens
from offline.market.market import Market
from offline.market.timeframe import DAY
from offline.tester.run import Backtest

RESAMPLES = 2000
TAILS = (1 - CONFIDENCE, CONFIDENCE)


def measure(market: Market, backtest: Backtest, stretches: Sequence[Stretch]) -> Judgement:
    """`backtest` covers `market`, and is made of `stretches`."""
    statistics, profits = backtest.statistics, bar_profits(backtest)
    net_profit, daily = statistics["net_profit"], by_day(market, profits)
    varies = len(daily) > 1 and np.ptp(daily) > 1e-6

    moves = np.diff(market.points("open"), append=market.points("close")[-1]) * point_values(market)
    lots = (backtest.equity["long_lots"] - backtest.equity["short_lots"]).to_numpy()
    gross = _shifted_gross(lots, moves)
    shifted = net_profit + (gross[1:] if len(gross) > 1 else gross) - gross[0]
    # The shifts earn the mean position times the market's move on average, so that much is not timing.
    timing = profits - lots.mean() * moves - max(0.0, backtest.deals["swap"].sum()) / len(market)
    doubtful = _doubtful_gains(market, lots, moves)
    timing -= doubtful

    entry_times = backtest.deals["time"][backtest.deals["direction"] != "out"]
    return Judgement(
        currency=market.specification.deposit_currency,
        first_tested=market.time(0),
        last_tested=market.time(-1),
        bars=len(market),
        days=len(daily),
        entry_days=len(np.unique(market.seconds[market.times.searchsorted(entry_times.to_numpy())] // DAY)),
        trades=statistics["trades"],
        net_profit=net_profit,
        profit_interval=_interval(_resampled_totals(daily) if varies else daily.sum(keepdims=True)),
        sharpe_ratio=statistics["our_sharpe_ratio"],
        daily_sharpe=float(daily.mean() / daily.std(ddof=1)) if varies else 0.0,
        skewness=float(stats.skew(daily)) if varies else 0.0,
        kurtosis=float(stats.kurtosis(daily, fisher=False)) if varies else 3.0,
        buy_and_hold_profit=buy_and_hold(market, stretches[-1].rules).statistics["net_profit"],
        shifted_profit=_money(shifted.mean()),
        shifted_interval=_interval(shifted),
        shifted_share=float((shifted >= net_profit - 0.005).mean()),
        timing_profit=_money(timing.sum()),
        doubtful_profit=_money(doubtful.sum()),
        timing_z=_z_score(timing, by_day(market, timing)),
        **headroom(market, backtest, stretches),
    )


def _money(amount: float) -> float:
    return round(float(amount), 2) + 0.0


def _interval(amounts: np.ndarray) -> tuple[float, float]:
    low, high = np.quantile(amounts, TAILS)
    return _money(low), _money(high)


def _resampled_totals(daily: np.ndarray) -> np.ndarray:
    block_days = round(len(daily) ** (1 / 3))
    return StationaryBootstrap(block_days, daily, seed=0).apply(np.sum, RESAMPLES)


def _shifted_gross(lots: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """Profit before costs of the positions rolled forward by 0, 1, 2... bars."""
    return np.fft.irfft(np.fft.rfft(lots).conj() * np.fft.rfft(moves), len(lots))


def _doubtful_gains(market: Market, lots: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """By bar, what is gained by changing the position at a doubtful open and not at the next sound one."""
    last_sound = np.maximum.accumulate(np.where(doubtful_opens(market), 0, np.arange(1, len(lots) + 1)))
    gains = (lots - np.append(0.0, lots)[last_sound]) * moves
    return gains * (gains.sum() > 0)


def _z_score(by_bar: np.ndarray, daily: np.ndarray) -> float:
    """The total over its standard error: from the bars or from the days, whichever is larger.

    A rule that sits out its losses until they come back shows smooth days until the one that does not.
    Its bars show the risk all along.
    """
    error = max(np.linalg.norm(by_bar), np.linalg.norm(daily - daily.mean()))
    return float(by_bar.sum() / error) if error > 1e-6 else 0.0
