"""A Q-table that a trader can read."""

from pathlib import Path
from typing import Literal

from offline.core.settings import FeatureSettings, setting
from offline.learn.shared.learner import Learner, Section


class QTableSettings(FeatureSettings):
    qtable_update: Literal["q-learning", "sarsa"] = setting(
        "q-learning", "The update rule; sarsa values a next action that is random one time in ten"
    )
    qtable_levels: int = setting(5, "Levels that each of the two market measures is cut into", ge=2, le=10)
    qtable_passes: int = setting(10, "Passes over the training bars", ge=1, le=1000)
    qtable_online: bool = setting(False, "Also report a copy that goes on learning from the held-out bars")


LEARNER = Learner(
    summary="A table that you can read: levels of two market measures, by weekday.",
    learn="offline.learn.qtable.learning:learn",
    settings=QTableSettings,
    section=Section(Path(__file__).with_name("section.jinja")),
    explanation="offline.learn.qtable.explanation:explanation",
)
