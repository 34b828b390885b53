"""`offline.Settings`: the common settings and every learner's own, under flat names."""

import functools
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import PrivateAttr, create_model, model_validator
from pydantic.fields import FieldInfo

from offline.core.errors import UserError
from offline.core.records import read_toml
from offline.core.settings import (
    CommonSettings,
    ContextSettings,
    DeviceSettings,
    FeatureSettings,
    InitSettings,
    SearchSettings,
    StoredSettings,
    is_binding,
    setting,
)
from offline.learn.shared.installed import learners, learners_by_name
from offline.learn.shared.learner import Learner
from offline.learn.shared.rule_settings import RuleSettings

LONGEST_FEATURE = 200
IMPLIED = ("learner", "lifetime_bars")
"""Unless these are given, they follow from the other settings."""
PRESETS: dict[str, dict[str, Any]] = {"default": {}} | {
    name: {"learner": learner.names[0], **values}
    for learner in learners()
    for name, values in learner.presets.items()
}


class _Shared(SearchSettings, InitSettings, ContextSettings, FeatureSettings, DeviceSettings, RuleSettings):
    """All that the code around the learners reads."""


def _choice(name: str, values: Iterable[str]) -> tuple[Any, Any]:
    """A common setting, narrowed to what is installed. The first value is its default."""
    choices = tuple(values)
    return Literal[choices], setting(choices[0], CommonSettings.model_fields[name].description or "")


def _learners_fields() -> dict[str, Any]:
    """Learners may share a name and each describe it, if they agree on its type, default and limits."""

    def terms(field: FieldInfo) -> tuple[Any, ...]:
        return field.annotation, field.default, field.metadata

    fields = dict(_Shared.model_fields)
    for learner in learners():
        for name, field in learner.settings.model_fields.items():
            if field.is_required():
                raise UserError(f"The setting {name} of the learner {learner.names[0]} needs a default.")
            if terms(fields.setdefault(name, field)) != terms(field):
                raise UserError(
                    f"The setting {name} is declared by {' and by '.join(_users_of(name))}, with another type, "
                    "default or limit. Rename the new one: put its learner's name in front."
                )
    return {
        name: (field.annotation, field) for name, field in fields.items() if name not in _Shared.model_fields
    }


def _users_of(name: str) -> list[str]:
    return [user for user, learner in learners_by_name().items() if name in learner.settings.model_fields]


if TYPE_CHECKING:
    _Fields = _Shared
else:
    _Fields = create_model(
        "_Fields",
        __base__=_Shared,
        preset=_choice("preset", PRESETS),
        learner=_choice("learner", learners_by_name()),
        **_learners_fields(),
    )


class Settings(_Fields):
    """Every choice of a run. This one class is the Python argument, the TOML file and the command line."""

    _typed: frozenset[str] = PrivateAttr(frozenset())

    @model_validator(mode="wrap")
    @classmethod
    def _start_from_preset(cls, values: Any, validate: Callable[[Any], Self]) -> Self:
        if not isinstance(values, dict):
            return validate(values)
        values = PRESETS.get(str(values.get("preset")), {}) | values
        implied = _implied_by(values)
        settings = validate(implied | values)
        settings.model_fields_set.difference_update(implied.keys() - values.keys())
        if not settings.lifetime_bars and _needs_lifetime(settings.chosen_learner, settings.has_rule):
            raise ValueError(f"lifetime_bars must be at least 1 with the learner {settings.learner}")
        return settings

    def replace(self, **changes: Any) -> Self:
        """What the other settings implied is worked out anew."""
        return self.changed(changes, "the settings")

    def changed(self, changes: Mapping[str, Any], source: str) -> Self:
        left = set(IMPLIED) - self.model_fields_set
        changed = self.checked(
            {name: value for name, value in self if name not in left} | dict(changes), source
        )
        changed.model_fields_set.intersection_update(self.model_fields_set | changes.keys())
        return changed

    def varied(self, changes: Mapping[str, Any]) -> Self:
        """With a rule, a name that is no setting is one of its parameters."""
        own = {name: value for name, value in changes.items() if name in type(self).model_fields}
        has_rule = self.has_rule or own.keys() & {"long", "short"}
        if not has_rule or len(own) == len(changes):
            return self.changed(changes, "--vary")
        numbers = {name: value for name, value in changes.items() if name not in own}
        return self.changed(own | {"parameters": self.parameters | numbers}, "--vary")

    def values_of(self, names: Iterable[str]) -> dict[str, Any]:
        """Of those settings and parameters that its learner uses."""
        values = self._used_values() | (self.parameters if self.uses("parameters") else {})
        return {name: values[name] for name in names if name in values}

    @property
    def watched(self) -> tuple[str, ...]:
        """The other symbols whose bars it needs: the `context`, and those that a rule or a feature names."""
        named = self.rule().context if self.has_rule else ()
        return tuple(dict.fromkeys([*self.context, *named, *self._read_by_features()]))

    def _read_by_features(self) -> list[str]:
        """With any feature it loads torch, and raises a `UserError` that names the first fault."""
        if not self.feature:
            return []
        from offline.features.expression import parse

        try:
            features = list(map(parse, self.feature))
        except UserError as error:
            raise UserError(f"--feature: {error}") from None
        if any(len(each.text) > LONGEST_FEATURE for each in features):
            raise UserError(
                f"--feature takes up to {LONGEST_FEATURE} characters, so that rules can quote it."
            )
        return [symbol for each in features for symbol in each.context]

    @classmethod
    def read(cls, config: Path | None, **options: Any) -> Self:
        """Options beat the file, which beats the preset."""
        in_file = read_toml(config) if config else {}
        if isinstance(in_file.get("parameters"), dict) and "parameters" in options:
            options["parameters"] = in_file["parameters"] | options["parameters"]
        settings = cls.checked(in_file | options, f"the settings with {config}" if config else "the settings")
        settings._typed = frozenset(options)
        return settings

    @classmethod
    def of(cls, settings: CommonSettings | None) -> Self:
        """From whatever a caller may pass for settings: none, a part of them, or a model's."""
        if settings is None:
            return cls()
        if isinstance(settings, cls):
            return settings
        if not isinstance(settings, CommonSettings):
            raise UserError(f"settings must be an offline.Settings, not {type(settings).__name__}.")
        values = {name: value for name, value in settings if (name, value) != ("learner", "")}
        learner = settings.learner or learners()[0].names[0]
        if learner not in learners_by_name():
            raise UserError(
                f"The learner {learner} is not installed. Its models still backtest and deploy; to train, choose "
                f"{_either(learners_by_name())}."
            )
        if isinstance(settings, StoredSettings):
            # A manifest lists every setting, and those that its learner does not use had no effect.
            wanted = learners_by_name()[learner].settings.model_fields.keys() | settings.replaced
            wanted |= {name for name, field in cls.model_fields.items() if is_binding(field)}
            values = {name: value for name, value in values.items() if name in wanted}
        return cls.checked(values, "the settings")

    @property
    def chosen_learner(self) -> Learner:
        return learners_by_name()[self.learner]

    def uses(self, name: str) -> bool:
        return name in self.chosen_learner.settings.model_fields

    def given(self) -> list[str]:
        """The names that were asked for: typed as options, or changed from the preset's values."""
        start, typed = _preset_values(self.preset), self._typed
        implied = set(IMPLIED) - self.model_fields_set
        return [
            name for name, value in self if name in typed or (value != start[name] and name not in implied)
        ]

    def for_learner(self) -> CommonSettings:
        """The part that the chosen learner declares, in its own class. The rest must not have been given."""
        _require_used(self.given(), [self.learner])
        if self.freeze_layers and not self.init:
            raise UserError("--freeze-layers needs a model to start from. Give one with --init.")
        own = self.chosen_learner.settings.checked(self._used_values(), "the settings")
        own.require_agreement()
        return own

    def as_typed(self) -> Self | None:
        """If its learner improves a rule: the settings that trade that rule as it is, on the same account."""
        if not self.has_rule or self.chosen_learner.is_the_rule:
            return None
        values = {name: getattr(self, name) for name in RuleSettings.model_fields}
        return self.checked(values | {"learner": _rule_learner()}, "the settings")

    def _used_values(self) -> dict[str, Any]:
        used = self.chosen_learner.settings.model_fields
        return {name: value for name, value in self if name in used}


