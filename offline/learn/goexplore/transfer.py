"""`--init`: what a model takes over from one of another symbol or timeframe."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import torch

from offline.core.errors import UserError
from offline.explore.setups.families import FAMILIES, Family
from offline.explore.setups.setup import Condition, Exit, Measure, Setup
from offline.learn.goexplore.trader import Trader
from offline.model.export import weights_of
from offline.model.folder import Model

Variants = dict[Setup, float]
"""One setup: what each of its variants adds to the expected move."""
STORED = "variants"
FEATURES = "features"
"""Keys in the findings."""


def stored(setups: list[Variants]) -> list[Any]:
    def as_json(setup: Setup, size: float) -> list[Any]:
        conditions = [[family.name, span, *rest] for (family, span), *rest in setup.conditions]
        return [conditions, list(setup.exit), size]

    return [[as_json(*each) for each in variants.items()] for variants in setups]


def start_from(trader: Trader, folder: Path, symbol: str, frozen_layers: int) -> list[Any]:
    """Take another model's forecast and network, and give its stored setups. The scaling stays this market's.

    The setups and the forecast are layer 1. Of a portfolio it takes the member of the same `symbol`, or else the first.
    """
    members = Model.load(folder).members
    model = next((each for each in members if each.manifest.symbol == symbol), members[0])
    weights = weights_of(model.graph)
    parts = ["forecast", "layers."]
    if "from_prospects.weight" in weights:  # a model of format 1 has none
        parts.append("from_prospects.")
    if theirs := model.manifest.findings.get(FEATURES, []):
        if tuple(theirs) != trader.state.own:
            raise UserError(
                f"{folder} was trained with --feature, so --init needs the same: {'; '.join(theirs)}."
            )
    elif trader.state.own:  # their rows and columns come last, and start at 0
        for name, blank in trader.forecast.state_dict(prefix="forecast.").items():
            if (known := weights.get(name)) is not None and known.ndim == blank.ndim:
                lacking = np.subtract(blank.shape, known.shape).clip(min=0)
                weights[name] = np.pad(known, [(0, each) for each in lacking])
    own = {name: value for name, value in trader.state_dict().items() if name.startswith(tuple(parts))}
    if any(name not in weights or weights[name].shape != value.shape for name, value in own.items()):
        raise UserError(f"--init needs a model of this version's goexplore learner, and {folder} is not one.")
    trader.load_state_dict({name: torch.tensor(weights[name]) for name in own}, strict=False)
    trader.layers[: 2 * max(0, frozen_layers - 1)].requires_grad_(False)
    trader.from_prospects.requires_grad_(trader.layers.get_parameter("0.weight").requires_grad)
    return list(model.manifest.findings.get(STORED, ()))


def usable_setups(stored_setups: list[Any], further: Iterable[Family]) -> list[Variants]:
    """Without the variants that read a symbol which is not there to be watched."""
    families = {family.name: family for family in (*FAMILIES, *further)}
    return list(filter(None, (_variants(each, families) for each in stored_setups)))


def _variants(values: list[Any], families: dict[str, Family]) -> Variants:
    def condition(name: str, span: int, above: bool, threshold: float) -> Condition:
        return Condition(Measure(families[name], span), above, threshold)

    return {
        Setup(tuple(condition(*each) for each in conditions), Exit(*exit)): size
        for conditions, exit, size in values
        if all(name in families for name, *_ in conditions)
    }
