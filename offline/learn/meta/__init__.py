"""Meta-labelling."""

from pathlib import Path

from offline.core.settings import ContextSettings, FeatureSettings, LongOnlySettings, setting
from offline.learn.shared.learner import Learner, Section


class MetaSettings(ContextSettings, FeatureSettings, LongOnlySettings):
    meta_horizon_bars: int = setting(20, "Bars that a signal looks ahead", ge=1, le=500)
    meta_threshold: float = setting(
        1.0, "The move that a signal predicts, in usual moves over those bars", gt=0
    )


LEARNER = Learner(
    summary="XGBoost gives signals, and a supervisor skips or sizes each.",
    learn="offline.learn.meta.learning:learn",
    settings=MetaSettings,
    section=Section(Path(__file__).with_name("section.jinja")),
)
