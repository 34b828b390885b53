"""The opens whose bid is likely to be distorted by a wide spread that the bar does not record."""

from typing import TYPE_CHECKING

import numpy as np

from offline.core.clock import SATURDAY, weekday
from offline.core.timeframe import DAY, HOUR, MINUTE
from offline.history.clock_inference import COMMON
from offline.history.history import seconds_of
from offline.history.opens import in_usual_moves
from offline.market.costs import at_rollover, opens_week_late, tradable, typical_points

if TYPE_CHECKING:
    from offline.market.market import Market

SHORTEST_PAUSE, AFTER_PAUSE, BEFORE_PAUSE = 15 * MINUTE, HOUR, 10 * MINUTE
WEEKEND_SLACK = 0.005  # of the bars; a clock that is an hour out puts 1 in 120 into the weekend
NOTABLE_SHARE = 0.02
VIOLENT_MOVES = 3  # usual moves; smaller bad ticks must be so many that the bars show them
WIDER = 3


def doubtful_opens(market: "Market") -> np.ndarray:
    return doubtful_by_the_clock(market) | _after_turmoil(market)


def doubtful_by_the_clock(market: "Market") -> np.ndarray:
    """The rollover, on every clock that the bars allow, and the edges of a session."""
    seconds = market.seconds
    if market.bar_seconds >= DAY:
        return opens_week_late(market)  # the others share one distortion, which cancels from open to open
    own = seconds_of(market.bars)
    # Where summer time puts a server's midnight an hour from New York's close, spreads widen at both.
    doubtful = at_rollover(seconds) | (at_rollover(own) & (abs(own - seconds) <= HOUR))
    if market.history.clock_assumed:
        for clock in COMMON:
            other = clock.trading_seconds(market.times)
            if _weekend_share(other) <= _weekend_share(seconds) + WEEKEND_SLACK:
                doubtful |= at_rollover(other)
    return doubtful | _session_edges(market)


def _after_turmoil(market: "Market") -> np.ndarray:
    """Opens that follow a violent move, which may be a bad tick, or a bar with a far wider spread."""
    moves, spread = np.diff(market.points("open"), prepend=market.points("open")[0]), market.spread_points
    violent = np.abs(in_usual_moves(moves, moves)) > VIOLENT_MOVES
    last_spread = np.append(0, market.bars["spread"].to_numpy()[:-1])
    return violent | (last_spread > WIDER * np.maximum(spread, typical_points(market)))


def _weekend_share(seconds: np.ndarray) -> float:
    return float((weekday(seconds) >= SATURDAY).mean())


def _session_edges(market: "Market") -> np.ndarray:
    whole, seconds = market.history_seconds, market.seconds
    pauses = np.flatnonzero(np.diff(whole) >= market.bar_seconds + SHORTEST_PAUSE)
    opens, closes = (
        np.append(-np.inf, whole[pauses + 1]),
        np.append(whole[pauses] + market.bar_seconds, np.inf),
    )
    session = opens.searchsorted(seconds, side="right") - 1
    return (seconds - opens[session] < AFTER_PAUSE) | (closes[session] - seconds <= BEFORE_PAUSE)


def assumptions(market: "Market") -> list[str]:
    count = int((doubtful_by_the_clock(market) & tradable(market)).sum())
    if count <= NOTABLE_SHARE * len(market):
        return []
    return [
        f"{count:,} of {len(market):,} bars open at the edge of a session or at a possible rollover. Real fills "
        "there cost more than is charged, so the verdict does not count what they gain."
    ]
