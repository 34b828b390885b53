"""An agent of the user's own, walked forward."""

import dataclasses
import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from offline.core.errors import UserError
from offline.core.progress import Progress, silent
from offline.judge import ledger as ledgers
from offline.judge import split
from offline.judge.runs import ModelRun
from offline.market.basket import Markets, as_markets
from offline.market.market import Market
from offline.market.period import Moment
from offline.workflows import FOLDS, SEEDS
from offline.workflows.agent import ExportedAgent, exported_agent, shared_dates, unusual_hours
from offline.workflows.folds import TESTED_SHARE, Step, fold_spans, judged_folds, require_counts
from offline.workflows.result import Result

Learn = Callable[[Markets, int], tuple[Any, Any]]
CONTRACT = (
    "learn(bars, seed) must train an agent in an environment made with data=bars, and return (agent, env)."
)


def validate_agent(
    learn: Learn,
    market: Markets | Sequence[Market],
    test_from: Moment = None,
    *,
    folds: int = FOLDS,
    seeds: int = SEEDS,
    ledger: Path | str | None = None,
    progress: Progress = silent,
) -> Result:
    """As `validate`, with `learn(bars, seed)` for a learner. It returns an agent and its env."""
    market = shared_dates(as_markets(market))
    _require_function(learn)
    require_counts(folds, seeds)
    ledger_folder = Path(ledger).resolve() if ledger else None
    ledgers.require_usable(ledger_folder)
    first = split.first_held_out(market, test_from, TESTED_SHARE, None)
    # An episode ends with its bars, so nothing that is learned reaches into the test.
    spans = fold_spans(first, len(market), folds, rehearsals=0, purged_bars=0)

    by_seed: list[list[ModelRun]] = [[] for _ in range(seeds)]
    steps, tests = [], []
    # In order of time, so that a function may go on training one network.
    for fold, span in enumerate(spans):
        earlier, later = market.slice(0, span.start), market.slice(span.start, span.stop)
        for seed, runs in enumerate(by_seed):
            progress("Folds", fold * seeds + seed, folds * seeds + 1)
            agent = _trained(learn, earlier, seed)
            runs.append(ModelRun.tested(agent.model, later))
        steps.append(Step(earlier.time(-1), {}))
        tests.append((agent, later))
    model = _trained(learn, market, 0).model
    progress("Folds", folds * seeds + 1, folds * seeds + 1)

    result = judged_folds(model, market.slice(first), steps, by_seed, range(seeds))
    return dataclasses.replace(result, ledger_folder=ledger_folder).noting(unusual_hours(tests)).counted()


def _require_function(learn: Any) -> None:
    try:
        inspect.signature(learn).bind("bars", "seed")
    except (TypeError, ValueError) as error:
        raise UserError(f"{CONTRACT} This {type(learn).__name__} does not take those arguments.") from error


def _trained(learn: Learn, bars: Markets, seed: int) -> ExportedAgent:
    answer = learn(bars, seed)
    if not isinstance(answer, tuple | list) or len(answer) != 2:
        raise UserError(f"{CONTRACT} It returned {type(answer).__name__}.")
    agent = exported_agent(*answer)
    if split.symbols_of(agent.training) != split.symbols_of(bars):
        raise UserError(
            f"{CONTRACT} The bars are {bars.symbol}, and its environment has {agent.training.symbol}."
        )
    if agent.training.seconds[-1] > bars.seconds[-1]:
        raise UserError(
            f"{CONTRACT} The bars end at {bars.time(-1)}, and its environment goes on to {agent.training.time(-1)}, "
            "into those that it is tested on."
        )
    return agent
