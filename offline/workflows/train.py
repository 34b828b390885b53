"""Train on earlier bars and judge on later ones."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from offline.core.errors import UserError
from offline.core.progress import Progress, silent
from offline.core.settings import CommonSettings
from offline.judge import ledger as ledgers
from offline.judge import split
from offline.judge.evidence import measure
from offline.judge.runs import ModelRun
from offline.judge.trials import Trial
from offline.learn.shared.fit import fit
from offline.learn.shared.settings import Settings, usable
from offline.market.basket import Markets, as_markets
from offline.market.graph_input import context_gaps
from offline.market.market import Market
from offline.market.period import Moment
from offline.model.backtest import trained_span
from offline.model.folder import Model, json_values
from offline.workflows.orders import require_possible_orders
from offline.workflows.result import Result
from offline.workflows.run_file import Recipe

HELD_OUT_SHARE = 0.2


def train(
    market: Markets | Sequence[Market],
    settings: CommonSettings | None = None,
    test_from: Moment = None,
    *,
    ledger: Path | str | None = None,
    progress: Progress = silent,
) -> Result:
    """Hold out the bars from `test_from` on, or the last fifth; learn from the rest; give a verdict.

    Several markets, as a `Basket` or a list, make one portfolio. The trials are counted in the user's ledger, or in
    one of its own in the folder `ledger`.
    """
    market, settings = as_markets(market), usable(settings)
    ancestor = split.ancestor_of(settings)
    first = split.first_held_out(market, test_from, HELD_OUT_SHARE, ancestor)
    if first < 1:
        raise UserError(f"Too few bars to train on: {len(market)}. Sync more history or widen the dates.")
    symbols, left_out = split.testable(market, first, first)
    training, held_out = (split.only(part, symbols) for part in (market.slice(0, first), market.slice(first)))
    market = split.only(market, symbols)
    ledger_folder = Path(ledger).resolve() if ledger else None
    ledgers.require_usable(ledger_folder)
    require_possible_orders(market, settings)
    gaps = all_context_gaps(training, settings.watched)
    all_context_gaps(held_out, settings.watched)

    model = fit(training, settings, progress, held_out)
    progress("Testing on held-out bars", 0, 1)
    result = judged(model.amended(assumptions=market.assumptions), held_out)
    result = result.noting([*left_out, *gaps])
    progress("Testing on held-out bars", 1, 1)

    if typed := settings.as_typed():
        result = result.beside(judged(fit(training, typed), held_out))
    if ancestor:
        plain = settings.replace(init=None, freeze_layers=0)
        scratch = fit(training, plain, lambda stage, *work: progress(f"From scratch. {stage}", *work))
        tested = ModelRun.tested(scratch, held_out)
        figures = tested.backtest.statistics
        judgement = dataclasses.replace(
            result.judgement,
            seen_bars=len(trained_span(held_out, ancestor)),
            scratch_profit=figures["net_profit"],
            scratch_sharpe_ratio=figures["our_sharpe_ratio"],
        )
        trials = (*result.trials, Trial.of(held_out, tested.unlimited.backtest))
        model = split.inherit(result.model, ancestor)
        result = dataclasses.replace(result, model=model, judgement=judgement, trials=trials)
    recipe = recipe_of("train", market, settings, test_from)
    return dataclasses.replace(result, ledger_folder=ledger_folder, recipe=recipe).counted()


def recipe_of(command: str, market: Markets, settings: Settings, test_from: Moment, **more: Any) -> Recipe:
    values = {
        "command": command,
        "first_bar": market.time(0),
        "test_from": None if test_from is None else pd.Timestamp(test_from).to_pydatetime(),
        "settings": settings.model_dump(mode="json", include=set(settings.given())),
    }
    return Recipe.checked(values | json_values(more), "the run's options")


def all_context_gaps(markets: Markets, context: Sequence[str]) -> list[str]:
    """No symbol is its own context."""
    return [
        gap
        for market in markets.markets
        for gap in context_gaps(market, [symbol for symbol in context if symbol != market.symbol])
    ]


def judged(model: Model, held_out: Markets) -> Result:
    """`model` tested and measured on `held_out`, as one trial that no ledger has counted yet."""
    return judged_run(model, ModelRun.tested(model, held_out))


def judged_run(model: Model, tested: ModelRun) -> Result:
    held_out = tested.market
    judgement = measure(held_out, tested.backtest, [tested])
    model = model.amended(first_tested=held_out.time(0), last_tested=held_out.time(-1))
    trials = (Trial.of(held_out, tested.unlimited.backtest),)
    return Result(
        model,
        judgement,
        held_out,
        tested.backtest,
        trials,
        runs=(tested,),
        unlimited=tested.unlimited.backtest,
    )
