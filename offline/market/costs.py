"""What trading costs where the history does not say, and when no order is placed.

Each bar's cost follows from that bar and the specification alone, so later bars cannot change it.
"""

from typing import TYPE_CHECKING, TypeVar

import numpy as np

from offline.core.clock import weekday
from offline.core.rules import MEASURED_ROLLOVER_END, ROLLOVER_END, ROLLOVER_START
from offline.core.specification import UNMEASURED, Specification
from offline.core.timeframe import DAY, HOUR, WEEK
from offline.market.measured import hour_of_week, hourly_spread_points

if TYPE_CHECKING:
    from torch import Tensor

    from offline.market.market import Market

Seconds = TypeVar("Seconds", np.ndarray, "Tensor")

ROLLOVER_SURCHARGE = 3  # typical costs


def seconds_of_week(seconds: np.ndarray) -> np.ndarray:
    return weekday(seconds) * DAY + seconds % DAY


def at_rollover(seconds: Seconds) -> Seconds:
    of_day = seconds % DAY
    return (of_day >= ROLLOVER_START) | (of_day < ROLLOVER_END)


def opens_week_late(market: "Market") -> np.ndarray:
    """Sunday bars, as on a UTC server, whose first tick comes after their time: at the week's first rollover."""
    seconds = market.seconds
    before = np.append(market.history_seconds[max(0, market.first - 1)], seconds[:-1])
    spans_monday = seconds_of_week(seconds) + market.bar_seconds > WEEK
    return spans_monday & (seconds - before > market.bar_seconds + HOUR) & ~at_rollover(seconds)


def surcharged(market: "Market") -> np.ndarray:
    """Bars that may be traded although they open at the rollover, at a spread that no ticks have shown."""
    opens_at_rollover = at_rollover(market.seconds) & (market.bar_seconds >= DAY)
    return (opens_at_rollover & (measured_points(market) == UNMEASURED)) | opens_week_late(market)


def measured_points(market: "Market") -> np.ndarray:
    """What ticks showed at the opens of each bar's hour of the week, or UNMEASURED."""
    return hourly_spread_points(market.history)[hour_of_week(market.seconds)]


