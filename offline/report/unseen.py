"""A backtest in which the bars that the model was trained on cannot decide the result of the others."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from offline.judge.runs import ModelRun, stitch
from offline.market.market import Market
from offline.model.backtest import backtest, in_sample_warning, rules_on, trained_span
from offline.model.folder import Manifest, Model
from offline.tester.run import Backtest, run_targets

FRESH_START = (
    "The bars from {:%Y-%m-%d %H:%M} on are traded on a fresh account, so that no position or loss limit "
    "carries over between trained and unseen bars."
)


@dataclass(frozen=True)
class PartedBacktest:
    whole: Backtest
    """The `parts`, end to end."""
    parts: tuple[ModelRun, ...]
    unseen: ModelRun | None


def unseen_span(market: Market, manifest: Manifest) -> range:
    """The bars after the training period, which are the better test, or else those before it."""
    seen = trained_span(market, manifest)
    if not seen:
        return range(len(market))
    if seen.stop < len(market):
        return range(seen.stop, len(market))
    return range(seen.start if market.first + seen.start > manifest.window else 0)


def backtest_in_parts(model: Model, market: Market) -> PartedBacktest:
    """The unseen bars get a run of their own, the same whatever other bars come with them."""
    rules, unseen = rules_on(market, model.manifest), unseen_span(market, model.manifest)
    if len(unseen) in (0, len(market)):
        only = ModelRun(market, rules, backtest(model, market), model)
        return PartedBacktest(only.backtest, (only,), only if unseen else None)

    cut = unseen.start or unseen.stop
    early, late = market.slice(0, cut), market.slice(cut)
    only_warms_up = early.stop <= model.manifest.window
    runs = (
        run_targets(early, rules, np.zeros((cut, 2))) if only_warms_up else backtest(model, early),
        backtest(model, late),
    )
    parts = (ModelRun(early, rules, runs[0], model), ModelRun(late, rules, runs[1], model))
    whole = stitch(parts)
    warnings_of_parts = in_sample_warning(model, early) + in_sample_warning(model, late)
    notes = (
        *in_sample_warning(model, market),
        FRESH_START.format(late.time(0)),
        *(note for note in dict.fromkeys(whole.notes) if note not in warnings_of_parts),
    )
    return PartedBacktest(dataclasses.replace(whole, notes=notes), parts, parts[1 if unseen.start else 0])
