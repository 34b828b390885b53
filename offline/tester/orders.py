"""What a run is asked to hold, as the kernels' targets: from a graph's decisions, or from lots and distances."""

import numpy as np
from numpy.typing import ArrayLike

from offline.core.errors import UserError
from offline.core.rules import Rules
from offline.market.market import Market
from offline.tester.portfolio import Portfolio
from offline.tester.shared_account import new_targets

TOLERANCE_UNITS = 1e-6  # 0.29 / 0.01 is 28.999...


def in_smallest_units(market: Market, rules: Rules) -> Rules:
    """The same limits, counted in the broker's smallest order if that divides the rules' lot."""
    smallest_lot = market.specification.volume_min
    if rules.risk_percent:
        most_units = int(market.specification.volume_max / smallest_lot + TOLERANCE_UNITS)
        return rules.replace(lot=smallest_lot, max_units=most_units)
    parts = round(rules.lot / smallest_lot)
    if parts < 2 or abs(rules.lot / smallest_lot - parts) > TOLERANCE_UNITS:
        return rules
    return rules.replace(lot=smallest_lot, max_units=parts * rules.max_units)


def targets_of_decisions(decisions: np.ndarray, unit_size: int) -> np.ndarray:
    """(bars, states) targets. A unit of the graph's is `unit_size` of the kernels'."""
    targets, units = new_targets(decisions.shape[:2]), decisions[:, :, :2].astype(np.int64)
    targets["longs"], targets["shorts"] = units[:, :, 0] * unit_size, units[:, :, 1] * unit_size
    return targets


def targets_of_lots(
    portfolio: Portfolio,
    long_lots: ArrayLike,
    short_lots: ArrayLike,
    stop_points: ArrayLike,
    take_points: ArrayLike,
) -> np.ndarray:
    """(moments, symbols) targets."""
    symbols = len(portfolio.markets)
    given = [np.asarray(values, float) for values in (long_lots, short_lots, stop_points, take_points)]
    if symbols == 1:
        given = [values[:, None] if values.ndim == 1 else values for values in given]
    try:
        longs, shorts, stops, takes, _ = np.broadcast_arrays(*given, np.empty((1, symbols)))
        targets = new_targets(longs.shape).reshape(len(longs), symbols)
    except ValueError as error:
        shapes = ", ".join(str(values.shape) for values in given)
        raise UserError(
            f"Lots and distances must have the shape (moments, {symbols}), not {shapes}."
        ) from error
    targets["longs"], targets["shorts"] = _units(portfolio, longs), _units(portfolio, shorts)
    targets["stop_points"], targets["take_points"] = _whole_points(stops), _whole_points(takes)
    return targets


def _units(portfolio: Portfolio, lots: np.ndarray) -> np.ndarray:
    if not (np.isfinite(lots) & (lots >= 0)).all():
        raise UserError("Lots must be numbers from 0 up. A short position goes in `short_lots`.")
    units = lots / [rules.lot for rules in portfolio.rules]
    if (uneven := np.abs(units - units.round()) > TOLERANCE_UNITS * units.clip(min=1)).any():
        moment, symbol = np.argwhere(uneven)[0]
        raise UserError(
            f"{lots[moment, symbol]:g} lots of {portfolio.markets[symbol].symbol} cannot be traded: use a "
            f"multiple of {portfolio.rules[symbol].lot:g}."
        )
    return np.minimum(units.round(), portfolio.terms["max_units"])


def _whole_points(distances: np.ndarray) -> np.ndarray:
    if (distances < 0).any():
        raise UserError("The distance of a stop loss or a take profit cannot be negative. Use 0 for none.")
    return np.where(distances == 0, np.inf, np.floor(distances + 0.5).clip(min=1))
