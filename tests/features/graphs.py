"""Features through an exported graph."""

import numpy as np

from offline.features.compiled import Features
from offline.model.export import _to_onnx
from offline.model.policy import Policy
from offline.model.runtime import every_position
from tests.markets import EURUSD, market_of, random_bars

ACCOUNT = every_position(0)
OTHER = market_of(random_bars(1500, seed=1, level=130_000), EURUSD.replace(currency_base="GBP"), "GBPUSD")
MARKET = market_of(random_bars(1500), others=[OTHER.history])


class Showing(Policy):
    def __init__(self, features):
        super().__init__()
        self.features = features

    def forward(self, bars, account):
        return self.features(bars)[:, None] + 0 * account[None, :, :1].float()


def graph_of(features: Features, bars: np.ndarray) -> bytes:
    """Its output is (decisions, 1, features). It is traced on another number of rows than it is run on."""
    return _to_onnx(Showing(features), bars[: features.window + 5], ACCOUNT)
