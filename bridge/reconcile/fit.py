"""The specification values under which the replica charges what the terminal charged."""

import dataclasses
import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from bridge.reconcile.alignment import Alignment
from bridge.reconcile.sizes import replayed
from offline.core.specification import WEEKDAYS
from offline.market import costs
from offline.market.market import Market

PROBE = 100.0  # a rate large enough for rounding not to matter
HALVINGS = 16
MOST_DECIMALS = 5


def fit_specification(alignment: Alignment) -> dict[str, Any]:
    """Only what has to change. Each rate is searched for with the replica, so its rounding is allowed for."""
    matched = alignment.comparable[~alignment.comparable["pooled"].astype(bool)]
    specification = alignment.market.specification
    exits, buys = matched["direction"] != "in", matched["type"] == "buy"
    changes: dict[str, Any] = {}
    if _differs(matched, "commission"):
        changes["commission_entry"] = 0.0
        only_exits = matched["direction"] == "out"
        for name, rows in (("commission_exit", only_exits), ("commission_entry", ~only_exits)):
            if rows.any():
                changes[name] = _fit(alignment, matched[rows], "commission", name, changes)
    if _differs(matched, "swap"):
        if specification.swap_mode == "disabled":
            changes["swap_mode"] = "points"
        sides = {"swap_long": matched[exits & ~buys], "swap_short": matched[exits & buys]}
        changes["swap_triple_day"] = _triple_day(alignment, list(sides.values()), changes)
        for name, rows in sides.items():
            changes[name] = _fit(alignment, rows, "swap", name, changes)
    changes |= _typical_cost(alignment, changes)
    return {name: value for name, value in changes.items() if value != getattr(specification, name)}


def _differs(rows: pd.DataFrame, column: str) -> bool:
    return bool(((rows[column] - rows[f"{column}_replica"]).abs() > 0.005).any())


def _with(alignment: Alignment, changes: dict[str, Any]) -> Market:
    market = alignment.market
    history = dataclasses.replace(market.history, specification=market.specification.replace(**changes))
    return dataclasses.replace(market, history=history)


def _charges(alignment: Alignment, column: str, changes: dict[str, Any]) -> pd.Series:
    """The replica's own positions again under other costs, by the row of its deals."""
    charges = replayed(_with(alignment, changes), alignment.rules, alignment.replica)[column]
    return charges.reindex(alignment.replica.deals.index, fill_value=0.0)


def _triple_day(alignment: Alignment, sides: list[pd.DataFrame], changes: dict[str, Any]) -> str:
    def misfit(day: str) -> float:
        probes = {"swap_long": PROBE, "swap_short": PROBE, "swap_triple_day": day}
        charges, total = _charges(alignment, "swap", changes | probes), 0.0
        for rows in sides:
            shape, swaps = charges[rows["row"].astype(int)].to_numpy(), rows["swap"].to_numpy()
            total += abs(swaps - shape * swaps.sum() / (shape.sum() or 1)).sum()
        return total

    stated = alignment.market.specification.swap_triple_day
    misfits = {day: misfit(day) for day in (stated, *WEEKDAYS[:5], "none")}
    best = min(misfits, key=misfits.__getitem__)
    return best if misfits[best] < misfits[stated] / 2 - 0.01 else stated


def _fit(alignment: Alignment, rows: pd.DataFrame, column: str, name: str, changes: dict[str, Any]) -> float:
    stated = getattr(alignment.market.specification, name) or 0.0
    charged, places = rows[column].to_numpy(), rows["row"].astype(int)
    sign = -1 if column == "commission" else 1  # a commission is stated as a cost, a swap as a gain

    @cache
    def excess(rate: float) -> np.ndarray:
        rate = max(rate, 0.0) if column == "commission" else rate
        return sign * (_charges(alignment, column, changes | {name: rate})[places].to_numpy() - charged)

    slope = (excess(PROBE) - excess(0.0)).sum() / PROBE
    if slope <= 0 or abs(excess(stated)).max() < 0.005:
        return stated
    rate = _roundest_root(excess, -excess(0.0).sum() / slope)
    return max(rate, 0.0) if column == "commission" else rate


def _roundest_root(excess: Callable[[float], np.ndarray], guess: float) -> float:
    """`excess` rises with the rate in steps of a cent, so a whole range may fit; the shortest number is taken."""
    low, high = guess - abs(guess), guess + abs(guess)
    for _ in range(HALVINGS):
        middle = (low + high) / 2
        low, high = (middle, high) if excess(middle).sum() < -0.005 else (low, middle)
    candidates = [
        way(high * 10**digits) / 10**digits
        for digits in range(MOST_DECIMALS + 1)
        for way in (math.ceil, math.floor)
    ]
    return min(candidates, key=lambda rate: round(abs(excess(rate)).sum(), 2))


def _typical_cost(alignment: Alignment, changes: dict[str, Any]) -> dict[str, float]:
    """Bars without a spread are charged the typical cost less the commission, so that is what to set."""
    market, matched = alignment.market, alignment.matched
    buys = matched[(matched["type"] == "buy") & (matched["comment_replica"] == "")]
    buys = buys[market.bars["spread"].to_numpy()[buys["bar"]] <= 0]
    if not len(buys) or not (buys["points"].any() or changes):
        return {}
    spreads = market.spread_points[buys["bar"]] + buys["points"]
    points = round((spreads + costs.commission_points(_with(alignment, changes))[buys["bar"]]).mean() - 0.499)
    return {"typical_cost_points": float(max(1, points)), "typical_cost_percent": 0.0}
