"""What the default learner keeps in the manifest for the report and `explain`."""

import math
from collections.abc import Sequence
from itertools import compress
from typing import Any, NamedTuple

import torch

from offline.core import contract
from offline.core.settings import CommonSettings
from offline.explore.setups.archive import Archive
from offline.explore.setups.candidates import Candidate, Obstacle
from offline.explore.setups.discovery import Discovery
from offline.explore.setups.peers import Searched
from offline.explore.setups.setup import Setup
from offline.explore.setups.text import as_rule
from offline.features.market_state import CHUNK_ROWS
from offline.learn.goexplore.effects import effect_rules
from offline.learn.goexplore.forecast import Forecast
from offline.learn.goexplore.records import with_records
from offline.learn.goexplore.trader import Trader
from offline.learn.shared.experience import training_rules
from offline.market import costs
from offline.market.graph_input import graph_bars
from offline.market.market import Market
from offline.model.runtime import every_position

SHOWN_CELLS = 60  # of each depth
INHERITED = {
    "long": None,
    "short": None,
    "hold_bars": 1,
    "text": "Follow the smooth effects of the model that --init named. Explain that model to read them.",
    "kind": "inherited",
}


class Share(NamedTuple):
    """A `Candidate` as one of its symbols has it."""

    setup: Setup
    variants: dict[Setup, float]
    evidence: float
    symbols: list[str]
    gain_points: float
    cost_points: float
    obstacle: Obstacle | None


def share_of(candidate: Candidate, place: int, symbol: Searched, symbols: Sequence[str]) -> Share:
    return Share(
        symbol.setup(candidate.setup),
        {symbol.setup(each): size for each, size in candidate.variants.items()},
        float(candidate.evidence),
        list(compress(symbols, candidate.sharers)),
        float(candidate.gain_points[place]),
        float(candidate.cost_points[place]),
        candidate.obstacle,
    )


def setup_findings(shares: list[Share], discovery: Discovery | None, long_only: bool) -> dict[str, Any]:
    """`rules` are traded; `column` is their place in `Expectations.by_setup`. `candidates` are not."""
    kept = [each for each in shares if not each.obstacle]
    rules = [_described(each, long_only) | {"column": column} for column, each in enumerate(kept)]
    if discovery is None:
        return {"rules": rules}
    return {
        "rules": rules,
        "candidates": [
            _described(each, long_only) | {"obstacle": each.obstacle} | _expected(each)
            for each in shares
            if each.obstacle
        ],
        "needed_evidence": round(discovery.needed_evidence, 1),
        "archive": _archive(discovery.archive),
        "noise_archive": _archive(discovery.noise) if discovery.noise else None,
    }


def rule_findings(trader: Trader, market: Market, settings: CommonSettings) -> dict[str, Any]:
    """The effects join the setups in `rules`, strongest first, and all get their `training` record.

    `opens` is whether the policy would open a position at any training bar.
    """
    findings, rules = trader.cpu().findings, training_rules(settings, market)
    found = [*findings.get("rules", ()), *effect_rules(trader, market)]
    only_sells = bool(found) and not any(map(_takes_a_side, found))
    found = list(filter(_takes_a_side, found))
    found = sorted(with_records(found, "training", market, rules), key=_strength, reverse=True)
    found += [INHERITED] * _has_inherited(trader.forecast)
    opens = bool(found) and _ever_opens(trader, market, rules.rollover_end_hour)
    # Beside rules that trade, the best of what is left is only noise.
    candidates = [each for each in findings.get("candidates", ()) if not opens or each["obstacle"] == "costs"]
    candidates = with_records([each for each in candidates if _takes_a_side(each)], "training", market, rules)
    return {"rules": found, "candidates": candidates, "opens": opens, "only_sells": only_sells}


def _takes_a_side(rule: dict[str, Any]) -> bool:
    """With `--long-only`, one that only sells does not."""
    return bool(rule["long"] or rule["short"])


def _described(share: Share, long_only: bool) -> dict[str, Any]:
    about = {"kind": "setup", "evidence": round(share.evidence, 1), "symbols": share.symbols}
    return as_rule(share.setup, long_only) | about


def _expected(candidate: Share) -> dict[str, float]:
    """What the search weighed against each other, where costs were the obstacle."""
    points = {"expected_points": candidate.gain_points, "expected_cost_points": candidate.cost_points}
    return {name: round(each, 1) for name, each in points.items() if candidate.obstacle == "costs"}


def _strength(rule: dict[str, Any]) -> float:
    """Its net result for the risk that it took."""
    record = rule["training"]
    if not record["trades"]:
        return -math.inf
    return record["net_points"] * record["trades"] / math.sqrt(record["held_bars"])


def _has_inherited(forecast: Forecast) -> bool:
    own = sum((effect.weights.cpu() for effect in forecast.effects), torch.zeros_like(forecast.weights))
    return not torch.allclose(forecast.weights, own)


@torch.no_grad()
def _ever_opens(trader: Trader, market: Market, rollover_end_hour: int) -> bool:
    bars, flat = (
        torch.from_numpy(each)
        for each in (graph_bars(market, trader.window, trader.context), every_position(0))
    )
    decisions = len(bars) - trader.window + 1
    tradable = costs.tradable(market, rollover_end_hour)[-decisions:]
    for row in range(0, decisions, CHUNK_ROWS):
        decided = trader(bars[row : row + CHUNK_ROWS + trader.window - 1], flat)[:, 0].numpy()
        asks = decided[:, [contract.LONG_UNITS, contract.SHORT_UNITS]].any(1)
        if (asks & tradable[row : row + CHUNK_ROWS]).any():
            return True
    return False


def _archive(archive: Archive) -> dict[str, Any]:
    """`evidence_by_depth` has that of the best cells with one condition, with two, and so on."""
    by_depth: dict[int, list[float]] = {}
    for cell in archive.best(len(archive.cells)):
        by_depth.setdefault(len(cell.setup.conditions), []).append(round(cell.evidence, 1))
    return {
        "cells": len(archive.cells),
        "setups_tried": archive.setups_tried,
        "best_by_round": [round(evidence, 1) for evidence in archive.best_by_round if archive.cells],
        "evidence_by_depth": [
            by_depth.get(depth, [])[:SHOWN_CELLS] for depth in range(1, max(by_depth, default=0) + 1)
        ],
    }
