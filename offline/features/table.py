"""Every function that an expression can name, and the lists of them that the learners see.

To add a feature, write a function under `@entry`; `Function` says what it takes and gives, and `goexplore functions`
lists its docstring. To show it to a learner, put its name in a list at the end of this file.
"""

import math
from collections.abc import Callable, Iterable

import torch
from torch import Tensor

from offline.core.timeframe import DAY, HOUR
from offline.features import calendar, indicators, series
from offline.features.calendar import HOURS, MONTH_PARTS, WEEKDAYS
from offline.features.chart import Chart
from offline.features.function import LIKE_ITS_SERIES, LONGEST_WINDOW, Function, Mirror, Mirrors, Spans
from offline.features.operators import FLIPS, PRICE, STAYS, difference, or_zero
from offline.features.scale import LONG_RUN
from offline.features.series import lagged, means, previous, sums

FUNCTIONS: dict[str, Function] = {}

USUAL_WINDOW = LONG_RUN + 1
LAGS = range(LONGEST_WINDOW)
SESSION_HOURS = 4
FORGOTTEN_WEIGHT = 1e-7
"""An exponential average leaves out the old bars that together weigh less than this."""

Code = Callable[..., Tensor]


def entry(
    window: int | Callable[[int], int] = 1,
    flips: bool | Mirrors = False,
    numbers: range = Function.numbers,
    name: str = "",
) -> Callable[[Code], Code]:
    """Put a function in the table, under its own name unless another is given.

    `flips` is True if it changes sign when the chart is turned upside down, and False if it stays the same.
    Where that depends on its series, or neither is true, give `Mirrors`.
    """

    def enter(code: Code) -> Code:
        of_a_measure: Mirrors = {(): FLIPS if flips else STAYS}
        mirrors = of_a_measure if isinstance(flips, bool) else flips
        function = Function(name or code.__name__, code, window, mirrors, numbers)
        FUNCTIONS[function.name] = function
        return code

    return enter


def _with_usual(span: int) -> int:
    """The window of a measure that reads `span` moves, and the usual move or volume."""
    return max(span + 1, USUAL_WINDOW)


def _memory(rate: float) -> int:
    return math.ceil(math.log(FORGOTTEN_WEIGHT) / math.log(1 - rate)) if rate < 1 else 1


def _exponential_mean(values: Tensor, rate: float) -> Tensor:
    memory, decay = _memory(rate), 1 - rate
    return series.decayed_sum(values, memory, decay) * (rate / (1 - decay**memory))


# The last closed bar, and the clock


@entry(flips={(): PRICE}, name="open")
def open_price(chart: Chart) -> Tensor:
    """The last closed bar's open."""
    return chart.in_price(chart.open)


@entry(flips={(): Mirror.OTHER})
def high(chart: Chart) -> Tensor:
    """Its high."""
    return chart.in_price(chart.high)


@entry(flips={(): Mirror.OTHER})
def low(chart: Chart) -> Tensor:
    """Its low."""
    return chart.in_price(chart.low)


@entry(flips={(): PRICE})
def close(chart: Chart) -> Tensor:
    """Its close."""
    return chart.in_price(chart.close)


@entry()
def volume(chart: Chart) -> Tensor:
    """Its tick volume."""
    return chart.volume


@entry()
def bar_hour(chart: Chart) -> Tensor:
    """The hour in which it opened."""
    return calendar.hour(chart.seconds)


@entry()
def bar_weekday(chart: Chart) -> Tensor:
    """Its weekday; Monday is 0."""
    return calendar.weekday(chart.seconds)


@entry()
def hour(chart: Chart) -> Tensor:
    """The hour of the bar about to open."""
    return calendar.hour(chart.schedule.next_open(chart.seconds))


@entry()
def weekday(chart: Chart) -> Tensor:
    """The weekday of the bar about to open; Monday is 0."""
    return calendar.weekday(chart.schedule.next_open(chart.seconds))


@entry()
def day(chart: Chart) -> Tensor:
    """The day of the month of the bar about to open, from 1."""
    return calendar.month_and_day(chart.schedule.next_open(chart.seconds))[1]


# Functions of any series


@entry(lambda n: n + 1, LIKE_ITS_SERIES, LAGS)
def lag(chart: Chart, x: Tensor, n: int) -> Tensor:
    """`x` as it was `n` bars earlier."""
    return previous(x, n)


