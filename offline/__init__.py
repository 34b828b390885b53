"""Everything that needs no terminal. The public names load on first use, since torch and numba are slow to."""

import importlib
from typing import TYPE_CHECKING, Any

import gymnasium

if TYPE_CHECKING:
    from offline.errors import UserError as UserError
    from offline.judge.holdout import train as train
    from offline.judge.walk_forward import validate as validate
    from offline.market.market import Market as Market
    from offline.model.backtest import backtest as backtest
    from offline.model.folder import Model as Model
    from offline.settings import Settings as Settings
    from offline.tester.replay import replay as replay

_HOMES = {
    "Market": "market.market",
    "Model": "model.folder",
    "Settings": "settings",
    "UserError": "errors",
    "backtest": "model.backtest",
    "judge_agent": "environment.judging",
    "replay": "tester.replay",
    "train": "judge.holdout",
    "validate": "judge.walk_forward",
}
__all__ = list(_HOMES)

gymnasium.register(
    "Trading-v0",
    entry_point="offline.environment.single:TradingEnv",
    vector_entry_point="offline.environment.vector:TradingVectorEnv",
)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'offline' has no attribute {name!r}")
    return getattr(importlib.import_module(f"offline.{_HOMES[name]}"), name)
