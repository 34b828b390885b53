"""Built-in specifications, for symbols whose bars come from a file."""

import math
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from offline.core.records import read_toml
from offline.core.specification import Specification

PRICES = ["open", "high", "low", "close"]
MOST_DIGITS = 8
PAIRS = ("forex", "exotic")
ORDER_DOLLARS = (10, 5_000)
"""The least and the most that an assumed smallest order is worth."""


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
        spelling: Instrument(name, kind, currency, currency)
        for kind, by_currency in table["named"].items()
        for currency, names in by_currency.items()
        for name in names
        for spelling in (name, name + currency)
    }
    names = "|".join(sorted([*named, *table["aliases"]], key=len, reverse=True))
    return (
        re.compile(rf"({bases})[-_/ ]?({quotes})", re.IGNORECASE),
        # A short name inside a longer word is another symbol: GOLDMAN is not gold.
        re.compile(rf"(?<![A-Z])({names})(?:CASH|SPOT|MICRO|FT|[MCZR])?(?![A-Z])", re.IGNORECASE),
        named,
    )


@cache
def _families() -> dict[str, re.Pattern[str]]:
    """Names that state their own kind and currency: DEUIDXEUR is an index in euros, and PEPEUSDT a coin."""
    table = _table()
    currencies, coins = "|".join(table["majors"] + table["exotics"]), "|".join(table["dollar_coins"])
    return {
        "index": re.compile(rf"(?i)(?<![A-Z\d])([A-Z\d]{{3,8}}\.?IDX)[-_/.]?({currencies})"),
        "crypto": re.compile(
            rf"(?<![A-Za-z\d])([A-Z\d]{{2,12}})[-_/]?({coins}|(?<=\w{{3}})(?:BTC|ETH))(?![A-Z])"
        ),
    }


def _unlisted(symbol: str) -> Instrument:
    table = _table()
    for kind, pattern in _families().items():
        if match := pattern.search(symbol):
            base, quote = (part.upper() for part in match.groups())
            currency = "USD" if quote in table["dollar_coins"] else quote
            return Instrument(base + quote, kind, base if kind == "crypto" else currency, currency)
    ending = re.search(rf"[A-Z\d]{{3}}[-_/]?({'|'.join(table['majors'])})(?![A-Z\d])", symbol)
    currency = ending[1] if ending else "USD"
    return Instrument(symbol, "stock", currency, currency)


def mention(text: str) -> str | None:
    """The part of a symbol or a file's name that names a built-in instrument."""
    pairs, names, _ = _patterns()
    if pair := pairs.search(text):
        return pair[0]
    if family := next(filter(None, (pattern.search(text) for pattern in _families().values())), None):
        return family[0]
    word = names.search(text)
    return word[1] if word else None


def instrument(symbol: str) -> Instrument:
    """An unknown name is taken for a share, priced in the currency that it ends in or else in dollars."""
    table = _table()
    pairs, _, named = _patterns()
    word = (mention(symbol) or "").upper()
    if not (pair := pairs.fullmatch(table["aliases"].get(word, word))):
        return named.get(word) or _unlisted(symbol)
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
    priced = known.kind in ("forex", "metal") and known.base in dollars and known.quote in _table()["majors"]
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


def _values(known: Instrument) -> dict[str, Any]:
    table = _table()
    values = table["kinds"][known.kind] | table["bases"].get(known.base, {})
    if known.kind in PAIRS:
        values |= table["quotes"].get(known.quote, {}) | table["pairs"].get(known.name, {})
    return dict(values)


def usual_point(symbol: str) -> float | None:
    """The point that most brokers quote the symbol in, where that is known."""
    known = instrument(symbol)
    digits = _values(known).get("digits") if known.quote in _table()["majors"] else None
    return None if digits is None else 10.0**-digits


def pip_size(symbol: str, point: float) -> float:
    known, pips = instrument(symbol), _table()["pips"]
    if known.kind == "forex":
        return float(10.0 ** (1 - _values(known)["digits"]))
    usual = pips.get(known.base, pips.get(known.kind, 0.0)) if usual_point(symbol) else 0.0
    return float(max(usual, 10 * point))


def _fitted_lot(known: Instrument, bars: pd.DataFrame, volume_min: float) -> dict[str, float]:
    """Shares and coins cost anything, so their smallest order is brought to a sum that can be traded."""
    table = _table()
    if (
        known.kind not in ("stock", "crypto")
        or known.base in table["bases"]
        or known.quote not in table["dollars"]
    ):
        return {}
    price = np.median(bars.close.to_numpy()[: len(bars) // 2 + 1])
    dollars = price * table["dollars"][known.quote] * volume_min
    least, most = ORDER_DOLLARS
    if 0 < dollars < least:
        return {"contract_size": 10.0 ** math.ceil(math.log10(least / dollars))}
    if dollars > most and volume_min == 1:
        return {"volume_min": 0.01, "volume_step": 0.01}
    return {}


def specification_for(
    symbol: str, bars: pd.DataFrame, digits: int | None = None, *, fit_lot: bool = True
) -> Specification:
    """Built-in values, all marked assumed. The bars say how many digits prices have, and what lot suits them."""
    known = instrument(symbol)
    values = _values(known)
    if fit_lot:
        values |= _fitted_lot(known, bars, values.get("volume_min", 0.01))
    usual: Any = values.get("digits")  # every pair of major currencies has them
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
            "currency_margin": known.base if known.kind in PAIRS else known.quote,
            "margin_hedged": values["contract_size"],
            "assumed": tuple(name for name in Specification.model_fields if name != "assumed"),
        },
        f"the built-in values of {symbol}",
    )


def conversion_symbols(specification: Specification) -> tuple[str, ...]:
    """The pair that turns profit into the deposit currency, under its usual name and then another."""
    deposit, profit = specification.deposit_currency, specification.currency_profit
    if deposit in (profit, specification.currency_base):
        return ()
    table = _table()
    if profit in table["coins"] and deposit == "USD":
        return profit + deposit, profit + "USDT"
    order = [*table["coins"], *table["metals"], *table["majors"][:-1], *table["exotics"], deposit, profit]
    first, second = sorted(
        (deposit, profit), key=lambda name: len(order) if name == "JPY" else order.index(name)
    )
    return first + second, second + first