@entry(lambda n: n, LIKE_ITS_SERIES)
def sma(chart: Chart, x: Tensor, n: int) -> Tensor:
    """The mean of the last `n` values."""
    return series.decayed_sum(x, n) / n


@entry(lambda n: _memory(2 / (n + 1)), LIKE_ITS_SERIES)
def ema(chart: Chart, x: Tensor, n: int) -> Tensor:
    """The exponential average, at a rate of 2 / (`n` + 1)."""
    return _exponential_mean(x, 2 / (n + 1))


@entry(lambda n: n, {(FLIPS,): STAYS, (PRICE,): STAYS})
def std(chart: Chart, x: Tensor, n: int) -> Tensor:
    """The standard deviation of the last `n` values, as a population."""
    return series.variance(x, n).sqrt()


@entry(lambda n: n)
def highest(chart: Chart, x: Tensor, n: Spans) -> Tensor:
    """The largest of the last `n` values."""
    return series.maxima(x, n)


@entry(lambda n: n)
def lowest(chart: Chart, x: Tensor, n: Spans) -> Tensor:
    """The smallest of the last `n` values."""
    return -series.maxima(-x, n)


@entry(lambda n: n + 1)
def change(chart: Chart, x: Tensor, n: Spans) -> Tensor:
    """The change over `n` bars, as a share of the earlier value."""
    before = lagged(x, n)
    return or_zero(difference(x[:, None], before) / before)


@entry(_with_usual)
def move_of(chart: Chart, x: Tensor, n: Spans) -> Tensor:
    """The move of a price `x` over `n` bars, in its own usual moves; 0 where it has no price."""
    logs, known = or_zero(x.log()), (x > 0).double()
    both_known = known * previous(known)
    sizes = (logs - previous(logs)).abs() * both_known
    usual = series.decayed_sum(sizes, LONG_RUN) / sums(both_known, [LONG_RUN])[:, 0]
    return or_zero((logs[:, None] - lagged(logs, n)) * lagged(known, n) * (known / usual)[:, None])


@entry(lambda n: _memory(1 / n) + 1)
def rsi(chart: Chart, x: Tensor, n: int) -> Tensor:
    """Wilder's relative strength index, from 0 to 100, as the terminal's."""
    moves = difference(x, previous(x))
    return indicators.relative_strength(
        _exponential_mean(moves, 1 / n), _exponential_mean(moves.abs(), 1 / n)
    )


@entry(2)
def crosses_above(chart: Chart, x: Tensor, y: Tensor) -> Tensor:
    """Whether `x` is above `y`, and was not a bar earlier."""
    is_above = difference(x, y) > 0
    return is_above & ~previous(is_above)


@entry(2)
def crosses_below(chart: Chart, x: Tensor, y: Tensor) -> Tensor:
    """Whether `x` is below `y`, and was not a bar earlier."""
    return crosses_above(chart, y, x)


@entry(flips={(FLIPS,): STAYS}, name="abs")
def size(chart: Chart, x: Tensor) -> Tensor:
    """`x` without its sign."""
    return x.abs()


@entry(flips={(FLIPS,): FLIPS})
def sign(chart: Chart, x: Tensor) -> Tensor:
    """1, 0 or -1."""
    return x.sign()


@entry()
def log(chart: Chart, x: Tensor) -> Tensor:
    """The natural logarithm."""
    return or_zero(x.log())


@entry(name="min")
def smaller(chart: Chart, x: Tensor, y: Tensor) -> Tensor:
    """The smaller of the two."""
    return torch.minimum(x, y)


@entry(name="max")
def larger(chart: Chart, x: Tensor, y: Tensor) -> Tensor:
    """The larger of the two."""
    return torch.maximum(x, y)


# Measures of direction


@entry(_with_usual, flips=True)
def move(chart: Chart, n: Spans) -> Tensor:
    """The close less the close `n` bars earlier, in usual moves."""
    return chart.in_usual_moves(chart.close[:, None] - lagged(chart.close, n))


@entry(lambda n: _with_usual(n + 1), flips=True, numbers=LAGS)
def past_move(chart: Chart, n: Spans) -> Tensor:
    """The move of the single bar `n` bars earlier, in usual moves."""
    return chart.in_usual_moves(lagged(chart.moves, n))


