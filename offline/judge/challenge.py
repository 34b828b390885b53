"""The chance of reaching the profit target before a loss limit, from resampled held-out days."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from offline.core.rules import TARGET_CUSHION_PERCENT, Rules
from offline.judge.runs import (
    LOTS,
    ModelRun,
    bar_profits,
    net_lots,
    point_values,
    rules_from_the_start,
    stitch,
)
from offline.judge.verdict import CONFIDENCE, FEWEST_DAYS, Challenge, Chance
from offline.market.basket import Markets
from offline.market.market import Market
from offline.model.risk import AMPLE_DEPOSIT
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


def challenge(market: Markets, runs: Sequence[ModelRun], unlimited: Sequence[ModelRun]) -> Challenge | None:
    """`runs` cover `market`, as do the same without limits. None without a target, or with too few days."""
    all_rules = rules_from_the_start(market, runs)
    rules = all_rules[0]
    if not rules.profit_target_percent or all(each.backtest.deals.empty for each in unlimited):
        return None
    count = len(np.unique(limit_days(market, rules)))
    if count < FEWEST_DAYS:
        return None
    drawn, chances = draw_days(count, HORIZON_DAYS), []
    if rules.risk_percent:
        sized = _days_at_each_risk(market, all_rules, runs, unlimited)
    else:
        sized = _days_at_each_lot(market, all_rules, stitch(unlimited, market))
    for size, days in sized:
        as_tested, low, no_edge = (
            attempt(each, drawn, rules)
            for each in (days, days.earning(_low_mean(days.profit)), days.earning(0))
        )
        lots = None if rules.risk_percent else round(size * rules.lot * rules.max_units, 8)
        risk_percent = round(size * rules.risk_percent, 8) or None
        chances.append(
            Chance(size, lots, risk_percent, as_tested.target, as_tested.limit, low.target, no_edge.target)
        )
    return Challenge(rules.profit_target_percent, HORIZON_DAYS, count, tuple(chances))


def _days_at_each_lot(
    markets: Markets, all_rules: Sequence[Rules], free: Backtest
) -> Iterator[tuple[float, Days]]:
    days, share = days_of(markets, all_rules[0], free), _margin_share(markets, all_rules, free)
    for size in SIZES:
        is_taken = all(_is_taken(size, *pair) for pair in zip(markets.markets, all_rules, strict=True))
        if is_taken and size * share <= 1:
            yield size, days.times(size)


def _days_at_each_risk(
    markets: Markets, all_rules: Sequence[Rules], runs: Sequence[ModelRun], unlimited: Sequence[ModelRun]
) -> Iterator[tuple[float, Days]]:
    """Each is traded anew, since the broker's lots and the margin keep positions from following the risk."""
    rules = all_rules[0]
    # An attempt lasts weeks, so the losses of the whole test must not end the run that its days come from.
    account = {
        "deposit": AMPLE_DEPOSIT,
        "level_size": False,
        "level_funds": rules.starting_balance or rules.deposit,
    }
    for size in SIZES:
        again = [
            free.on(run.market, free.all_rules(**account, risk_percent=size * rules.risk_percent))
            for run, free in zip(runs, unlimited, strict=True)
        ]
        traded = stitch(again, markets)
        if not traded.deals.empty and _margin_share(markets, all_rules, traded) <= 1:
            yield size, days_of(markets, rules, traded)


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


def _margin_share(markets: Markets, all_rules: Sequence[Rules], free: Backtest) -> float:
    """The most margin that was used, over the equity of an account that is down to its limit."""
    symbols, account = zip(markets.markets, all_rules, free.parts, strict=True), all_rules[0]
    margin = markets.added_up(_margins(*each) for each in symbols).max()
    lost_percent = min(filter(None, (account.max_loss_percent, account.max_drawdown_percent)), default=0)
    least_equity = (account.starting_balance or account.deposit) * (1 - lost_percent / 100)
    return float(margin / max(least_equity, 0.01))


def _margins(market: Market, rules: Rules, part: Backtest) -> np.ndarray:
    unit_margins = price_market(market, rules).bars["sides"]["margin_cents"][:-1] / 100
    return (unit_margins * part.equity[LOTS].to_numpy() / rules.lot).max(axis=1)


def _is_taken(size: float, market: Market, rules: Rules) -> bool:
    """Whether the broker takes orders of `size` times the tested ones."""
    specification, lot = market.specification, size * rules.lot
    steps = lot / specification.volume_step
    in_range = specification.volume_min - 1e-9 <= lot <= specification.volume_max / rules.max_units + 1e-9
    return in_range and abs(steps - round(steps)) < 1e-6
