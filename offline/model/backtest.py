"""A model's exported graph, run in the replica."""

import dataclasses
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd

from offline.errors import UserError
from offline.market.market import Market
from offline.model.folder import Manifest, Model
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
    rules, session = rules or manifest.rules, model.session
    account = every_position(rules.max_units)
    starts = () if manifest.reads_account else range(0, decided, CHUNK_BARS)
    with ThreadPoolExecutor(core_count()) as pool:
        # The graph runs while the replica's kernels load.
        tables = pool.map(
            lambda row: decide(session, bars[row : row + CHUNK_BARS + window - 1], account), starts
        )
        run = Run(market, rules)
        run.play(np.tile([HOLD, HOLD, 0], (len(market) - decided, 1, 1)))
        for decisions in tables:
            run.play(decisions)
    for row in range(decided if manifest.reads_account else 0):
        run.play(decide(session, bars[row : row + window], run.state()))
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


def trained_span(market: Market, manifest: Manifest | None) -> range:
    """The bars within a model's training period. Dates alone decide, since symbols move together."""
    if manifest is None:
        return range(0)
    last = pd.Timestamp(manifest.last_trained).to_datetime64()
    return range(market.index(manifest.first_trained), int(np.searchsorted(market.times, last, side="right")))


def _in_sample_warning(model: Model, market: Market) -> list[str]:
    if not (seen := len(trained_span(market, model.manifest))):
        return []
    return [
        f"IN SAMPLE: the model was trained on {seen:,} of these {len(market):,} bars (up to "
        f"{model.manifest.last_trained}). Profit on those says nothing about what it will earn."
    ]