def tradable(market: "Market", rollover_end_hour: int = ROLLOVER_END // HOUR) -> np.ndarray:
    """Where an order may be placed: away from the rollover, and within the broker's sessions."""
    allowed = ~at_rollover(market.seconds) | (market.bar_seconds >= DAY)
    if rollover_end_hour * HOUR < ROLLOVER_END:
        of_day = market.seconds % DAY
        resumed = (of_day >= rollover_end_hour * HOUR) & (of_day < ROLLOVER_END)
        allowed |= resumed & (measured_points(market) != UNMEASURED)
    return allowed & in_session(market)


def in_session(market: "Market") -> np.ndarray:
    """Where the broker takes orders: everywhere, unless its sessions are known."""
    if not market.specification.sessions:
        return np.ones(len(market), bool)
    opens = seconds_of_week(market.times.astype("datetime64[s]").astype(np.int64))
    overlaps = np.zeros(len(market), bool)
    for start, end in market.specification.session_spans():
        # Any overlap will do: the EA retries a closed market within the bar.
        overlaps |= ((opens >= start) & (opens < end)) | ((start - opens) % WEEK < market.bar_seconds)
    return overlaps


def profit_rates(market: "Market") -> np.ndarray:
    """Deposit currency for one unit of the profit currency at each open; a column for longs, one for shorts."""
    specification = market.specification
    if specification.currency_profit == specification.deposit_currency:
        return np.ones((len(market), 2))
    if market.conversion is None:
        return 1 / np.column_stack([market.bars["open"]] * 2)
    prices = np.column_stack(market.conversion_prices())
    return (
        prices
        if market.conversion.specification.currency_base == specification.currency_profit
        else 1 / prices
    )


def typical_points(market: "Market") -> np.ndarray:
    specification = market.specification
    share = market.points("open") * specification.typical_cost_percent / 100
    return np.ceil(np.maximum(specification.typical_cost_points, share) - 1e-9)


def commission_points(market: "Market") -> np.ndarray:
    """The stated commission of a round trip, as a move in price."""
    specification = market.specification
    total = (specification.commission_entry or 0.0) + specification.commission_exit
    if specification.commission_unit == "percent":
        return market.points("open") * total / 100
    return total / (specification.contract_size * specification.point * profit_rates(market)[:, 0])


def _own_spread_points(market: "Market") -> np.ndarray:
    """What the bar records, which is the least within it; or else the typical cost less the commission."""
    recorded = market.bars["spread"].to_numpy()
    assumed = np.maximum(1, np.ceil(typical_points(market) - commission_points(market) - 1e-9))
    return np.where(recorded > 0, recorded, assumed)


def widening_points(market: "Market") -> np.ndarray:
    """How much wider than the bar's own spread the ticks say that its open is."""
    return (np.ceil(measured_points(market)) - _own_spread_points(market)).clip(min=0)


def charged_spread_points(market: "Market") -> np.ndarray:
    surcharge = ROLLOVER_SURCHARGE * typical_points(market) * surcharged(market)
    spread = _own_spread_points(market) + np.maximum(widening_points(market), surcharge)
    return np.ceil(spread * market.cost_factor)


def implied_commission_points(market: "Market") -> np.ndarray:
    """What the usual measured spread lacks of a typical cost. A wide hour does not pay that for it."""
    specification = market.specification
    measured = [spread for spread in specification.hourly_spread_points if spread != UNMEASURED]
    if specification.commission_entry is not None or not measured:
        return np.zeros(len(market))
    return (typical_points(market) - np.ceil(np.median(measured))).clip(min=0)


def shortfall_points(market: "Market") -> np.ndarray:
    """An unknown commission: what the spread lacks of a typical cost, as on a raw-spread account."""
    if market.specification.commission_entry is not None:
        return np.zeros(len(market))
    typical = typical_points(market)
    least_cost = np.maximum(typical, np.ceil(measured_points(market)) + implied_commission_points(market))
    return (least_cost * market.cost_factor - market.spread_points).clip(min=0)


def _typical_in_words(specification: Specification) -> str:
    words = f"{specification.typical_cost_points:g} points"
    share = specification.typical_cost_percent
    return f"{words} or {share:g}% of the price, whichever is more" if share else words


def assumptions(market: "Market") -> list[str]:
    specification = market.specification
    typical = _typical_in_words(specification)
    said = []
    if market.history.clock_assumed:
        said.append(f"The bars' clock is assumed to be {market.clock}; --clock states it.")
    if missing := int((market.bars["spread"] <= 0).sum()):
        said.append(
            f"{missing:,} of {len(market):,} bars record no spread. A round trip there costs {typical}."
        )
    if specification.commission_entry is None:
        said.append(f"The commission is unknown. It is charged as whatever the spread lacks of {typical}.")
    if market.bar_seconds < DAY:
        end = MEASURED_ROLLOVER_END if specification.measures_every_hour else ROLLOVER_END
        said.append(
            f"No order is placed at the rollover, from 23:50 to {end // HOUR:02}:00 (New York plus seven)."
        )
    if surcharged(market).any():
        said.append(
            f"Bars that open at the rollover pay {ROLLOVER_SURCHARGE} typical costs on top of their spread."
        )
    if specification.hourly_spread_points:
        said.append(
            "Each open pays at least the spread that ticks showed for its hour of the week"
            f"{f', up to {day}' if (day := specification.spreads_measured_on) else ''}. Other years may have differed."
        )
    else:
        said.append(
            "A bar's spread is its minimum, so real fills cost more. `sync` measures them from ticks."
        )
    if values := [
        f"{name} = {value}"
        for name, value in specification
        if name in specification.assumed and value not in (None, ())
    ]:
        said.append(f"Assumed, not read from a terminal: {', '.join(values)}.")
    return said
