"""Why a model held what it did at a bar: from its graph's own numbers, and the replica's run."""

import pkgutil
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from offline.judge.runs import ModelRun, net_lots
from offline.learn.shared.explanation import Expectation
from offline.market import costs
from offline.model.folder import Model
from offline.report.explanation import explanation_of, learner_of
from offline.report.shared_rules import Listing, listing_of
from offline.report.trades import deal_bars

SIDE_NAMES = {1: "long", -1: "short", 0: "flat"}
LEAST_POINTS, LEAST_SHARE = 0.05, 0.1
"""A rule is named if it expects so many points, and this share of what the strongest one expects."""
CLOSED_BY = {
    "sl": "Its stop loss closed it.",
    "tp": "Its take profit closed it.",
    "so": "A stop-out closed it.",
    "end of test": "The end of the test closed it.",
    "loss limit": "A loss limit closed it.",
    "profit target": "Reaching the profit target closed it.",
}


class Share(NamedTuple):
    rule: int
    """Its number among the model's rules, from 1."""
    expected_points: float
    """The rise that it expects of the bar."""


class Reason(NamedTuple):
    text: str
    causes: Sequence[Share] = ()
    """The rules that favour the side which the policy asked for, strongest first."""
    others: Sequence[Share] = ()
    """Those that expect a move, but not for that side."""


class Reasons:
    """For some `bars` of one symbol's run. `numbers` are those under which its rules are listed."""

    def __init__(self, model: Model, run: ModelRun, bars: np.ndarray, numbers: Sequence[int]) -> None:
        self.run, self.window, self.numbers = run, model.manifest.window, numbers
        decisions = run.backtest.decisions
        self.held = np.sign(net_lots(run.backtest)).astype(int)
        self.asked = np.sign(decisions["long_units"] - decisions["short_units"]).to_numpy(int)
        self.scores = decisions["score"].to_numpy()
        self.tradable = costs.tradable(run.market, run.rules.rollover_end_hour)
        self.decided = np.unique(bars[run.market.first + bars >= self.window])
        self.expectation = _expectation(model, run, self.decided)
        learner, self.findings = learner_of(model.manifest), model.manifest.findings
        self.in_words = pkgutil.resolve_name(learner.reason) if learner and learner.reason else None

    def at(self, bar: int) -> Reason:
        if self.run.market.first + bar < self.window:
            return Reason(f"The model needs {self.window} closed bars before its first decision.")
        asked = self.asked[bar]
        request = f"The policy asked to be {SIDE_NAMES[asked]}"
        if self.in_words:
            return Reason(self.in_words(self.findings, float(self.scores[bar]), asked) + self._obstacle(bar))
        if self.expectation is None:
            score = (
                f"with a score of {self.scores[bar]:.3g}. Its graph does not say which rule that came from."
            )
            return Reason(f"{request}, {score}{self._obstacle(bar)}")
        row = self.decided.searchsorted(bar)
        shares = _named(self.expectation.rule_points[row], self.numbers)
        cost_points = self.expectation.cost_points[row]
        causes = [each for each in shares if asked * each.expected_points > 0]
        others = [each for each in shares if each not in causes]
        worth_points = self.scores[bar] * cost_points
        said = [
            f"{request}{_why(asked, causes, others)}",
            f"It valued {'that' if asked else 'the better side'} at {abs(worth_points):,.1f} points "
            f"{'more' if asked else 'less'} than being flat, after any cost of opening; "
            f"a round trip costs {cost_points:,.1f}.",
        ]
        return Reason(" ".join(said) + self._obstacle(bar), causes, others)

    def _obstacle(self, bar: int) -> str:
        held, rules = self.held[bar], self.run.rules
        if held == self.asked[bar]:
            return ""
        if not self.tradable[bar]:
            cause = "no order is placed around the rollover or outside the broker's sessions"
        elif 0 < rules.max_spread_points < self.run.market.spread_points[bar]:
            cause = f"the spread was over the limit of {rules.max_spread_points} points"
        else:
            weekend = "the weekend, " * rules.close_before_weekend
            least_lot = "the broker's least lot, " * bool(self.run.backtest.undersized_orders)
            cause = f"a position's lifetime, {weekend}{least_lot}a loss limit or the margin did not allow it"
        return f" But it was {SIDE_NAMES[held]}: {cause}."


def deal_causes(runs: Sequence[ModelRun], saved: Listing | None = None) -> dict[str, dict[str, Any]]:
    """For each symbol whose graphs tell them: its deals' reasons, each with the places in `rules` of its causes.

    Rules have their numbers in `saved`. Without it, the runs are a walk-forward's folds, each with its own model.
    """
    told: dict[str, dict[str, Any]] = defaultdict(lambda: {"deals": [], "rules": []})
    untold = set()
    for fold, run in enumerate(runs, 1):
        if run.backtest.deals.empty:
            continue
        if run.model is None:
            return {}
        listing = saved or listing_of(run.model.members)
        whose = "" if saved else f" of fold {fold}'s own model"
        for part in run.parts:
            if len(part.backtest.deals) and not _add_causes(told[part.market.symbol], part, listing, whose):
                untold.add(part.market.symbol)
    return {symbol: own for symbol, own in told.items() if symbol not in untold}


def _add_causes(told: dict[str, Any], run: ModelRun, listing: Listing, whose: str) -> bool:
    """False if the symbol's graph does not tell them."""
    assert run.model
    manifest, bars = run.model.manifest, deal_bars(run.market, run.backtest.deals)
    numbers = listing.numbers[manifest.symbol]
    reasons = Reasons(run.model, run, bars, numbers)
    if reasons.expectation is None and reasons.in_words is None:
        return False
    places = {number: place for place, number in enumerate(numbers, len(told["rules"]))}
    for bar, comment in zip(bars, run.backtest.deals["comment"], strict=True):
        reason = Reason(CLOSED_BY[comment]) if comment else reasons.at(bar)
        told["deals"].append((reason.text, [places[cause.rule] for cause in reason.causes]))
    own = zip(numbers, explanation_of(manifest).rules, strict=True)
    told["rules"] += [f"Rule {number}{whose}: {rule['text']}" for number, rule in own]
    return True


def _expectation(model: Model, run: ModelRun, bars: np.ndarray) -> Expectation | None:
    learner = learner_of(model.manifest)
    if not (learner and learner.expectation and len(bars)):
        return None
    return pkgutil.resolve_name(learner.expectation)(model, run.market, bars)


def _named(rule_points: np.ndarray, numbers: Sequence[int]) -> list[Share]:
    pairs = zip(numbers, rule_points.tolist(), strict=True)
    shares = [Share(number, round(points, 2)) for number, points in pairs]
    least = max([LEAST_POINTS, *(LEAST_SHARE * abs(each.expected_points) for each in shares)])
    named = [each for each in shares if abs(each.expected_points) >= least]
    return sorted(named, key=lambda each: -abs(each.expected_points))


def _why(asked: int, causes: Sequence[Share], others: Sequence[Share]) -> str:
    if not asked:
        return (
            f": {_in_words(others)}, which does not pay."
            if others
            else ": no rule expects a move of this bar."
        )
    against = f" Against that, {_in_words(others)}." if others else ""
    if causes:
        return f", because {_in_words(causes)}.{against}"
    return f", though no rule favours that at this bar: it looks to the swap and to signals that may follow.{against}"


def _in_words(shares: Sequence[Share]) -> str:
    first, *rest = (
        f"rule {rule} expects a {'rise' if points > 0 else 'fall'} of {abs(points):,.1f} points"
        for rule, points in shares
    )
    return " and ".join([f"{first} in this bar", *rest])
