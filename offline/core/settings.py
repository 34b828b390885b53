"""The settings that need no learner. `offline.Settings` is these together with every learner's own."""

from pathlib import Path
from typing import Any, Literal, Self, TypeVar

from pydantic import ConfigDict, Field, PrivateAttr, field_validator
from pydantic.fields import FieldInfo

from offline.core.records import Record

NO_LIMITS = dict.fromkeys(
    ("max_daily_loss_percent", "max_drawdown_percent", "max_loss_percent", "profit_target_percent"), 0.0
)
"""Turns off all that stops an account's trading by its equity, in settings or in rules."""
MOST_RISK_PERCENT = 10
SIZES = ("risk_percent", "lot", "max_position")
RESIZABLE = (*SIZES, "deposit", *NO_LIMITS, "day_reset_hour", "day_reset_clock")
"""What can change in a trained model."""


def setting(default: Any, meaning: str, *, unset: str = "", binding: bool = False, **limits: Any) -> Any:
    """A field that is also an option and a line of `--help`. `limits` are pydantic's: ge, gt, le, lt.

    `unset` says what happens by default, where the default value does not. A `binding` setting is a promise
    about the model, so learners that are varied against each other must all keep it.
    """
    notes: dict[str, Any] = {"unset": unset, "binding": binding}
    return Field(default=default, description=meaning, json_schema_extra=notes, **limits)


def _notes(field: FieldInfo) -> dict[str, Any]:
    return field.json_schema_extra if isinstance(field.json_schema_extra, dict) else {}


def is_binding(field: FieldInfo) -> bool:
    return bool(_notes(field).get("binding"))


def default_in_words(field: FieldInfo) -> str:
    default = field.default
    if unset := _notes(field).get("unset"):
        return unset
    if isinstance(default, bool):
        return "on" if default else "off"
    if isinstance(default, float):
        return f"{default:g}"
    return "none" if default in (None, ()) else str(default)


class RunSettings(Record):
    preset: str = setting("default", "A named set of starting values for the other settings")
    learner: str = setting("", "The method that learns the policy")
    seed: int = setting(0, "Random seed; the same one gives the same model on one platform", ge=0, lt=2**31)


