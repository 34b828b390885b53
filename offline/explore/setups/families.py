"""The kinds of measure that a setup can have a condition on. To widen the search, add a line."""

from dataclasses import dataclass

LONGEST_SPAN = 240
WINDOW = LONGEST_SPAN + 1
"""No measure reads more closed bars."""


@dataclass(frozen=True, eq=False)
class Family:
    """In `text`, `mirror` and `words`, {n} is the span, and {n2} and {n4} are twice and four times that."""

    name: str
    text: str
    words: str
    spans: range = range(1)
    mirror: str = ""
    """What a short reads in its place, if not the same text."""
    mirror_words: str = ""
    flips: bool = False
    """Whether a short reads it with the opposite sign."""
    is_cycle: bool = False
    """Then it counts round from {n}, so that any run of the cycle is one condition."""
    weight: float = 1.0
    """How often traders use it, beside the others."""

    @property
    def in_usual_moves(self) -> bool:
        return (
            self.text.endswith("/ usual_move")
            or self.text.startswith("move_of(")
            or self.name in IN_USUAL_MOVES
        )


def _from(shortest: int, longest: int = LONGEST_SPAN) -> range:
    return range(shortest, longest + 1)


IN_USUAL_MOVES = (
    "move",
    "average",
    "wicks",
    "flow",
    "day move",
    "gap",
    "macd",
    "macd signal",
    "volatility",
    "move size",
)
MOVE = "(close - lag(close, 1))"

DIRECTIONS = (
    Family("move", "move({n})", "the {n}-bar move", _from(1), flips=True, weight=3),
    Family(
        "average", "above_average({n})", "the close less its {n}-bar average", _from(3), flips=True, weight=2
    ),
    Family(
        "range place", "place_in_range({n})", "its place in the {n}-bar range", _from(1), flips=True, weight=2
    ),
    Family("wicks", "wicks({n})", "upper less lower wicks over {n} bars", _from(1, 72), flips=True),
    Family("rsi", "rsi(close, {n}) - 50", "RSI({n}) less 50", _from(2, 14), flips=True),
    Family(
        "bands",
        "(close - sma(close, {n})) / std(close, {n})",
        "the close's deviations from its {n}-bar average",
        _from(5),
        flips=True,
    ),
    Family(
        "crossover",
        "(sma(close, {n}) - sma(close, {n4})) / usual_move",
        "the {n}-bar average less the {n4}-bar one",
        _from(2, 60),
        flips=True,
    ),
    Family(
        "slope",
        "(sma(close, {n}) - lag(sma(close, {n}), {n})) / usual_move",
        "the rise of the {n}-bar average over {n} bars",
        _from(2, 120),
        flips=True,
    ),
    Family(
        "efficiency",
        "move({n}) / ({n} * volatility({n}))",
        "the {n}-bar move as a share of its path",
        _from(3),
        flips=True,
    ),
    Family("rises", "net_rises({n})", "rises less falls in {n} bars", _from(2, 120), flips=True),
    Family("flow", "volume_flow({n})", "the {n}-bar move weighted by volume", _from(1, 120), flips=True),
    Family(
        "earlier move",
        "(lag(close, {n}) - lag(close, {n2})) / usual_move",
        "the move from {n2} to {n} bars ago",
        _from(1, 120),
        flips=True,
    ),
    Family(
        "acceleration",
        "move({n}) - (lag(close, {n}) - lag(close, {n2})) / usual_move",
        "the {n}-bar move less the one before it",
        _from(1, 120),
        flips=True,
    ),
    Family(
        "closes",
        "sma(place_in_bar, {n})",
        "the close's place in its bar, over {n} bars",
        _from(2, 72),
        flips=True,
    ),
    Family(
        "bodies", "sma(body, {n})", "the body's share of its candle, over {n} bars", _from(1, 72), flips=True
    ),
    Family("aroon", "aroon({n})", "the Aroon oscillator of {n} bars", _from(5), flips=True),
    Family(
        "shock",
        f"(highest({MOVE}, {{n}}) + lowest({MOVE}, {{n}})) / usual_move",
        "the largest rise less the largest fall of {n} bars",
        _from(3, 120),
        flips=True,
    ),
    Family(
        "breakout",
        "(close - lag(highest(high, {n}), 1)) / usual_move",
        "the close less the high of the {n} bars before",
        _from(1),
        mirror="(close - lag(lowest(low, {n}), 1)) / usual_move",
        mirror_words="the close less the low of the {n} bars before",
        flips=True,
    ),
    Family(
        "rebound",
        "(close - lowest(low, {n})) / usual_move",
        "the close less the {n}-bar low",
        _from(1),
        mirror="(close - highest(high, {n})) / usual_move",
        mirror_words="the close less the {n}-bar high",
        flips=True,
    ),
    Family("day move", "day_move", "the move since midnight", flips=True, weight=0.5),
    Family("gap", "gap", "the last bar's gap", flips=True, weight=0.5),
    Family("macd", "macd", "MACD", flips=True, weight=0.5),
    Family("macd signal", "macd_above_signal", "MACD less its signal line", flips=True, weight=0.5),
)
ACTIVITIES = (
    Family("volatility", "volatility({n})", "the {n}-bar volatility", _from(1, 120), weight=2),
    Family(
        "range",
        "(highest(high, {n}) - lowest(low, {n})) / usual_move",
        "the {n}-bar range",
        _from(2),
        weight=2,
    ),
    Family(
        "volume",
        "sma(volume, {n}) / sma(volume, 240)",
        "the {n}-bar volume over the usual",
        _from(1, 120),
        weight=2,
    ),
    Family("atr", "atr({n}) / usual_move", "ATR({n})", _from(1, 120)),
    Family("band width", "std(close, {n}) / usual_move", "the close's {n}-bar deviation", _from(5)),
    Family("move size", "abs(move({n}))", "the size of the {n}-bar move", _from(2)),
    Family(
        "trendiness",
        "abs(move({n})) / ({n} * volatility({n}))",
        "the efficiency ratio of {n} bars",
        _from(3),
    ),
    Family(
        "body size", "sma(abs(body), {n})", "the size of bodies in their candles, over {n} bars", _from(1, 72)
    ),
    Family(
        "expansion",
        "volatility({n}) / volatility({n4})",
        "the {n}-bar volatility over the {n4}-bar one",
        _from(1, 48),
    ),
    Family(
        "volume trend",
        "sma(volume, {n}) / sma(volume, {n4})",
        "the {n}-bar volume over the {n4}-bar one",
        _from(1, 48),
    ),
    Family(
        "largest move",
        f"highest(abs({MOVE}), {{n}}) / usual_move",
        "the largest move of {n} bars",
        _from(2, 120),
    ),
    Family(
        "persistence",
        f"sma(sign({MOVE} * lag({MOVE}, 1)), {{n}})",
        "moves that went on less moves that turned, as a share of {n} bars",
        _from(3, 120),
    ),
)
HOURS = Family("hours", "(hour - {n}) % 24", "the hour", range(24), is_cycle=True, weight=6)
WEEKDAYS = Family("weekdays", "(weekday - {n}) % 7", "the weekday", range(7), is_cycle=True, weight=1.5)
DAYS = Family("days", "(day - {n}) % 31", "the day of the month", range(1, 32), is_cycle=True, weight=0.5)
SIDE = Family("side", "1", "the side", flips=True, weight=3)
"""A condition on it leaves a setup only its longs or only its shorts."""

CYCLES = (HOURS, WEEKDAYS, DAYS)
FAMILIES = (*DIRECTIONS, *ACTIVITIES, *CYCLES, SIDE)
