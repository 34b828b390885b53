"""A trader's own target positions, tested and judged as a model is."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from offline.core.errors import UserError
from offline.core.rules import Rules, all_day_moves, risk_percent_of
from offline.core.settings import CommonSettings
from offline.judge import ledger as ledgers
from offline.judge.foresight import foresight
from offline.judge.runs import ModelRun
from offline.learn.shared.settings import Settings
from offline.market.basket import Markets, as_markets
from offline.market.market import Market
from offline.market.period import Moment
from offline.model.description import described
from offline.model.folder import NO_GRAPH, Model
from offline.tester.run import run_targets
from offline.workflows.look_ahead import PositionFunction
from offline.workflows.orders import require_possible_orders
from offline.workflows.result import Result
from offline.workflows.targets import by_symbol, shares_at
from offline.workflows.train import judged_run

FIRST_CUTS, FIRST_SECONDS, EDGE_SECONDS = 1000, 10, 120
UNCHECKED = (
    "A Series cannot be checked for look-ahead, beyond a result that betrays it. Pass the function that computes it, "
    "and that is checked."
)


def judge_positions(
    positions: Any,
    market: Markets | Sequence[Market],
    settings: CommonSettings | None = None,
    test_from: Moment = None,
    *,
    checked_bars: int | None = None,
    ledger: Path | str | None = None,
) -> Result:
    """A backtest and a verdict for a Series of positions from -1 to 1, or for a function from bars to one.

    A bar's position may use its close, and is taken at the next open. Several symbols take a DataFrame or a dict.
    A function is checked for look-ahead at `checked_bars` bars; by default at 1,000, and at all before an `edge`,
    as far as time allows. `ledger` is as for `train`.
    """
    markets, settings = as_markets(market), _own_settings(settings)
    ledger_folder = Path(ledger).resolve() if ledger else None
    ledgers.require_usable(ledger_folder)
    if checked_bars is not None and checked_bars < 1:
        raise UserError(f"checked_bars must be at least 1, not {checked_bars}.")
    parts = list(positions.values()) if isinstance(positions, Mapping) else [positions]
    if parts and all(map(callable, parts)):
        tested = markets.between(test_from)
        _require_every_symbol(tested, markets)
        function = PositionFunction(positions, tested)
        function.check(*((checked_bars,) if checked_bars else (FIRST_CUTS, FIRST_SECONDS)))
        result = _judged(tested, function.shares, settings)
        if result.verdict == "edge" and not checked_bars:
            function.check(len(function.cuts), EDGE_SECONDS)
        checks = f"The function showed no look-ahead at {function.checked:,} of {len(function.cuts):,} bars."
    else:
        tested, shares = _given(positions, markets, test_from)
        result, checks = _judged(tested, shares, settings), UNCHECKED
    return dataclasses.replace(result, ledger_folder=ledger_folder).noting([checks, NO_GRAPH]).counted()


def _own_settings(given: CommonSettings | None) -> Settings:
    settings = Settings.of(given)
    common = CommonSettings.model_fields.keys() - {"learner", "preset"}
    if unused := [name for name in settings.given() if name not in common]:
        raise UserError(f"Positions of your own train no learner, so leave out {', '.join(unused)}.")
    return settings


def _given(positions: Any, markets: Markets, test_from: Moment) -> tuple[Markets, list[np.ndarray]]:
    """The bars that follow one with a position, and the positions from the start of each history."""
    is_naive_frame = isinstance(positions, pd.DataFrame) and not getattr(positions.index, "tz", None)
    if is_naive_frame and len({market.clock for market in markets.markets}) > 1:
        raise UserError(
            "The symbols are on different clocks, so one index cannot serve them all. Give it a time zone, or pass "
            "a dict with a Series for each symbol, on its own clock."
        )
    covered, all_shares = [], []
    parts = by_symbol(positions, [market.symbol for market in markets.markets])
    for market, given in zip(markets.markets, parts, strict=True):
        has_times = isinstance(getattr(given, "index", None), pd.DatetimeIndex)
        reach = market.with_earlier_bars(int(has_times))  # the bar before decides the first one
        shares = shares_at(pd.DatetimeIndex(reach.times), market.clock, given, market.symbol)
        known = np.flatnonzero(~np.isnan(shares))
        covered.append(reach.slice(max(known[0], market.first - reach.first), known[-1] + 2))
        all_shares.append(np.append(np.zeros(reach.first), np.nan_to_num(shares)))
    tested = markets.holding(covered).between(test_from)
    _require_every_symbol(tested, markets)
    return tested, all_shares


def _require_every_symbol(tested: Markets, markets: Markets) -> None:
    if lacking := {each.symbol for each in markets.markets} - {each.symbol for each in tested.markets}:
        raise UserError(
            f"{', '.join(sorted(lacking))} has no bars to test. Leave it out, or change test_from."
        )


def _judged(markets: Markets, at_closes: Sequence[np.ndarray], settings: Settings) -> Result:
    """`at_closes` starts with each symbol's history."""
    at_opens = [
        np.append(0.0, shares)[market.first : market.stop]
        for market, shares in zip(markets.markets, at_closes, strict=True)
    ]
    are_whole = all(np.isin(shares, (-1, 0, 1)).all() for shares in at_opens)
    if settings.risk_percent and not are_whole:
        raise UserError(
            "Only positions of -1, 0 and 1 can be sized by risk. Give max_position for shares of one."
        )
    sized = settings if are_whole else settings.replace(risk_percent=0.0)
    require_possible_orders(markets, sized)
    model = Model.of([_member(market, markets, sized) for market in markets.markets])
    rules = [member.manifest.rules for member in model.members]
    net_units = [np.rint(shares * own.max_units) for shares, own in zip(at_opens, rules, strict=True)]
    targets = (np.column_stack([net, -net]).clip(min=0) for net in net_units)
    run = ModelRun.of(markets, rules, run_targets(markets, rules, *targets))
    result = judged_run(model, run)
    for market, shares, free in zip(markets.markets, at_opens, run.unlimited.backtest.parts, strict=True):
        if sign := foresight(market, shares, free):
            judgement = dataclasses.replace(result.judgement, foresight=f"in {market.symbol} {sign}")
            return dataclasses.replace(result, judgement=judgement)
    return result


def _member(market: Market, markets: Markets, settings: Settings) -> Model:
    """A model without a graph, trained on nothing. Only a lifetime or a stop that was asked for closes a position."""
    rules = Rules.resolve(settings.replace(risk_percent=None), market.specification, market.timeframe)
    if "lifetime_bars" not in settings.model_fields_set:
        rules = rules.replace(lifetime_bars=len(market))
    if settings.stop_loss_percent is None:
        rules = rules.replace(stop_loss_percent=0.0)
    if risk_percent := risk_percent_of(settings):  # nothing may be measured on tested bars
        count = len(markets.markets)
        all_day = all_day_moves(market.bar_seconds) * math.sqrt(count)
        rules = rules.replace(risk_percent=risk_percent, risk_moves=all_day, risk_positions=count)
    before = markets.time(0) - timedelta(seconds=market.bar_seconds)
    manifest = described(market, settings, rules, b"").replace(
        first_trained=before, last_trained=before, assumptions=markets.assumptions
    )
    return Model(manifest.replace(settings=manifest.settings.replace(learner="")), b"", ())
