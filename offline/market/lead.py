"""Refusing a watched symbol whose bars know the traded one's future."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from offline.core.errors import UserError
from offline.core.timeframe import DAY, HOUR, SECONDS, WEEK
from offline.history.clock_inference import COMMON
from offline.history.history import History, prices_of, seconds_of
from offline.history.opens import in_usual_moves

MOST_BARS = 200_000
FEWEST_BARS = 100
TREND_BARS = 48
CHANCE_DEVIATIONS = 5  # hundreds of leads are tried
NOTABLE_CORRELATION, IMPOSSIBLE_CORRELATION = 0.1, 0.5
NOTABLE_TOTAL = 0.25  # of the correlations at all the leads
GRADUAL_BARS, MOST_GRADUAL_CORRELATION, MOST_REPEATS = 3, 0.25, 0.2
# Europe and America change to summer time up to three weeks apart, so a clock can be wrong for just so long.
SPELL_SECONDS, SPELL_DEVIATIONS, FEWEST_SPELLS = WEEK, 4.5, 2

_false_leads: dict[bytes, int] = {}


def _standard(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / max(values.std(), 1e-12)


def _moves_and_wicks(history: History, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """At each of `rows` but the first: the move since the row before, and the size of the bar's wicks."""
    bars = history.bars.iloc[rows]
    moves = np.diff(np.log(bars["close"].to_numpy().clip(min=1e-12)))
    wicks = ((bars["high"] - bars["low"] - (bars["close"] - bars["open"]).abs()) / bars["close"]).to_numpy()
    return (
        _standard(in_usual_moves(moves, moves).clip(-3, 3)),
        _standard(in_usual_moves(wicks[1:], moves).clip(max=3)),
    )


def _correlations(earlier: np.ndarray, later: np.ndarray, most_lead: int) -> np.ndarray:
    """Of `earlier` with `later` 0, 1, 2... bars on."""
    size = 1 << (len(earlier) + most_lead).bit_length()  # other sizes can take many times as long
    products = np.fft.irfft(np.fft.rfft(earlier, size).conj() * np.fft.rfft(later, size), size)
    return products[: most_lead + 1] / len(earlier)


def _persistence(moves: np.ndarray) -> float:
    """How much more a long run of these moves varies than one of independent moves. Trends make chance larger."""
    return max(1.0, 2 * _correlations(moves, moves, TREND_BARS).sum() - 1)


def _leads_in_spells(watched: np.ndarray, own: np.ndarray, spell_bars: int, lead: int) -> bool:
    """Whether there are weeks in which the two move together `lead` bars apart, and not at the same time."""
    count = (len(own) - lead) // spell_bars * spell_bars
    ahead, together = (
        (watched[:count] * own[shift : count + shift]).reshape(-1, spell_bars) for shift in (lead, 0)
    )
    deviations = np.abs(ahead.sum(axis=1)) / np.linalg.norm(ahead, axis=1).clip(min=1e-12)
    spells = (deviations > SPELL_DEVIATIONS) & (np.abs(ahead.sum(axis=1)) > np.abs(together.sum(axis=1)))
    usually_together = abs(together.sum()) > abs(ahead.sum())
    return bool(usually_together and spells.sum() >= FEWEST_SPELLS)


def _follows_gradually(by_lead: np.ndarray, watched_moves: np.ndarray) -> bool:
    """Whether a little of each move is passed on at each of the next few bars, as to a true follower.

    A wrong clock puts all of it at one lead, or at two with summer time. Longer or smoothed bars under finer times
    spread it too, but their moves mostly repeat the one before.
    """
    first_leads, strongest = by_lead[1 : GRADUAL_BARS + 1], by_lead[np.abs(by_lead).argmax()]
    is_spread = len(first_leads) == GRADUAL_BARS and bool((first_leads * strongest > strongest**2 / 2).all())
    repeats = max(np.mean(np.diff(watched_moves) == 0), _correlations(watched_moves, watched_moves, 1)[1])
    return is_spread and abs(strongest) < MOST_GRADUAL_CORRELATION and repeats < MOST_REPEATS


