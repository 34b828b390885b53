"""Many runs of the article's actions over one market, on all cores."""

import math
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from offline.core.errors import UserError
from offline.core.rules import Rules
from offline.core.settings import CommonSettings
from offline.market.market import Market
from offline.tester.account import Row, new_accounts
from offline.tester.compiled import inlined, outlined
from offline.tester.pricing import price_market
from offline.tester.step import BUY, CLOSE, SELL, WAIT, action_target, advance, finish, must_be_flat, trade

BATCH_RUNS = 63  # a bit each in an int64
BLOCK_BARS = 256


def core_count() -> int:
    """The cores this process may use; NUMBA_NUM_THREADS lowers it."""
    return int(os.environ.get("NUMBA_NUM_THREADS") or os.cpu_count() or 1)


def replay(
    market: Market, actions: np.ndarray, settings: CommonSettings | None = None, *, threads: int | None = None
) -> np.ndarray:
    """Each run's net profit. `actions` is (runs, bars): 0 buys a unit, 1 sells one, 2 closes all, 3 waits."""
    actions = np.asarray(actions)
    if actions.ndim != 2 or actions.shape[1] != len(market) or actions.dtype.kind not in "iu":
        raise UserError(
            f"actions must be integers of shape (runs, {len(market)}), not {actions.dtype} of {actions.shape}."
        )
    rules = Rules.resolve(settings or CommonSettings(), market.specification, market.timeframe)
    bars, terms = price_market(market, rules)  # only a model's rules have a spread limit, so no bar is wide
    profits = np.empty(len(actions))
    threads = threads or core_count()
    batches = threads * math.ceil(len(actions) / BATCH_RUNS / threads)
    size = math.ceil(len(actions) / batches) if batches else 1

    def run_batch(first: int) -> None:
        batch = actions[first : first + size]
        if batch.min() < 0 or batch.max() > WAIT:
            raise UserError("actions must be 0 (buy), 1 (sell), 2 (close all) or 3 (wait).")
        accounts = new_accounts(len(batch), terms)
        _run(
            accounts, bars, terms, np.require(batch, np.int8, ["C", "W"]), np.empty((2, BLOCK_BARS), np.int64)
        )
        profits[first : first + size] = (accounts["balance_cents"] - terms["deposit_cents"]) / 100

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(run_batch, range(0, len(actions), size)))
    return profits


@inlined
def _act_together(
    accounts: np.ndarray, bars: np.ndarray, terms: Row, now: int, action: int, runs: int
) -> None:
    while runs:
        account = accounts[np.uint64(trailing_zeros(runs))]  # type: ignore[call-arg]
        longs, shorts = action_target(account, action)
        trade(account, bars, terms, now, longs, shorts, None)
        runs &= runs - 1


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
    forced = everyone if must_be_flat(accounts[0], bars[0], terms, 0) else 0
    for now in range(count):
        if now % BLOCK_BARS == 0:
            _group(actions, now, min(BLOCK_BARS, count - now), bits[0], bits[1])
        if bars[now].tradable:
            odd, high = bits[0, now % BLOCK_BARS], bits[1, now % BLOCK_BARS]
            # A wait does nothing, unless the rules close the account anyway.
            free = everyone & ~forced
            _act_together(accounts, bars, terms, now, BUY, free & ~odd & ~high)
            _act_together(accounts, bars, terms, now, SELL, free & odd & ~high)
            _act_together(accounts, bars, terms, now, CLOSE, forced | (~odd & high))
        forced = 0
        for run in range(len(accounts)):
            advance(accounts[run], bars, terms, now, None)
            if must_be_flat(accounts[run], bars[now + 1], terms, now + 1):
                forced |= 1 << run
    for run in range(len(accounts)):
        finish(accounts[run], bars, terms, count, None)
