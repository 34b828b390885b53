"""A trader's own rule: a condition for each side, and how long a position outlasts it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from offline.core.errors import UserError
from offline.core.rules import ROLLOVER_END, ROLLOVER_START
from offline.core.timeframe import DAY
from offline.features.chart import Chart
from offline.features.compiled import value_of
from offline.features.expression import Expression, parse
from offline.features.function import LONGEST_WINDOW
from offline.features.operators import COMPARISONS
from offline.features.parameters import Number, names_in
from offline.features.series import ages_of_maxima, previous, rolled
from offline.features.table import FUNCTIONS
from offline.market.costs import at_rollover

CALENDAR_CONDITIONS = ("bar_hour_is", "bar_weekday_is", "month_part_is")
CONDITIONS = (*COMPARISONS, *CALENDAR_CONDITIONS, "not", "crosses_above", "crosses_below")
KEEP_CONDITIONS = ("and", "or", "*", "lag", "highest", "lowest", "min", "max")
"""Of conditions, these give a condition."""
ROLLOVER_SECONDS = DAY - ROLLOVER_START + ROLLOVER_END


@dataclass(frozen=True)
class Rule:
    """Long while `long` holds and until `hold_bars` bars after it last held; likewise short. Both at once is flat."""

    long: Expression | None
    short: Expression | None
    hold_bars: int = 1
    reopens: bool = True
    """Whether a position that a stop, a target or a limit has closed opens again without a new signal."""

    @classmethod
    def read(
        cls,
        long: str | None,
        short: str | None,
        hold_bars: int = 1,
        parameters: Mapping[str, Number] | None = None,
        reopens: bool = True,
    ) -> Self:
        """Raises a `UserError` that names the first fault."""
        parameters = parameters or {}
        if long is None and short is None:
            raise UserError('A rule needs --long, --short or both, as in --long "close > sma(close, 100)".')
        for name in parameters.keys() & FUNCTIONS.keys():
            raise UserError(f"The parameter `{name}` has the name of a function. Give it another.")
        sides = _condition("--long", long, parameters), _condition("--short", short, parameters)
        for name in sorted(parameters.keys() - names_in(long or "1") - names_in(short or "1")):
            raise UserError(f"`{name}` is no setting, and neither --long nor --short has such a parameter.")
        if sides[0] == sides[1]:
            raise UserError(
                "--long and --short are the same, and a rule is flat where both hold. Change one."
            )
        return cls(*sides, hold_bars, reopens)

    @property
    def conditions(self) -> list[Expression]:
        return [each for each in (self.long, self.short) if each]

    @property
    def context(self) -> tuple[str, ...]:
        """The other symbols that it reads."""
        return tuple(dict.fromkeys(symbol for each in self.conditions for symbol in each.context))

    def window(self, bar_seconds: int = DAY) -> int:
        """How many closed bars a decision needs. Without the length of a bar, the fewest that it can be."""
        window = max(each.window for each in self.conditions) + self.hold_bars - 1
        window += 0 if self.reopens else _waiting_bars(bar_seconds) + 1
        if window > LONGEST_WINDOW:
            raise UserError(
                f"With --hold-bars {self.hold_bars:,} the rule needs {window:,} closed bars, and the limit is "
                f"{LONGEST_WINDOW:,}. Shorten either, or give a longer --timeframe."
            )
        return window

    # Each of these has a row for each bar of the chart, which decides the next open.

    def signals(self, chart: Chart) -> list[Tensor]:
        """Whether the long condition holds, and whether the short one does."""
        never = chart.once("never", lambda: chart.constant(0).bool())
        return [
            value_of(chart, each).reshape(-1).bool() if each else never for each in (self.long, self.short)
        ]

    def sides(self, chart: Chart) -> Tensor:
        """1 for long, -1 for short and 0 for flat."""
        longs, shorts = (_held_lately(each, self.hold_bars) for each in self.signals(chart))
        return longs.int() - shorts.int()

    def may_open(self, chart: Chart, sides: Tensor) -> Tensor:
        """Where a side that is not held may be opened. A new signal waits out the rollover."""
        if self.reopens:
            return chart.once("always", lambda: chart.constant(1).bool())
        longs, shorts = (each & ~previous(each) for each in self.signals(chart))
        is_new = (sides != previous(sides)) | (longs & (sides > 0)) | (shorts & (sides < 0))
        if not (waiting_bars := _waiting_bars(chart.bar_seconds)):
            return is_new
        follows_a_chance = ~previous(at_rollover(chart.schedule.next_open(chart.seconds)))
        signal_age, chance_age = (
            ages_of_maxima(each.double(), [waiting_bars + 1])[:, 0] for each in (is_new, follows_a_chance)
        )
        return _held_lately(is_new, waiting_bars + 1) & (signal_age <= chance_age)


def _waiting_bars(bar_seconds: int) -> int:
    """The most bars in a row that open in the rollover, when no order is placed."""
    return math.ceil(ROLLOVER_SECONDS / bar_seconds) if bar_seconds < DAY else 0


def _held_lately(holds: Tensor, bars: int) -> Tensor:
    return rolled(holds, [bars], lambda newer, older, *_: torch.logical_or(newer, older))[0]


def _condition(option: str, text: str | None, parameters: Mapping[str, Number]) -> Expression | None:
    if text is None:
        return None
    try:
        expression = parse(text, tuple(parameters.items()))
    except UserError as error:
        raise UserError(f"{option}: {error}") from None
    if number := _first_number(expression):
        raise UserError(
            f"{option}: `{number.text}` is a number, not a condition. Compare it with something, as in "
            f"`{number.text} > 0`."
        )
    return expression


def _first_number(expression: Expression) -> Expression | None:
    """The part that stands where a condition must. Any price would count as true, on every bar."""
    name = expression.function.name
    if name in CONDITIONS or expression.text in ("0", "1"):
        return None
    if name not in KEEP_CONDITIONS:
        return expression
    number = next(filter(None, map(_first_number, expression.series)), None)
    return number if number is None or name in ("and", "or") else expression
