"""A model's exported graph, run in the replica."""

import dataclasses
import math
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd

from offline.core.errors import UserError
from offline.core.rules import Rules
from offline.history.catalogue import instrument
from offline.market.graph_input import context_gaps, graph_bars
from offline.market.market import Market
from offline.model.folder import Manifest, Model
from offline.model.runtime import decide, every_position
from offline.tester.recording import HOLD
from offline.tester.replay import core_count
from offline.tester.run import Backtest, Run

CHUNK_BARS = 2048


def backtest(
    model: Model, market: Market, rules: Rules | None = None, *, peak_equity: float = 0.0
) -> Backtest:
    """Trade `market` under the model's rules, or `rules`. Bars without a full window before them wait.

    `peak_equity` is that of an account which has traded before; the drawdown limit counts from it.
    """
    manifest, window = model.manifest, model.manifest.window
    _require_same_market(manifest, market)
    gaps = context_gaps(market, manifest.context)
    bars = graph_bars(market, window, manifest.context)
    decided = len(bars) - window + 1
    if decided < 1:
        raise UserError(
            f"The model needs {window} bars before its first decision, and there are {len(bars)}."
        )
    rules, session = rules or rules_on(market, manifest), model.session
    account = every_position(rules.max_units)
    starts = () if manifest.reads_account else range(0, decided, CHUNK_BARS)
    with ThreadPoolExecutor(core_count()) as pool:
        # The graph runs while the replica's kernels load.
        tables = pool.map(
            lambda row: decide(session, bars[row : row + CHUNK_BARS + window - 1], account), starts
        )
        run = Run(market, rules, peak_equity)
        run.play(np.tile([HOLD, HOLD, 0], (len(market) - decided, 1, 1)))
        for decisions in tables:
            run.play(decisions)
    if manifest.reads_account:
        for row in range(decided):
            run.play(decide(session, bars[row : row + window], run.state()))
    result = run.result()
    notes = (*in_sample_warning(model, market), *gaps, *_differences(manifest, market, rules), *result.notes)
    return dataclasses.replace(result, notes=notes)


def rules_on(market: Market, manifest: Manifest) -> Rules:
    """The model's rules, on the account of `market` where that is known and the settings chose no other."""
    given, chosen = market.specification, manifest.settings
    # As the EA does, keep the spread limit's worth on a feed with other digits.
    spread_limit = manifest.max_spread_points * 10.0 ** (given.digits - manifest.specification.digits)
    changes: dict[str, Any] = {"max_spread_points": math.ceil(spread_limit - 1e-6)}
    choices = {
        "leverage": chosen.leverage,
        "netting": chosen.account,
        "slippage_points": chosen.slippage_points,
    }
    for name, choice in choices.items():
        known = name not in given.assumed
        differs = getattr(given, name) != getattr(manifest.specification, name)
        if choice is None and known and differs:
            changes[name] = getattr(given, name)
    return manifest.rules.replace(**changes)


def _same_name(manifest: Manifest, market: Market) -> bool:
    return instrument(manifest.symbol).name.casefold() == instrument(market.symbol).name.casefold()


def _differences(manifest: Manifest, market: Market, rules: Rules) -> list[str]:
    trained, given = manifest.specification, market.specification
    said = []
    if not _same_name(manifest, market):
        said.append(
            f"The model was trained on {manifest.symbol}. {market.symbol} is taken for the same market."
        )
    if changes := [
        f"{name} is {getattr(given, name)}, not {getattr(trained, name)}"
        for name in ("contract_size", "deposit_currency")
        if getattr(given, name) != getattr(trained, name)
    ]:
        said.append(f"Amounts are not comparable with the model's own test: {'; '.join(changes)}.")
    if rules.lot < given.volume_min - 1e-9:
        said.append(
            f"The model's unit of {rules.lot:g} lots is below this broker's smallest order, {given.volume_min:g}. "
            "These deals could not have been made there."
        )
    return said


def _require_same_market(manifest: Manifest, market: Market) -> None:
    if market.timeframe != manifest.timeframe:
        raise UserError(
            f"The model trades {manifest.timeframe} bars and these are {market.timeframe}. Sync "
            f"--timeframe {manifest.timeframe}, or train a new model with --init."
        )
    # Brokers differ on the base currency of gold, an index or a coin, so a built-in name says more.
    known = [instrument(symbol) for symbol in (manifest.symbol, market.symbol)]
    kinds = {(each.kind, each.base, each.quote) for each in known}
    currencies = {
        (each.currency_base, each.currency_profit) for each in (manifest.specification, market.specification)
    }
    built_in = all(each.kind != "stock" for each in known)
    if len(kinds if built_in else currencies) > 1:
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


def in_sample_warning(model: Model, market: Market) -> list[str]:
    if not (seen := len(trained_span(market, model.manifest))):
        return []
    return [
        f"IN SAMPLE: the model was trained on {seen:,} of these {len(market):,} bars (up to "
        f"{model.manifest.last_trained}). Profit on those says nothing about what it will earn."
    ]
