"""Several markets that one account trades. A `Basket` is cut as a `Market` is, by moments in place of bars."""

import dataclasses
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from offline.core.clock import Clock
from offline.core.errors import UserError
from offline.core.records import read_toml
from offline.history.catalogue import instrument
from offline.history.names import bar_files
from offline.market.market import Market
from offline.market.matching_clocks import on_matching_clocks
from offline.market.period import Moment, Period

MOST_SYMBOLS = 50
NAMED_SYMBOLS = 3
OWN_TERMS = ("digits", "contract_size", "currency_base", "currency_profit", "currency_margin")


@dataclass(frozen=True, eq=False)
class Basket(Period):
    """Its moments are the opens of any symbol's bars, so histories may start, pause and end at different times."""

    markets: tuple[Market, ...]
    clock: Clock
    """Of its `times`: that of the first symbol that was given."""
    left_out: tuple[str, ...] = ()

    @classmethod
    def load(
        cls,
        source: Path | str | Sequence[Path | str],
        *,
        symbols: Sequence[str] = (),
        context: Iterable[str] = (),
        **reading: Any,
    ) -> Self:
        """Read a list of bar files, or a folder's: all of them, or the `symbols`. The rest is as for a `Market`."""
        if isinstance(source, Path | str):
            paths = bar_files(Path(source), symbols, reading.get("timeframe"))
        else:
            paths = [Path(each) for each in source]
        _require_count(len(paths))
        if len(paths) > 1 and reading.get("specification"):
            _require_shared_terms(Path(reading["specification"]))
        context = tuple(context)
        return cls.of([_loaded(path, context, reading) for path in paths])

    @classmethod
    def of(cls, markets: Sequence[Market]) -> Self:
        """Each market can then watch the others."""
        require_one_account(markets)
        if len(timeframes := {market.timeframe: market.symbol for market in markets}) > 1:
            found = " and ".join(f"{symbol} has {timeframe}" for timeframe, symbol in timeframes.items())
            raise UserError(
                f"A portfolio trades bars of one length, but {found}. Choose one with --timeframe."
            )
        markets, watching = on_matching_clocks(markets), []
        for market in markets:
            peers = {each.symbol: each.history for each in markets if each is not market}
            watching.append(dataclasses.replace(market, others=peers | market.others))
        return cls(tuple(watching), markets[0].clock)

    def __len__(self) -> int:
        return len(self.seconds)

    @cached_property
    def seconds(self) -> np.ndarray:
        return np.unique(np.concatenate([np.empty(0, np.int64), *(each.seconds for each in self.markets)]))

    @cached_property
    def times(self) -> np.ndarray:
        return self.clock.times(self.seconds)

    def moments_of(self, market: Market) -> np.ndarray:
        return self.seconds.searchsorted(np.maximum.accumulate(market.seconds))

    def slice(self, first: int, stop: int | None = None) -> Self:
        """Without the symbols that have no bar there."""
        first, stop, _ = slice(first, stop).indices(len(self))
        parts = (each.slice(*self.moments_of(each).searchsorted([first, stop])) for each in self.markets)
        return self.holding([part for part in parts if len(part)])

    def between(self, start: Moment = None, end: Moment = None) -> Self:
        part = super().between(start, end)
        kept = {market.symbol for market in part.markets}
        notes = [
            left_out_note(market, "none is within the dates given")
            for market in self.markets
            if market.symbol not in kept
        ]
        return dataclasses.replace(part, left_out=(*self.left_out, *notes))

    def holding(self, markets: Iterable[Market]) -> Self:
        return dataclasses.replace(self, markets=tuple(markets))

    @property
    def symbol(self) -> str:
        """A name for people."""
        symbols = [market.symbol for market in self.markets]
        if len(symbols) <= NAMED_SYMBOLS:
            return ", ".join(symbols)
        return f"{symbols[0]} and {len(symbols) - 1} more"

    @property
    def timeframe(self) -> str:
        return self.markets[0].timeframe

    @property
    def assumptions(self) -> tuple[str, ...]:
        """What holds for every symbol is said once."""
        said = {market.symbol: market.assumptions for market in self.markets}
        counts = Counter(sentence for sentences in said.values() for sentence in set(sentences))
        return tuple(
            dict.fromkeys(
                sentence if counts[sentence] == len(said) else f"{symbol}: {sentence}"
                for symbol, sentences in said.items()
                for sentence in sentences
            )
        )


Markets = Market | Basket


def left_out_note(market: Market, cause: str) -> str:
    return (
        f"{market.symbol} is left out, since its bars run from {market.time(0):%Y-%m-%d} to "
        f"{market.time(-1):%Y-%m-%d} and {cause}."
    )


def as_markets(given: Markets | Sequence[Market]) -> Markets:
    """From whatever a caller may pass for the bars to trade. One symbol is a `Market`, unless others were left out."""
    if isinstance(given, list | tuple) and all(isinstance(each, Market) for each in given):
        given = Basket.of(given)
    if not isinstance(given, Markets):
        raise UserError(
            f"The bars must be a Market, a list of them or a Basket, not {type(given).__name__}. "
            "Market.load reads a file, Market.from_frame a DataFrame, and Basket.load a folder."
        )
    return given.markets[0] if len(given.markets) == 1 and not given.left_out else given


def require_one_account(markets: Sequence[Market]) -> None:
    _require_count(len(markets))
    names: dict[str, str] = {}
    for market in markets:
        if (name := instrument(market.symbol).name.casefold()) in names:
            raise UserError(
                f"The bars name a symbol twice, as {names[name]} and as {market.symbol}. An account trades each "
                "symbol on one history."
            )
        names[name] = market.symbol
    if len(currencies := {market.specification.deposit_currency for market in markets}) > 1:
        raise UserError(
            f"One account has one currency, and these histories have {' and '.join(sorted(currencies))}. "
            "Sync them from the same account."
        )


def _require_count(count: int) -> None:
    if not count:
        raise UserError("An account needs at least one symbol to trade.")
    if count > MOST_SYMBOLS:
        raise UserError(
            f"A portfolio has at most {MOST_SYMBOLS} symbols, and these are {count}. Choose some with --symbol."
        )


def _require_shared_terms(path: Path) -> None:
    if own := [name for name in read_toml(path) if name in OWN_TERMS]:
        raise UserError(
            f"{path} is for all the symbols, and sets what each has of its own: {', '.join(own)}. Move that to the "
            "TOML file beside the symbol's bars, such as XAUUSD_H1.toml."
        )


def _loaded(path: Path, context: Sequence[str], reading: dict[str, Any]) -> Market:
    try:
        return Market.load(path, context=context, **reading)
    except UserError as error:
        if path.name in str(error):
            raise
        raise UserError(f"{path.name}: {error}") from error
