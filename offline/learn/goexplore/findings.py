"""What the default learner tells the report and `explain`."""

from typing import Any

from offline.explore.setups.archive import Archive
from offline.explore.setups.discovery import Candidate, Discovery
from offline.explore.setups.text import as_rule

SHOWN_CELLS = 60  # of each depth


def setup_findings(discovery: Discovery) -> dict[str, Any]:
    """`setups` are traded, in the order of `Expectations.by_setup`. `candidates` are not, each for its `obstacle`."""
    return {
        "setups": [_candidate(each) for each in discovery.kept],
        "candidates": [_candidate(each) for each in discovery.candidates if each.obstacle],
        "needed_evidence": round(discovery.needed_evidence, 1),
        "archive": _archive(discovery.archive),
        "noise_archive": _archive(discovery.noise) if discovery.noise else None,
    }


def _candidate(candidate: Candidate) -> dict[str, Any]:
    return as_rule(candidate.setup) | {
        "evidence": round(candidate.evidence, 1),
        "obstacle": candidate.obstacle,
        "variants": len(candidate.variants),
        "trades": candidate.trades,
        "gain_points": round(candidate.gain_points, 1),
        "cost_points": round(candidate.cost_points, 1),
    }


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
