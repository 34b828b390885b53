"""PPO, A2C and DQN from stable-baselines3. Their one finding is `steps`, the number that were taken."""

from offline.core.settings import DeviceSettings, setting
from offline.learn.shared.learner import Learner

DEFAULT_STEPS = {"ppo": 800_000, "a2c": 1_200_000, "dqn": 500_000}


class BaselineSettings(DeviceSettings):
    steps: int | None = setting(
        None,
        "Steps to train for in the environment",
        unset=", ".join(f"{steps:,} for {name}" for name, steps in DEFAULT_STEPS.items()),
        ge=1,
    )


LEARNER = Learner(
    names=tuple(DEFAULT_STEPS),
    summary="Agents of stable-baselines3, trained in the Gymnasium environment.",
    learn="offline.learn.baselines.learning:learn",
    settings=BaselineSettings,
)
