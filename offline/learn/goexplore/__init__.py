"""The default learner. `findings.py` says what it tells the report and `explain`."""

from typing import Literal

from offline.core.settings import ContextSettings, DeviceSettings, InitSettings, LongOnlySettings, setting
from offline.learn.shared.learner import Learner


class GoExploreSettings(DeviceSettings, InitSettings, ContextSettings, LongOnlySettings):
    phases: Literal["all", "archive", "rewards"] = setting(
        "all", "What it learns from: the archive of setups (Phases 1 and 2), rewards (Phase 3), or both"
    )


LEARNER = Learner(
    summary="Searches the history for setups and smooth effects, and trades them where they pay their costs.",
    learn="offline.learn.goexplore.learning:learn",
    learn_together="offline.learn.goexplore.learning:learn_together",
    settings=GoExploreSettings,
    explanation="offline.learn.goexplore.explanation:explanation",
    expectation="offline.learn.goexplore.shares:expectation",
    is_default=True,
    has_seedless_work=True,
)
