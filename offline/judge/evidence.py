"""Measuring a held-out backtest: against luck, against the market's drift, and under stress."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from offline.core.timeframe import DAY
from offline.history.opens import Marks
from offline.judge.challenge import challenge
from offline.judge.resampling import resampled_totals
from offline.judge.runs import (
    ModelRun,
    bar_profits,
    buy_and_hold,
    by_day,
    headroom,
    net_lots,
    open_moves,
    rules_from_the_start,
    stitch,
)
from offline.judge.shares import daily_move_percent, is_deep, shares
from offline.judge.sharpe import standard_moment
from offline.judge.timing import TimingTest
from offline.judge.verdict import CONFIDENCE, HIGHEST_SHARPE, Judgement, LatestDays, Rerun
from offline.market.basket import Markets
from offline.market.market import Market
from offline.tester.run import Backtest
from offline.tester.statistics import daily_sharpe_ratio

RESAMPLES = 2000
TAILS = (1 - CONFIDENCE, CONFIDENCE)
TOO_GOOD = "the result is beyond what markets give"
FEWEST_LATEST_DAYS = 15
EARLIER_BARS = 200_000


def measure(
    market: Markets,
    backtest: Backtest,
    runs: Sequence[ModelRun],
    unlimited: Sequence[ModelRun] = (),
    without_target: Sequence[ModelRun] = (),
) -> Judgement:
    """`backtest` covers `market`, and is made of `runs`. The others are those without limits or target, if known."""
    unlimited = unlimited or [each.unlimited for each in runs]
    judgement = _measure(market, backtest, runs, unlimited)
    if not runs[0].rules.profit_target_percent:
        return judgement
    without_target = without_target or [each.without_target for each in runs]
    whole = stitch(without_target, market)
    stopped_early = not whole.deals.equals(backtest.deals)
    return replace(
        judgement,
        without_target=_measure(market, whole, without_target, unlimited) if stopped_early else None,
        challenge=challenge(market, runs, unlimited),
    )


def _measure(
    market: Markets, backtest: Backtest, runs: Sequence[ModelRun], unlimited: Sequence[ModelRun]
) -> Judgement:
    statistics, profits = backtest.statistics, bar_profits(backtest)
    net_profit, daily = statistics["net_profit"], by_day(market, profits)
    level = by_day(market, profits / backtest.growth)
    varies = len(daily) > 1 and np.ptp(daily) > 1e-6

    gross = np.sum(
        [_shifted_gross(market, *pair) for pair in zip(market.markets, backtest.parts, strict=True)], axis=0
    )
    shifted = net_profit + (gross[1:] if len(gross) > 1 else gross) - gross[0]
    test = TimingTest(market)
    timing = test(backtest)

    entry_times = backtest.deals["time"][backtest.deals["direction"] != "out"]
    return Judgement(
        currency=market.currency,
        first_tested=market.time(0),
        last_tested=market.time(-1),
        bars=len(market),
        days=len(daily),
        entry_days=len(np.unique(market.seconds[market.times.searchsorted(entry_times.to_numpy())] // DAY)),
        trades=statistics["trades"],
        net_profit=net_profit,
        profit_interval=_interval(_resampled_totals(daily) if varies else daily.sum(keepdims=True)),
        sharpe_ratio=statistics["our_sharpe_ratio"],
        daily_sharpe=float(daily_sharpe_ratio(level)) if varies else 0.0,
        skewness=standard_moment(level, 3) if varies else 0.0,
        kurtosis=standard_moment(level, 4) if varies else 3.0,
        buy_and_hold_profit=buy_and_hold(market, rules_from_the_start(market, runs)).statistics["net_profit"],
        shifted_profit=_money(shifted.mean()),
        shifted_interval=_interval(shifted),
        shifted_share=float((shifted >= net_profit - 0.005).mean()),
        timing_profit=_money(timing.profit),
        doubtful_profit=_money(timing.doubtful_profit),
        timing_z=timing.z_score,
        refused_orders=backtest.refused_orders,
        held_back_orders=backtest.held_back_orders,
        undersized_orders=backtest.undersized_orders,
        needed_deposit=backtest.needed_deposit,
        daily_move_percent=daily_move_percent(market, backtest),
        symbols=shares(market, backtest),
        **_defences(market, backtest, unlimited, test),
        **headroom(market, backtest, runs),
    )


def _defences(
    market: Markets, backtest: Backtest, unlimited: Sequence[ModelRun], test: TimingTest
) -> dict[str, Any]:
    """The judgement's fields on whether the bars, or a test that ended early, made the profit."""

    def rerun(again: Backtest) -> Rerun:
        return Rerun(again.statistics["net_profit"], test(again).z_score)

    free = stitch(unlimited, market)
    doubts = [_doubts(*pair) for pair in zip(market.markets, free.parts, strict=True)]
    if not any(each.reason for each in doubts) and free.statistics["our_sharpe_ratio"] > HIGHEST_SHARPE:
        doubts = [each._replace(reason=TOO_GOOD) for each in doubts]
    delays = {each.symbol: each.delay_bars if each.reason else 0 for each in doubts}
    late = (
        stitch([each.stressed(delay_bars=delays) for each in unlimited], market)
        if any(delays.values())
        else None
    )

    def first_named(sentences: Iterable[str | None]) -> str | None:
        said = [(each.symbol, sentence) for each, sentence in zip(doubts, sentences, strict=True) if sentence]
        if not said:
            return None
        return f"in {said[0][0]} {said[0][1]}" if len(doubts) > 1 else said[0][1]

    return {
        "smoothing": first_named(each.smoothing for each in doubts),
        "deep_market": all(is_deep(each.symbol) for each in market.markets),
        "doubt_about_opens": first_named(each.reason for each in doubts),
        "later_fill": rerun(late) if late else None,
        "without_limits": None if _same_trades(free, backtest) else rerun(free),
        "worst_latest_days": _worst_latest_days(by_day(market, bar_profits(free))),
    }


