"""Accounts moved along a timeline by the replica's kernels.

Each symbol has an account record of its own, and sees the rest of the account through that record's `other_`
fields. The first symbol's holds the deposit.
"""

import numpy as np

from offline.tester.account import Row, equity_cents, margin_cents
from offline.tester.actions import action_target
from offline.tester.compiled import inlined, outlined
from offline.tester.pricing import LONG, SHORT
from offline.tester.step import act, advance, finish

ARTICLE_ACTIONS = 4
"""A range of target positions is symmetric about flat, so its count is odd and never this."""

EPISODE = np.dtype([(name, "i8") for name in ("moment", "last", "equity_cents", "fresh")])

FIGURES = ("reward", "terminated", "truncated", "balance", "equity", "margin", "free_margin", "margin_level")
REWARD, TERMINATED, TRUNCATED, BALANCE, EQUITY, MARGIN, FREE_MARGIN, MARGIN_LEVEL = range(len(FIGURES))


@outlined
def restart(
    episodes: np.ndarray,
    accounts: np.ndarray,
    blank: np.ndarray,
    which: np.ndarray,
    draws: np.ndarray,
    shortest: int,
    longest: int,
    available: int,
) -> None:
    """`draws` has two numbers from 0 to below 1 for each index in `which`: they pick a length and a start."""
    for turn, index in enumerate(which):
        episode = episodes[index]
        length = shortest + int(draws[turn, 0] * (longest - shortest + 1))
        episode.moment = int(draws[turn, 1] * (available - length + 1))
        episode.last, episode.equity_cents, episode.fresh = episode.moment + length, blank[0].balance_cents, 1
        for symbol in range(len(blank)):
            accounts[index, symbol] = blank[symbol]


@outlined
def play(
    episodes: np.ndarray,
    accounts: np.ndarray,
    slots: np.ndarray,
    bars: np.ndarray,
    terms: np.ndarray,
    features: np.ndarray,
    choices: np.ndarray,
    actions: np.ndarray,
    journals: np.ndarray,
    observations: np.ndarray,
    figures: np.ndarray,
    moves: bool,
) -> bool:
    """If `moves`, take a step in every episode that is not fresh. Then fill `observations` and `figures`.

    Only a lone episode keeps its deals. With an action out of range it does nothing and returns False.
    """
    count, symbols = accounts.shape
    for index in range(count * moves):
        for symbol in range(symbols):
            if not 0 <= actions[index, symbol] < choices[symbol]:
                return False
    for index in range(count):
        episode, own = episodes[index], accounts[index]
        stopped = False
        if moves and not episode.fresh:
            for symbol in range(symbols * (count > 1)):
                own[symbol].deals = 0
            stopped = _step(own, slots, episode.moment, bars, terms, choices, actions[index], journals)
            episode.moment += 1
        episode.fresh &= not moves
        here = slots[episode.moment]
        # Before the last close-out: a learner values the end of a cut-off episode by the position it held.
        _observe(own, here, bars, terms, features, observations[index])
        ended = episode.moment == episode.last
        if ended:
            for symbol in range(symbols):
                finish(own[symbol], bars, terms[symbol], here[symbol].row, journals[symbol])
        balance, equity, margin = _share(own, slots, episode.moment, 0, bars, terms)
        figures[REWARD, index] = (equity - episode.equity_cents) / 100
        figures[TERMINATED, index], figures[TRUNCATED, index] = stopped, ended and not stopped
        figures[BALANCE, index], figures[EQUITY, index] = balance / 100, equity / 100
        figures[MARGIN, index], figures[FREE_MARGIN, index] = margin / 100, (equity - margin) / 100
        figures[MARGIN_LEVEL, index] = 100 * equity / margin if margin else 0.0
        episode.equity_cents = equity
    return True


@inlined
def _step(
    accounts: np.ndarray,
    slots: np.ndarray,
    moment: int,
    bars: np.ndarray,
    terms: np.ndarray,
    choices: np.ndarray,
    actions: np.ndarray,
    journals: np.ndarray,
) -> bool:
    """Trade in the symbols' order, then live until the next moment. Returns whether a stop-out ended it all."""
    symbols = len(accounts)
    for symbol in range(symbols):
        account, slot = accounts[symbol], slots[moment, symbol]
        if slot.opens:
            longs, shorts = _target(account, terms[symbol], actions[symbol], choices[symbol])
            act(account, bars, terms[symbol], slot.row, longs, shorts, journals[symbol])
            if symbols > 1:
                _share(accounts, slots, moment, 0, bars, terms)
    # First each bar's extremes with the other symbols at their opens, then all the closes together.
    for part in range(min(symbols, 2)):
        if part:
            _share(accounts, slots, moment, part, bars, terms)
        stopped = False
        for symbol in range(symbols):
            row = _row(slots, moment, symbol, part)
            if row < slots[moment + 1, symbol].row:
                advance(accounts[symbol], bars, terms[symbol], row, journals[symbol])
                stopped |= accounts[symbol].stopped_out != 0
        if stopped:
            for symbol in range(symbols):
                row = _row(slots, moment, symbol, part + 1)
                finish(accounts[symbol], bars, terms[symbol], row, journals[symbol])
            return True
    return False


@inlined
def _target(account: Row, terms: Row, action: int, choices: int) -> tuple[int, int]:
    if choices == ARTICLE_ACTIONS:
        return action_target(account, action)
    flat = choices // 2
    net = (action - flat) * terms.max_units // flat
    return max(net, 0), max(-net, 0)


@inlined
def _row(slots: np.ndarray, moment: int, symbol: int, part: int) -> int:
    row = slots[moment, symbol].row
    return min(row + part, slots[moment + 1, symbol].row) if part else row


@outlined
def _share(
    accounts: np.ndarray, slots: np.ndarray, moment: int, part: int, bars: np.ndarray, terms: np.ndarray
) -> tuple[int, int, int]:
    """Tell each symbol what the others add. Returns the whole account's balance, equity and margin."""
    balance = equity = margin = 0
    for symbol in range(len(accounts)):
        account = accounts[symbol]
        account.other_equity_cents = account.other_margin_cents = 0
        own_equity = equity_cents(account, bars[_row(slots, moment, symbol, part)], terms[symbol])
        own_margin = margin_cents(account, terms[symbol])
        account.other_equity_cents, account.other_margin_cents = -own_equity, -own_margin
        balance, equity, margin = balance + account.balance_cents, equity + own_equity, margin + own_margin
    for symbol in range(len(accounts)):
        accounts[symbol].other_equity_cents += equity
        accounts[symbol].other_margin_cents += margin
    return balance, equity, margin


@inlined
def _observe(
    accounts: np.ndarray,
    slots: np.ndarray,
    bars: np.ndarray,
    terms: np.ndarray,
    features: np.ndarray,
    observation: np.ndarray,
) -> None:
    width = features.shape[1]
    for symbol in range(len(accounts)):
        slot, part = slots[symbol], observation[symbol]
        seen = features[slot.seen]
        for column in range(width):
            part[column] = seen[column]
        for side in (LONG, SHORT):
            part[width + side] = accounts[symbol].sides[side].units / terms[symbol].max_units
        if len(accounts) > 1:
            part[-1] = slot.opens and bars[slot.row].tradable
