"""Many runs of the article's actions over one market, on all cores."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from offline.errors import UserError
from offline.market.market import Market
from offline.settings import Settings
from offline.tester.account import new_accounts
from offline.tester.compiled import outlined
from offline.tester.rules import Rules
from offline.tester.step import WAIT, action_target, finish, step
from offline.tester.tape import tape_of

# A batch of runs goes through a block of bars together, so that the bars stay in the processor's cache.
BATCH_RUNS, BLOCK_BARS = 64, 2048


def core_count() -> int:
    """The cores this process may use; NUMBA_NUM_THREADS lowers it."""
    return int(os.environ.get("NUMBA_NUM_THREADS") or os.cpu_count() or 1)


def replay(
    market: Market, actions: np.ndarray, settings: Settings | None = None, *, threads: int | None = None
) -> np.ndarray:
    """Each run's net profit. `actions` is (runs, bars): 0 buys a unit, 1 sells one, 2 closes all, 3 waits."""
    actions = np.asarray(actions)
    if actions.ndim != 2 or actions.shape[1] != len(market) or actions.dtype.kind not in "iu":
        raise UserError(
            f"actions must be integers of shape (runs, {len(market)}), not {actions.dtype} of {actions.shape}."
        )
    rules = Rules.resolve(settings or Settings(), market.specification, market.timeframe)
    bars, terms = tape_of(market, rules)
    profits = np.empty(len(actions))
    threads = threads or core_count()
    size = max(1, min(BATCH_RUNS, -(-len(actions) // threads)))

    def run_batch(first: int) -> None:
        batch = actions[first : first + size]
        if batch.min() < 0 or batch.max() > WAIT:
            raise UserError("actions must be 0 (buy), 1 (sell), 2 (close all) or 3 (wait).")
        accounts = new_accounts(len(batch), terms)
        _run(accounts, bars, terms, np.require(batch, np.int8, "CW"))
        profits[first : first + size] = (accounts["balance_cents"] - terms["deposit_cents"]) / 100

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(run_batch, range(0, len(actions), size)))
    return profits


@outlined
def _run(accounts: np.ndarray, bars: np.ndarray, all_terms: np.ndarray, actions: np.ndarray) -> None:
    terms, count = all_terms[0], actions.shape[1]
    for first in range(0, count, BLOCK_BARS):
        for run in range(len(accounts)):
            account = accounts[run]
            for now in range(first, min(first + BLOCK_BARS, count)):
                longs, shorts = action_target(account, actions[run, now])
                step(account, bars, terms, now, longs, shorts, None)
    for run in range(len(accounts)):
        finish(accounts[run], bars, terms, count, None)
