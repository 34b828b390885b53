"""A trader's own features, as families that a setup can have a condition on."""

import math
from collections.abc import Sequence

import numpy as np
import torch

from offline.explore.setups.families import Family
from offline.features.compiled import Features
from offline.features.expression import Expression, operand, parse
from offline.market.graph_input import graph_bars
from offline.market.market import Market

FEATURES_WEIGHT = 12.0
"""Of all of them together, beside the weights in `families.py`: a trader has a reason to name one."""
BULK = (0.1, 0.9)  # quantiles
NEGLIGIBLE_CENTRE = 0.1  # of the width of the bulk


def own_families(markets: Sequence[Market], texts: Sequence[str]) -> list[Family]:
    """Unless a feature is known to flip with the chart, it is tried both as it is and mirrored about its centre."""
    readings = {}
    for feature in map(parse, texts):
        if feature.flips:
            readings[f"feature {feature.text}"] = operand(feature), True
        else:
            readings[f"feature {feature.text}"] = operand(feature), False
            readings[f"mirrored feature {feature.text}"] = _centred(feature, markets), True
    families = []
    for name, (text, flips) in readings.items():
        pattern = text.replace("{", "{{").replace("}", "}}")
        families.append(Family(name, pattern, pattern, flips=flips, weight=FEATURES_WEIGHT / len(readings)))
    return families


def _centred(feature: Expression, markets: Sequence[Market]) -> str:
    values = []
    for market in markets:
        features = Features(market, [feature.text])
        values.append(features(torch.from_numpy(graph_bars(market, features.window, features.context))))
    low, high = np.quantile(torch.cat(values).double().numpy(), BULK)
    centre, negligible = (low + high) / 2, NEGLIGIBLE_CENTRE * (high - low)
    if not 0 < negligible < abs(centre):
        return operand(feature)
    rounded = round(abs(centre), math.ceil(-math.log10(negligible)))
    return parse(f"({feature.text}) {'-' if centre > 0 else '+'} {rounded}").text
