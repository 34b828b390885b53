"""Many episodes in one call: the tester's step for each, then its observation and its figures."""

import numpy as np

from offline.core.rules import MAX_UNITS
from offline.tester.actions import ACTION, target_of
from offline.tester.broker import balance_cents
from offline.tester.compiled import inlined, outlined
from offline.tester.pricing import LONG, SHORT
from offline.tester.shared_account import (
    TARGET,
    act_all,
    advance_all,
    equity_and_margin,
    finish_all,
)

EPISODE = np.dtype([(name, "i8") for name in ("moment", "last", "equity_cents", "fresh")])

CONTROL = np.dtype([*TARGET.descr, ("choices", "i8"), ("table", ACTION, 2 * MAX_UNITS + 1)])
"""A symbol's target at this step, and its actions. One record, since each argument of `play` costs time."""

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
    places: np.ndarray,
    bars: np.ndarray,
    terms: np.ndarray,
    seen: np.ndarray,
    features: np.ndarray,
    controls: np.ndarray,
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
    if moves and not _all_in_range(actions, controls):
        return False
    for index in range(count):
        episode, own = episodes[index], accounts[index]
        stopped = False
        if moves and not episode.fresh:
            for symbol in range(symbols):
                account, control = own[symbol], controls[symbol]
                control.longs, control.shorts = target_of(account, control.table[actions[index, symbol]])
                if count > 1:
                    account.deals = 0
            act_all(own, places[episode.moment], bars, terms, controls, journals)
            advance_all(own, None, places[episode.moment], places[episode.moment + 1], bars, terms, journals)
            stopped = own[0].stopped_out != 0
            episode.moment += 1
        if moves:
            episode.fresh = 0
        here = places[episode.moment]
        # Before the last close-out: a learner values the end of a cut-off episode by the position it held.
        _observe(own, here, bars, terms, seen[episode.moment], features, observations[index])
        ended = episode.moment == episode.last
        if ended:
            finish_all(own, here, bars, terms, journals)
        balance = balance_cents(own)
        equity, margin = equity_and_margin(own, here, bars, terms)
        figures[REWARD, index] = (equity - episode.equity_cents) / 100
        figures[TERMINATED, index], figures[TRUNCATED, index] = stopped, ended and not stopped
        figures[BALANCE, index], figures[EQUITY, index] = balance / 100, equity / 100
        figures[MARGIN, index], figures[FREE_MARGIN, index] = margin / 100, (equity - margin) / 100
        figures[MARGIN_LEVEL, index] = 100 * equity / margin if margin else 0.0
        episode.equity_cents = equity
    return True


@inlined
def _all_in_range(actions: np.ndarray, controls: np.ndarray) -> bool:
    for index in range(len(actions)):
        for symbol in range(len(controls)):
            if not 0 <= actions[index, symbol] < controls[symbol].choices:
                return False
    return True


@inlined
def _observe(
    accounts: np.ndarray,
    here: np.ndarray,
    bars: np.ndarray,
    terms: np.ndarray,
    seen: np.ndarray,
    features: np.ndarray,
    observation: np.ndarray,
) -> None:
    width = features.shape[1]
    for symbol in range(len(accounts)):
        place, part = here[symbol], observation[symbol]
        values = features[seen[symbol]]
        for column in range(width):
            part[column] = values[column]
        for side in (LONG, SHORT):
            part[width + side] = accounts[symbol].sides[side].units / terms[symbol].max_units
        if len(accounts) > 1:
            part[-1] = place.opens and bars[place.row].tradable
