"""The option groups that commands share: which bars (DATA), and the settings."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_origin

import typer

from offline.core.errors import UserError
from offline.core.settings import Settings

if TYPE_CHECKING:
    from offline.market.market import Market

STORE = Path("history")
DEFAULT_SYMBOL = "EURUSD"
DATE_FORMATS = [
    f"%Y{mark}%m{mark}%d{time}" for mark in "-./" for time in ("", " %H:%M", " %H:%M:%S", "T%H:%M:%S")
]


def date_option(name: str, meaning: str) -> Any:
    return typer.Option(name, formats=DATE_FORMATS, metavar="YYYY-MM-DD", help=meaning)


@dataclass(frozen=True)
class Data:
    data: Annotated[Path | None, typer.Option(help="A bar file; otherwise the synced history")] = None
    symbol: Annotated[str | None, typer.Option(help="The symbol, where the file's name does not say")] = None
    timeframe: Annotated[str | None, typer.Option(help="H1, M15, D1...; finer bars are resampled")] = None
    start: Annotated[datetime | None, date_option("--from", "The first bar")] = None
    end: Annotated[datetime | None, date_option("--to", "The end, exclusive")] = None
    clock: Annotated[str | None, typer.Option(help="The bars' clock, such as ny+7, eu or utc")] = None
    spec: Annotated[Path | None, typer.Option(help="A TOML file of the broker's terms")] = None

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


def _listed(values: list[str]) -> list[str]:
    """A repeatable option's values, where A,B counts as A and B."""
    return list(dict.fromkeys(part.strip() for value in values for part in value.split(",") if part.strip()))


def _option(name: str, annotation: Any) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _settings_options() -> list[inspect.Parameter]:
    options = [_option("config", Annotated[Path | None, typer.Option(help="A TOML file of settings")])]
    for name, field in Settings.model_fields.items():
        kind: Any = list[str] if get_origin(field.annotation) is tuple else field.annotation
        default = "" if field.default in (None, ()) else f" (default: {field.default})"
        options.append(
            _option(name, Annotated[kind | None, typer.Option(help=f"{field.description}{default}")])
        )
    return options


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Spread a command's `data: Data` and `settings: Settings` parameters into their options."""
    own = inspect.signature(command).parameters
    groups = {
        "data": [_option(field.name, field.type) for field in fields(Data)],
        "settings": _settings_options(),
    }

    @functools.wraps(command)
    def run(**values: Any) -> None:
        if "data" in own:
            values["data"] = Data(**{option.name: values.pop(option.name) for option in groups["data"]})
        if "settings" in own:
            given = {option.name: values.pop(option.name) for option in groups["settings"]}
            config = given.pop("config")
            chosen = {name: value for name, value in given.items() if value not in (None, [], ())}
            lists = {name: _listed(value) for name, value in chosen.items() if isinstance(value, list)}
            values["settings"] = Settings.read(config, **chosen | lists)
        command(**values)

    plain = [value.replace(kind=value.KEYWORD_ONLY) for name, value in own.items() if name not in groups]
    parameters = plain + [option for name in groups if name in own for option in groups[name]]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
