"""A command's help, with its options in groups."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import typer

from bridge.cli.repeats import OnceOnly


def line(meaning: str, default: object) -> str:
    """What an option is, and then its default, as typer itself shows one."""
    return f"{meaning}  [default: {default}]"


def option(meaning: str, default: object, *names: str, **more: Any) -> Any:
    """An option whose default is told in words."""
    return typer.Option(*names, help=line(meaning, default), **more)


class Group(NamedTuple):
    title: str
    lines: Mapping[str, str]
    """The help of each parameter, by name. One may be in several groups, with other words in each."""
    summary: str = ""


class GroupedHelp(OnceOnly):
    """Shows the command's own options, and then the `help_groups` of its function."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        groups: list[Group] = getattr(self.callback, "help_groups", [])
        records = {each: record for each in self.get_params(ctx) if (record := each.get_help_record(ctx))}
        grouped = {name for group in groups for name in group.lines}
        for kind, title in (("argument", "Arguments"), ("option", "Options")):
            own = [each for each in records if each.param_type_name == kind and each.name not in grouped]
            if own:
                with formatter.section(title):
                    formatter.write_dl([records[each] for each in own])
        usage = {each.name: record[0] for each, record in records.items()}
        for group in groups:
            with formatter.section(group.title):
                if group.summary:
                    formatter.write_text(group.summary)
                if group.lines:
                    formatter.write_dl([(usage[name], text) for name, text in group.lines.items()])
