"""The manifest of a new model."""

import hashlib
import math
from importlib.metadata import version

import numpy as np

from offline.core.rules import SPREAD_LIMIT, Rules
from offline.core.settings import CommonSettings, StoredSettings
from offline.history.history import PRACTICE_SERVER
from offline.market import costs
from offline.market.market import Market
from offline.model.folder import Manifest


def described(market: Market, settings: CommonSettings, rules: Rules, graph: bytes) -> Manifest:
    """Of a graph that was trained on `market`, with nothing yet of what it reads."""
    return Manifest(
        symbol=market.symbol,
        timeframe=market.timeframe,
        clock=str(market.clock),
        specification=market.specification,
        settings=StoredSettings.of(settings),
        rules=rules,
        window=0,
        max_spread_points=spread_limit_points(market) if graph else 0,
        graph_hash=hashlib.sha256(graph).hexdigest(),
        data_hash=market.digest(),
        first_trained=market.time(0),
        last_trained=market.time(-1),
        versions={name: version(name) for name in ("mt5-goexplore", "torch", "onnx", "onnxruntime", "numba")},
        practice=market.history.server == PRACTICE_SERVER,
        assumptions=market.assumptions,
    )


def spread_limit_points(market: Market) -> int:
    """From the last tenth of the bars, since spreads change over the years."""
    spread_points = np.maximum(market.spread_points, costs.typical_points(market))
    recent = spread_points[-len(market) // 10 :]
    return math.ceil(SPREAD_LIMIT * recent.mean())
