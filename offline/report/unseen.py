"""A backtest in which the bars that the model was trained on cannot decide the result of the others."""

import dataclasses
from dataclasses import dataclass

from offline.judge.runs import ModelRun, staying_flat, stitch
from offline.market.basket import Markets
from offline.model.backtest import all_rules_on, in_sample_warning, trained_span
from offline.model.folder import Manifest, Model
from offline.tester.run import Backtest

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


def unseen_span(market: Markets, manifest: Manifest) -> range:
    """The bars after the training period, which are the better test, or else those before it."""
    seen = trained_span(market, manifest)
    if not seen:
        return range(len(market))
    if seen.stop < len(market):
        return range(seen.stop, len(market))
    return range(0 if _only_warms_up(market.slice(0, seen.start), manifest) else seen.start)


def _only_warms_up(markets: Markets, manifest: Manifest) -> bool:
    return all(market.stop <= manifest.window for market in markets.markets)


def backtest_in_parts(model: Model, market: Markets) -> PartedBacktest:
    """The unseen bars get a run of their own, the same whatever other bars come with them."""
    unseen = unseen_span(market, model.manifest)
    if len(unseen) in (0, len(market)):
        only = ModelRun.tested(model, market)
        return PartedBacktest(only.backtest, (only,), only if unseen else None)

    cut = unseen.start or unseen.stop
    early, late = market.slice(0, cut), market.slice(cut)
    if _only_warms_up(early, model.manifest):
        rules = all_rules_on(early, model)
        first = ModelRun.of(early, rules, staying_flat(early, rules), model)
    else:
        first = ModelRun.tested(model, early)
    parts = first, ModelRun.tested(model, late)
    whole = stitch(parts, market)
    warnings_of_parts = in_sample_warning(model, early) + in_sample_warning(model, late)
    notes = (
        *in_sample_warning(model, market),
        FRESH_START.format(late.time(0)),
        *(note for note in dict.fromkeys(whole.notes) if note not in warnings_of_parts),
    )
    return PartedBacktest(dataclasses.replace(whole, notes=notes), parts, parts[1 if unseen.start else 0])
