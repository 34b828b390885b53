"""Measuring a held-out backtest: against luck, against the market's drift, and under stress."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from arch.bootstrap import StationaryBootstrap
from scipy import stats

from offline.judge.verdict import CONFIDENCE, Judgement
from offline.market import costs
from offline.market.market import Market
from offline.market.timeframe import DAY
from offline.tester.rules import Rules
from offline.tester.run import Backtest, run_targets

RESAMPLES = 2000
TAILS = (1 - CONFIDENCE, CONFIDENCE)


@dataclass(frozen=True)
class Stretch:
    """One model's backtest. A held-out test is one stretch; a walk-forward is several, end to end."""

    market: Market
    rules: Rules
    backtest: Backtest

    def stressed_profit(self, cost_factor: float = 1, delay_bars: int = 0) -> float:
        targets = self.backtest.decisions[["long_units", "short_units"]].shift(delay_bars, fill_value=0)
        market = self.market.with_costs(cost_factor * self.market.cost_factor)
        return run_targets(market, self.rules, targets.to_numpy()).statistics["net_profit"]


def bar_profits(backtest: Backtest) -> np.ndarray:
    """From each open to the next, open positions included. They add up to the net profit."""
    end = backtest.deposit + backtest.statistics["net_profit"]
    return np.diff(backtest.equity["equity"].to_numpy()[1:], prepend=backtest.deposit, append=end)


def by_day(market: Market, amounts: np.ndarray) -> np.ndarray:
    return np.bincount(np.unique(market.seconds // DAY, return_inverse=True)[1], amounts)


def measure(market: Market, backtest: Backtest, stretches: Sequence[Stretch]) -> Judgement:
    """`backtest` covers `market`, and is made of `stretches`."""
    statistics, profits = backtest.statistics, bar_profits(backtest)
    net_profit, daily = statistics["net_profit"], by_day(market, profits)
    varies = len(daily) > 1 and np.ptp(daily) > 1e-6

    specification = market.specification
    point_values = specification.contract_size * specification.point * costs.profit_rates(market)[:, 0]
    moves = np.diff(market.points("open"), append=market.points("close")[-1]) * point_values
    lots = (backtest.equity["long_lots"] - backtest.equity["short_lots"]).to_numpy()
    gross = _shifted_gross(lots, moves)
    shifted = net_profit + (gross[1:] if len(gross) > 1 else gross) - gross[0]
    # The shifts earn the mean position times the market's move on average, so that much is not timing.
    timing = profits - lots.mean() * moves - max(0.0, backtest.deals["swap"].sum()) / len(market)

    entries = backtest.deals[backtest.deals["direction"] != "out"]
    entry_bars = market.times.searchsorted(entries["time"].to_numpy())
    spread = break_even = None
    if len(entries):
        # A reversal's volume includes the position that it closes.
        opened = np.where(entries["direction"] == "in/out", np.abs(lots[entry_bars]), entries["volume"])
        exposure = np.where(opened > 0, opened, entries["volume"]) * point_values[entry_bars]
        spread = float(np.average(market.spread_points[entry_bars], weights=exposure))
        break_even = spread + net_profit / float(exposure.sum())

    return Judgement(
        currency=specification.deposit_currency,
        first_tested=market.time(0),
        last_tested=market.time(-1),
        bars=len(market),
        days=len(daily),
        entry_days=len(np.unique(market.seconds[entry_bars] // DAY)),
        trades=statistics["trades"],
        net_profit=net_profit,
        profit_interval=_interval(_resampled_totals(daily) if varies else daily.sum(keepdims=True)),
        sharpe_ratio=statistics["our_sharpe_ratio"],
        daily_sharpe=float(daily.mean() / daily.std(ddof=1)) if varies else 0.0,
        skewness=float(stats.skew(daily)) if varies else 0.0,
        kurtosis=float(stats.kurtosis(daily, fisher=False)) if varies else 3.0,
        buy_and_hold_profit=_buy_and_hold(market, stretches[-1].rules),
        shifted_profit=_money(shifted.mean()),
        shifted_interval=_interval(shifted),
        shifted_share=float((shifted >= net_profit - 0.005).mean()),
        timing_profit=_money(timing.sum()),
        timing_z=_z_score(timing, by_day(market, timing)),
        spread_points=spread,
        break_even_spread_points=break_even,
        doubled_costs_profit=_money(sum(stretch.stressed_profit(cost_factor=2) for stretch in stretches)),
        delayed_profit=_money(sum(stretch.stressed_profit(delay_bars=1) for stretch in stretches)),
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


def _z_score(by_bar: np.ndarray, daily: np.ndarray) -> float:
    """The total over its standard error: from the bars or from the days, whichever is larger.

    A rule that sits out its losses until they come back shows smooth days until the one that does not.
    Its bars show the risk all along.
    """
    error = max(np.linalg.norm(by_bar), np.linalg.norm(daily - daily.mean()))
    return float(by_bar.sum() / error) if error > 1e-6 else 0.0


def _buy_and_hold(market: Market, rules: Rules) -> float:
    limits = ("stop_loss_percent", "take_profit_percent", "max_daily_loss_percent", "max_drawdown_percent")
    free = rules.replace(lifetime_bars=len(market), close_before_weekend=False, **dict.fromkeys(limits, 0.0))
    return run_targets(market, free, np.tile([rules.max_units, 0], (len(market), 1))).statistics["net_profit"]


def stitch(stretches: Sequence[Stretch]) -> Backtest:
    """One account history: each stretch goes on from the balance that the one before left."""
    deals, equity, gained, positions = [], [], 0.0, 0
    for stretch in stretches:
        part = stretch.backtest
        deals.append(
            part.deals.assign(
                position=part.deals["position"] + positions, balance=(part.deals["balance"] + gained).round(2)
            )
        )
        equity.append(
            part.equity.assign(
                **{name: (part.equity[name] + gained).round(2) for name in ("balance", "equity")}
            )
        )
        gained += part.statistics["net_profit"]
        positions += part.deals["position"].nunique()
    parts = [stretch.backtest for stretch in stretches]
    frames = (deals, equity, [part.decisions for part in parts])
    notes = tuple(note for part in parts for note in part.notes)
    return Backtest(parts[0].deposit, *(pd.concat(each, ignore_index=True) for each in frames), notes)
