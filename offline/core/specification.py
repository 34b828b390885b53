"""What the broker says about a symbol and the account, under the terminal's names where it has them."""

from datetime import date
from typing import Annotated, Literal

from pydantic import Field, field_validator

from offline.core.errors import UserError
from offline.core.records import Record
from offline.core.timeframe import DAY, HOUR, MINUTE

CALC_MODES = ("forex", "forex_no_leverage", "cfd", "cfd_leverage", "cfd_index", "exch_stocks")
SWAP_MODES = (
    "disabled",
    "points",
    "currency_symbol",
    "currency_margin",
    "currency_deposit",
    "currency_profit",
    "interest_current",
    "interest_open",
)
TripleDay = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday", "none"]

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
Session = Annotated[str, Field(pattern=rf"^({'|'.join(WEEKDAYS)}) \d\d:\d\d-\d\d:\d\d$")]

HOURS_A_WEEK = 168
UNMEASURED = -1.0


def _span(session: str) -> tuple[int, int]:
    day, hours = session.split()
    times = [(int(time[:2]), int(time[3:])) for time in hours.split("-")]
    start, end = (hour * HOUR + minute * MINUTE for hour, minute in times)
    if not start < end <= DAY or any(minute > 59 for _, minute in times):
        raise UserError(
            f"The session {session!r} is impossible: it must end after it starts, by 24:00. Write one that "
            'passes midnight as two, such as "monday 22:00-24:00" and "tuesday 00:00-06:00".'
        )
    return WEEKDAYS.index(day) * DAY + start, WEEKDAYS.index(day) * DAY + end


class Specification(Record):
    """Modes are plain text so that any symbol can be synced; the replica refuses those it does not model."""

    digits: int = Field(ge=0, le=10, description="Decimal places of a price")
    contract_size: float = Field(gt=0, description="Units of the asset in one lot")
    volume_min: float = Field(default=0.01, gt=0, description="Smallest order, in lots")
    volume_max: float = Field(default=100.0, gt=0, description="Largest order, in lots")
    volume_step: float = Field(default=0.01, gt=0, description="Order sizes are multiples of this")
    currency_base: str = Field(description="What is bought")
    currency_profit: str = Field(description="What prices are quoted in")
    currency_margin: str = Field(description="What margin is computed in")
    calc_mode: str = Field(default="forex", description=f"One of {', '.join(CALC_MODES)}")
    tick_value_ratio: float = Field(
        default=1.0, gt=0, description="Tick value over tick size; cfd_index margin only"
    )
    margin_rate: float = Field(default=1.0, ge=0, description="Multiplies the margin")
    margin_initial: float = Field(
        default=0.0, ge=0, description="Margin a lot in place of the formula; 0 for none"
    )
    margin_hedged: float = Field(
        default=0.0, ge=0, description="Contract size charged for a hedged lot; 0 is free"
    )
    margin_hedged_use_leg: bool = Field(default=False, description="Charge margin on the larger side alone")
    swap_mode: str = Field(default="points", description=f"One of {', '.join(SWAP_MODES)}")
    swap_long: float = Field(description="Swap of a long lot for one night; negative is a cost")
    swap_short: float = Field(description="Swap of a short lot for one night; negative is a cost")
    swap_triple_day: TripleDay = Field(
        default="wednesday",
        description="The day that is charged three nights; none charges all seven days once",
    )
    commission_entry: float | None = Field(
        default=None, ge=0, description="Commission on opening; unset is unknown"
    )
    commission_exit: float = Field(default=0.0, ge=0, description="Commission on closing")
    commission_unit: Literal["per_lot", "percent"] = Field(
        default="per_lot", description="Deposit currency a lot, or percent of the deal's value"
    )
    typical_cost_points: float = Field(gt=0, description="A usual round trip, spread and commission together")
    typical_cost_percent: float = Field(
        default=0.0, ge=0, description="The same as a share of price; the larger counts"
    )
    slippage_points: float = Field(default=0.0, ge=0, description="Points lost on each deal, in and out")
    hourly_spread_points: tuple[float, ...] = Field(
        default=(),
        description="The spread at bars' opens in each hour from Monday 00:00, from ticks; -1 if unmeasured",
    )
    spreads_measured_on: date | None = Field(default=None, description="The day of the last of those ticks")
    daily_move_percent: float = Field(gt=0, description="A usual day's move; sizes the protective stop")
    sessions: tuple[Session, ...] = Field(
        default=(),
        description='Trading hours on the source\'s clock, such as "monday 00:05-23:55"; none is always',
    )
    deposit_currency: str = Field(default="USD", description="The account's currency")
    leverage: int = Field(default=100, gt=0, description="100 means 1:100")
    netting: bool = Field(default=False, description="One position a symbol; false is hedging")
    stop_out_percent: float = Field(
        default=50.0, ge=0, le=100, description="Margin level at which the broker closes"
    )
    assumed: tuple[str, ...] = Field(
        default=(), description="The fields that neither a terminal nor the user gave"
    )

    @field_validator("hourly_spread_points")
    @classmethod
    def _require_a_week(cls, spreads: tuple[float, ...]) -> tuple[float, ...]:
        if len(spreads) not in (0, HOURS_A_WEEK) or any(UNMEASURED != spread < 0 for spread in spreads):
            raise ValueError(f"give {HOURS_A_WEEK} spreads, with -1 for an hour that was not measured")
        return spreads

    @property
    def measures_every_hour(self) -> bool:
        """Whether ticks have shown the spread around the clock, but for a daily break."""
        hours = {hour % 24 for hour, spread in enumerate(self.hourly_spread_points) if spread != UNMEASURED}
        return len(hours) >= 22

    def session_spans(self) -> list[tuple[int, int]]:
        """Each session's start and end in seconds from Monday 00:00. An impossible one is refused."""
        return [_span(session) for session in self.sessions]

    @property
    def point(self) -> float:
        return 10.0**-self.digits
