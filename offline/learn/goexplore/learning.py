"""The default learner: search for setups (Phase 1), keep what stands out (Phase 2), fine-tune on rewards (Phase 3).

The setups and the forecast are learned from all the symbols at once. Phase 3 is each symbol's own, as its costs are.
"""

import functools
from collections.abc import Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from offline.core.errors import UserError
from offline.core.progress import Progress
from offline.explore.setups.discovery import Discovery, discover
from offline.explore.setups.moments import Moments
from offline.explore.setups.outcomes import Outcomes
from offline.explore.setups.peers import Searched
from offline.explore.setups.precedence import SmoothEffect
from offline.explore.setups.sharing import Sharing
from offline.features.market_state import CHUNK_ROWS
from offline.learn.goexplore import GoExploreSettings
from offline.learn.goexplore.findings import Share, rule_findings, setup_findings, share_of
from offline.learn.goexplore.fitting import Fitter, Part, Rows, Table
from offline.learn.goexplore.forecast import Forecast
from offline.learn.goexplore.improving import improve
from offline.learn.goexplore.member import Member
from offline.learn.goexplore.moves import SEARCHED_BARS, most_searched
from offline.learn.goexplore.trader import Trader, window_for
from offline.learn.goexplore.transfer import FEATURES, STORED, Variants, stored
from offline.learn.goexplore.watching import what_each_watches
from offline.learn.shared.experience import experience, training_rules
from offline.learn.shared.seedless import seedless
from offline.market.market import Market
from offline.model.policy import Policy
from offline.tester.replay import core_count


def learn(market: Market, settings: GoExploreSettings, progress: Progress) -> Policy:
    return learn_together([market], settings, progress)[0]


def learn_together(
    markets: Sequence[Market], settings: GoExploreSettings, progress: Progress
) -> list[Policy]:
    if settings.has_rule:
        return improve(markets, settings, progress)
    if settings.context and settings.phases == "rewards":
        raise UserError("Only setups read a --context symbol, and --phases rewards has none. Leave one out.")
    # One after another, since their first weights are drawn from one stream of random numbers.
    traders = [_untrained(market, settings) for market in markets]
    with ThreadPoolExecutor(core_count()) as pool:
        members = list(pool.map(functools.partial(Member, settings=settings), markets, traders))
        knowledge = seedless(lambda: _Study(members, settings, progress, pool).run())
    for done, (member, known) in enumerate(zip(members, knowledge, strict=True)):
        progress("Phase 3: the policy", done, len(members))
        trader = member.trader
        trader.forecast, trader.findings = known.forecast, dict(known.findings)
        member.teach(known.setups, known.forecasts, in_portfolio=len(members) > 1)
        trader.findings |= rule_findings(trader, member.market, settings)
    progress("Phase 3: the policy", len(members), len(members))
    return list(traders)


def _untrained(market: Market, settings: GoExploreSettings) -> Trader:
    rules, window = training_rules(settings, market), window_for(settings.feature)
    try:
        experience(market, rules, window)  # it refuses too few bars, before a Trader is scaled on them
    except UserError as error:
        raise UserError(f"{market.symbol}: {error}") from error
    return Trader(market, rules.max_units, settings.long_only, settings.feature)


class _Knowledge(NamedTuple):
    """What the bars say of one symbol. No seed changes it."""

    setups: list[Variants]
    forecast: Forecast
    forecasts: Tensor
    """Of a bar at each step."""
    findings: dict[str, Any]