def _implied_by(values: Mapping[str, Any]) -> dict[str, Any]:
    """A rule chooses its own learner, and means what was typed: no lifetime cuts its positions short."""
    has_rule = values.get("long") is not None or values.get("short") is not None
    implied: dict[str, Any] = {}
    if has_rule:
        implied["learner"] = _rule_learner()
    learner = learners_by_name().get(str((implied | dict(values)).get("learner")))
    return implied | ({"lifetime_bars": 0} if learner and not _needs_lifetime(learner, has_rule) else {})


def _needs_lifetime(learner: Learner, has_rule: bool) -> bool:
    return learner.needs_lifetime and not (has_rule and issubclass(learner.settings, RuleSettings))


def _rule_learner() -> str:
    return next(each.names[0] for each in learners() if each.is_the_rule)


@functools.cache
def _preset_values(preset: str) -> dict[str, Any]:
    return dict(Settings(preset=preset))


def usable(settings: CommonSettings | None) -> Settings:
    """All the settings, once it is sure that the chosen learner uses those that were given."""
    settings = Settings.of(settings)
    settings.for_learner()
    settings._read_by_features()
    if settings.has_rule or settings.chosen_learner.is_the_rule:
        for name in settings.parameters.keys() & Settings.model_fields.keys():
            raise UserError(f"The parameter `{name}` has the name of a setting. Give it another.")
        settings.rule().window()
    return settings


def usable_variants(
    settings: Settings, varied: Collection[str], variants: Sequence[Settings]
) -> list[Settings]:
    """Each variant of `settings` with what its own learner uses, once. Some learner must use each setting."""
    varied = [name if name in Settings.model_fields else "parameters" for name in varied]
    _require_used([*settings.given(), *varied], list(dict.fromkeys(each.learner for each in variants)))
    trimmed = (Settings.checked(each._used_values(), "--vary") for each in variants)
    return [usable(each) for each in dict.fromkeys(trimmed)]


def require_only_search(settings: Settings) -> None:
    """The search alone trains nothing, so it has no use for a learner or its settings."""
    given = settings.given()
    if unused := [name for name in given if name == "learner" or name not in SearchSettings.model_fields]:
        raise UserError(
            f"explore trains no learner, so it does not use {_either(map(option_name, unused))}. "
            "Leave that out, or run `goexplore train`."
        )


def _require_used(names: Iterable[str], chosen: Sequence[str]) -> None:
    faults, fields = [], {learner: learners_by_name()[learner].settings.model_fields for learner in chosen}
    for name in dict.fromkeys(names):
        others = [learner for learner, own in fields.items() if name not in own]
        if len(others) == len(chosen) or (others and is_binding(Settings.model_fields[name])):
            users = _users_of(name)
            works_with = f"--learner {_either(users)} only" if users else "no installed learner"
            faults.append(f"{option_name(name)} works with {works_with}, not {_either(others)}.")
    if faults:
        raise UserError(f"{' '.join(faults)} Leave that out of the settings, or change the learner.")


def option_name(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _either(words: Iterable[str]) -> str:
    *first, last = words
    return f"{', '.join(first)} or {last}" if first else last
