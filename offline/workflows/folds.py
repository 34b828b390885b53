"""What every walk-forward shares: where its folds lie, and how their runs make one result."""

import dataclasses
import itertools
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np

from offline.core.errors import UserError
from offline.judge.evidence import measure
from offline.judge.runs import ModelRun, on_one_account, stitch, total_profit
from offline.judge.trials import Trial
from offline.judge.verdict import Fold
from offline.market.basket import Markets
from offline.model.folder import Model
from offline.workflows.result import Result

MOST_FOLDS, MOST_SEEDS = 100, 25
TESTED_SHARE = 0.6
REHEARSAL_SHARE = 0.25  # of the first fold's training bars, on which it chooses among varied settings


class Step(NamedTuple):
    """How a fold was trained. `choice` has the varied settings."""

    last_trained: datetime
    choice: dict[str, Any]


def require_counts(folds: int, seeds: int) -> None:
    for name, count, most in (("folds", folds, MOST_FOLDS), ("seeds", seeds, MOST_SEEDS)):
        if not 1 <= count <= most:
            raise UserError(f"--{name} must be from 1 to {most}, not {count}.")


def fold_spans(first: int, stop: int, folds: int, rehearsals: int, purged_bars: int) -> list[range]:
    """The bars that each fold tests, after those of the rehearsal if there is one."""
    edges = [first + (stop - first) * fold // folds for fold in range(folds + 1)]
    edges = [first - round(first * REHEARSAL_SHARE)] * rehearsals + edges
    spans = [range(*pair) for pair in itertools.pairwise(edges)]
    if edges[0] <= purged_bars or not all(spans):
        raise UserError(
            f"Too few bars for {folds} folds: {stop:,}, of which {first:,} come before the first. "
            "Sync more history, or change --folds or --test-from."
        )
    return spans


def judged_folds(
    model: Model,
    held_out: Markets,
    steps: Sequence[Step],
    by_seed: Sequence[Sequence[ModelRun]],
    seeds: Sequence[int] | None,
) -> Result:
    """The median seed's runs on one account, as one trial that no ledger has counted yet.

    `by_seed` has a run for each step. `seeds` is None for what uses no chance.
    """
    # A target must not choose the seed, or turn one that loses into one that gains.
    accounts = [on_one_account([part.without_target for part in each]) for each in by_seed]
    profits = [total_profit(each) for each in accounts]
    middle = np.argsort(profits, kind="stable")[(len(by_seed) - 1) // 2]
    median, unlimited = accounts[middle], [part.unlimited for part in by_seed[middle]]
    if by_seed[middle][0].rules.profit_target_percent:
        median = on_one_account(by_seed[middle])
    stitched, free = stitch(median, held_out), stitch(unlimited, held_out)
    judgement = dataclasses.replace(
        measure(held_out, stitched, median, unlimited, accounts[middle]),
        folds=tuple(_fold(step, run) for step, run in zip(steps, median, strict=True)),
        seed_profits=dict(zip(seeds, profits, strict=True)) if seeds else {},
    )
    trials = (Trial.of(held_out, free),)
    return Result(model, judgement, held_out, stitched, trials, runs=tuple(median), unlimited=free)


def _fold(step: Step, run: ModelRun) -> Fold:
    statistics = run.backtest.statistics
    return Fold(
        last_trained=step.last_trained,
        first_tested=run.market.time(0),
        last_tested=run.market.time(-1),
        net_profit=statistics["net_profit"],
        trades=statistics["trades"],
        choice=step.choice,
    )
