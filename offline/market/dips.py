"""Times of the day or week at which the bid dips and recovers, found from the bars whatever their clock.

A spread that widens pushes the bid down by half as much. Bars record only their least spread, so buying such a
dip earns in a backtest and nowhere else. Ask prices show the same as a bump.
"""

import itertools
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from offline.core.clock import ZONES, Clock
from offline.core.timeframe import DAY, HOUR, WEEK
from offline.history.history import seconds_of
from offline.history.opens import in_usual_moves
from offline.market.costs import at_rollover

if TYPE_CHECKING:
    from offline.market.market import Market

MOST_BARS = 500_000
FEWEST_CYCLES = 10
FEW_BARS = 4
MOST_STEPS = 8
STEP_DEVIATIONS, SWITCH_DEVIATIONS, PAIR_DEVIATIONS = 3.0, 4.0, 5.5
LONGEST_STEP_SECONDS, ABRUPT_SECONDS = 8 * HOUR, 3 * HOUR
SHORT_DIP_SECONDS, LONGEST_DIP_SECONDS = 6 * HOUR, 14 * HOUR
DEEP = 0.12  # usual moves of an hour; the daily habits of liquid markets are shallower
LEAST_LEFT = 0.4  # of a step
QUIET = 0.75  # of the mean activity


class Cycle(NamedTuple):
    """A day or a week, with a value for each slot of one bar's length. Moves run from open to open."""

    moves: np.ndarray
    """The mean, in usual moves."""
    variances: np.ndarray
    """Of that mean."""
    activity: np.ndarray
    rollover: np.ndarray
    slot_seconds: int

    @property
    def sharpness(self) -> float:
        """A clock with the wrong summer time smears each step over two hours."""
        return float((self.moves**2 / self.variances.clip(min=1e-12)).sum())


class Step(NamedTuple):
    """Slots over which the price moves one way, more surely than over any others nearby."""

    slots: np.ndarray
    size: float
    deviations: float


