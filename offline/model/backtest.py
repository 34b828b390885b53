"""A model's exported graph, run in the replica."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from offline.core.errors import UserError
from offline.core.rules import Rules
from offline.history.catalogue import instrument
from offline.market.basket import Markets, as_markets
from offline.market.graph_input import context_gaps
from offline.market.market import Market
from offline.model.folder import Manifest, Model
from offline.model.peers import peer_gaps
from offline.model.playing import Graph, play
from offline.tester.run import Backtest


def backtest(
    model: Model,
    market: Markets | Sequence[Market],
    rules: Rules | Sequence[Rules] | None = None,
    *,
    peak_equity: float = 0.0,
) -> Backtest:
    """Trade `market` under the model's rules, or `rules`. Bars without a full window before them wait.

    A portfolio takes a `Basket` or a list of markets. `peak_equity` is that of an account which has traded
    before; the drawdown limit counts from it.
    """
    markets = market if isinstance(market, Markets) else as_markets(market)
    pairs = list(zip(markets.markets, members_on(model, markets), strict=True))
    if rules is None:
        rules = [rules_on(each, member.manifest) for each, member in pairs]
    rules = [rules] * len(pairs) if isinstance(rules, Rules) else rules
    gaps = [gap for each, member in pairs for gap in context_gaps(each, member.manifest.context)]
    graphs = []
    for (each, member), own in zip(pairs, rules, strict=True):
        peers = _peers_of(member.manifest, pairs)
        gaps += peer_gaps(each, list(peers.values()))
        graphs.append(Graph(member, each, own, peers))
    if not any(graph.decided_bars for graph in graphs):
        raise UserError(
            f"The model needs {graphs[0].window} bars before its first decision, and there are {len(graphs[0].bars)}."
        )
    result = play(graphs, markets, rules, peak_equity)
    differences = (
        note
        for (each, member), own in zip(pairs, rules, strict=True)
        for note in _differences(member.manifest, each, own)
    )
    absent = _absent_symbols(model, markets)
    notes = (*in_sample_warning(model, markets), *absent, *gaps, *differences, *result.notes)
    return dataclasses.replace(result, notes=tuple(dict.fromkeys(notes)))


def members_on(model: Model, markets: Markets) -> list[Model]:
    """The member that trades each market. A portfolio can be tested on some of its symbols."""
    if len(model.members) == len(markets.markets) == 1:
        members = [model]
    else:
        members = [_member_named(model, market) for market in markets.markets]
    for member, market in zip(members, markets.markets, strict=True):
        _require_same_market(member.manifest, market)
    return members


def _absent_symbols(model: Model, markets: Markets) -> list[str]:
    tested = {member.manifest.symbol for member in members_on(model, markets)}
    if not (absent := [each.manifest.symbol for each in model.members if each.manifest.symbol not in tested]):
        return []
    return [
        f"The model also trades {', '.join(absent)}, of which this test has no bars from {markets.time(0):%Y-%m-%d} "
        f"to {markets.time(-1):%Y-%m-%d}. The other symbols keep the size that they have in the whole portfolio."
    ]


def _peers_of(manifest: Manifest, pairs: Sequence[tuple[Market, Model]]) -> dict[int, Market]:
    places = {member.manifest.symbol: place for place, (_, member) in enumerate(pairs)}
    if missing := [symbol for symbol in manifest.peers if symbol not in places]:
        raise UserError(
            f"This agent decides on all its symbols together, and there are no bars of {', '.join(missing)}. "
            f"Give {', '.join(manifest.symbols)}, on dates that all of them have."
        )
    return {places[symbol]: pairs[places[symbol]][0] for symbol in manifest.peers}


def _member_named(model: Model, market: Market) -> Model:
    for member in model.members:
        if _same_name(member.manifest, market):
            return member
    raise UserError(
        f"The model trades {', '.join(model.manifest.symbols)}, and these bars are {market.symbol}. "
        "Name its symbols with --symbol, or train a new model."
    )


def all_rules_on(markets: Markets, model: Model) -> list[Rules]:
    return [
        rules_on(market, member.manifest)
        for market, member in zip(markets.markets, members_on(model, markets), strict=True)
    ]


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
    least_order = rules.lot * (rules.max_units if rules.risk_moves else 1)
    if not rules.risk_percent and least_order < given.volume_min - 1e-9:
        said.append(
            f"The model's order of {least_order:g} lots is below this broker's smallest order, {given.volume_min:g}. "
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


def trained_span(market: Markets, manifest: Manifest | None) -> range:
    """The bars within a model's training period. Dates alone decide, since symbols move together."""
    if manifest is None:
        return range(0)
    last = pd.Timestamp(manifest.last_trained).to_datetime64()
    return range(market.index(manifest.first_trained), int(np.searchsorted(market.times, last, side="right")))


def in_sample_warning(model: Model, market: Markets) -> list[str]:
    if not (seen := len(trained_span(market, model.manifest))):
        return []
    return [
        f"IN SAMPLE: the model was trained on {seen:,} of these {len(market):,} bars (up to "
        f"{model.manifest.last_trained}). Profit on those says nothing about what it will earn."
    ]
