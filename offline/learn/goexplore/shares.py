"""Each rule's share of the move that the graph expects of a bar. It needs no torch."""

import base64
import zlib

import numpy as np

from offline.learn.shared.explanation import Expectation
from offline.market.market import Market
from offline.model.exposed import Tensors, read_exposed
from offline.model.folder import Model

SCALES = ["cost_points", "usual_points"]
OF_SETUPS = ["setup_moves"]
OF_EFFECTS = ["forecast", "drivers", "conditions", "emphasis"]


def packed_weights(weights: np.ndarray) -> str:
    """The graph holds only the sum of the effects' weights, so the manifest keeps each one's. Most are zero."""
    return base64.b64encode(zlib.compress(weights.astype("<f4").tobytes())).decode("ascii")


def _unpacked(text: str) -> np.ndarray:
    return np.frombuffer(zlib.decompress(base64.b64decode(text)), "<f4")


def expectation(model: Model, market: Market, bars: np.ndarray) -> Expectation | None:
    """None for a model of the release, whose graph names no tensors."""
    rules = model.manifest.findings.get("rules")
    if rules is None:
        return None
    kinds = {rule["kind"] for rule in rules}
    names = SCALES + OF_SETUPS * ("setup" in kinds) + OF_EFFECTS * bool(kinds - {"setup"})
    weights = {place: _unpacked(rule["weights"]) for place, rule in enumerate(rules) if "weights" in rule}

    def in_points(tensors: Tensors) -> np.ndarray:
        effects = {place: _effect_moves(own, tensors) for place, own in weights.items()}

        def moves(place: int) -> np.ndarray:
            if rules[place]["kind"] == "setup":
                return tensors["setup_moves"][:, rules[place]["column"]]
            return effects[place] if place in effects else tensors["forecast"] - sum(effects.values())

        by_rule = (moves(place) * tensors["usual_points"] for place in range(len(rules)))
        return np.column_stack([tensors["cost_points"], *by_rule])

    points = read_exposed(model, market, bars, names, in_points)
    return Expectation(points[:, 1:], points[:, 0])


def _effect_moves(flat_weights: np.ndarray, tensors: Tensors) -> np.ndarray:
    drivers, conditions = tensors["drivers"], tensors["conditions"]
    weights = flat_weights.reshape(drivers.shape[1], conditions.shape[1])
    rows, columns = weights.nonzero()
    products = drivers[:, rows] * conditions[:, columns]
    return np.einsum("ki,i", products, weights[rows, columns]) * tensors["emphasis"]
