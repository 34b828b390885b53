"""The trader's limits, resolved for one symbol. The replica and the EA obey the same record."""

import math
from typing import Self

from offline.core.clock import TRADING_CLOCK, Clock
from offline.core.errors import UserError
from offline.core.records import Record
from offline.core.settings import CommonSettings
from offline.core.specification import Specification
from offline.core.timeframe import DAY, HOUR, MINUTE, SECONDS

DEFAULT_UNITS = 10
MAX_UNITS = 20
STOP_DEVIATIONS = 3
NO_LIFETIME = 10**9
"""Bars. No position lives so long, and the EA's whole numbers hold it."""
DAYS_WITHOUT_LIFETIME = 60  # for the default stop, which is then for emergencies only
SPREAD_LIMIT = 5  # usual spreads
WIDEST_STOP_PERCENT = 50.0
# Of the starting balance. A firm counts closed profit, so open positions must pass the target by the cost of closing.
TARGET_CUSHION_PERCENT = 0.1

DEFAULT_RISK_PERCENT = 0.5
LEAST_LOT_SHARE = 2 / 3
"""A position that should be smaller than this share of the broker's least lot is not opened."""
MARGIN_SHARE = 0.5  # of the funds, for all the positions that are held at once
FUNDS_TOLERANCE = 0.05  # of the equity
LEAST_USUAL_POINTS = 0.5
DEVIATION_IN_USUAL_MOVES = 1.45  # 1.25 for a normal distribution; prices have fatter tails
SIZING_DAYS, FEWEST_SIZING_BARS = 10, 60

# Seconds of the day on the trading clock. Spreads widen shortly before midnight and settle by 02:00.
ROLLOVER_START = DAY - 10 * MINUTE
ROLLOVER_END = 2 * HOUR
# Where ticks have shown what the second hour costs, orders resume after the first.
MEASURED_ROLLOVER_END = HOUR
# Seconds from Monday 00:00 on the trading clock. A bar that ends after it belongs to the weekend.
WEEKEND_START = 4 * DAY + 22 * HOUR


class Rules(Record):
    lot: float
    max_units: int
    lifetime_bars: int
    deposit: float
    leverage: int
    netting: bool
    stop_loss_percent: float
    take_profit_percent: float
    close_before_weekend: bool
    max_daily_loss_percent: float
    max_drawdown_percent: float
    max_loss_percent: float = 0.0
    profit_target_percent: float = 0.0
    day_reset_hour: int = 0
    day_reset_clock: str = str(TRADING_CLOCK)
    starting_balance: float = 0.0
    """What the maximum loss and the target count from, on an account that has traded before; 0 for the deposit."""
    slippage_points: float = 0.0
    rollover_end_hour: int = ROLLOVER_END // HOUR
    max_spread_points: int = 0
    """Nothing opens at a wider spread; 0 for no limit. A model gets its limit from its training bars."""
    risk_percent: float = 0.0
    """The account's usual daily move; 0 for fixed lots. The next three are measured on a model's training bars."""
    risk_moves: float = 0.0
    """That daily move, in usual moves of one position; 0 if the model cannot be sized by risk."""
    risk_positions: int = 1
    """The most positions that are held at once."""
    least_move_percent: float = 0.0
    """Of the price. A position is never sized for a smaller usual move."""
    level_size: bool = False
    """For judging only: the risk is a percent of the deposit, and no position is too small to open."""
    level_funds: float = 0.0
    """For judging only: positions get the lots that an account with these funds would give them; 0 for its own."""

    @classmethod
    def resolve(cls, settings: CommonSettings, specification: Specification, timeframe: str) -> Self:
        """With fixed lots. Only a trained model can be sized by risk."""
        if settings.risk_percent:
            raise UserError(
                "--risk-percent sizes a trained model, and explore, replay and Gymnasium trade fixed units. "
                "Give --lot or --max-position here."
            )
        lot, max_units = _size(settings, specification)
        stop = settings.stop_loss_percent
        if stop is None:
            days = max(1.0, settings.lifetime_bars * SECONDS[timeframe] / DAY)
            days = days if settings.lifetime_bars else DAYS_WITHOUT_LIFETIME
            wide = STOP_DEVIATIONS * specification.daily_move_percent * math.sqrt(days)
            stop = min(WIDEST_STOP_PERCENT, math.ceil(wide * 10) / 10)
        slippage = settings.slippage_points
        rollover_end = MEASURED_ROLLOVER_END if specification.measures_every_hour else ROLLOVER_END
        resolved = {
            "slippage_points": specification.slippage_points if slippage is None else slippage,
            "rollover_end_hour": rollover_end // HOUR,
            "day_reset_clock": str(Clock.parse(settings.day_reset_clock)),
            "lifetime_bars": settings.lifetime_bars or NO_LIFETIME,
            "lot": lot,
            "max_units": max_units,
            "leverage": settings.leverage or specification.leverage,
            "netting": settings.account == "netting" if settings.account else specification.netting,
            "stop_loss_percent": stop,
        }
        shared = (cls.model_fields.keys() & CommonSettings.model_fields.keys()) - {"risk_percent"}
        return cls.model_validate({name: getattr(settings, name) for name in shared} | resolved)


def risk_percent_of(settings: CommonSettings) -> float:
    """0 for fixed lots."""
    has_lots = settings.lot is not None or settings.max_position is not None
    if has_lots and settings.risk_percent:
        raise UserError("--risk-percent and --lot or --max-position each set the size. Give only one kind.")
    if settings.risk_percent is None:
        return 0.0 if has_lots else DEFAULT_RISK_PERCENT
    return settings.risk_percent


def all_day_moves(bar_seconds: int) -> float:
    """The daily deviation of a position that is held all day, in usual moves, where none was measured."""
    trading_seconds = min(bar_seconds, 5 * DAY)
    return DEVIATION_IN_USUAL_MOVES * math.sqrt(DAY / trading_seconds)


def sizing_bars(bar_seconds: int) -> int:
    """How many of the latest moves make the usual move that a position is sized by."""
    return max(FEWEST_SIZING_BARS, SIZING_DAYS * DAY // bar_seconds)


def _whole(ratio: float) -> int:
    return math.floor(ratio + 1e-6)  # 0.29 / 0.01 is 28.999...


def _size(settings: CommonSettings, specification: Specification) -> tuple[float, int]:
    least, step, cap = specification.volume_min, specification.volume_step, settings.max_position
    lot = settings.lot or least
    if settings.lot is None and cap is not None and _whole(cap / least) > MAX_UNITS:
        # The smallest unit that divides the cap, so that the cap itself can be held.
        steps = _whole(cap / step)
        lot = step * steps / max(units for units in range(1, MAX_UNITS + 1) if steps % units == 0)
    if lot < least - 1e-9 or abs(lot / step - round(lot / step)) > 1e-6:
        raise UserError(f"--lot {lot:g} cannot be traded: use at least {least:g} lots, in steps of {step:g}.")
    units = DEFAULT_UNITS if cap is None else _whole(cap / lot)
    if not 1 <= units <= MAX_UNITS:
        raise UserError(
            f"--max-position {cap:g} must be 1 to {MAX_UNITS} times the unit of {lot:g} lots. Change it or --lot."
        )
    if units * lot > specification.volume_max + 1e-9:
        raise UserError(
            f"A position of {units * lot:g} lots is above the broker's largest order, "
            f"{specification.volume_max:g}. Lower --lot or --max-position."
        )
    return round(lot, 8), units
