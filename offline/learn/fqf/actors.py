"""Accounts that play the article's actions in the replica, and the replay buffer of what they saw."""

import numpy as np

from offline.core.contract import ACCOUNT_COLUMNS, BALANCE, EQUITY
from offline.core.rules import Rules
from offline.learn.fqf.designs import Design
from offline.learn.shared.experience import Experience
from offline.market.market import Market
from offline.tester.account import new_accounts
from offline.tester.actions import WAIT, action_target
from offline.tester.compiled import outlined
from offline.tester.pricing import price_market
from offline.tester.recording import observe
from offline.tester.step import step

ACTIONS = WAIT + 1
EPISODE_ROWS = 120

# Our orders do not move prices, so a transition holds the outcome of all four actions. `row` is an experience's.
TRANSITION = np.dtype(
    [
        ("row", "i8"),
        ("account", "f8", len(ACCOUNT_COLUMNS)),
        ("rewards", "f8", ACTIONS),
        ("next_accounts", "f8", (ACTIONS, len(ACCOUNT_COLUMNS))),
    ]
)


class Actors:
    """Each episode starts with a new account at a random bar, so that the balance does not tell the date."""

    def __init__(self, market: Market, rules: Rules, steps: Experience, design: Design, seed: int) -> None:
        self.design, count = design, design.actors
        self.priced, self.bars = price_market(market, rules), steps.bars
        self.random = np.random.default_rng(seed)
        self.accounts = new_accounts(count, self.priced.terms)
        self.rows = self.random.integers(len(self.bars) - 1, size=count)
        self.rows_left = self.random.integers(1, EPISODE_ROWS + 1, size=count)

    def states(self) -> np.ndarray:
        """The graph's account input for each actor."""
        return self._observe(self.accounts, self.bars[self.rows])

    def _observe(self, accounts: np.ndarray, bars: np.ndarray) -> np.ndarray:
        states = np.empty((len(accounts), len(ACCOUNT_COLUMNS)))
        observe(accounts, self.priced.bars, self.priced.terms.repeat(len(accounts)), bars, states)
        return states

    def play(self, actions: np.ndarray, epsilon: float) -> np.ndarray:
        """Take `actions`, or with chance `epsilon` a random one, and go on to the next tradable open."""
        count = len(self.rows)
        actions = np.where(
            self.random.random(count) < epsilon, self.random.integers(ACTIONS, size=count), actions
        )
        seen = np.zeros(count, TRANSITION)
        seen["row"], seen["account"] = self.rows, self.states()
        branches, end_bars = self.accounts.repeat(ACTIONS), self.bars[self.rows + 1].repeat(ACTIONS)
        first_bars = self.bars[self.rows].repeat(ACTIONS)
        _branch(branches, *self.priced, first_bars, end_bars, self.design.nets_positions)
        after = self._observe(branches, end_bars)
        seen["next_accounts"] = after.reshape(count, ACTIONS, -1)
        changes = seen["next_accounts"] - seen["account"][:, None]
        share = self.design.balance_share
        seen["rewards"] = share * changes[:, :, BALANCE] + (1 - share) * changes[:, :, EQUITY]

        self.accounts = branches[np.arange(count) * ACTIONS + actions]
        self.rows, self.rows_left = self.rows + 1, self.rows_left - 1
        ended = (self.rows_left == 0) | (self.rows == len(self.bars) - 1)
        self.accounts[ended], self.rows_left[ended] = new_accounts(1, self.priced.terms), EPISODE_ROWS
        self.rows[ended] = self.random.integers(len(self.bars) - 1, size=ended.sum())
        return seen


class ReplayBuffer:
    """The latest transitions, sampled uniformly."""

    def __init__(self, capacity: int, seed: int) -> None:
        self.slots, self.added = np.zeros(capacity, TRANSITION), 0
        self.random = np.random.default_rng([seed, capacity])

    def add(self, transitions: np.ndarray) -> None:
        self.slots[(self.added + np.arange(len(transitions))) % len(self.slots)] = transitions
        self.added += len(transitions)

    def sample(self, count: int) -> np.ndarray:
        return self.slots[self.random.integers(min(self.added, len(self.slots)), size=count)]


@outlined
def _branch(
    accounts: np.ndarray,
    bars: np.ndarray,
    terms: np.ndarray,
    first_bars: np.ndarray,
    end_bars: np.ndarray,
    nets_positions: bool,
) -> None:
    """Account `i` takes action `i % ACTIONS`, then waits."""
    for index in range(len(accounts)):
        for now in range(first_bars[index], end_bars[index]):
            action = index % ACTIONS if now == first_bars[index] else WAIT
            longs, shorts = action_target(accounts[index], action)
            if nets_positions:
                longs, shorts = max(longs - shorts, 0), max(shorts - longs, 0)
            step(accounts[index], bars, terms[0], now, longs, shorts, None)
