"""Built-in specifications, for symbols whose bars come from a file."""

import math
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from offline.market.specification import Specification
from offline.records import read_toml

PRICES = ["open", "high", "low", "close"]
MOST_DIGITS = 8


@dataclass(frozen=True)
class Instrument:
    """What a symbol's name says, without the broker's prefix and suffix."""

    name: str
    kind: str
    base: str
    quote: str


@cache
def _table() -> dict[str, Any]:
    return read_toml(Path(__file__).with_suffix(".toml"))


@cache
def _patterns() -> tuple[re.Pattern[str], re.Pattern[str], dict[str, Instrument]]:
    table = _table()
    currencies = table["majors"] + table["exotics"]
    bases = "|".join(sorted(currencies + table["metals"] + table["coins"], key=len, reverse=True))
    quotes = "|".join(
        [*(f"(?-i:{coin})" for coin in table["dollar_coins"]), "USDT", *currencies, "BTC", "ETH"]
    )
    named = {
        name: Instrument(name, kind, currency, currency)
        for kind, by_currency in table["named"].items()
        for currency, names in by_currency.items()
        for name in names
    }
    names = "|".join(sorted([*named, *table["aliases"]], key=len, reverse=True))
    return (
        re.compile(rf"({bases})[-_/ ]?({quotes})", re.IGNORECASE),
        # A short name inside a longer word is another symbol: GOLDMAN is not gold.
        re.compile(rf"(?<![A-Z])({names})(?:CASH|SPOT|MICRO|FT|[MCZR])?(?![A-Z])", re.IGNORECASE),
        named,
    )


def mention(text: str) -> str | None:
    """The part of a symbol or a file's name that names a built-in instrument."""
    pairs, names, _ = _patterns()
    if pair := pairs.search(text):
        return pair[0]
    word = names.search(text)
    return word[1] if word else None


def instrument(symbol: str) -> Instrument:
    """An unknown name is taken for a share priced in dollars."""
    table = _table()
    pairs, _, named = _patterns()
    word = (mention(symbol) or "").upper()
    if not (pair := pairs.fullmatch(table["aliases"].get(word, word))):
        return named.get(word) or Instrument(symbol, "stock", "USD", "USD")
    base, quote = pair.groups()
    kind = "forex" if base in table["majors"] and quote in table["majors"] else "exotic"
    kind = "metal" if base in table["metals"] else "crypto" if base in table["coins"] else kind
    if quote in table["dollar_coins"]:
        # After a currency, the last letter is a broker's suffix: EURUSDC is a cent account's EURUSD.
        return Instrument(base + quote, kind, base, "USD") if kind == "crypto" else instrument(base + "USD")
    return Instrument(base + quote, kind, base, quote)


def same_instrument(one: str, other: str) -> bool:
    """Whether the names differ only by brokers' affixes. Digits mark another contract, as in XAUUSD247."""
    words = [mention(name) for name in (one, other)]
    plain = all(
        word and not re.search(r"\d", name.replace(word, ""))
        for name, word in zip((one, other), words, strict=True)
    )
    return plain and instrument(one).name == instrument(other).name


def usual_price(symbol: str) -> float | None:
    """Roughly where a major pair or gold trades: enough to tell a misplaced decimal mark."""
    dollars, known = _table()["dollars"], instrument(symbol)
    priced = known.kind in ("forex", "metal") and known.base in dollars and known.quote in dollars
    return dollars[known.base] / dollars[known.quote] if priced else None


def _digits(bars: pd.DataFrame, usual: int | None, finest: int | None) -> int:
    """The decimals that the prices really use, or the usual number where they lie on no grid."""
    prices = bars[PRICES].iloc[:: len(bars) // 20_000 + 1].to_numpy(np.float64).ravel()
    prices = prices[(prices > 0) & (prices < 1e15)]
    whole = math.floor(math.log10(np.median(prices[:40]))) + 1 if len(prices) else 1
    if finest is None:
        finest = min(max(7 - whole, 3), MOST_DIGITS)

    def share_on_grid(digits: int) -> float:
        rounded = prices.round(digits)
        exact = (abs(prices - rounded) < 1e-4 * 10.0**-finest) | (rounded.astype(np.float32) == prices)
        return exact.sum() / max(len(prices), 1)

    clean = share_on_grid(finest)
    if clean < 0.25:
        return usual if usual is not None else min(max(6 - whole, 2), MOST_DIGITS)
    return next(digits for digits in range(finest + 1) if share_on_grid(digits) >= clean - 0.01)


def specification_for(symbol: str, bars: pd.DataFrame, digits: int | None = None) -> Specification:
    """Built-in values, all marked assumed. The bars only say how many digits prices have."""
    table, known = _table(), instrument(symbol)
    is_pair = known.kind in ("forex", "exotic")
    values = table["kinds"][known.kind] | table["bases"].get(known.base, {})
    if is_pair:
        values |= table["quotes"].get(known.quote, {}) | table["pairs"].get(known.name, {})
    usual = values.get("digits")
    if digits is None and known.kind == "forex":
        digits = max(_digits(bars, usual, usual), usual - 1)
    elif digits is None:
        digits = _digits(bars, usual, None)
    if known.kind == "forex":
        for name in ("swap_long", "swap_short", "typical_cost_points"):
            values[name] = round(values[name] * 10.0 ** (digits - usual), 10)
    return Specification.checked(
        {"typical_cost_points": 1.0}
        | values
        | {
            "digits": digits,
            "currency_base": known.base,
            "currency_profit": known.quote,
            "currency_margin": known.base if is_pair else known.quote,
            "margin_hedged": values["contract_size"],
            "assumed": tuple(name for name in Specification.model_fields if name != "assumed"),
        },
        f"the built-in values of {symbol}",
    )


def conversion_symbols(specification: Specification) -> tuple[str, ...]:
    """The pair that turns profit into the deposit currency, under its usual name and then inverted."""
    deposit, profit = specification.deposit_currency, specification.currency_profit
    if deposit in (profit, specification.currency_base):
        return ()
    order = [*_table()["majors"][:-1], *_table()["exotics"], deposit, profit]
    first, second = sorted(
        (deposit, profit), key=lambda name: len(order) if name == "JPY" else order.index(name)
    )
    return first + second, second + first