class CommonSettings(RunSettings):
    """The run, the account and its limits: what every learner uses. A learner's own settings extend this."""

    risk_percent: float | None = setting(
        None,
        "Size positions so that the account moves about this percent on a day with positions; 0 for fixed lots",
        unset="0.5, unless --lot or --max-position is given",
        ge=0,
        le=MOST_RISK_PERCENT,
    )
    lot: float | None = setting(
        None,
        "Trade fixed lots, with this many in one unit of a position",
        unset="the symbol's smallest order",
        gt=0,
        le=1e9,
    )
    max_position: float | None = setting(
        None, "Trade fixed lots, with at most this many long or short", unset="ten units", gt=0, le=1e9
    )
    lifetime_bars: int = setting(
        48,
        "Close everything once a position is this many bars old; 0 for never, with a rule",
        unset="48, or 0 with a rule",
        ge=0,
        le=2000,
    )
    deposit: float = setting(10_000.0, "Starting balance, in the account's currency", gt=0, le=1e12)
    leverage: int | None = setting(
        None, "The account's leverage; 100 means 1:100", unset="that of the synced account, or 100", gt=0
    )
    account: Literal["hedging", "netting"] | None = setting(
        None,
        "Account type: hedging holds longs and shorts apart, netting holds their sum",
        unset="that of the synced account, or hedging",
    )
    slippage_points: float | None = setting(
        None, "Points lost to slippage on each deal", unset="as in the broker's terms, or 0", ge=0, le=1e9
    )
    stop_loss_percent: float | None = setting(
        None,
        "Stop loss, in percent of the entry price; 0 for none",
        unset="three usual moves over a position's lifetime, or over 60 days if it has none",
        ge=0,
        lt=100,
    )
    take_profit_percent: float = setting(
        0.0, "Take profit, in percent of the entry price; 0 for none", ge=0, lt=100
    )
    close_before_weekend: bool = setting(False, "Close everything before the weekend")
    max_daily_loss_percent: float = setting(
        5.0, "Close and stop for the day after losing this percent of equity in it; 0 for none", ge=0, lt=100
    )
    max_drawdown_percent: float = setting(
        20.0, "Close and stop for good this percent below peak equity; 0 for none", ge=0, lt=100
    )
    max_loss_percent: float = setting(
        0.0, "Close and stop for good this percent below the starting balance; 0 for none", ge=0, lt=100
    )
    profit_target_percent: float = setting(
        0.0, "Close and stop for good this percent above the starting balance; 0 for none", ge=0, lt=100
    )
    day_reset_hour: int = setting(0, "The hour at which the daily loss limit starts afresh", ge=0, le=23)
    day_reset_clock: str = setting("ny+7", "The clock of that hour, such as cet, ny or utc")

    @property
    def names_a_loss_limit(self) -> bool:
        """Whether one, or a profit target, was asked for, and is not only there by default."""
        named = self.model_fields_set & NO_LIMITS.keys()
        return any(getattr(self, name) for name in named)

    def require_agreement(self) -> None:
        """A learner's settings raise a `UserError` here if some of them cannot be used together."""

    def replace(self, **changes: Any) -> Self:
        """What was left to its default still counts as left."""
        changed = super().replace(**changes)
        changed.model_fields_set.intersection_update(self.model_fields_set | changes.keys())
        return changed

    def __eq__(self, other: object) -> bool:
        """By value, so that a model's stored settings equal those that it was trained with."""
        if not isinstance(other, CommonSettings):
            return NotImplemented
        return self.model_dump(mode="json") == other.model_dump(mode="json")

    def __hash__(self) -> int:
        """Of the values that are stored as they are, so that a sweep's many settings seldom share one."""
        plain = (
            frozenset(value.items()) if isinstance(value, dict) else (name, value)
            for name, value in self
            if isinstance(value, int | float | str | dict)
        )
        return hash(frozenset(plain))

    def common_values(self) -> tuple[Any, ...]:
        """Equal for settings that differ only in a learner's own."""
        return tuple(self.__dict__[name] for name in CommonSettings.model_fields)


AnySettings = TypeVar("AnySettings", bound=CommonSettings)

# The code around the learners acts on the next five. A learner takes one up by extending it.


class SearchSettings(CommonSettings):
    rollouts: int | None = setting(
        None,
        "Random runs that the search of Phase 1 starts from each bar",
        unset="chosen by the learner and the position's size",
        ge=1,
        le=100_000,
    )
    rollout_bars: int = setting(4, "Bars in each random run of Phase 1", ge=1, le=16)


class InitSettings(CommonSettings):
    init: Path | None = setting(None, "A model folder to start training from", binding=True)
    freeze_layers: int = setting(0, "With --init, how many of its early layers stay as they are", ge=0, le=3)


class ContextSettings(CommonSettings):
    context: tuple[str, ...] = setting((), "Another symbol for the model to watch; repeatable")


class FeatureSettings(CommonSettings):
    feature: tuple[str, ...] = setting((), "An expression for the learner to see too; repeatable")

    @field_validator("feature", mode="before")
    @classmethod
    def _one_or_several(cls, value: Any) -> Any:
        return (value,) if isinstance(value, str) else value


class DeviceSettings(CommonSettings):
    device: str = setting("cpu", "Where torch trains: cpu, cuda or mps")


class LongOnlySettings(CommonSettings):
    """For a learner to extend, if it can keep this promise."""

    long_only: bool = setting(False, "Never sell short", binding=True)


class StoredSettings(InitSettings, ContextSettings):
    """A model's record of its run. The learners' own settings are kept unchecked, so it opens without them."""

    model_config = ConfigDict(extra="allow")
    _replaced: frozenset[str] = PrivateAttr(frozenset())

    @classmethod
    def of(cls, settings: CommonSettings) -> Self:
        return cls.model_validate(settings.model_dump(mode="json"))

    @property
    def replaced(self) -> frozenset[str]:
        """The names that have been given other values since they were stored."""
        return self._replaced

    def replace(self, **changes: Any) -> Self:
        changed = self.checked(dict(self) | changes, "the settings")
        changed._replaced = self._replaced.union(changes)
        return changed
