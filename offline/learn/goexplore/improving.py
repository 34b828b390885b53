"""The default learner, given a trader's rule. What it gives is a rule too, so the model trades just what is printed."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch

from offline.core.errors import UserError
from offline.core.progress import Progress
from offline.explore.setups import families
from offline.explore.setups.exits import RuleExits
from offline.explore.setups.moments import Moments
from offline.explore.setups.outcomes import Outcomes
from offline.explore.setups.peers import Searched
from offline.explore.setups.seeded import Improvement, SeededSearch, Version
from offline.explore.setups.setup import LONG, SHORT, SIDES
from offline.explore.setups.text import clauses_of
from offline.explore.setups.tuning import Sides, Tuner, joined, parts_of
from offline.features.compiled import Features
from offline.features.function import LONGEST_WINDOW
from offline.features.market_state import window_with
from offline.features.rule import Rule
from offline.learn.goexplore import GoExploreSettings
from offline.learn.goexplore.moves import most_searched, outcomes_of
from offline.learn.goexplore.watching import what_each_watches
from offline.learn.rule import policy as rule_policy
from offline.learn.rule.search import Edit, Search
from offline.learn.shared.estimates import Estimates
from offline.learn.shared.experience import experience, training_rules
from offline.learn.shared.seedless import seedless
from offline.market.graph_input import graph_bars
from offline.market.market import Market
from offline.model.policy import Policy
from offline.tester.replay import core_count

NAMES = {LONG: "long", SHORT: "short"}


def improve(markets: Sequence[Market], settings: GoExploreSettings, progress: Progress) -> list[Policy]:
    rule = settings.rule()
    for market in markets:
        rule_policy.features_of([rule], market)  # it refuses too few bars
    improvement, symbols = seedless(lambda: _search(markets, rule, settings, progress))
    return [
        _policy(market, symbol, place, improvement, settings, progress)
        for place, (market, symbol) in enumerate(zip(markets, symbols, strict=True))
    ]


def _sides(rule: Rule) -> Sides:
    return {side: parts_of(each) for side, each in zip(SIDES, (rule.long, rule.short), strict=True) if each}


def _search(
    markets: Sequence[Market], rule: Rule, settings: GoExploreSettings, progress: Progress
) -> tuple[Improvement, list[Searched]]:
    window, most = window_with(settings.feature, families.WINDOW), most_searched(len(markets))
    parts = [_outcomes(market, window, settings) for market in markets]
    latest = [market.slice(-min(most, len(own.moves))) for market, own in zip(markets, parts, strict=True)]
    moments = Moments([market.seconds for market in latest], markets[0].bar_seconds)

    # The longest edit and the longest hold must fit in a window together.
    typed_window = max(each.window for each in rule.conditions)
    room = LONGEST_WINDOW - (rule.window(markets[0].bar_seconds) - typed_window - rule.hold_bars)
    exits = RuleExits(rule.hold_bars, room - max(typed_window, window))
    tuner = Tuner(latest, rule.context, room - max(exits.holds))
    with ThreadPoolExecutor(core_count()) as pool:
        watched = what_each_watches(markets, settings.context, settings.feature, pool)
        symbols = [
            Searched(market, graph_bars(part, window, own.context), own.context, own.families, window)
            for market, part, own in zip(markets, latest, watched, strict=True)
        ]
        search = SeededSearch(symbols, _sides(rule), tuner, exits, progress, pool)
        return search.run(Outcomes.joined(parts, moments)), symbols


def _outcomes(market: Market, window: int, settings: GoExploreSettings) -> Outcomes:
    steps = experience(market, training_rules(settings, market), window)
    chart = Features(market, []).chart(torch.from_numpy(graph_bars(market, window)))
    return outcomes_of(market, steps, Estimates.on(chart, window))


def _policy(
    market: Market,
    symbol: Searched,
    place: int,
    improvement: Improvement,
    settings: GoExploreSettings,
    progress: Progress,
) -> Policy:
    """The improved rule; or else the typed one, if that paid its costs; or else one that never holds."""
    typed, edits = _sides(settings.rule()), []
    improves, typed_pays = bool(improvement.improves[place]), bool(improvement.typed_pays[place])
    if improves:
        sides, holds = _written(improvement.change.versions, symbol)
        edits = [
            Edit(
                side=NAMES[side],
                removed=[each for each in parts if each not in sides.get(side, ())],
                added=[each for each in sides.get(side, ()) if each not in parts],
                hold_bars=holds.get(side),
            )
            for side, parts in typed.items()
        ]
        traded = _with_rule(settings, sides, holds)
    else:
        traded = settings if typed_pays else _with_rule(settings, {LONG: ("0",)}, {LONG: 1})
    policy, evidence = rule_policy.learn(market, traded, progress), improvement.change.evidence
    policy.findings["search"] = Search(
        trades="improved" if improves else "typed" if typed_pays else "nothing",
        evidence=round(evidence, 1) if np.isfinite(evidence) else None,
        needed_evidence=round(improvement.needed_evidence, 1),
        stands_out=bool(evidence > improvement.needed_evidence),
        setups_tried=improvement.setups_tried,
        typed_hold_bars=settings.hold_bars,
        edits=edits,
    )
    return policy


def _written(versions: Sequence[Version], symbol: Searched) -> tuple[Sides, dict[int, int]]:
    """Each side's conditions, and its hold."""
    sides, holds = {}, {}
    for version in versions:
        setup = symbol.setup(version.setup)
        for side in filter(version.sides.__contains__, setup.sides):
            sides[side] = (*version.sides[side], *(each.expression for each in clauses_of(setup, side)))
            holds[side] = setup.exit.hold
    return sides, holds


def _with_rule(settings: GoExploreSettings, sides: Sides, holds: dict[int, int]) -> GoExploreSettings:
    """A rule has one hold. A side with a longer one makes up the rest in its expression."""
    hold_bars, texts = min(holds.values()), dict.fromkeys(NAMES.values(), "")
    for side, parts in sides.items():
        bars = holds[side] - hold_bars + 1
        texts[NAMES[side]] = f"highest({joined(parts)}, {bars})" if bars > 1 else joined(parts)
    changed = settings.replace(
        **{name: text or None for name, text in texts.items()}, hold_bars=hold_bars, parameters={}
    )
    try:
        changed.rule()
    except UserError as error:
        raise UserError(
            f"The improved rule does not fit in an expression, so shorten yours. {error}"
        ) from None
    return changed
