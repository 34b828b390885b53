"""A model's exported graph, run in the replica."""

import dataclasses
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from offline.errors import UserError
from offline.market.market import Market
from offline.model.folder import Model
from offline.model.runtime import decide, every_position
from offline.tester.replay import core_count
from offline.tester.rules import Rules
from offline.tester.run import HOLD, Backtest, Run

CHUNK_BARS = 2048


def backtest(model: Model, market: Market, rules: Rules | None = None) -> Backtest:
    """Trade `market` under the model's rules, or `rules`. Bars without a full window before them wait."""
    manifest, window = model.manifest, model.manifest.window
    _require_same_market(model, market)
    bars = market.graph_bars(window, manifest.context)
    decided = len(bars) - window + 1
    if decided < 1:
        raise UserError(
            f"The model needs {window} bars before its first decision, and there are {len(bars)}."
        )
    run, session = Run(market, rules or manifest.rules), model.session
    run.play(np.tile([HOLD, HOLD, 0], (len(market) - decided, 1, 1)))
    if manifest.reads_account:
        for row in range(decided):
            run.play(decide(session, bars[row : row + window], run.state()))
    else:
        account = every_position(run.rules.max_units)
        chunks = (bars[row : row + CHUNK_BARS + window - 1] for row in range(0, decided, CHUNK_BARS))
        with ThreadPoolExecutor(core_count()) as pool:
            for decisions in pool.map(lambda chunk: decide(session, chunk, account), chunks):
                run.play(decisions)
    result = run.result()
    return dataclasses.replace(result, notes=(*_in_sample_warning(model, market), *result.notes))


def _require_same_market(model: Model, market: Market) -> None:
    manifest = model.manifest
    if market.timeframe != manifest.timeframe:
        raise UserError(
            f"The model trades {manifest.timeframe} bars and these are {market.timeframe}. Sync "
            f"--timeframe {manifest.timeframe}, or train a new model with --init."
        )
    trained, given = manifest.specification, market.specification
    if (trained.currency_base, trained.currency_profit) != (given.currency_base, given.currency_profit):
        raise UserError(
            f"The model trades {manifest.symbol} and these bars are {market.symbol}. Name the symbol with "
            "--symbol if the file's name misleads, or train a new model with --init."
        )


def _in_sample_warning(model: Model, market: Market) -> list[str]:
    seen = market.index(model.manifest.last_trained) + (
        model.manifest.last_trained in market.bars["time"].array
    )
    seen -= market.index(model.manifest.first_trained)
    if seen <= 0:
        return []
    return [
        f"IN SAMPLE: the model was trained on {seen:,} of these {len(market):,} bars (up to "
        f"{model.manifest.last_trained}). Profit on those says nothing about what it will earn."
    ]
