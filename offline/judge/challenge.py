"""The chance of reaching the profit target before a loss limit, from resampled held-out days."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from offline.core.rules import TARGET_CUSHION_PERCENT, Rules
from offline.judge.runs import LOTS, bar_profits, net_lots, point_values
from offline.judge.verdict import CONFIDENCE, FEWEST_DAYS, Challenge, Chance
from offline.market.basket import Markets
from offline.market.market import Market
from offline.tester.pricing import limit_days, price_market
from offline.tester.run import Backtest

HORIZON_DAYS = 60
SIZES = (0.5, 1, 2, 4)  # times the tested one
ATTEMPTS = 10_000
SHORTEST_BLOCK_DAYS = 5


class Days(NamedTuple):
    """Money, each day's counted from the equity that it began with."""

    profit: np.ndarray
    worst: np.ndarray
    best: np.ndarray
    balance: np.ndarray
    """The balance that it began with, where that was the higher: a firm counts the day's loss from there."""

    def times(self, size: float) -> "Days":
        return Days(*(size * amounts for amounts in self))

    def earning(self, mean_profit: float) -> "Days":
        """The same ups and downs about another mean."""
        shift = mean_profit - self.profit.mean()
        return Days(
            self.profit + shift,
            np.minimum(self.worst + shift, 0),
            np.maximum(self.best + shift, 0),
            self.balance,
        )


@dataclass(frozen=True)
class Outcomes:
    """Shares of the attempts. The rest had met neither by the horizon."""

    target: float
    limit: float


def challenge(market: Markets, all_rules: Sequence[Rules], free: Backtest) -> Challenge | None:
    """`free` traded `market` without limits. None without a target, or with too little to resample."""
    rules = all_rules[0]
    if not rules.profit_target_percent or free.deals.empty:
        return None
    days = days_of(market, rules, free)
    if len(days.profit) < FEWEST_DAYS:
        return None
    drawn = draw_days(len(days.profit), HORIZON_DAYS)
    low_mean = _low_mean(days.profit)
    chances = []
    for size in _possible_sizes(market, all_rules, free):
        as_tested, low, no_edge = (
            attempt(each.times(size), drawn, rules)
            for each in (days, days.earning(low_mean), days.earning(0))
        )
        lots = None if rules.risk_percent else round(size * rules.lot * rules.max_units, 8)
        risk_percent = round(size * rules.risk_percent, 8) or None
        chances.append(
            Chance(size, lots, risk_percent, as_tested.target, as_tested.limit, low.target, no_edge.target)
        )
    return Challenge(rules.profit_target_percent, HORIZON_DAYS, len(days.profit), tuple(chances))


def days_of(market: Markets, rules: Rules, free: Backtest) -> Days:
    """On the clock of the daily limit."""
    firsts = np.unique(limit_days(market, rules), return_index=True)[1]
    opening = free.deposit + np.append(0, bar_profits(free).cumsum())
    # A gap at a day's first open is that day's loss.
    gap_losses = np.minimum(0, market.added_up(map(_gap_gains, market.markets, free.parts)))
    starts = opening[firsts] - gap_losses[firsts]
    profit = np.diff(starts, append=opening[-1])
    worst = np.minimum(np.minimum.reduceat(free.extremes[:, 0], firsts) - starts, profit)
    best = np.maximum(np.maximum.reduceat(free.extremes[:, 1], firsts) - starts, profit)
    earlier_deals = free.deals["time"].searchsorted(market.times[firsts])
    balances = np.append(free.deposit, free.deals["balance"])[earlier_deals]
    return Days(profit, np.minimum(worst, 0), np.maximum(best, 0), np.maximum(balances - starts, 0))


def _gap_gains(market: Market, part: Backtest) -> np.ndarray:
    gaps = market.points("open")[1:] - market.points("close")[:-1]
    return np.append(0, gaps * (net_lots(part) * point_values(market))[:-1])


def draw_days(count: int, length: int, draws: int = ATTEMPTS) -> np.ndarray:
    """(draws, length) of `count` days, in blocks of consecutive ones, so that bad days keep coming in runs."""
    block_days = max(SHORTEST_BLOCK_DAYS, round(count ** (1 / 3)))
    starts = np.random.default_rng(0).integers(count, size=(draws, -(-length // block_days), 1))
    return (starts + np.arange(block_days)).reshape(draws, -1)[:, :length] % count


def attempt(days: Days, drawn: np.ndarray, rules: Rules) -> Outcomes:
    """Each row of `drawn` is one attempt. A limit counts at the day's worst moment, the target only at its end."""
    start = rules.starting_balance or rules.deposit
    profit, worst, best, balance = (amounts[drawn] for amounts in days)
    closing = start + profit.cumsum(axis=1)
    opening = closing - profit
    peak = np.maximum.accumulate(opening + best, axis=1)  # the day's best may have come before its worst
    day_start = opening + balance if rules.max_loss_percent else opening
    daily_base = np.minimum(day_start, start) if rules.max_loss_percent else day_start
    at_limit = np.zeros(drawn.shape, bool)
    for percent, counted_from, base in (
        (rules.max_daily_loss_percent, day_start, daily_base),
        (rules.max_drawdown_percent, peak, peak),
        (rules.max_loss_percent or 100, start, start),
    ):
        if percent:
            at_limit |= opening + worst <= counted_from - base * percent / 100
    at_target = closing >= start * (1 + (rules.profit_target_percent + TARGET_CUSHION_PERCENT) / 100)
    attempts, last_days = np.arange(len(drawn)), (at_limit | at_target).argmax(axis=1)
    failed = at_limit[attempts, last_days]
    return Outcomes(float((at_target[attempts, last_days] & ~failed).mean()), float(failed.mean()))


def _low_mean(profit: np.ndarray) -> float:
    """The lower end of the confidence interval of a day's mean profit."""
    means = profit[draw_days(len(profit), len(profit), draws=1000)].mean(axis=1)
    return float(np.quantile(means, 1 - CONFIDENCE))


def _possible_sizes(markets: Markets, all_rules: Sequence[Rules], free: Backtest) -> list[float]:
    """Those that the broker takes, and that have the margin even when the account is down to its limit."""
    symbols, account = list(zip(markets.markets, all_rules, free.parts, strict=True)), all_rules[0]
    margin = markets.added_up(_margins(*each) for each in symbols).max()
    lost_percent = min(filter(None, (account.max_loss_percent, account.max_drawdown_percent)), default=0)
    least_equity = (account.starting_balance or account.deposit) * (1 - lost_percent / 100)
    return [
        size
        for size in SIZES
        if size * margin <= least_equity and all(_is_taken(size, *each) for each in symbols)
    ]


def _margins(market: Market, rules: Rules, part: Backtest) -> np.ndarray:
    unit_margins = price_market(market, rules).bars["sides"]["margin_cents"][:-1] / 100
    return (unit_margins * part.equity[LOTS].to_numpy() / rules.lot).max(axis=1)


def _is_taken(size: float, market: Market, rules: Rules, part: Backtest) -> bool:
    """Whether the broker takes orders of `size` times the tested ones."""
    specification, held = market.specification, part.equity[LOTS].to_numpy().max(axis=1)
    if rules.risk_percent:
        is_large_enough = size >= 1 or (size * held[held > 0] >= specification.volume_min - 1e-9).all()
        return bool(is_large_enough and size * held.max() <= specification.volume_max + 1e-9)
    lot = size * rules.lot
    steps = lot / specification.volume_step
    in_range = specification.volume_min - 1e-9 <= lot <= specification.volume_max / rules.max_units + 1e-9
    return in_range and abs(steps - round(steps)) < 1e-6
