"""Everything that needs no terminal. The public names load on first use, since torch and numba are slow to."""

import importlib
from typing import TYPE_CHECKING, Any

import gymnasium

if TYPE_CHECKING:
    from offline.core.errors import UserError as UserError
    from offline.learn.shared.settings import Settings as Settings
    from offline.market.basket import Basket as Basket
    from offline.market.market import Market as Market
    from offline.model.backtest import backtest as backtest
    from offline.model.folder import Model as Model
    from offline.model.resizing import resized as resized
    from offline.tester.replay import replay as replay
    from offline.workflows.agent import judge_agent as judge_agent
    from offline.workflows.agent_folds import validate_agent as validate_agent
    from offline.workflows.check import check as check
    from offline.workflows.explain import explain as explain
    from offline.workflows.positions import judge_positions as judge_positions
    from offline.workflows.result import Result as Result
    from offline.workflows.runs import runs as runs
    from offline.workflows.train import train as train
    from offline.workflows.validate import validate as validate

_HOMES = {
    "Basket": "market.basket",
    "Market": "market.market",
    "Model": "model.folder",
    "Result": "workflows.result",
    "Settings": "learn.shared.settings",
    "UserError": "core.errors",
    "backtest": "model.backtest",
    "check": "workflows.check",
    "explain": "workflows.explain",
    "judge_agent": "workflows.agent",
    "judge_positions": "workflows.positions",
    "replay": "tester.replay",
    "resized": "model.resizing",
    "runs": "workflows.runs",
    "train": "workflows.train",
    "validate": "workflows.validate",
    "validate_agent": "workflows.agent_folds",
}
__all__ = list(_HOMES)

gymnasium.register(
    "Trading-v0",
    entry_point="offline.environment.single:TradingEnv",
    vector_entry_point="offline.environment.vector:TradingVectorEnv",
)


def __dir__() -> list[str]:
    return sorted(__all__)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'offline' has no attribute {name!r}")
    return getattr(importlib.import_module(f"offline.{_HOMES[name]}"), name)