@entry(USUAL_WINDOW, flips=True, numbers=range(HOURS))
def session_move(chart: Chart, h: Spans) -> Tensor:
    """The move over the latest four hours that ended at hour `h`, in usual moves. It looks back at most 240 bars."""
    seconds_since = (chart.seconds.long()[:, None] + chart.bar_seconds - torch.tensor(h) * HOUR) % DAY
    ended = calendar.quotient(seconds_since, chart.bar_seconds)
    began = ended + max(1, SESSION_HOURS * HOUR // chart.bar_seconds)
    at_end, at_start = (lagged(chart.close, bars_ago.clamp(max=LONG_RUN)) for bars_ago in (ended, began))
    return chart.in_usual_moves(at_end - at_start)


@entry(USUAL_WINDOW, flips=True)
def day_move(chart: Chart) -> Tensor:
    """The close less the open at midnight, in usual moves. It looks back at most 240 bars."""
    day_open = lagged(chart.open, chart.earlier_bars_today.clamp(max=LONG_RUN)[:, None])
    return chart.in_usual_moves(chart.close[:, None] - day_open)


@entry(USUAL_WINDOW, flips=True)
def gap(chart: Chart) -> Tensor:
    """The open less the close before it, in usual moves."""
    return chart.in_usual_moves(chart.open - previous(chart.close))


@entry(_with_usual, flips=True)
def above_average(chart: Chart, n: Spans) -> Tensor:
    """The close less its mean over `n` bars, in usual moves."""
    return chart.in_usual_moves(chart.close[:, None] - means(chart.close, n))


@entry(_with_usual, flips=True)
def wicks(chart: Chart, n: Spans) -> Tensor:
    """The upper wicks of `n` bars less their lower wicks, in usual moves."""
    return chart.in_usual_moves(sums(chart.high + chart.low - chart.open - chart.close, n))


@entry(_with_usual, flips=True)
def volume_flow(chart: Chart, n: Spans) -> Tensor:
    """The sum of `n` moves, each times its volume over the usual volume, in usual moves."""
    return chart.in_usual_moves(sums(chart.moves * chart.volume, n) / chart.usual_volume)


@entry(USUAL_WINDOW, flips=True)
def macd(chart: Chart) -> Tensor:
    """The main line of MACD(12, 26, 9), in usual moves."""
    main, _ = chart.macd
    return chart.in_usual_moves(main)


@entry(USUAL_WINDOW, flips=True)
def macd_above_signal(chart: Chart) -> Tensor:
    """That line less its signal line, in usual moves."""
    main, signal = chart.macd
    return chart.in_usual_moves(main - signal)


@entry(indicators.MEMORY + 1, flips=True)
def rsi_above_50(chart: Chart) -> Tensor:
    """`rsi(close, 14) - 50`, to about six digits."""
    return indicators.rsi(chart.close) - 50


@entry(lambda n: n, flips=True)
def cci(chart: Chart, n: int) -> Tensor:
    """The commodity channel index of the typical price, as the terminal's."""
    return indicators.cci(chart.high, chart.low, chart.close, n)


@entry(lambda n: n, flips=True)
def place_in_range(chart: Chart, n: Spans) -> Tensor:
    """The close, from about -1 at the lowest low of `n` bars to about 1 at their highest high."""
    tops, bottoms = chart.channels(n)
    return (2 * chart.last - tops - bottoms) / (tops - bottoms + 1)


@entry(lambda n: n, flips={(): Mirror.OTHER})
def percent_of_range(chart: Chart, n: Spans) -> Tensor:
    """The same from 0 to 100."""
    tops, bottoms = chart.channels(n)
    return 100 * (chart.last - bottoms) / (tops - bottoms).clamp(min=1)


@entry(lambda n: n + 1, flips=True)
def breakout(chart: Chart, n: Spans) -> Tensor:
    """1 if the close is above the highs of the `n` bars before, -1 if below their lows, else 0."""
    tops, bottoms = chart.channels(n)
    return (chart.last > previous(tops)).float() - (chart.last < previous(bottoms)).float()


@entry(lambda n: n + 1, flips=True)
def net_rises(chart: Chart, n: Spans) -> Tensor:
    """How many of the last `n` closes rose, less how many fell."""
    return sums(chart.moves.sign(), n)


@entry(lambda n: n, flips=True)
def aroon(chart: Chart, n: Spans) -> Tensor:
    """The age of the lowest low of `n` bars less that of their highest high, as a share of `n`."""
    newer_by = series.ages_of_maxima(-chart.low, n) - series.ages_of_maxima(chart.high, n)
    return newer_by.float() / torch.tensor(n)


@entry(flips=True)
def body(chart: Chart) -> Tensor:
    """The close less the open, over the candle's height plus a point."""
    return (chart.close - chart.open).float() / chart.height


@entry(flips=True)
def place_in_bar(chart: Chart) -> Tensor:
    """The close, from about -1 at the bar's low to about 1 at its high."""
    return (2 * chart.close - chart.high - chart.low).float() / chart.height


@entry(flips=True, numbers=range(1, 10**7))
def above_round(chart: Chart, points: int) -> Tensor:
    """A sine wave of the close: positive just above a multiple of `points`, negative just below."""
    return chart.phase(points).sin()


# Measures of activity


@entry(lambda n: n + 1)
def atr(chart: Chart, n: Spans) -> Tensor:
    """The simple mean of `n` true ranges, in price, as the terminal's."""
    return chart.in_price(means(chart.true_range, n))


@entry(USUAL_WINDOW)
def usual_move(chart: Chart) -> Tensor:
    """The mean size of the last 240 moves from close to close, in price; at least half a point."""
    return chart.in_price(chart.usual_points)


@entry(USUAL_WINDOW)
def cost(chart: Chart) -> Tensor:
    """The expected cost of a round trip, in usual moves."""
    return chart.in_usual_moves(chart.cost_points)


@entry(_with_usual)
def volatility(chart: Chart, n: Spans) -> Tensor:
    """The mean size of the last `n` moves, in usual moves."""
    return chart.in_usual_moves(means(chart.moves.abs(), n))


@entry(_with_usual)
def log_volatility(chart: Chart, n: Spans) -> Tensor:
    """`log(volatility(n) + 0.1)`."""
    return chart.in_usual_moves(chart.activity(n)).log()


@entry(_with_usual)
def log_volatility_points(chart: Chart, n: Spans) -> Tensor:
    """The same, with the sum in points before the logarithm is taken."""
    return chart.activity(n).log()


@entry(_with_usual)
def log_atr(chart: Chart, n: Spans) -> Tensor:
    """`log(atr(n) / usual_move + 0.1)`."""
    return (chart.in_usual_moves(means(chart.true_range, n)) + 0.1).log()


@entry(_with_usual)
def log_volume(chart: Chart, n: Spans) -> Tensor:
    """`log(sma(volume, n) / sma(volume, 240) + 0.1)`."""
    return ((means(chart.volume, n) / chart.usual_volume).float() + 0.1).log()


@entry(_with_usual)
def log_range(chart: Chart, n: Spans) -> Tensor:
    """`log((highest(high, n) - lowest(low, n)) / usual_move + 0.1)`."""
    tops, bottoms = chart.channels(n)
    return (chart.in_usual_moves(tops - bottoms) + 0.1).log()


@entry(numbers=range(1, 10**7))
def near_round(chart: Chart, points: int) -> Tensor:
    """A cosine wave of the close: 1 at a multiple of `points`, -1 halfway between two."""
    return chart.phase(points).cos()


# The last closed bar's place in the calendar, in forms that a network learns from


@entry(numbers=range(HOURS))
def bar_hour_is(chart: Chart, h: Spans) -> Tensor:
    """`bar_hour == h`."""
    return calendar.one_hot(calendar.hour(chart.seconds), h)


@entry(numbers=range(WEEKDAYS))
def bar_weekday_is(chart: Chart, d: Spans) -> Tensor:
    """`bar_weekday == d`."""
    return calendar.one_hot(calendar.weekday(chart.seconds), d)


@entry(numbers=range(MONTH_PARTS))
def month_part_is(chart: Chart, part: Spans) -> Tensor:
    """Whether the last closed bar is in this run of three days of its month; part 0 is days 1 to 3."""
    return calendar.one_hot(calendar.month_part(chart.seconds), part)


def _hour_wave(chart: Chart, cycles: Spans, wave: Callable[[Tensor], Tensor]) -> Tensor:
    angles = torch.outer(torch.arange(HOURS) * 2 * math.pi / HOURS, torch.tensor(cycles))
    return wave(angles)[calendar.hour(chart.seconds)]


@entry(numbers=range(1, HOURS // 2 + 1))
def hour_sine(chart: Chart, cycles: Spans) -> Tensor:
    """`bar_hour` as a sine wave of so many cycles a day."""
    return _hour_wave(chart, cycles, torch.sin)


@entry(numbers=range(1, HOURS // 2 + 1))
def hour_cosine(chart: Chart, cycles: Spans) -> Tensor:
    """The same as a cosine wave."""
    return _hour_wave(chart, cycles, torch.cos)


# What the learners see. Any expression on the traded symbol may stand in these lists.


def each(pattern: str, numbers: Iterable[int]) -> list[str]:
    return [pattern.format(number) for number in numbers]


# Every span up to half a day of hourly bars, then four to an octave.
MOVE_SPANS = (*range(1, 13), 14, 16, 20, 24, 28, 32, 40, 48, 56, 64, 80, 96, 120, 160, 200, 240)
RANGE_SPANS = (6, 12, 24, 36, 48, 72, 120, 240)
VOLATILITY_SPANS = (1, 2, 4, 6, 8, 12, 16, 24, 32, 48, 64, 120)
COARSE_SPANS = (1, 4, 12, 24, 72)
ROUND_POINTS = (500, 1000)

MEASURES = [
    *each("move({})", MOVE_SPANS),
    *each("above_average({})", (5, 10, 20, 50, 100, 200)),
    *each("wicks({})", COARSE_SPANS),
    *each("volume_flow({})", COARSE_SPANS),
    "day_move",
    "gap",
    "macd",
    "macd_above_signal",
    *each("place_in_range({})", RANGE_SPANS),
    *each("breakout({})", RANGE_SPANS),
    *each("net_rises({})", (2, 3, 4, 5, 8, 16)),
    "rsi_above_50",
    "cci(14)",
    "body",
    "place_in_bar",
    *each("above_round({})", ROUND_POINTS),
    *each("log_volatility({})", VOLATILITY_SPANS),
    *each("log_volatility_points({})", VOLATILITY_SPANS),
    *each("log_atr({})", COARSE_SPANS),
    *each("log_volume({})", COARSE_SPANS),
    *each("log_range({})", RANGE_SPANS),
    "abs(body)",
    *each("near_round({})", ROUND_POINTS),
]
"""For the default learner and Gymnasium's full view. Stored weights, as `--init` reads them, rely on this order."""

ECHOES = [*each("past_move({})", (*range(1, 26), 47, 119)), *each("session_move({})", range(0, HOURS, 2))]
"""For the same two: single moves that may come again. The forecast takes them in proportion only."""

HOUR_CYCLE = each("bar_hour_is({})", range(HOURS))
WEEKDAY_CYCLE = each("bar_weekday_is({})", range(WEEKDAYS))
MONTH_CYCLE = each("month_part_is({})", range(MONTH_PARTS))
CYCLES = [HOUR_CYCLE, WEEKDAY_CYCLE, MONTH_CYCLE]
"""For the same two: the calendar. The forecast can confine an effect to any run within a cycle."""

DIRECTION_GATES = [
    *each("move({})", (1, 3, 5, 7, 9, 11, 14, 20, 28, 40, 56, 80, 120, 200)),
    *each("above_average({})", (5, 20, 100)),
    *each("wicks({})", (1, 12, 72)),
    *each("volume_flow({})", (4, 24)),
    "day_move",
    "macd",
    *each("place_in_range({})", (6, 24, 48, 120)),
    *each("breakout({})", (6, 24, 48, 120)),
    *each("net_rises({})", (2, 4, 8)),
    "rsi_above_50",
    "body",
    "above_round(500)",
]
"""Of the `MEASURES` that flip, those on which the forecast can make an effect depend. It can on all the others."""

COMPACT_MEASURES = [
    *each("move({})", (1, 2, 4, 8, 12, 16, 24, 32, 48, 96)),
    *each("log_volatility({})", (8, 32)),
]
"""For Gymnasium's compact view, which the ppo, a2c and dqn learners use."""

COMPACT_CALENDAR = [*each("2 * hour_sine({})", (1, 2, 3)), *each("2 * hour_cosine({})", (1, 2, 3))]
"""Doubled, or the many correlated moves drown the hour out."""

READABLE_MEASURES = [
    *each("move({})", (1, 2, 4, 8, 12, 16, 24, 32, 64, 128)),
    *each("above_average({})", (20, 50)),
    *each("percent_of_range({})", (24, 120)),
    *each("volatility({})", (8, 32)),
    "bar_hour",
]
"""For qtable and meta, whose rules a trader reads."""
