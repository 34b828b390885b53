"""What the default learner keeps in the manifest for the report and `explain`."""

import math
from typing import Any

import torch

from offline.core import contract
from offline.core.settings import CommonSettings
from offline.explore.setups.archive import Archive
from offline.explore.setups.candidates import Candidate
from offline.explore.setups.discovery import Discovery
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


def setup_findings(kept: list[Candidate], discovery: Discovery | None) -> dict[str, Any]:
    """`rules` are traded; `column` is their place in `Expectations.by_setup`. `candidates` are not."""
    rules = [_described(each) | {"column": column} for column, each in enumerate(kept)]
    if discovery is None:
        return {"rules": rules}
    return {
        "rules": rules,
        "candidates": [
            _described(each) | {"obstacle": each.obstacle} | _expected(each)
            for each in discovery.candidates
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
    found = sorted(with_records(found, "training", market, rules), key=_strength, reverse=True)
    found += [INHERITED] * _has_inherited(trader.forecast)
    opens = bool(found) and _ever_opens(trader, market, rules.rollover_end_hour)
    # Beside rules that trade, the best of what is left is only noise.
    candidates = [each for each in findings.get("candidates", ()) if not opens or each["obstacle"] == "costs"]
    return {"rules": found, "candidates": with_records(candidates, "training", market, rules), "opens": opens}


def _described(candidate: Candidate) -> dict[str, Any]:
    return as_rule(candidate.setup) | {"kind": "setup", "evidence": round(candidate.evidence, 1)}


def _expected(candidate: Candidate) -> dict[str, float]:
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
    bars, flat = (torch.from_numpy(each) for each in (graph_bars(market, trader.window), every_position(0)))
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