class _Doubts(NamedTuple):
    """About one symbol's bars."""

    symbol: str
    smoothing: str | None
    reason: str | None
    """Why a fill at its opens proves nothing."""
    delay_bars: int


def _doubts(market: Market, free: Backtest) -> _Doubts:
    # Earlier bars show a faint mark more surely, and the held-out bars one that is new.
    marks = Marks.of(market.bars), Marks.of(market.with_earlier_bars(EARLIER_BARS).bars)
    reason = marks[0].doubt or marks[1].doubt
    if not reason and free.statistics["our_sharpe_ratio"] > HIGHEST_SHARPE:
        reason = TOO_GOOD
    return _Doubts(market.symbol, marks[0].smoothing, reason, max(1, *(each.foreseen_bars for each in marks)))


def _same_trades(free: Backtest, backtest: Backtest) -> bool:
    """Lots that follow the equity differ from those of `free` without any limit's doing."""
    columns = ["time", "symbol", "type", "direction", "price"] if backtest.compounds else free.deals.columns
    return free.deals[columns].equals(backtest.deals[columns])


def _worst_latest_days(daily: np.ndarray) -> LatestDays | None:
    """Of all the stretches that end with the test, the one that is most surely a loss."""
    if len(daily) < 2 * FEWEST_LATEST_DAYS:
        return None
    latest_first, lengths = daily[::-1], np.arange(1, len(daily) + 1)
    totals = latest_first.cumsum()
    # The stretch's own deviation, or that of all days where it is larger.
    own_variances = (latest_first**2).cumsum() / lengths - (totals / lengths) ** 2
    z_scores = totals / np.sqrt(lengths * np.maximum(own_variances, daily.var())).clip(min=1e-9)
    worst = FEWEST_LATEST_DAYS - 1 + int(z_scores[FEWEST_LATEST_DAYS - 1 :].argmin())
    return LatestDays(worst + 1, _money(totals[worst]), float(z_scores[worst]))


def _money(amount: float) -> float:
    return round(float(amount), 2) + 0.0


def _interval(amounts: np.ndarray) -> tuple[float, float]:
    low, high = np.quantile(amounts, TAILS)
    return _money(low), _money(high)


def _resampled_totals(daily: np.ndarray) -> np.ndarray:
    block_days = round(len(daily) ** (1 / 3))
    return resampled_totals(daily, block_days, RESAMPLES)


def _shifted_gross(markets: Markets, market: Market, part: Backtest) -> np.ndarray:
    """One symbol's profit before costs, with its positions rolled forward by 0, 1, 2... moments."""
    moments, count = markets.moments_of(market), len(markets)
    lots = np.bincount(moments, np.diff(net_lots(part), prepend=0), count).cumsum()
    lots[moments[-1] + 1 :] = 0
    moves = np.bincount(moments, open_moves(market), count)
    return np.fft.irfft(np.fft.rfft(lots).conj() * np.fft.rfft(moves), len(lots))
