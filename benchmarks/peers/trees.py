"""XGBoost. Its settings, rounds, entry threshold and hold are chosen on the last quarter of the training bars."""

import functools
import itertools
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xgboost

from benchmarks.peers.table import HOLDS, Table, held_sides, trade_with

FIXED = {
    "learning_rate": 0.03,
    "max_bin": 32,
    "subsample": 0.7,
    "colsample_bynode": 0.3,
    "reg_lambda": 200,
    "base_score": 0,
    "nthread": 1,
}
SHAPES = (
    {"max_depth": 7, "min_child_weight": 200},
    {"max_depth": 5, "min_child_weight": 400},
    {
        "grow_policy": "lossguide",
        "max_depth": 0,
        "max_leaves": 10,
        "reg_lambda": 2000,
        "colsample_bynode": 0.6,
    },
    {"max_depth": 7, "min_child_weight": 800, "reg_lambda": 3000},
)
BARS_AHEAD = (2, 1, 3)
"""How many bars' moves are forecast. Each is tried with each shape, for as long as the time allows."""
MOST_ROUNDS, PATIENCE = 400, 25
ENTRY_SHARES = (0.005, 0.01, 0.02, 0.04, 0.08, 0.16)
TUNING_SHARE = 0.9
"""Of the time. The rest is for fitting the chosen settings to all the training bars."""
LEAST_T = 1.0


class Choice(NamedTuple):
    t: float
    ahead: int
    parameters: dict[str, Any]
    rounds: int
    entry_share: float
    hold: int


class Deadline(xgboost.callback.TrainingCallback):
    def __init__(self, seconds: float) -> None:
        self.end = time.process_time() + seconds

    def passed(self) -> bool:
        return time.process_time() > self.end

    def after_iteration(self, *_: object, **__: object) -> bool:
        return self.passed()


def trade(bars: Path, split: str, seed: int, seconds: float, equity: Path) -> None:
    trade_with(functools.partial(_learn, seed=seed, seconds=seconds), bars, split, equity)


def _learn(table: Table, unseen: pd.DataFrame, seed: int, seconds: float) -> np.ndarray:
    deadline = Deadline(seconds)
    best = _tune(table, seed, Deadline(TUNING_SHARE * seconds))
    if best.t < LEAST_T:
        return np.zeros(len(unseen) // 2)
    trees = xgboost.train(best.parameters, _matrix(table, best.ahead), best.rounds, callbacks=[deadline])
    threshold = np.quantile(trees.inplace_predict(table.features.to_numpy()), 1 - best.entry_share)
    return held_sides(trees.inplace_predict(unseen.to_numpy()) > threshold, best.hold)


def _tune(table: Table, seed: int, deadline: Deadline) -> Choice:
    cut = table.bar_count * 3 // 4
    early, late = table.part(slice(cut)), table.part(slice(cut, None))
    choices = []
    matrices = {ahead: (_matrix(early, ahead), _matrix(late, ahead)) for ahead in BARS_AHEAD}
    for shape, ahead in itertools.product(SHAPES, BARS_AHEAD):
        fitted, checked = matrices[ahead]
        parameters = FIXED | shape | {"seed": seed}
        trees = xgboost.train(
            parameters,
            fitted,
            MOST_ROUNDS,
            evals=[(checked, "late")],
            early_stopping_rounds=PATIENCE,
            callbacks=[deadline],
            verbose_eval=False,
        )
        rounds = int(trees.attr("best_iteration") or 0) + 1
        forecasts = trees[:rounds].inplace_predict(late.features.to_numpy())
        for share, hold in itertools.product(ENTRY_SHARES, HOLDS):
            sides = held_sides(forecasts > np.quantile(forecasts, 1 - share), hold)
            choices.append(Choice(_t_after_costs(sides, late), ahead, parameters, rounds, share, hold))
        if deadline.passed():
            break
    return max(choices, key=lambda choice: choice.t)


def _matrix(table: Table, ahead: int) -> xgboost.DMatrix:
    moves = pd.DataFrame(table.moves.reshape(2, -1).T)
    coming = moves[::-1].rolling(ahead, min_periods=1).sum()[::-1].to_numpy().T.ravel()
    return xgboost.DMatrix(table.features.to_numpy(), coming, weight=table.weights, nthread=1)


def _t_after_costs(sides: np.ndarray, table: Table) -> float:
    moves, costs, weights = (each[: table.bar_count] for each in (table.moves, table.costs, table.weights))
    opens = (sides != 0) & (np.diff(sides, prepend=0) != 0)
    profits = weights * (sides * moves - opens * costs)
    return profits.sum() / np.linalg.norm(profits) if profits.any() else 0.0
