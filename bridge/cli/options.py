"""The option groups that commands share: which bars (DATA), and the settings."""

import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

from bridge.cli import settings
from bridge.cli.help import Group, option
from offline.core.errors import UserError
from offline.core.settings import SearchSettings
from offline.learn.shared.settings import require_only_search

if TYPE_CHECKING:
    from offline.market.basket import Markets
    from offline.market.market import Market
    from offline.workflows.run_file import Source

STORE = Path("history")
DEFAULT_SYMBOL = "EURUSD"
DATE_FORMATS = [
    f"%Y{mark}%m{mark}%d{time}" for mark in "-./" for time in ("", " %H:%M", " %H:%M:%S", "T%H:%M:%S")
]


def date_option(name: str, meaning: str, default: str) -> Any:
    return option(meaning, default, name, formats=DATE_FORMATS, metavar="YYYY-MM-DD")


BarsClock = Annotated[
    str | None,
    option(
        "The time zone of the bars: ny+7 (most brokers), eu, utc...", "as stored, or worked out from the bars"
    ),
]
TermsFile = Annotated[
    Path | None,
    option(
        "A TOML file of the broker's terms: contract, swap, commission...", "those synced, or built-in ones"
    ),
]


@dataclass(frozen=True)
class Data:
    data: Annotated[
        Path | None,
        option("A file of bars, or a folder with one for each symbol", "the synced bars in history/"),
    ] = None
    symbol: Annotated[
        str | None,
        option("The symbol to trade, or several as A,B,C", "those of --data or the model, or EURUSD"),
    ] = None
    timeframe: Annotated[
        str | None,
        option(
            "The length of a bar: H1, M15, D1...; finer bars are resampled",
            "the file's or the model's, or H1",
        ),
    ] = None
    start: Annotated[
        datetime | None,
        date_option("--from", "The first bar to use", "the earliest; in a backtest, the first unseen"),
    ] = None
    end: Annotated[datetime | None, date_option("--to", "Use only bars before this", "up to the latest")] = (
        None
    )
    clock: BarsClock = None
    spec: TermsFile = None

    def source(self) -> "Source":
        from offline.workflows.run_file import Source

        given = {name: getattr(self, name) for name in Source.model_fields}
        return Source(**{name: str(value) for name, value in given.items() if value is not None})

    def or_else(self, source: "Source") -> "Data":
        """With the options that a model was trained with. Other bars, named by --data, keep only its terms."""
        if self.data:
            return self.with_terms_of(source)
        return replace(
            self.with_terms_of(source),
            data=Path(source.data) if source.data else None,
            clock=self.clock or source.clock,
            # A portfolio's own symbols are those that its run did not leave out.
            symbol=self.symbol or (None if "," in (source.symbol or "") else source.symbol),
        )

    def with_terms_of(self, source: "Source") -> "Data":
        return replace(self, spec=self.spec or (Path(source.spec) if source.spec else None))

    def markets(
        self, context: Sequence[str] = (), symbols: Sequence[str] = (), timeframe: str | None = None
    ) -> "Markets":
        """`symbols` and `timeframe` are what to look for in a folder, unless the options say otherwise."""
        from offline.core.timeframe import timeframe_name
        from offline.history.names import bar_files, listed_symbols
        from offline.market.basket import Basket, as_markets
        from offline.market.market import Market

        timeframe = timeframe_name(self.timeframe) if self.timeframe else timeframe
        named = listed_symbols(self.symbol) if self.symbol is not None else []
        reading: dict[str, Any] = {"timeframe": timeframe, "clock": self.clock, "specification": self.spec}
        if self.data and not self.data.is_dir() and len(named) < 2:
            paths = [self.data]
        else:
            wanted = named or symbols or ([] if self.data else [DEFAULT_SYMBOL])
            paths = bar_files(self.data or STORE, wanted, timeframe)
        if len(paths) == 1:
            market = Market.load(paths[0], context=context, symbol=named[0] if named else None, **reading)
            return market.between(self.start, self.end)
        return as_markets(Basket.load(paths, context=context, **reading).between(self.start, self.end))

    def market(
        self, context: Sequence[str] = (), symbol: str | None = None, timeframe: str | None = None
    ) -> "Market":
        """For a command that takes one symbol."""
        first, *others = self.markets(context, [symbol] if symbol else [], timeframe).markets
        if others:
            raise UserError(
                "This command takes one symbol, and these bars have several. Name one with --symbol."
            )
        return first


def _bars_group() -> Group:
    return Group("Bars", {field.name: get_args(field.type)[1].help for field in fields(Data)})


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Expand a command's `data` and `settings` parameters into their options.

    `settings` is annotated `Settings` where a learner is trained, and `SearchSettings` where none is. A parameter
    `resizing` gets the settings that were given to change a trained model, as `resized` takes them.
    """
    own = inspect.signature(command).parameters
    options_of: dict[str, dict[str, Any]] = {}
    help_groups = []
    if "data" in own:
        options_of["data"] = {field.name: field.type for field in fields(Data)}
        help_groups.append(_bars_group())
    if "settings" in own:
        trains = own["settings"].annotation is not SearchSettings
        help_groups += settings.training_groups() if trains else settings.search_groups()
        options_of["settings"] = settings.annotations({name for group in help_groups for name in group.lines})
    if "resizing" in own:
        help_groups.append(settings.resizing_group())
        options_of["resizing"] = settings.resizing_annotations()

    @functools.wraps(command)
    def run(**values: Any) -> None:
        given = {name: {each: values.pop(each) for each in options} for name, options in options_of.items()}
        if "data" in given:
            values["data"] = Data(**given["data"])
        if "settings" in given:
            values["settings"] = settings.from_options(**given["settings"])
            if not trains:
                require_only_search(values["settings"])
        if "resizing" in given:
            values["resizing"] = {
                name: value for name, value in given["resizing"].items() if value is not None
            }
        command(**values)

    parameters = [
        value.replace(kind=value.KEYWORD_ONLY) for name, value in own.items() if name not in options_of
    ]
    parameters += [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for options in options_of.values()
        for name, annotation in options.items()
    ]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    run.help_groups = help_groups  # type: ignore[attr-defined]
    return run
