"""The settings as options, and their groups in the help."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, get_origin

import typer

from bridge.cli.help import Group, line
from offline.core.errors import UserError
from offline.core.settings import RESIZABLE, CommonSettings, RunSettings, SearchSettings, default_in_words
from offline.learn.shared.installed import learners
from offline.learn.shared.settings import Settings

CONFIG_HELP = line("A TOML file of settings, which options override", "none")


def annotations(shown: Iterable[str]) -> dict[str, Any]:
    """Every setting is an option, so that one which a command has no use for gets an error that says so."""
    options: dict[str, Any] = {"config": Annotated[Path | None, typer.Option()]}
    for name, field in Settings.model_fields.items():
        kind: Any = list[str] if get_origin(field.annotation) in (tuple, dict) else field.annotation
        options[name] = Annotated[kind | None, typer.Option(hidden=name not in shown)]
    return options


def from_options(config: Path | None, **options: Any) -> Settings:
    given = {name: value for name, value in options.items() if value not in (None, [], ())}
    lists = {name: _listed(value) for name, value in given.items() if isinstance(value, list)}
    lists |= {"feature": given["feature"]} if "feature" in given else {}  # its commas part nothing
    named = {"parameters": dict(map(_named, lists["parameters"]))} if "parameters" in lists else {}
    return Settings.read(config, **given | lists | named)


def _named(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise UserError(f"--parameters {text} is not NAME=VALUE. An example: --parameters fast=20,slow=100")
    return name.strip(), value.strip()


def _listed(values: list[str]) -> list[str]:
    """A repeatable option's values, where A,B counts as A and B."""
    return list(dict.fromkeys(part.strip() for value in values for part in value.split(",") if part.strip()))


def training_groups() -> list[Group]:
    own = [
        Group(f"With --learner {', '.join(each.names)}", _own_lines(each.settings), each.summary)
        for each in learners()
    ]
    return [*_common_groups(RunSettings.model_fields), *own]


def search_groups() -> list[Group]:
    return [*_common_groups(["preset", "seed"]), Group("The search", _own_lines(SearchSettings))]


def resizing_group() -> Group:
    fields = {name: CommonSettings.model_fields[name] for name in RESIZABLE}
    return Group(
        "Size and limits",
        {name: line(field.description or "", "the model's") for name, field in fields.items()},
    )


def resizing_annotations() -> dict[str, Any]:
    return {name: option for name, option in annotations(RESIZABLE).items() if name in RESIZABLE}


def _common_groups(run: Iterable[str]) -> list[Group]:
    account = [name for name in CommonSettings.model_fields if name not in RunSettings.model_fields]
    return [
        Group("The run", {"config": CONFIG_HELP} | _lines(Settings, run)),
        Group("Account and limits", _lines(Settings, account)),
    ]


def _own_lines(settings: type[CommonSettings]) -> dict[str, str]:
    return _lines(
        settings, [name for name in settings.model_fields if name not in CommonSettings.model_fields]
    )


def _lines(settings: type[CommonSettings], names: Iterable[str]) -> dict[str, str]:
    fields = {name: settings.model_fields[name] for name in names}
    return {name: line(field.description or "", default_in_words(field)) for name, field in fields.items()}
