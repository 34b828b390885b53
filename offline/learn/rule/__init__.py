"""A trader's own rule, in place of a learner."""

from offline.learn.shared.learner import Learner
from offline.learn.shared.rule_settings import RuleSettings

LEARNER = Learner(
    summary="A rule of your own, traded as typed. --long or --short chooses it.",
    learn="offline.learn.rule.policy:learn",
    settings=RuleSettings,
    explanation="offline.learn.rule.explanation:explanation",
    reason="offline.learn.rule.explanation:reason",
    sweep="offline.learn.rule.sweep:daily_profits",
    is_the_rule=True,
    has_seed=False,
    needs_lifetime=False,
)
