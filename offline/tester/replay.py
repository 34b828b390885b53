"""Many runs of the article's actions over one market, on all cores."""

import math
import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from offline.core.errors import UserError
from offline.core.rules import Rules
from offline.core.settings import CommonSettings
from offline.market.market import Market
from offline.tester.account import NO_FLOOR, Row, new_accounts
from offline.tester.actions import BUY, CLOSE, SELL, WAIT, action_target
from offline.tester.compiled import inlined, outlined
from offline.tester.deals import Levels, order_levels
from offline.tester.limited_replay import profits_within_limits
from offline.tester.portfolio import Portfolio
from offline.tester.pricing import LONG, SHORT, price_market
from offline.tester.step import advance, finish, must_be_flat, spare_cents, stays_above, trade

BATCH_RUNS = 63  # a bit each in an int64
BLOCK_BARS = 256
PLENTY_CENTS = 2**62


def core_count() -> int:
    """The cores this process may use; NUMBA_NUM_THREADS lowers it."""
    return int(os.environ.get("NUMBA_NUM_THREADS") or os.cpu_count() or 1)


def replay(
    market: Market, actions: np.ndarray, settings: CommonSettings | None = None, *, threads: int | None = None
) -> np.ndarray:
    """Each run's net profit. `actions` is (runs, bars): 0 buys a unit, 1 sells one, 2 closes all, 3 waits.

    There are no loss limits unless `settings` names one. Then all apply as in a backtest, which takes longer.
    """
    actions = np.asarray(actions)
    if actions.ndim != 2 or actions.shape[1] != len(market) or actions.dtype.kind not in "iu":
        raise UserError(
            f"actions must be integers of shape (runs, {len(market)}), not {actions.dtype} of {actions.shape}."
        )
    settings = settings or CommonSettings()
    rules = Rules.resolve(settings, market.specification, market.timeframe)
    if settings.names_a_loss_limit:
        profits_of = partial(profits_within_limits, Portfolio([market], [rules]))
    else:  # only a model's rules have a spread limit, so no bar is wide
        profits_of = partial(_profits, *price_market(market, rules))
    profits = np.empty(len(actions))
    threads = threads or core_count()
    batches = threads * math.ceil(len(actions) / BATCH_RUNS / threads)
    size = math.ceil(len(actions) / batches) if batches else 1

    def run_batch(first: int) -> None:
        batch = actions[first : first + size]
        if batch.min() < 0 or batch.max() > WAIT:
            raise UserError("actions must be 0 (buy), 1 (sell), 2 (close all) or 3 (wait).")
        profits[first : first + size] = profits_of(np.require(batch, np.int8, ["C", "W"]))

    firsts = range(0, len(actions), size)
    if len(firsts) == 1:  # starting a thread would take longer than a short run
        run_batch(0)
    else:
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(run_batch, firsts))
    return profits


def _profits(bars: np.ndarray, terms: np.ndarray, actions: np.ndarray) -> np.ndarray:
    accounts = new_accounts(len(actions), terms)
    _run(accounts, bars, terms, actions, np.empty((2, BLOCK_BARS), np.int64))
    return (accounts["balance_cents"] - terms["deposit_cents"]) / 100


class Exposure(NamedTuple):
    """At least the worst of each figure over a batch's accounts. A bar that leaves this alone leaves them all alone."""

    long_floor: int
    short_floor: int
    spare_cents: int


@inlined
def _with_orders(worst: Exposure, levels: tuple[Levels, Levels], least_cents: int) -> Exposure:
    buy, sell = levels
    return Exposure(
        max(worst.long_floor, buy.floor, sell.other_floor),
        max(worst.short_floor, sell.floor, buy.other_floor),
        min(worst.spare_cents, least_cents),
    )


