"""The default learner. `findings.py` says what it tells the report and `explain`."""

from typing import Literal

from offline.core.errors import UserError
from offline.core.settings import (
    ContextSettings,
    DeviceSettings,
    FeatureSettings,
    InitSettings,
    LongOnlySettings,
    setting,
)
from offline.learn.shared.learner import Learner
from offline.learn.shared.rule_settings import RuleSettings


class GoExploreSettings(
    RuleSettings, DeviceSettings, InitSettings, ContextSettings, FeatureSettings, LongOnlySettings
):
    phases: Literal["all", "archive", "rewards"] = setting(
        "all", "What it learns from: the archive of setups (Phases 1 and 2), rewards (Phase 3), or both"
    )

    def require_agreement(self) -> None:
        super().require_agreement()
        if not self.has_rule:
            return
        if self.init or self.phases == "rewards":
            option = "--init" if self.init else "--phases rewards"
            raise UserError(f"With --long or --short it searches from your rule, so leave out {option}.")
        if self.long_only and self.short is not None:
            raise UserError("--long-only forbids what --short asks for. Leave one out.")


LEARNER = Learner(
    summary="Searches for setups and smooth effects that pay their costs, or for what improves your rule.",
    learn="offline.learn.goexplore.learning:learn",
    learn_together="offline.learn.goexplore.learning:learn_together",
    settings=GoExploreSettings,
    explanation="offline.learn.goexplore.explanation:explanation",
    expectation="offline.learn.goexplore.shares:expectation",
    is_default=True,
    has_seedless_work=True,
)
