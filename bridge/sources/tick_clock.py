"""Putting ticks on the clock of stored bars, once they are shown to be of the same market."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bridge.sources.ticks import Ticks
from offline.core.clock import Clock
from offline.core.errors import UserError
from offline.core.timeframe import DAY, HOUR, MINUTE, SECONDS, WEEK
from offline.history.clock_inference import COMMON, RARE
from offline.history.history import History, seconds_of
from offline.history.resample import FIRST_SUNDAY

ENOUGH_PRICES, MOST_BARS_COMPARED = 12, 2000
TOLERATED_HOURLY_MOVES = 0.5
"""Two brokers' bids differ by about a tenth of an hour's move, and prices an hour apart by a whole one."""
TOLERATED_DAILY_MOVES = 4
SHORTEST_WEEKEND, LONGEST_WEEKEND = 20 * HOUR, 4 * DAY
UTC = Clock("utc", 0)


def converted(seconds: np.ndarray, source: Clock, target: Clock) -> np.ndarray:
    """Times on the clock `source`, as the clock `target` shows them."""
    if source.zone == target.zone:
        return seconds + (target.hours - source.hours) * HOUR
    trading, shown = source.trading_seconds(seconds.astype("datetime64[s]")), seconds
    for _ in range(2):  # the first guess may lie across a change of summer time
        shown = shown + trading - target.trading_seconds(shown.astype("datetime64[s]"))
    return shown


def _nearby_bars(ticks: Ticks, history: History) -> pd.DataFrame:
    reach = DAY + SECONDS[history.timeframe]
    first, stop = seconds_of(history.bars).searchsorted([ticks.seconds[0] - reach, ticks.seconds[-1] + reach])
    return history.bars.iloc[first : stop : (stop - first) // MOST_BARS_COMPARED + 1]


def _price_errors(ticks: Ticks, history: History, bars: pd.DataFrame, clock: Clock) -> np.ndarray:
    """How far the bars' opens and closes are from the ticks', if those are on `clock`."""
    seconds, minutes = ticks.seconds, ticks.minutes
    starts = converted(seconds_of(bars), history.clock, clock)
    first, stop = seconds.searchsorted(starts), seconds.searchsorted(starts + SECONDS[history.timeframe])
    has_open = (first < stop) & (starts > seconds[0] - MINUTE)
    has_close = (first < stop) & (stop < len(seconds))
    opens = minutes["open"].to_numpy()[first[has_open]] - bars["open"].to_numpy()[has_open]
    closes = minutes["close"].to_numpy()[stop[has_close] - 1] - bars["close"].to_numpy()[has_close]
    return abs(np.concatenate([opens, closes]))


def _by_prices(
    ticks: Ticks, history: History, bars: pd.DataFrame, clocks: tuple[Clock, ...], fewest: int
) -> Clock | None:
    """The first of `clocks` under which the ticks match `bars` best, if they do match."""
    errors = {clock: _price_errors(ticks, history, bars, clock) for clock in clocks}
    errors = {clock: found for clock, found in errors.items() if len(found) >= fewest}
    if not errors:
        return None
    hourly_move = abs(bars["close"] - bars["open"]).median() * np.sqrt(HOUR / SECONDS[history.timeframe])
    spread = max(ticks.minutes["spread"].median(), history.specification.point)
    tolerance = TOLERATED_HOURLY_MOVES * hourly_move + spread
    best = min(errors, key=lambda clock: errors[clock].clip(max=4 * tolerance).mean())
    return best if np.median(errors[best]) <= tolerance else None


def _week_ends(seconds: np.ndarray, step: int) -> np.ndarray:
    """A row of the times that open a week, and a row of those that close the week before."""
    pauses = np.diff(seconds) - step
    weekends = np.flatnonzero((pauses >= SHORTEST_WEEKEND) & (pauses <= LONGEST_WEEKEND))
    # A weekend holds Saturday noon; other pauses are holidays, or ticks that are missing.
    saturday_noon = FIRST_SUNDAY - DAY // 2
    weeks = (seconds - saturday_noon) // WEEK
    weekends = weekends[weeks[weekends] < weeks[weekends + 1]]
    return np.stack([seconds[weekends + 1], seconds[weekends]])


def _by_week(ticks: Ticks, history: History, clocks: tuple[Clock, ...]) -> Clock | None:
    """The first of `clocks` under which the ticks' weeks open and close when the bars' do."""
    step = SECONDS[history.timeframe]
    # The ends of a single week's ticks are its open and its close.
    seconds = ticks.seconds
    is_one_week = 4.5 * DAY < seconds[-1] - seconds[0] < 5.5 * DAY
    own = _week_ends(np.append(seconds, seconds[0] + WEEK) if is_one_week else seconds, 0)
    stored = _week_ends(seconds_of(history.bars), step)[:, -52:]
    if not own.size or not stored.size:
        return None

    def into_week(ends: np.ndarray, clock: Clock) -> np.ndarray:
        trading = clock.trading_seconds(ends.ravel().astype("datetime64[s]")).reshape(2, -1)
        return (trading - FIRST_SUNDAY) % WEEK

    usual = np.quantile(into_week(stored, history.clock), 0.5, axis=1, method="lower", keepdims=True)
    usual = usual // HOUR * HOUR

    def ends_met(clock: Clock) -> float:
        late = into_week(own, clock) - usual
        return float(((late >= 0) & (late < max(step, HOUR))).mean())

    best = max(clocks, key=ends_met)
    # One end alone fits some clock or other, so only the bars' own clock may pass on that.
    return best if ends_met(best) > 0.5 or (best == history.clock and ends_met(best) == 0.5) else None


def _require_same_level(ticks: Ticks, history: History) -> None:
    """The two prices that are nearest in time can differ only by what the market moves in between."""
    stored = seconds_of(history.bars)
    minute = min(ticks.seconds.searchsorted(stored[0]), len(ticks.seconds) - 1)
    bar = max(stored.searchsorted(ticks.seconds[minute], side="right") - 1, 0)
    quoted, held = ticks.minutes["open"].iloc[minute], history.bars["open"].iloc[bar]
    days = 1 + abs(ticks.seconds[minute] - stored[bar]) / DAY
    reach = TOLERATED_DAILY_MOVES * history.specification.daily_move_percent / 100 * np.sqrt(days)
    if not held / np.exp(reach) <= quoted <= held * np.exp(reach):
        raise UserError(
            f"The ticks are near {quoted:g} and the nearest {history.symbol} bars near {held:g}, so they look like "
            "another symbol's. Name their symbol before --file."
        )


def _clock_of(ticks: Ticks, history: History, stated: Clock | None) -> tuple[Clock, str]:
    """The ticks' clock, and how it is known."""
    likely = tuple(dict.fromkeys([history.clock, stated or history.clock, *COMMON]))
    bars = _nearby_bars(ticks, history)
    if len(_price_errors(ticks, history, bars, history.clock)) >= ENOUGH_PRICES:
        if clock := _by_prices(ticks, history, bars, (*likely, *RARE), ENOUGH_PRICES):
            return clock, "their prices show"
        raise UserError(
            f"On no clock do the ticks match the stored {history.symbol} {history.timeframe} bars of the same "
            "dates, so they look like another symbol's or another broker's. Give ticks from the bars' own account."
        )
    _require_same_level(ticks, history)
    if clock := _by_week(ticks, history, (*likely, *RARE)):
        return clock, "the week's open and close show"
    if clock := _by_prices(ticks, history, bars, likely, 1):
        return clock, "their few prices show"
    if stated:
        return stated, "--clock says"
    both_from_servers = ticks.on_server_clock and bool(history.server or history.clock != UTC)
    both_in_utc = ticks.clock_label == history.clock and not ticks.on_server_clock
    if both_from_servers or both_in_utc:
        return history.clock, "is assumed, since they share neither dates nor a week's open with the bars"
    raise UserError(
        f"The ticks' clock cannot be told: they share too few dates with the stored {history.symbol} bars, and "
        "show no week's open. Sync bars of those dates, give a whole week of ticks, or state it with --clock."
    )


def on_clock_of(history: History, ticks: Ticks, stated: Clock | None = None) -> tuple[Ticks, list[str]]:
    """The ticks on the bars' clock, and what a trader must be told of that."""
    if ticks.server and ticks.server == history.server:
        return ticks, []
    if ticks.server and history.server:
        raise UserError(f"The bars are from {history.server} and the ticks from {ticks.server}.")
    clock, known = _clock_of(ticks, history, stated)
    seconds = converted(ticks.seconds, clock, history.clock)
    if (seconds == ticks.seconds).all():
        return ticks, [f"The ticks are on the bars' clock, as {known}."]
    shifted = replace(ticks, minutes=ticks.minutes.assign(seconds=seconds))
    return shifted, [
        f"The ticks are on the clock {clock}, as {known}, and are shifted to the bars' {history.clock}."
    ]
