"""Phase 1 over a whole market. All of it is hindsight: none of it is what a policy earns."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from offline.core.progress import Progress, silent
from offline.core.rules import Rules
from offline.core.settings import NO_LIMITS, SearchSettings
from offline.explore.archive import FLAT, Archive, new_archive, search_segment, trace
from offline.explore.optimum import optimum
from offline.market.market import Market
from offline.tester.account import new_accounts
from offline.tester.actions import CLOSE, WAIT, action_target
from offline.tester.compiled import outlined
from offline.tester.pricing import LONG, SHORT, price_market
from offline.tester.replay import core_count
from offline.tester.run import run_targets
from offline.tester.step import act, advance, finish

ROLLOUTS_A_CELL = 8
SEGMENT_BARS = 1024
CHART_POINTS = 400
PATH = np.dtype(
    [("balance_cents", "i8"), ("units", "i2", 2), ("action", "i1"), ("arrives_flat", "?")], align=True
)


@dataclass(frozen=True)
class Exploration:
    """The arrays have a value for each bar, along the best path."""

    actions: np.ndarray
    units: np.ndarray
    """Long and short, after acting."""
    banked_profit: np.ndarray
    cells_found: np.ndarray
    cells_possible: int
    best_profit: float
    optimum: float
    steps: int
    seconds: float

    def scaled(self, factor: float) -> Self:
        """The same path with every lot multiplied."""
        return replace(
            self,
            banked_profit=(self.banked_profit * factor).round(2),
            best_profit=round(self.best_profit * factor, 2),
            optimum=round(self.optimum * factor, 2),
        )

    def summary(self) -> dict[str, Any]:
        return {
            "best_profit": self.best_profit,
            "optimum": self.optimum,
            "cells": int(self.cells_found.sum()),
            "steps": self.steps,
            "seconds": self.seconds,
        }

    def findings(self, market: Market) -> dict[str, Any]:
        """The summary with two thinned curves, for the report."""
        starts = np.unique(np.linspace(0, len(market), CHART_POINTS, endpoint=False).astype(int))
        cells = np.add.reduceat(self.cells_found, starts) / np.diff(starts, append=len(market))
        return self.summary() | {
            "times": np.datetime_as_string(market.times[starts], unit="m").tolist(),
            "coverage": (cells / self.cells_possible).round(3).tolist(),
            "profit": self.banked_profit[starts].tolist(),
        }

    def write(self, folder: Path, market: Market, settings: SearchSettings) -> None:
        """The best path as `actions.csv`, with its deals and equity."""
        unlimited = settings.replace(**NO_LIMITS)
        run_targets(
            market, Rules.resolve(unlimited, market.specification, market.timeframe), self.units
        ).write(folder)
        pd.DataFrame({"time": market.times, "action": self.actions}).to_csv(
            folder / "actions.csv", index=False
        )


def explore(
    market: Market,
    settings: SearchSettings | None = None,
    progress: Progress = silent,
    *,
    threads: int | None = None,
) -> Exploration:
    """Search overlapping segments side by side, and join their best paths where both are flat.

    The segments depend on the market alone, so the result is the same on any number of cores.
    """
    settings = settings or SearchSettings()
    rules = Rules.resolve(settings, market.specification, market.timeframe)
    bars, terms = price_market(market, rules)
    count, side_cells = len(market), rules.max_units + 1
    cells = 2 * side_cells - 1 if rules.netting else side_cells**2
    rollouts = settings.rollouts or ROLLOUTS_A_CELL * cells
    overlap = 2 * rules.lifetime_bars
    segments = _segment_count(count, overlap)
    starts = np.arange(segments) * (count - overlap) // segments
    stops = np.append(starts[1:] + overlap, count)
    long_quotes = bars["sides"][:, LONG]
    unit_move_cents = np.mean((long_quotes["best"] - long_quotes["worst"]) * long_quotes["rate"]) + 1
    tolerance_cents = float(unit_move_cents * terms["cents_per_point"][0] * rules.max_units)
    seeds = np.random.SeedSequence(settings.seed).generate_state(segments)

    def search(segment: int, length: int) -> tuple[Archive, int]:
        archive = new_archive(new_accounts(1, terms), length, rules.max_units, settings.rollout_bars)
        return archive, search_segment(
            archive, bars, terms, starts[segment], rollouts, tolerance_cents, seeds[segment]
        )

    path = np.zeros(count + 1, PATH)
    actions, cells_found, steps = np.full(count, WAIT, np.int8), np.zeros(count, np.int64), 0

    def follow(first: int, stop: int) -> None:
        _follow(new_accounts(1, terms), bars, terms, first, stop, actions, path)

    # Loading the kernels is not search time.
    trace(search(0, 0)[0].links, 0, FLAT, actions)
    follow(0, 0)

    began = time.perf_counter()
    backwards = range(segments - 1, -1, -1)
    with ThreadPoolExecutor(threads or core_count()) as pool:
        results = pool.map(lambda segment: search(segment, stops[segment] - starts[segment]), backwards)
        for segment, (archive, taken) in zip(backwards, results, strict=True):
            first, stop = starts[segment], stops[segment]
            if stop == count:
                end, cell = count, int(archive.scores[(count - first) % len(archive.scores)].argmax())
            else:
                joints = np.arange(starts[segment + 1], stop)
                joints = joints[path["arrives_flat"][joints]]
                gains = archive.flat_cents[joints - first] - path["balance_cents"][joints]
                end, cell = joints[gains.argmax()], FLAT
            trace(archive.links, end - first, cell, actions[first:])
            follow(first, min(first + overlap, count))
            cells_found[first:end] = (archive.links["length"][1 : end - first + 1] > 0).sum(axis=1)
            steps += taken
            progress("Phase 1: exploring", segments - segment, segments)
    seconds = time.perf_counter() - began

    follow(0, count)
    profit = (path["balance_cents"] - terms["deposit_cents"]) / 100
    return Exploration(
        actions=path["action"][:-1].copy(),
        units=path["units"][:-1],
        banked_profit=profit[:-1],
        cells_found=cells_found,
        cells_possible=cells,
        best_profit=float(profit[-1]),
        optimum=optimum(market, rules),
        steps=steps,
        seconds=seconds,
    )


def _segment_count(bars: int, overlap_bars: int) -> int:
    if bars <= 4 * overlap_bars:
        return 1
    segment_bars = max(SEGMENT_BARS, 8 * overlap_bars)
    pairs = round(bars / segment_bars / 2)  # an even number, so that two cores finish together
    return 2 * max(1, pairs)


@outlined
def _follow(
    accounts: np.ndarray,
    bars: np.ndarray,
    all_terms: np.ndarray,
    first: int,
    stop: int,
    actions: np.ndarray,
    path: np.ndarray,
) -> None:
    """Replay `actions` from flat at bar `first`, noting what each came to: a refused one is a wait."""
    account, terms = accounts[0], all_terms[0]
    long, short = account.sides[LONG], account.sides[SHORT]
    for now in range(first, stop):
        point, held, net = path[now], long.units + short.units, long.units - short.units
        point.arrives_flat, point.balance_cents = held == 0, account.balance_cents
        longs, shorts = action_target(account, actions[now])
        act(account, bars, terms, now, longs, shorts, None)
        point.units[LONG], point.units[SHORT] = long.units, short.units
        if held and long.units + short.units == 0:
            point.action = CLOSE
        else:
            point.action = WAIT if long.units - short.units == net else actions[now]
        advance(account, bars, terms, now, None)
    finish(account, bars, terms, stop, None)
    path[stop].balance_cents = account.balance_cents