def _false_lead_bars(own: History, watched: History, own_rows: np.ndarray, watched_rows: np.ndarray) -> int:
    """By how many bars `watched` runs ahead on a wrong clock; 0 if it does not."""
    (own_moves, own_wicks), (moves, wicks) = (
        _moves_and_wicks(history, rows) for history, rows in ((own, own_rows), (watched, watched_rows))
    )
    bar_seconds, chance = SECONDS[own.timeframe], CHANCE_DEVIATIONS / np.sqrt(len(moves))
    most_lead = min(max(WEEK // bar_seconds, 2), len(moves) // 2)
    by_lead, by_lag = _correlations(moves, own_moves, most_lead), _correlations(own_moves, moves, most_lead)
    # A trend in the traded symbol makes whatever moves with it, or after it, seem to lead it.
    lag = int(np.abs(by_lag).argmax())
    trend = _correlations(own_moves, own_moves, lag + most_lead)
    signed = np.append(0.0, (by_lead - by_lag[lag] * trend[lag:])[1:])
    unexplained = np.abs(signed)
    lead = int(unexplained.argmax())
    wicks_by_lead, guessed = (
        _correlations(wicks, own_wicks, most_lead),
        own.clock_assumed or watched.clock_assumed,
    )
    is_true_lead = (
        not guessed
        and wicks_by_lead[lead] <= max(wicks_by_lead[0], chance)
        and _follows_gradually(signed, moves)
    )
    if not is_true_lead and unexplained[lead] > max(chance, NOTABLE_CORRELATION):
        # A true leader passes on some of its direction. A wrong clock shifts the busy moments too.
        busy_together = wicks_by_lead[lead] > max(wicks_by_lead[0], chance) or abs(by_lead[0]) > chance
        if guessed or busy_together or unexplained[lead] > IMPOSSIBLE_CORRELATION:
            return lead
    # Longer bars that were copied onto finer ones lead by a little at each of many bars.
    other_leads = signed - signed[lead] * trend[np.abs(np.arange(len(signed)) - lead)]
    totals = np.abs(other_leads.cumsum())
    surely = totals / np.sqrt(
        np.arange(len(signed)).clip(min=1) * _persistence(moves) * _persistence(own_moves)
    )
    if not is_true_lead and surely.max() > chance and totals[surely.argmax()] > NOTABLE_TOTAL:
        return int(surely.argmax())
    hour_bars, spell_bars = HOUR // bar_seconds, SPELL_SECONDS * 5 // 7 // bar_seconds
    return hour_bars if hour_bars and _leads_in_spells(moves, own_moves, spell_bars, hour_bars) else 0


def _remembered_false_lead_bars(
    own: History, watched: History, own_rows: np.ndarray, watched_rows: np.ndarray
) -> int:
    """One run asks about the same bars again and again."""
    digest = hashlib.sha256(repr((own.timeframe, own.clock_assumed, watched.clock_assumed)).encode())
    for history, rows in ((own, own_rows), (watched, watched_rows)):
        for prices in prices_of(history.bars):
            digest.update(prices[rows])
    if (key := digest.digest()) not in _false_leads:
        _false_leads[key] = _false_lead_bars(own, watched, own_rows, watched_rows)
    return _false_leads[key]


def rows_seen(own: History, watched: History) -> np.ndarray:
    """For each of the traded symbol's bars, the row of `watched` that a policy sees with it, or -1."""
    # A bar that opened no later has closed no later.
    if own.clock == watched.clock:
        return seconds_of(watched.bars).searchsorted(seconds_of(own.bars), side="right") - 1
    # The trading clock repeats an hour when summer time ends. Its second turn is only seen once the hour is over.
    seconds = watched.trading_seconds()
    latest_before = np.maximum.accumulate(np.append(seconds[0] - 1, seconds[:-1]))
    return np.maximum(seconds, latest_before + 1).searchsorted(own.trading_seconds(), side="right") - 1


def out_of_step(histories: Sequence[History]) -> set[str]:
    """The symbols that are busy some bars before or after the rest. News comes to all at once, so that is a clock.

    It shows even in a symbol whose direction is too weakly tied to the others' for `require_no_foresight`.
    """
    if len(histories) < 2:
        return set()
    all_seconds = [each.trading_seconds()[-MOST_BARS:] for each in histories]
    moments = np.unique(np.concatenate(all_seconds))
    surprises = np.zeros((len(histories), len(moments)))
    for own, history, seconds in zip(surprises, histories, all_seconds, strict=True):
        wicks = pd.Series(_moves_and_wicks(history, np.arange(len(history.bars))[-MOST_BARS:])[1])
        own[moments.searchsorted(seconds[1:])] = wicks - wicks.groupby(seconds[1:] % WEEK).transform("mean")
    most_lead = min(max(DAY // SECONDS[histories[0].timeframe], 2), len(moments) // 2)
    chance, total = CHANCE_DEVIATIONS * np.sqrt(2 / len(moments)), surprises.sum(0)

    def is_out(own: np.ndarray) -> bool:
        own, rest = _standard(own), _standard(total - own)
        ahead, behind = _correlations(own, rest, most_lead), _correlations(rest, own, most_lead)
        return bool(max(ahead.max(), behind.max()) > max(ahead[0], 0) + chance)

    return {history.symbol for history, own in zip(histories, surprises, strict=True) if is_out(own)}


def _rows_with_news(watched_rows: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.diff(watched_rows, prepend=-1) > 0)[-MOST_BARS:]


def on_the_matching_clock(own: History, watched: History) -> History:
    """`watched`, whose clock is a guess, on the common clock under which it clearly moves most with `own`."""

    def deviations_together(candidate: History) -> float:
        seen = rows_seen(own, candidate)
        rows = _rows_with_news(seen)
        if len(rows) < FEWEST_BARS:
            return 0.0
        moves, own_moves = _moves_and_wicks(candidate, seen[rows])[0], _moves_and_wicks(own, rows)[0]
        return abs(moves @ own_moves) / np.sqrt(len(moves))

    candidates = [replace(watched, clock=clock) for clock in dict.fromkeys([watched.clock, *COMMON])]
    deviations = [deviations_together(candidate) for candidate in candidates]
    return candidates[int(np.argmax(deviations))] if max(deviations) > 2 * CHANCE_DEVIATIONS else watched


def require_no_foresight(own: History, watched: History, watched_rows: np.ndarray) -> None:
    """`watched_rows` are those of `rows_seen`."""
    own_rows = _rows_with_news(watched_rows)
    if len(own_rows) < FEWEST_BARS:
        return
    if lead := _remembered_false_lead_bars(own, watched, own_rows, watched_rows[own_rows]):
        raise UserError(
            f"The bars of {watched.symbol} give away {own.symbol}'s future: on the clocks {watched.clock} and "
            f"{own.clock}, their moves come up to {lead} {'bar' if lead == 1 else 'bars'} before the same moves of "
            f"{own.symbol}. One of the clocks is wrong, or these are longer bars under finer times. Sync both from one "
            "terminal, or set `clock` in each file's TOML. If a feed changed its clock, start after that with --from."
        )