@inlined
def _advance_all(accounts: np.ndarray, bars: np.ndarray, terms: Row, now: int) -> Exposure:
    long_floor, short_floor, least_cents = NO_FLOOR, NO_FLOOR, PLENTY_CENTS
    for run in range(len(accounts)):
        account = accounts[run]
        advance(account, bars, terms, now, None)
        long_floor, short_floor = (
            max(long_floor, account.floors[LONG]),
            max(short_floor, account.floors[SHORT]),
        )
        least_cents = min(least_cents, spare_cents(account))
    return Exposure(long_floor, short_floor, least_cents)


@inlined
def _forced_flat(accounts: np.ndarray, bar: Row, terms: Row, now: int) -> tuple[int, int]:
    """A bit for each account that must be flat; and a bar that no position, held or to come, is older than."""
    forced, oldest = 0, now
    for run in range(len(accounts)):
        oldest = min(oldest, accounts[run].oldest)
        if must_be_flat(accounts[run], bar, terms, now):
            forced |= 1 << run
    return forced, oldest


@inlined
def _act_together(
    accounts: np.ndarray,
    bars: np.ndarray,
    terms: Row,
    now: int,
    action: int,
    runs: int,
    levels: tuple[Levels, Levels],
) -> int:
    """`runs` has a bit for each account that takes this action. Returns the least that one of them has spare."""
    least_cents = PLENTY_CENTS
    while runs:
        account = accounts[np.uint64(trailing_zeros(runs))]  # type: ignore[call-arg]
        longs, shorts = action_target(account, action)
        trade(account, bars, terms, now, longs, shorts, None, None, levels)
        least_cents = min(least_cents, spare_cents(account))
        runs &= runs - 1
    return least_cents


@outlined
def _group(actions: np.ndarray, first: int, count: int, odd: np.ndarray, high: np.ndarray) -> None:
    """The two bits of the actions at `count` bars from `first`, with a bit for each run."""
    odd[:], high[:] = 0, 0
    for run in range(len(actions)):
        drawn = actions[run, first : first + count]
        for index in range(count):
            odd[index] |= (drawn[index] & 1) << run
            high[index] |= (drawn[index] >> 1) << run


@outlined
def _run(
    accounts: np.ndarray, bars: np.ndarray, all_terms: np.ndarray, actions: np.ndarray, bits: np.ndarray
) -> None:
    """At each bar the runs act in groups, one action at a time, so that the processor predicts the branches."""
    terms, count = all_terms[0], actions.shape[1]
    everyone = ~(-1 << len(accounts))
    forced, oldest = _forced_flat(accounts, bars[0], terms, 0)
    worst = Exposure(NO_FLOOR, NO_FLOOR, spare_cents(accounts[0]))
    for now in range(count):
        if now % BLOCK_BARS == 0:
            _group(actions, now, min(BLOCK_BARS, count - now), bits[0], bits[1])
        if bars[now].tradable:
            odd, high = bits[0, now % BLOCK_BARS], bits[1, now % BLOCK_BARS]
            # A wait does nothing, unless the rules close the account anyway.
            free = everyone & ~forced
            buyers, sellers, closers = free & ~odd & ~high, free & odd & ~high, forced | (~odd & high)
            if buyers | sellers | closers:
                levels = order_levels(terms, bars[now], None)
                bought = _act_together(accounts, bars, terms, now, BUY, buyers, levels)
                sold = _act_together(accounts, bars, terms, now, SELL, sellers, levels)
                closed = _act_together(accounts, bars, terms, now, CLOSE, closers, levels)
                worst = _with_orders(worst, levels, min(bought, sold, closed))
        following = bars[now + 1]
        calm = worst.spare_cents > 0 and stays_above(bars[now], worst.long_floor, worst.short_floor)
        eventful = following.rollover or not calm
        if eventful:
            worst = _advance_all(accounts, bars, terms, now)
        if eventful or forced or following.weekend or now + 1 - oldest >= terms.lifetime_bars:
            forced, oldest = _forced_flat(accounts, following, terms, now + 1)
    for run in range(len(accounts)):
        finish(accounts[run], bars, terms, count, None)
