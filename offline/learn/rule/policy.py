"""A rule as a policy. Nothing is fitted."""

import torch
from torch import Tensor

from offline.core.errors import UserError
from offline.core.progress import Progress
from offline.features.compiled import Features
from offline.features.rule import Rule
from offline.learn.rule.explanation import HELD_OVER, Findings
from offline.learn.shared.experience import training_rules
from offline.learn.shared.rule_settings import RuleSettings
from offline.market import costs
from offline.market.graph_input import graph_bars
from offline.market.market import Market
from offline.model.policy import Policy, decision, net_units

FEWEST_DECISIONS = 10


class RulePolicy(Policy):
    def __init__(self, rule: Rule, market: Market, max_units: int) -> None:
        super().__init__()
        self.rule, self.max_units = rule, max_units
        self.features = features_of([rule], market)
        self.window, self.context = self.features.window, self.features.context

    def forward(self, bars: Tensor, account: Tensor) -> Tensor:
        chart, decided = self.features.chart(bars), slice(self.window - 1, None)
        sides = self.rule.sides(chart)
        may_open = self.rule.may_open(chart, sides)[decided, None]
        longs, shorts = self.rule.signals(chart)
        holds_now = ((longs & (sides > 0)) | (shorts & (sides < 0))).float()
        scores = sides.float() * (HELD_OVER + (1 - HELD_OVER) * holds_now)
        asked = sides.float()[decided, None]
        is_held = asked * net_units(account)[None] > 0
        targets = asked * (may_open | is_held).float()
        return decision(self.max_units * targets, scores[decided, None] + 0 * targets)


def features_of(rules: list[Rule], market: Market) -> Features:
    """For the chart of any of `rules`, and so with the longest of their windows."""
    window = max(rule.window(market.bar_seconds) for rule in rules)
    if market.stop < window + FEWEST_DECISIONS:
        raise UserError(
            f"The rule reads {window:,} closed bars, and {market.symbol} has only {market.stop:,} before the "
            "test. Sync more history, give a later --test-from, or shorten the rule's spans."
        )
    context = dict.fromkeys(symbol for rule in rules for symbol in rule.context if symbol != market.symbol)
    return Features(market, ["close"], window, context)


def learn(market: Market, settings: RuleSettings, progress: Progress) -> Policy:
    rule, rules = settings.rule(), training_rules(settings, market)
    policy = RulePolicy(rule, market, rules.max_units)
    chart = policy.features.chart(torch.from_numpy(graph_bars(market, policy.window, policy.context)))
    asks = rule.sides(chart)[policy.window - 1 :].numpy() != 0
    tradable = costs.tradable(market, rules.rollover_end_hour)[len(market) - len(asks) :]
    findings = Findings(
        long=rule.long.text if rule.long else None,
        short=rule.short.text if rule.short else None,
        hold_bars=rule.hold_bars,
        reopens=rule.reopens,
        parameters=settings.parameters,
        lifetime_bars=settings.lifetime_bars,
        stop_loss_percent=rules.stop_loss_percent,
        stop_is_given=settings.stop_loss_percent is not None,
        take_profit_percent=rules.take_profit_percent,
        asking_bars=int(asks.sum()),
        untradable_bars=int((asks & ~tradable).sum()),
    )
    policy.findings.update(rule=findings)
    return policy
