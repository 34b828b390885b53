"""What a setup can read of other symbols: one's move, or the strength of the traded symbol's currencies."""

import functools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from offline.explore.setups.families import WINDOW, Family
from offline.explore.setups.setup import Measure, Setup
from offline.features.expression import parse
from offline.history.catalogue import instrument
from offline.market.market import Market

SPANS = range(1, 121)
PEERS_WEIGHT = 6.0
"""Of all the other symbols together, beside the weights in `families.py`."""
MOST_PAIRS = 7  # behind one currency's strength
CURRENCY_KINDS = ("forex", "exotic")


class Searched(NamedTuple):
    """One symbol as the search sees it."""

    market: Market
    bars: np.ndarray
    """The graph's input, with a full window before the first decision, and the closes of `context`."""
    context: tuple[str, ...] = ()
    families: Mapping[Family, Family] = {}
    """From each family that is written for no symbol in particular, to the same for this one."""
    window: int = WINDOW

    def measure(self, measure: Measure) -> Measure:
        return Measure(self.families.get(measure.family, measure.family), measure.span)

    def setup(self, setup: Setup) -> Setup:
        conditions = (each._replace(measure=self.measure(each.measure)) for each in setup.conditions)
        return setup._replace(conditions=tuple(conditions))


@functools.cache
def _family(name: str, series: str, subject: str, weight: float = 1.0) -> Family:
    series, subject = (each.replace("{", "{{").replace("}", "}}") for each in (parse(series).text, subject))
    text, words = f"move_of({series}, {{n}})", f"the {{n}}-bar move of {subject}"
    return Family(name, text, words, SPANS, flips=True, weight=weight)


def _close(symbol: str) -> str:
    return f"{symbol!r}.close"


def peer_families(
    own: str, peers: Sequence[str], watchable: Sequence[str], choices: int
) -> dict[Family, Family]:
    """A family for each of `peers`, which were picked from so many `choices`. One that may not be watched reads 0."""
    families = {}
    for peer in peers:
        name = f"move of {peer}"
        series = "close" if peer == own else _close(peer) if peer in watchable else "0"
        subject = f"{peer}, which is not watched and counts as 0," if series == "0" else peer
        families[_family(name, "0", peer, PEERS_WEIGHT / choices)] = _family(name, series, subject)
    return families


def currency_pairs(own: str, others: Sequence[str]) -> list[str]:
    """Those of `others` from which the strength of one of `own`'s currencies can be read."""
    return list(dict.fromkeys(pair for each in _currencies(own) for pair in _pairs_of(each, others)))


def strength_families(own: str, watchable: Sequence[str]) -> dict[Family, Family]:
    """A currency's strength is the geometric mean of its prices in the others, the traded symbol's among them."""
    base, quote = _currencies(own)
    base_index = _index({"close": True} | _pairs_as_closes(base, watchable))
    quote_index = _index({"close": False} | _pairs_as_closes(quote, watchable))
    base = base or own
    readings = {
        "base strength": (base_index, f"{base}'s strength"),
        "quote weakness": (f"1 / {quote_index}", f"{quote}'s weakness"),
        "relative strength": (f"{base_index} / {quote_index}", f"{base}'s strength over {quote}'s"),
    }
    return {
        _family(name, "0", name): _family(name, series, words) for name, (series, words) in readings.items()
    }


def _currencies(symbol: str) -> tuple[str, str]:
    """A metal, an index or a share has no base currency."""
    known = instrument(symbol)
    return known.base if known.kind in CURRENCY_KINDS else "", known.quote


def _pairs_of(currency: str, symbols: Sequence[str]) -> list[str]:
    pairs = [each for each in symbols if all(_currencies(each)) and currency in _currencies(each)]
    return pairs[:MOST_PAIRS]


def _pairs_as_closes(currency: str, symbols: Sequence[str]) -> dict[str, bool]:
    return {_close(pair): _currencies(pair)[0] == currency for pair in _pairs_of(currency, symbols)}


def _index(closes: Mapping[str, bool]) -> str:
    """`closes` says of each whether it rises with the currency."""
    product = "1" + "".join(f" {'*' if rises else '/'} {close}" for close, rises in closes.items())
    product = product.removeprefix("1 * ")
    return f"({product}) ** (1 / {len(closes)})" if len(closes) > 1 else f"({product})"
