"""The option groups that commands share: which bars (DATA), and the settings."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

from bridge.cli import settings
from bridge.cli.help import Group, option
from offline.core.errors import UserError
from offline.core.settings import SearchSettings
from offline.learn.shared.settings import require_only_search

if TYPE_CHECKING:
    from offline.market.market import Market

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
    data: Annotated[Path | None, option("A file of bars", "the synced bars in history/")] = None
    symbol: Annotated[str | None, option("The symbol to trade", "the file's or the model's, or EURUSD")] = (
        None
    )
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

    def market(
        self, context: tuple[str, ...] = (), symbol: str = DEFAULT_SYMBOL, timeframe: str | None = None
    ) -> "Market":
        """`symbol` and `timeframe` are what to look for in the store, unless the options say otherwise."""
        from offline.core.timeframe import timeframe_name
        from offline.history.names import require_one_symbol
        from offline.market.market import Market

        timeframe = timeframe_name(self.timeframe) if self.timeframe else timeframe
        symbol = self.symbol or symbol
        require_one_symbol(symbol, "--symbol")
        path = self.data or _stored(symbol, timeframe)
        reading = {
            "symbol": self.symbol,
            "timeframe": timeframe,
            "clock": self.clock,
            "specification": self.spec,
        }
        return Market.load(path, context=context, **reading).between(self.start, self.end)


def _stored(symbol: str, timeframe: str | None) -> Path:
    from offline.history.names import find, find_source

    path = (
        find_source(STORE, symbol, timeframe)
        if timeframe
        else find(STORE, symbol, "H1") or find(STORE, symbol)
    )
    if path is None:
        wanted = f" whose bars can be made into {timeframe}" if timeframe else ""
        option = f" --timeframe {timeframe}" if timeframe else ""
        raise UserError(
            f"There is no history of {symbol} in {STORE.resolve()}{wanted}. "
            f"Run `goexplore sync {symbol}{option}`, or name a file with --data."
        )
    return path


def _bars_group() -> Group:
    return Group("Bars", {field.name: get_args(field.type)[1].help for field in fields(Data)})


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Expand a command's `data` and `settings` parameters into their options.

    `settings` is annotated `Settings` where a learner is trained, and `SearchSettings` where none is.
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

    @functools.wraps(command)
    def run(**values: Any) -> None:
        given = {name: {each: values.pop(each) for each in options} for name, options in options_of.items()}
        if "data" in given:
            values["data"] = Data(**given["data"])
        if "settings" in given:
            values["settings"] = settings.from_options(**given["settings"])
            if not trains:
                require_only_search(values["settings"])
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
