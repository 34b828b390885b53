"""Every choice of a run. This one class is the Python argument, the TOML file and the command line."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from offline.core.records import Record, read_toml

Learner = Literal["goexplore", "fqf", "qtable", "meta", "ppo", "a2c", "dqn"]

PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "article": {"learner": "fqf", "stop_loss_percent": 0.0},
}


class Settings(Record):
    preset: Literal["default", "article"] = Field(
        default="default", description="Starting values of the others"
    )
    learner: Learner = Field(default="goexplore", description="What learns the policy")
    seed: int = Field(
        default=0, ge=0, lt=2**31, description="The same seed gives the same model, on one platform"
    )
    device: str = Field(default="cpu", description="Where torch trains: cpu, cuda or mps")

    lot: float | None = Field(
        default=None, gt=0, le=1e9, description="Lots in one unit; the symbol's minimum if unset"
    )
    max_position: float | None = Field(
        default=None, gt=0, le=1e9, description="Most lots a side; ten units if unset"
    )
    lifetime_bars: int = Field(
        default=48, ge=1, le=2000, description="Everything closes when a position is this old"
    )
    deposit: float = Field(default=10_000.0, gt=0, le=1e12, description="Starting balance")
    leverage: int | None = Field(
        default=None, gt=0, description="100 means 1:100; the specification's if unset"
    )
    account: Literal["hedging", "netting"] | None = Field(
        default=None, description="The specification's if unset"
    )
    slippage_points: float | None = Field(
        default=None,
        ge=0,
        le=1e9,
        description="Points lost on each deal; the specification's, or 0, if unset",
    )
    stop_loss_percent: float | None = Field(
        default=None,
        ge=0,
        lt=100,
        description="Protective stop as a share of the entry price; wide if unset, 0 for none",
    )
    take_profit_percent: float = Field(
        default=0.0, ge=0, lt=100, description="Take profit likewise; 0 for none"
    )
    close_before_weekend: bool = Field(default=False, description="Hold nothing over the weekend")
    max_daily_loss_percent: float = Field(
        default=5.0, ge=0, lt=100, description="Then flat for the day; 0 for none"
    )
    max_drawdown_percent: float = Field(
        default=20.0, ge=0, lt=100, description="Then flat for good; 0 for none"
    )

    rollouts: int | None = Field(
        default=None, ge=1, le=100_000, description="Phase 1 rollouts a bar; automatic if unset"
    )
    rollout_bars: int = Field(
        default=4, ge=1, le=16, description="Length of a Phase 1 rollout, the article's episode"
    )
    phases: Literal["all", "archive", "rewards"] = Field(
        default="all",
        description="Learn from the archive alone (Phase 2), from rewards alone (Phase 3), or both",
    )
    steps: int | None = Field(
        default=None, ge=1, description="Training steps of fqf, ppo, a2c and dqn; automatic if unset"
    )
    init: Path | None = Field(default=None, description="A model folder to start from")
    freeze_layers: int = Field(
        default=0, ge=0, le=3, description="With --init, how many early layers stay as they are"
    )

    qtable_update: Literal["q-learning", "sarsa"] = Field(
        default="q-learning", description="qtable's update rule"
    )
    qtable_levels: int = Field(
        default=5, ge=2, le=10, description="Levels of each of qtable's two market measures"
    )
    qtable_passes: int = Field(
        default=10, ge=1, le=1000, description="qtable's passes over the training bars"
    )
    qtable_online: bool = Field(
        default=False, description="Also report a table that goes on learning while tested"
    )

    meta_horizon_bars: int = Field(default=20, ge=1, le=500, description="How far ahead meta's signal looks")
    meta_threshold: float = Field(
        default=1.0, gt=0, description="The move it predicts, in usual moves over that horizon"
    )
    long_only: bool = Field(default=False, description="meta never sells short")
    context: tuple[str, ...] = Field(
        default=(), description="Another symbol for meta's supervisor to watch; repeatable"
    )

    @model_validator(mode="before")
    @classmethod
    def _start_from_preset(cls, values: dict[str, Any]) -> dict[str, Any]:
        return PRESETS.get(str(values.get("preset")), {}) | values

    @classmethod
    def read(cls, config: Path | None, **given: Any) -> Self:
        """Values given by name beat the file's, which beat the preset's."""
        if config is None:
            return cls.checked(given, "the settings")
        return cls.checked(read_toml(config) | given, f"the settings with {config}")
