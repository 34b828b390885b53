"""`goexplore explain`."""

import textwrap
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import typer

from bridge.cli.help import option
from bridge.cli.options import DATE_FORMATS, Data, grouped
from bridge.cli.output import Json, emit
from offline.core.errors import UserError

WIDTH = 110


@grouped
def explain(
    model: Annotated[Path, typer.Argument(help="A model folder")],
    data: Data,
    at: Annotated[
        datetime | None,
        option(
            "Say why it held what it did at this time, on the bars' own clock",
            "its rules",
            "--at",
            formats=DATE_FORMATS,
            metavar="TIME",
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    from offline.model.folder import Model
    from offline.workflows.explain import explain as run

    loaded = Model.load(model)
    manifest = loaded.manifest
    if at is None and data != Data():
        raise UserError("Bars are needed only with --at. A rule's figures come from the model's own bars.")
    market = data.market(manifest.context, manifest.symbol, manifest.timeframe) if at else None
    told = run(loaded, market, at)
    emit(as_json, told, _moment_lines(told) if at else _lines(told))


def _wrapped(texts: Iterable[str], indent: str = "") -> Iterator[str]:
    for text in texts:
        yield textwrap.fill(
            text, WIDTH, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False
        )


def _lines(told: Mapping[str, Any]) -> Iterator[str]:
    yield from _wrapped([told["summary"]])
    for title, rules in (("Rule", told["rules"]), ("Not traded: candidate", told["candidates"])):
        for number, rule in enumerate(rules, 1):
            yield f"\n{title} {number}"
            yield from _rule_lines(rule)
            yield from _record_lines(rule, by_year=rules is told["rules"])
    if told["notes"]:
        yield ""
        yield from _wrapped(told["notes"])


def _rule_lines(rule: Mapping[str, Any]) -> Iterator[str]:
    yield from _wrapped([rule[key] for key in ("text", "reason") if key in rule], "  ")
    yield from (f"  {side + ':':<7}{rule[side]}" for side in ("long", "short") if rule[side])


def _record_lines(rule: Mapping[str, Any], by_year: bool) -> Iterator[str]:
    from offline.report.explanation import RECORD_COLUMNS, record_cells, records_of

    def row(label: str, cells: Iterable[str]) -> str:
        return f"  {label:<24}{''.join(f'{cell:>11}' for cell in cells)}"

    if records := records_of(rule):
        yield row("Points a trade", RECORD_COLUMNS)
    for label, hindsight, record in records:
        yield row(label, record_cells(record))
        for year in record["years"] * by_year:
            yield row(f"  {year['year']}{' (hindsight)' * hindsight}", record_cells(year))


def _moment_lines(told: Mapping[str, Any]) -> Iterator[str]:
    moment, entry = told["at"], told["at"]["entry"]
    held = [f"{side} {lots:g} lots" for side in ("long", "short") if (lots := moment[f"{side}_lots"])]
    yield f"After the open of {moment['time']:%Y-%m-%d %H:%M} it was {' and '.join(held) or 'flat'}."
    yield from _wrapped([moment["text"], *moment["notes"]], "  ")
    named = [*moment["causes"], *moment["others"]]
    if entry and entry["time"] != moment["time"]:
        yield f"It entered at {entry['time']:%Y-%m-%d %H:%M}."
        yield from _wrapped([entry["text"]], "  ")
        named += [*entry["causes"], *entry["others"]]
    for number in sorted({share["rule"] for share in named}):
        yield f"\nRule {number}"
        yield from _rule_lines(told["rules"][number - 1])
    if not told["rules"]:
        yield from _wrapped([told["summary"]])