class _Study:
    """Each list has an entry for each member."""

    def __init__(
        self, members: list[Member], settings: GoExploreSettings, progress: Progress, pool: Executor
    ) -> None:
        self.members, self.settings, self.progress, self.pool = members, settings, progress, pool
        self.symbols = [member.market.symbol for member in members]
        self.searches = (
            settings.phases != "rewards"
            and sum(member.decisions for member in members) >= SEARCHED_BARS.start
            and not settings.freeze_layers
        )
        self.fitter: Fitter | None = None
        if settings.phases != "archive" and not settings.freeze_layers:
            self.fitter = self._fitter() if any(member.rewards.moves.any() for member in members) else None
        if not (self.fitter or settings.freeze_layers):
            for member in members:
                member.trader.forecast.weights.zero_()  # nothing would test the inherited effects on these bars
        self.forecasts: Sequence[Tensor] = []

    def run(self) -> list[_Knowledge]:
        members = self.members
        markets = [member.market for member in members]
        watched = what_each_watches(markets, self.settings.context, self.settings.feature, self.pool)
        inherited, explained = zip(*map(Member.inherit, members, watched), strict=True)
        count = most_searched(len(members))
        searched = [member.searched(count, own) for member, own in zip(members, watched, strict=True)]
        discovery = self._discover(searched, count, explained) if self.searches else None
        if not self.forecasts:
            self._fit_forecasts(explained)

        knowledge = []
        for place, member in enumerate(members):
            shares = [share_of(each, 0, searched[place], [member.market.symbol]) for each in inherited[place]]
            shares += self._shares(discovery, place, searched[place])
            setups, forecast = [each.variants for each in shares if not each.obstacle], member.trader.forecast
            findings = setup_findings(shares, discovery, self.settings.long_only) | {STORED: stored(setups)}
            findings |= {"effects": len(forecast.effects)} if self.fitter else {}
            findings |= {"unwatched": watched[place].refusals} if watched[place].refusals else {}
            findings |= {FEATURES: list(member.trader.state.own)} if self.settings.feature else {}
            knowledge.append(_Knowledge(setups, forecast, self.forecasts[place], findings))
        return knowledge

    def _shares(self, discovery: Discovery | None, place: int, searched: Searched) -> list[Share]:
        candidates = discovery.candidates if discovery else []
        return [share_of(each, place, searched, self.symbols) for each in candidates if each.sharers[place]]

    def _discover(self, searched: list[Searched], count: int, inherited: Sequence[np.ndarray]) -> Discovery:
        """On each member's latest `count` decisions."""
        members = self.members
        moments = self._moments([member.market.seconds[-member.decisions :][-count:] for member in members])

        def as_searched(per_bar: Tensor) -> np.ndarray:
            pairs = zip(members, per_bar.split([len(member.spans) for member in members]), strict=True)
            return np.concatenate(
                [member.by_decision((own * member.spans).cpu().numpy())[-count:] for member, own in pairs]
            )

        def smooth_effects(explained: np.ndarray) -> list[SmoothEffect]:
            pairs = zip(inherited, moments.split(explained), strict=True)
            parts = self._fit_forecasts([old + np.pad(new, (len(old) - len(new), 0)) for old, new in pairs])
            return [SmoothEffect(as_searched(each.moves), each.charge) for each in parts]

        left = [member.outcomes.less(own) for member, own in zip(members, inherited, strict=True)]
        return discover(searched, Outcomes.joined(left, moments), smooth_effects, self.progress)

    def _moments(self, seconds: list[np.ndarray]) -> Moments:
        return Moments(seconds, self.members[0].market.bar_seconds)

    def _fitter(self) -> Fitter:
        members = self.members
        moments = self._moments([member.market.seconds[member.steps.bars] for member in members])
        spans = torch.cat([member.spans for member in members])
        return Fitter(
            self.symbols,
            [member.trader.forecast for member in members],
            list(self.pool.map(Table.of, [member.readings.values for member in members])),
            Rows(spans, moments, Sharing.of(self.symbols, opposites=True), self.pool),
            torch.cat([member.per_bar(member.rewards.moves) for member in members]),
            torch.cat([member.per_bar(member.rewards.shocks) for member in members]),
        )

    def _fit_forecasts(self, explained: Sequence[np.ndarray]) -> list[Part]:
        """Of a bar at each step, from what is left of the moves once setups have `explained` theirs."""
        if self.fitter is None:
            self.forecasts = [
                torch.cat([each.trader.forecast(chunk) for chunk in each.readings.values.split(CHUNK_ROWS)])
                for each in self.members
            ]
            return []
        pairs = zip(self.members, explained, strict=True)
        by_step = torch.cat([member.per_bar(own[member.steps.rows]) for member, own in pairs])
        forecasts, parts = self.fitter.fit(by_step, self.progress)
        self.forecasts = self.fitter.rows.split(forecasts)
        return parts
