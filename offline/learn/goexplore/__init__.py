"""The default learner. Its findings are `exploration`, from Phase 1, and `effects`, the forecast's count of them."""

from typing import Literal

from offline.core.settings import DeviceSettings, InitSettings, SearchSettings, setting
from offline.learn.shared.learner import Learner


class GoExploreSettings(DeviceSettings, InitSettings, SearchSettings):
    phases: Literal["all", "archive", "rewards"] = setting(
        "all", "What it learns from: the search's archive (Phase 2), rewards (Phase 3), or both"
    )


LEARNER = Learner(
    summary="Searches the history, forecasts from it, and trades where that pays its costs.",
    learn="offline.learn.goexplore.learning:learn",
    settings=GoExploreSettings,
    is_default=True,
)
