"""Whether a history's opens are prices that were on offer, judged by how each bar follows from the last.

In a traded market the last close says all that is known, so nothing else in a bar foretells the next move.
Processing leaves its mark: an average lags the market, a bad tick is undone, a misplaced high looks ahead.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from offline.core.errors import UserError
from offline.history.catalogue import PRICES
from offline.history.history import History

MOST_BARS = 200_000  # the latest; more would add nothing
FEWEST_BARS = 100
SCALE_BARS = 100
MOST_FORESEEN_BARS = 48
COPIED_SHARE = 0.9  # real feeds open at the last close on up to four bars in five
# Correlations, beyond what chance gives. Real hourly bars stay within 0.04.
NOTABLE, STRONG = 0.05, 0.15
CHANCE_DEVIATIONS = 3
FEWEST_WICKS = 0.2  # as a share of the bodies; in real bars the two are about equal


def in_usual_moves(amounts: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """`amounts` over the usual size of `moves` around them, so that no wild month outweighs the rest."""
    usual = pd.Series(np.abs(moves)).rolling(SCALE_BARS, min_periods=1, center=True).mean().to_numpy()
    return np.divide(amounts, usual, out=np.zeros(amounts.shape), where=usual > 1e-12)


def _beyond_chance(earlier: np.ndarray, later: np.ndarray) -> float:
    """The correlation, brought towards 0 by as much as chance could explain."""
    products = (earlier - earlier.mean()) * (later - later.mean())
    scale = earlier.std() * later.std()
    if scale < 1e-12:
        return 0.0
    chance = CHANCE_DEVIATIONS * products.std() / np.sqrt(len(products))
    return float(np.sign(products.mean()) * max(0.0, abs(products.mean()) - chance) / scale)


def _foreseen_bars(leans: np.ndarray, moves: np.ndarray) -> int:
    bars = 0
    while bars < MOST_FORESEEN_BARS and abs(_beyond_chance(leans[: -bars - 1], moves[bars + 1 :])) > NOTABLE:
        bars += 1
    return bars


@dataclass(frozen=True)
class Marks:
    """The fields with `follows` are correlations. A bar's lean is its upper wick less its lower wick."""

    copied_share: float = 0.0
    wick_share: float = 1.0
    move_follows_move: float = 0.0
    move_follows_lean: float = 0.0
    lean_follows_lean: float = 0.0
    body_follows_gap: float = 0.0
    foreseen_bars: int = 0
    """How many of the next moves a bar's lean foretells."""

    @classmethod
    def of(cls, bars: pd.DataFrame) -> Self:
        if len(bars) < FEWEST_BARS:
            return cls()
        opens, highs, lows, closes = np.log(bars[PRICES].iloc[-MOST_BARS:].to_numpy().T)
        raw_moves, raw_gaps = np.diff(closes), opens[1:] - closes[:-1]
        raw_bodies, raw_leans = (closes - opens)[1:], (highs + lows - opens - closes)[1:]
        moves, gaps, bodies, leans = in_usual_moves(
            np.stack([raw_moves, raw_gaps, raw_bodies, raw_leans]), raw_moves
        )
        wicks = (highs - lows)[1:] - np.abs(raw_bodies)
        return cls(
            copied_share=float((raw_gaps == 0).mean()),
            wick_share=float(wicks.sum() / max(np.abs(raw_moves).sum(), 1e-12)),
            move_follows_move=_beyond_chance(moves[:-1], moves[1:]),
            move_follows_lean=_beyond_chance(leans[:-1], moves[1:]),
            lean_follows_lean=_beyond_chance(leans[:-1], leans[1:]),
            body_follows_gap=_beyond_chance(gaps, bodies),
            foreseen_bars=_foreseen_bars(leans, moves),
        )

    @property
    def smoothing(self) -> str | None:
        """Why the bars must be averages. Moves that run on are not enough, since a trend does that too."""
        if self.move_follows_move < STRONG:
            return "their highs and lows hold later prices" if self.move_follows_lean > STRONG else None
        if self.body_follows_gap < -STRONG:
            return "each open lags the close before it, as on a Heikin-Ashi chart"
        if self.wick_share < FEWEST_WICKS:
            return "each move runs on into the next, and the bars have hardly any wicks"
        if max(self.move_follows_lean, self.lean_follows_lean) > STRONG:
            return "each move runs on into the next, and the closes trail the highs and lows"
        return None

    @property
    def doubt(self) -> str | None:
        """Why a fill at these opens proves nothing, though the bars may be sound."""
        if self.copied_share > COPIED_SHARE:
            return "the opens only copy the last close"
        if self.move_follows_move > NOTABLE:
            return "each move runs on into the next, as averaged prices do"
        if self.move_follows_move < -NOTABLE:
            return "each move is partly undone by the next, as bad ticks and a bouncing bid are"
        if self.body_follows_gap < -2 * STRONG:
            return "bars return from their open to the last close"
        if self.foreseen_bars:
            return "a bar's high and low foretell the next move"
        return None


def findings_on_opens(history: History) -> list[str]:
    marks = Marks.of(history.bars)
    if marks.smoothing:
        return [f"Smoothed or averaged bars: {marks.smoothing}. Training and backtests refuse them."]
    if marks.doubt:
        return [f"Opens that prove no fill: {marks.doubt}. A profit counts only if it survives a later fill."]
    return []


def require_traded_prices(history: History) -> None:
    if cause := Marks.of(history.bars).smoothing:
        raise UserError(
            f"The {history.symbol} bars are smoothed or averaged: {cause}. Nobody could trade at these prices. "
            "Export plain bid bars from the terminal."
        )