def _steps(cycle: Cycle) -> list[Step]:
    """The clearest first. They do not overlap."""
    count = len(cycle.moves)
    longest = min(max(LONGEST_STEP_SECONDS // cycle.slot_seconds, 4), count - 1)
    windows = (np.arange(count)[:, None] + np.arange(longest)) % count
    sizes = cycle.moves[windows].cumsum(axis=1)
    deviations = np.abs(sizes) / np.sqrt(cycle.variances[windows].cumsum(axis=1).clip(min=1e-12))
    steps: list[Step] = []
    while len(steps) < MOST_STEPS and deviations.max() >= STEP_DEVIATIONS:
        start, last = np.unravel_index(deviations.argmax(), deviations.shape)
        steps.append(
            Step(windows[start, : last + 1], float(sizes[start, last]), float(deviations[start, last]))
        )
        deviations[np.isin(windows, steps[-1].slots).cumsum(axis=1) > 0] = 0
    return steps


def _span(cycle: Cycle, away: Step, back: Step) -> np.ndarray:
    """The slots from the start of one step to the end of the other."""
    count = len(cycle.moves)
    return (away.slots[0] + np.arange((back.slots[-1] - away.slots[0]) % count + 1)) % count


def _is_dip(cycle: Cycle, away: Step, back: Step) -> bool:
    """A spread changes abruptly, or else while the market sleeps. Other round trips may be true patterns."""
    if away.size * back.size > 0 or np.hypot(away.deviations, back.deviations) < PAIR_DEVIATIONS:
        return False
    span = _span(cycle, away, back)
    if cycle.slot_seconds >= DAY:
        return np.count_nonzero(cycle.variances[span]) == 2  # a single open
    deep = min(abs(away.size), abs(back.size)) >= DEEP * np.sqrt(HOUR / cycle.slot_seconds)
    step_seconds = max(len(away.slots), len(back.slots)) * cycle.slot_seconds
    sure = min(away.deviations, back.deviations) >= SWITCH_DEVIATIONS
    if deep and sure and step_seconds <= max(HOUR, cycle.slot_seconds):
        return True  # a spread that is switched, for however long
    if len(span) * cycle.slot_seconds > (LONGEST_DIP_SECONDS if deep else SHORT_DIP_SECONDS):
        return False
    if step_seconds <= ABRUPT_SECONDS:
        return True
    lowest = span[len(away.slots) - 1 : len(span) - len(back.slots) + 1]
    asleep = cycle.activity[span].mean() < QUIET or cycle.rollover[lowest].any()
    return bool(away.size < 0 and asleep)


def _depths(cycle: Cycle) -> np.ndarray:
    """For each slot, how far its open lies below the level around it, in usual moves; negative for a bump.

    The nearest steps are paired first. A spread may widen at once and narrow in parts, so what is left of a
    step can be paired again.
    """
    steps, depths = _steps(cycle), np.zeros(len(cycle.moves))
    left = [abs(step.size) for step in steps]
    pairs = itertools.permutations(range(len(steps)), 2)
    for first, second in sorted(pairs, key=lambda pair: len(_span(cycle, *(steps[at] for at in pair)))):
        away, back = steps[first], steps[second]
        used_up = any(left[at] < LEAST_LEFT * abs(steps[at].size) for at in (first, second))
        if used_up or not _is_dip(cycle, away, back):
            continue
        span, depth = _span(cycle, away, back), min(left[first], left[second])
        left[first], left[second] = left[first] - depth, left[second] - depth
        gone, returned = (
            (cycle.moves[span] * np.isin(span, step.slots)).cumsum() / step.size for step in (away, back)
        )
        depths[(span + 1) % len(depths)] += np.sign(back.size) * depth * (gone - returned).clip(0, 1)
    return depths


def _deeper(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.where(np.abs(other) > np.abs(one), other, one)


def _persistence(moves: np.ndarray) -> float:
    """How much more a few bars in a row vary than independent ones would. Trends make chance steps larger."""
    sums = np.convolve(moves, np.ones(FEW_BARS))
    return max(1.0, sums.var() / max(FEW_BARS * moves.var(), 1e-12))


def _cycle(slots: np.ndarray, count: int, market: "Market", moves: np.ndarray, activity: np.ndarray) -> Cycle:
    bars = np.bincount(slots, minlength=count)
    enough = bars >= FEWEST_CYCLES

    def mean(values: np.ndarray) -> np.ndarray:
        return np.bincount(slots, values, count) / bars.clip(min=1) * enough

    means = mean(moves)
    variances = (mean(moves**2) - means**2).clip(min=1e-9) / bars.clip(min=1) * enough
    variances *= _persistence(moves)
    rollover = mean(at_rollover(market.seconds[-len(slots) :])) > 0.5
    return Cycle(means, variances, mean(activity), rollover, market.bar_seconds)


def _clock_readings(market: "Market") -> list[np.ndarray]:
    """The bars' times as they stand, and under each rule for summer time that might hold the dip in place."""
    readings = [seconds_of(market.bars)]
    if market.bar_seconds <= HOUR:
        readings += [Clock(zone, 0).trading_seconds(market.times) for zone in ZONES if zone != "ny"]
    return readings


def _found_in(market: "Market") -> np.ndarray:
    opens, bar_seconds = market.points("open"), market.bar_seconds
    raw_moves = np.diff(opens, append=market.points("close")[-1])
    moves = in_usual_moves(raw_moves, raw_moves).clip(-5, 5)
    moves -= moves.mean()
    volumes = market.bars["tick_volume"].to_numpy()
    activity = volumes if volumes.any() else np.abs(moves)
    activity = activity / max(activity.mean(), 1e-12)
    readings, depths = _clock_readings(market), np.zeros(len(market))
    for period, fits in ((DAY, bar_seconds < DAY), (WEEK, HOUR <= bar_seconds < WEEK)):
        if fits:
            all_slots = [seconds % period // bar_seconds for seconds in readings]
            cycles = [_cycle(slots, period // bar_seconds, market, moves, activity) for slots in all_slots]
            sharpest = int(np.argmax([cycle.sharpness for cycle in cycles]))
            depths = _deeper(depths, _depths(cycles[sharpest])[all_slots[sharpest]])
    points_a_move = in_usual_moves(np.ones(len(market)), raw_moves)
    return np.divide(depths, points_a_move, out=np.zeros(len(market)), where=points_a_move > 0)


def dip_points(market: "Market") -> np.ndarray:
    """How far each open lies in a recurring dip, or, if negative, on a bump.

    Earlier bars show a faint dip more surely. The market's own show one that is new, or deeper now.
    """
    own = _found_in(market)
    if not market.first:
        return own
    return _deeper(own, _found_in(market.with_earlier_bars(MOST_BARS))[-len(market) :])
