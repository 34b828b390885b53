"""What the replica makes of a printed rule that is traded alone, under the model's rules."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import torch

from offline.core.rules import Rules
from offline.core.settings import NO_LIMITS
from offline.explore.setups.outcomes import Outcomes
from offline.explore.setups.scoring import signal_ends
from offline.explore.setups.setup import SIDES, Exit
from offline.features.compiled import Features
from offline.features.table import USUAL_WINDOW
from offline.learn.shared.experience import STANDARD_DEPOSIT, standard_lot
from offline.market import costs
from offline.market.graph_input import graph_bars
from offline.market.market import Market
from offline.tester.run import run_targets

Rule = Mapping[str, Any]


def with_records(described: Sequence[Rule], key: str, market: Market, rules: Rules) -> list[dict[str, Any]]:
    """Each rule, with its record on these bars under `key` if it has an expression."""
    return [
        {
            **rule,
            key: record(market, rules, sides_of(rule, market)) if rule["long"] or rule["short"] else None,
        }
        for rule in described
    ]


def sides_of(rule: Rule, market: Market) -> np.ndarray:
    """For each bar, the side that the rule asks for: 1, -1, or 0 where it asks for both or neither."""
    features = Features(market, [rule["long"] or "0", rule["short"] or "0"], USUAL_WINDOW)
    bars, decided = (
        torch.from_numpy(graph_bars(market, features.window, features.context)),
        slice(features.window - 1, None),
    )
    if len(bars) < features.window:
        return np.zeros(len(market))
    chart = features.chart(bars)
    closes, usual_points = (each[decided, 0].double().numpy() for each in (chart.last, chart.usual_points))
    exit = Exit(rule["hold_bars"], rule["stop_moves"] or 0, rule["target_moves"] or 0)
    sides = held_sides(features.of(chart).numpy() != 0, exit, closes, usual_points)
    return np.pad(sides, (len(market) - len(sides), 0))


def held_sides(signals: np.ndarray, exit: Exit, closes: np.ndarray, usual_points: np.ndarray) -> np.ndarray:
    """`signals` has a column for longs and one for shorts."""
    unknown = np.zeros(len(signals))
    ends = signal_ends(Outcomes(unknown, unknown, closes, usual_points, unknown), exit)
    latest_ends = np.maximum.accumulate(np.where(signals.T.ravel(), ends, 0))
    longs, shorts = (latest_ends > np.arange(len(ends))).reshape(len(SIDES), -1)
    return longs.astype(float) - shorts


def record(market: Market, rules: Rules, sides: np.ndarray) -> dict[str, Any]:
    """Of all the bars, and of each of their `years`. A trade belongs to the year in which it opened."""
    trades, years = _trades(market, rules, sides), pd.DatetimeIndex(market.times).year.to_numpy()
    opened_in = years[trades["opened"]]
    by_year = [
        {"year": int(year), **_figures(trades[opened_in == year], int(bars))}
        for year, bars in zip(*np.unique(years, return_counts=True), strict=True)
    ]
    return {
        "first": market.time(0),
        "last": market.time(-1),
        **_figures(trades, len(market)),
        "years": by_year,
    }


def _trades(market: Market, rules: Rules, sides: np.ndarray) -> pd.DataFrame:
    """At the standard size, so that neither margin nor the account's loss limits end the test."""
    lot, specification = standard_lot(market), market.specification
    alone = rules.replace(
        lot=lot,
        max_units=1,
        deposit=STANDARD_DEPOSIT,
        netting=False,
        **NO_LIMITS,
    )
    deals = run_targets(market, alone, np.column_stack([sides > 0, sides < 0])).deals
    bars = market.times.searchsorted(deals["time"].to_numpy(), side="right") - 1
    point_values = (
        lot * specification.contract_size * specification.point * costs.profit_rates(market)[bars, 0]
    )
    charges_points = -(deals["commission"] + deals["swap"]) / point_values
    parts = deals.assign(
        bar=bars,
        # Bars are bid prices, so whichever deal buys pays the spread.
        cost_points=charges_points + market.spread_points[bars] * (deals["type"] == "buy"),
        net_points=deals["profit"] / point_values - charges_points,
    )
    return parts.groupby("position").agg(
        opened=("bar", "min"),
        closed=("bar", "max"),
        cost_points=("cost_points", "sum"),
        net_points=("net_points", "sum"),
    )


def _figures(trades: pd.DataFrame, bars: int) -> dict[str, Any]:
    """The points are those of an average trade, and None without any."""
    cost, net = trades["cost_points"].mean(), trades["net_points"].mean()
    points = {"gain_points": net + cost, "cost_points": cost, "net_points": net}
    return {
        "bars": bars,
        "trades": len(trades),
        "held_bars": int((trades["closed"] - trades["opened"]).clip(lower=1).sum()),
        **{name: round(float(mean), 1) if len(trades) else None for name, mean in points.items()},
    }
