"""Which other symbols each symbol's setups may read."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np
import pandas as pd

from offline.explore.setups.families import Family
from offline.explore.setups.own_families import own_families
from offline.explore.setups.peers import currency_pairs, peer_families, strength_families
from offline.features.expression import parse
from offline.history.opens import in_usual_moves
from offline.market.graph_input import reason_not_to_watch
from offline.market.lead import out_of_step
from offline.market.market import Market

MOST_PEERS = 12
"""Of a larger basket, so that the work grows in step with the symbols and not with their pairs."""
SCREENED_SPANS = (1, 4, 16)


class Watched(NamedTuple):
    context: tuple[str, ...]
    families: Mapping[Family, Family]
    """As in `Searched`."""
    refusals: dict[str, str]
    """Why it does not watch each of the others that it might have."""


def what_each_watches(
    markets: Sequence[Market], named: Sequence[str], features: Sequence[str], pool: Executor
) -> list[Watched]:
    """The other `markets` where their clocks can be trusted, and the `named` symbols, which must be.

    So must those that the trader's `features` read.
    """
    traded = [market.symbol for market in markets] if len(markets) > 1 else []
    symbols = list(dict.fromkeys([*named, *traded]))
    peers = list(dict.fromkeys([*named, *_likeliest_leaders(markets)])) if traded else symbols
    suspects = out_of_step([market.history for market in markets])

    def refusal(market: Market, other: str) -> str:
        if suspect := next((each for each in (market.symbol, other) if each in suspects), None):
            return f"{suspect} is busy at other moments than the other symbols, so its clock may be wrong."
        return reason_not_to_watch(market, other)

    def choose(market: Market) -> tuple[list[str], dict[str, str]]:
        others = [each for each in symbols if each != market.symbol]
        wanted = [each for each in others if each in peers or each in currency_pairs(market.symbol, others)]
        refusals = {each: why for each in wanted if each not in named and (why := refusal(market, each))}
        return [each for each in wanted if each not in refusals], refusals

    chosen = list(zip(markets, pool.map(choose, markets), strict=True))
    has_strength = any(currency_pairs(market.symbol, context) for market, (context, _) in chosen)
    watched, own = [], own_families(markets, features)
    read = [symbol for text in features for symbol in parse(text).context]
    for market, (context, refusals) in chosen:
        families = peer_families(market.symbol, peers, context, len(symbols))
        families |= strength_families(market.symbol, context) if has_strength else {}
        families |= {each: each for each in own}
        context = [*context, *(each for each in read if each != market.symbol)]
        watched.append(Watched(tuple(dict.fromkeys(context)), families, refusals))
    return watched


def _likeliest_leaders(markets: Sequence[Market]) -> list[str]:
    """Those whose last moves say most of another symbol's next one. The prior still pays for the choice among all."""
    if len(markets) <= MOST_PEERS:
        return [market.symbol for market in markets]
    seconds = np.unique(np.concatenate([market.seconds for market in markets]))
    moves = np.column_stack([_moves_at(seconds, market) for market in markets])
    later, strongest = moves[1:], np.zeros(len(markets))
    for span in SCREENED_SPANS:
        earlier = pd.DataFrame(moves[:-1]).rolling(span, min_periods=1).sum().to_numpy()
        variances = np.einsum("ki,kj", earlier**2, later**2).clip(min=1e-12)
        t_statistics = np.abs(np.einsum("ki,kj", earlier, later)) / np.sqrt(variances)
        np.fill_diagonal(t_statistics, 0)
        strongest = np.maximum(strongest, t_statistics.max(1))
    return [markets[place].symbol for place in sorted((-strongest).argsort(kind="stable")[:MOST_PEERS])]


def _moves_at(seconds: np.ndarray, market: Market) -> np.ndarray:
    """In usual moves, of its bar that opened at each moment; 0 where none did."""
    logs = np.log(market.points("close").clip(min=1))
    moves, at_moments = np.diff(logs, prepend=logs[0]), np.zeros(len(seconds))
    at_moments[seconds.searchsorted(market.seconds)] = in_usual_moves(moves, moves).clip(-3, 3)
    return at_moments
