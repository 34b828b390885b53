"""A trader's function from bars to positions, and the test that it reads no later bar.

Without the bars after some moment, a sound function gives the same positions up to it. A rare leak shows only if
the cut falls on the very bar that leaks, so the bars where a leak would have paid are cut first.
"""

import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from offline.core.errors import UserError, briefly
from offline.market.basket import Markets
from offline.market.market import Market
from offline.workflows.targets import TOLERANCE, by_symbol, shares_at

FEWEST_CUTS = 30
USUAL_CAUSES = (
    "The usual causes are shift(-1), center=True, bfill, resampling to longer bars, and a mean, a quantile or a fit "
    "over all the bars. Use rolling or expanding windows, or fit on the bars before test_from."
)


class PositionFunction:
    """`function` takes one symbol's bars, or a dict of several symbols'. Or it is a dict of one-symbol functions."""

    def __init__(self, function: Callable | Mapping[str, Callable], markets: Markets) -> None:
        self.function, self.markets = function, markets
        self.symbols = [market.symbol for market in markets.markets]
        self.frames = [self._frame(market) for market in markets.markets]
        self.opens = [np.maximum.accumulate(each.history_seconds[: each.stop]) for each in markets.markets]
        self.shares = self._call([len(frame) for frame in self.frames])
        """For each symbol, at the close of each bar from the start of its history."""
        again = self._call([len(frame) for frame in self.frames])
        if not all(_same(*pair).all() for pair in zip(self.shares, again, strict=True)):
            raise UserError(
                "The function gives other positions each time that it is called, so it cannot be checked for "
                "look-ahead. Seed it, and keep nothing from one call to the next."
            )
        self.cuts, self.checked = self._cuts(), 0

    def check(self, most_cuts: int, most_seconds: float = np.inf) -> None:
        """Go on until so many moments have been checked, or the time is up."""
        deadline = time.monotonic() + most_seconds
        while self.checked < min(most_cuts, len(self.cuts)):
            if self.checked >= FEWEST_CUTS and time.monotonic() > deadline:
                return
            self._check_at(self.cuts[self.checked])
            self.checked += 1

    def _frame(self, market: Market) -> pd.DataFrame:
        """All the symbols' are on one clock, so that they can be joined."""
        bars = market.history.bars.iloc[: market.stop]
        if market.clock != self.markets.clock:
            bars = bars.assign(time=self.markets.clock.times(market.history_seconds[: market.stop]))
        return bars.set_index("time")

    def _call(self, counts: list[int]) -> list[np.ndarray]:
        frames = [frame.iloc[:count] for frame, count in zip(self.frames, counts, strict=True)]
        if isinstance(self.function, Mapping):
            functions = by_symbol(self.function, self.symbols)
            answers: list[Any] = [
                _answer(function, frame.copy(), frame) if len(frame) else []
                for function, frame in zip(functions, frames, strict=True)
            ]
        else:
            given = {symbol: frame.copy() for symbol, frame in zip(self.symbols, frames, strict=True)}
            bars = given if len(given) > 1 else given[self.symbols[0]]
            answers = by_symbol(_answer(self.function, bars, max(frames, key=len)), self.symbols)
        _require_no_later_times(answers, max(frame.index[-1] for frame in frames if len(frame)))
        return [
            np.nan_to_num(shares_at(frame.index, self.markets.clock, answer, symbol))
            for frame, answer, symbol in zip(frames, answers, self.symbols, strict=True)
        ]

    def _check_at(self, seconds: int) -> None:
        counts = [int(opens.searchsorted(seconds, side="right")) for opens in self.opens]
        for market, frame, whole, cut in zip(
            self.markets.markets, self.frames, self.shares, self._call(counts), strict=True
        ):
            first = max(0, market.first - 1)
            if len(changed := first + np.flatnonzero(~_same(whole[first : len(cut)], cut[first:]))):
                bar = changed[-1]
                raise UserError(
                    f"The function looks ahead. Its position in {market.symbol} at the close of {frame.index[bar]} "
                    f"is {whole[bar]:g}, but {cut[bar]:g} without the bars after {frame.index[len(cut) - 1]}. "
                    f"{USUAL_CAUSES}"
                )

    def _cuts(self) -> np.ndarray:
        """The opens of the deciding bars, in turn from three rankings: by what a change of position gained in the
        next bar, by the size of that bar's move, and by chance. They start at the first position."""
        opens, changes, moves, starts = [], [], [], []
        for market, frame, own, shares in zip(
            self.markets.markets, self.frames, self.opens, self.shares, strict=True
        ):
            deciding, next_moves = slice(max(0, market.first - 1), len(own) - 1), np.diff(frame["close"])
            next_moves = next_moves / max(np.abs(next_moves).mean(), 1e-12)
            change = np.diff(shares, prepend=0.0)[deciding]
            opens.append(own[deciding])
            changes.append(np.where(change != 0, change * next_moves[deciding], -np.inf))
            moves.append(np.abs(next_moves[deciding]))
            starts += own[shares != 0][:1].tolist()
        seconds = np.concatenate(opens)
        chance = np.random.default_rng(0).random(len(seconds))
        rankings = [
            np.argsort(-each, kind="stable")
            for each in (np.concatenate(changes), np.concatenate(moves), chance)
        ]
        cuts = pd.unique(seconds[np.column_stack(rankings).ravel()])
        return cuts[cuts >= min(starts, default=np.inf)]


def _same(shares: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.abs(shares - others) <= TOLERANCE


def _require_no_later_times(answers: list[Any], last: pd.Timestamp) -> None:
    for answer in answers:
        index = getattr(answer, "index", None)
        if isinstance(index, pd.DatetimeIndex) and not index.tz and index.max() > last:
            raise UserError(
                f"Given the bars up to {last}, the function has positions up to {index.max()}. It must compute them "
                "from the bars that it is given, or it cannot be checked for look-ahead."
            )


def _answer(function: Callable, bars: Any, longest: pd.DataFrame) -> Any:
    try:
        return function(bars)
    except Exception as error:
        frame = f"indexed by time, with the columns {', '.join(longest.columns)}"
        given = (
            f"a dict with a DataFrame for each symbol, {frame}. Functions of one symbol go in a dict of their own"
            if isinstance(bars, dict)
            else f"a DataFrame {frame}"
        )
        raise UserError(
            f"The function failed on the bars up to {longest.index[-1]} ({briefly(error)}). It is given {given}."
        ) from error
