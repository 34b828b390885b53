"""`goexplore explain`."""

import textwrap
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bridge.cli.help import option
from bridge.cli.options import DATE_FORMATS, Data, grouped
from bridge.cli.output import Json, emit
from offline.core.errors import UserError

if TYPE_CHECKING:
    from offline.market.basket import Markets
    from offline.model.folder import Model

WIDTH, LABEL_WIDTH = 110, 24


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
    from offline.history.names import listed_symbols
    from offline.model.folder import Model
    from offline.workflows.explain import chosen_members
    from offline.workflows.explain import explain as run

    loaded = Model.load(model)
    if at is None and replace(data, symbol=None) != Data():
        raise UserError("Bars are needed only with --at. A rule's figures come from the model's own bars.")
    # With one symbol's model, --symbol may instead name the bars of a file.
    picks = data.symbol is not None and (loaded.others or at is None)
    symbols = listed_symbols(data.symbol or "") if picks else []
    count = len(chosen_members(loaded, symbols))
    told = run(loaded, _bars(data, loaded) if at else None, at, symbols=symbols)
    emit(as_json, told, _moment_lines(told, count) if at else _lines(told, count))


def _bars(data: Data, model: "Model") -> "Markets":
    """All of a portfolio's symbols, since they share its balance, unless --data is one symbol's file."""
    if model.others and (data.data is None or data.data.is_dir()):
        data = replace(data, symbol=None)
    return data.markets(model.context, model.manifest.symbols, model.manifest.timeframe)


def _wrapped(texts: Iterable[str], indent: str = "") -> Iterator[str]:
    for text in texts:
        yield textwrap.fill(
            text, WIDTH, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False
        )


def _lines(told: Mapping[str, Any], symbol_count: int) -> Iterator[str]:
    yield from _wrapped([told["summary"], told["size"]])
    for title, rules in (("Rule", told["rules"]), ("Not traded: candidate", told["candidates"])):
        for number, rule in enumerate(rules, 1):
            yield from _rule_lines(f"{title} {number}", rule, symbol_count)
            yield from _record_lines(rule, by_year=rules is told["rules"] and symbol_count == 1)
    if told["notes"]:
        yield ""
        yield from _wrapped(told["notes"])


def _rule_lines(title: str, rule: Mapping[str, Any], symbol_count: int) -> Iterator[str]:
    from offline.report.shared_rules import symbols_in_words

    yield ""
    yield from _wrapped(
        [f"{title}, on {symbols_in_words(rule, symbol_count)}" if symbol_count > 1 else title]
    )
    yield from _wrapped([rule[key] for key in ("text", "reason") if key in rule], "  ")
    yield from (f"  {side + ':':<7}{rule[side]}" for side in ("long", "short") if rule[side])


def _record_lines(rule: Mapping[str, Any], by_year: bool) -> Iterator[str]:
    from offline.report.explanation import RECORD_COLUMNS, record_cells, records_of

    versions = rule.get("by_symbol", {}) if len(rule.get("by_symbol", ())) > 1 else {"": rule}
    records = [
        (f"{label} {symbol}".strip(), hindsight, record)
        for symbol, own in versions.items()
        for label, hindsight, record in records_of(own)
    ]
    width = max([LABEL_WIDTH, *(len(label) for label, _, _ in records)])

    def row(label: str, cells: Iterable[str]) -> str:
        return f"  {label:<{width}}{''.join(f'{cell:>11}' for cell in cells)}"

    if records:
        yield row("Points a trade", RECORD_COLUMNS)
    for label, hindsight, record in sorted(records, key=lambda each: each[1]):
        yield row(label, record_cells(record))
        for year in record["years"] * by_year:
            yield row(f"  {year['year']}{' (hindsight)' * hindsight}", record_cells(year))


def _moment_lines(told: Mapping[str, Any], symbol_count: int) -> Iterator[str]:
    at, named = told["at"], []
    for symbol, moment in at.get("symbols", {"it": at}).items():
        if moment is None:
            yield f"{symbol} has no bars then."
            continue
        yield from _position_lines(symbol, moment)
        named += [
            share for each in (moment, moment["entry"]) if each for share in each["causes"] + each["others"]
        ]
    yield from _wrapped(at["notes"])
    for number in sorted({share["rule"] for share in named}):
        yield from _rule_lines(f"Rule {number}", told["rules"][number - 1], symbol_count)
    if not told["rules"]:
        yield from _wrapped([told["summary"]])


def _position_lines(subject: str, moment: Mapping[str, Any]) -> Iterator[str]:
    entry, size = moment["entry"], moment["size"]
    held = [f"{side} {lots:g} lots" for side in ("long", "short") if (lots := moment[f"{side}_lots"])]
    yield f"After the open of {moment['time']:%Y-%m-%d %H:%M} {subject} was {' and '.join(held) or 'flat'}."
    yield from _wrapped([moment["text"]], "  ")
    if entry and entry["time"] != moment["time"]:
        yield from _wrapped([f"It entered at {entry['time']:%Y-%m-%d %H:%M}. {entry['text']}"], "  ")
    if size:
        yield from _wrapped([f"Its size: {size['text']}"], "  ")
