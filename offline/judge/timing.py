"""What a backtest earned by its timing alone, at prices that can be believed."""

from typing import NamedTuple

import numpy as np

from offline.core.timeframe import DAY
from offline.history.history import seconds_of
from offline.history.opens import in_usual_moves
from offline.judge.runs import bar_profits, by_day, net_lots, open_moves, point_values
from offline.market.basket import Markets
from offline.market.dips import dip_points
from offline.market.doubtful_opens import doubtful_opens
from offline.market.market import Market
from offline.tester.run import Backtest


class Timing(NamedTuple):
    profit: float
    doubtful_profit: float
    z_score: float


class TimingTest:
    """Measures any backtest of these markets. The symbols are added up first, so correlated ones count once."""

    def __init__(self, markets: Markets) -> None:
        self.markets, self.symbols = markets, [_Prices(market) for market in markets.markets]

    def __call__(self, backtest: Backtest) -> Timing:
        by_symbol = (prices.gains(part) for prices, part in zip(self.symbols, backtest.parts, strict=True))
        timing, doubtful = map(self.markets.added_up, zip(*by_symbol, strict=True))
        level = timing / backtest.growth
        return Timing(timing.sum(), doubtful.sum(), _z_score(level, by_day(self.markets, level)))


class _Prices:
    """Knows which of one market's prices are in doubt."""

    def __init__(self, market: Market) -> None:
        self.market, self.point_values, self.moves = market, point_values(market), open_moves(market)
        self.doubtful, self.dip_points = doubtful_opens(market), dip_points(market)

    def gains(self, backtest: Backtest) -> tuple[np.ndarray, np.ndarray]:
        """At each bar: what timing earned, and what doubtful prices did."""
        lots = net_lots(backtest)
        sound_lots = self._waiting_for_sound_opens(lots)
        doubtful = (
            (lots - sound_lots) * self.moves
            + self._hidden_spread(sound_lots)
            + self._gains_between_bars(sound_lots)
            + self._gains_within_bars(backtest)
        )
        # The same positions shifted in time earn the mean position times the market's move on average.
        drift = lots.mean() * self.moves
        earned_swap = max(0.0, backtest.deals["swap"].sum()) / len(lots)
        return bar_profits(backtest) - drift - earned_swap - doubtful, doubtful

    def _waiting_for_sound_opens(self, lots: np.ndarray) -> np.ndarray:
        """The positions with each change at a doubtful open put off to the next sound one, if that earns less."""
        last_sound = np.maximum.accumulate(np.where(self.doubtful, 0, np.arange(1, len(lots) + 1)))
        waiting = np.append(0.0, lots)[last_sound]
        return waiting if waiting @ self.moves < lots @ self.moves else lots

    def _hidden_spread(self, lots: np.ndarray) -> np.ndarray:
        """What buying in a dip, or selling on a bump, would have paid beyond the spread that was charged."""
        traded, spread = np.diff(lots, prepend=0.0), self.market.spread_points
        charged_widening = (spread - np.median(spread)).clip(min=0)
        hidden_points = (2 * self.dip_points * np.sign(traded) - charged_widening).clip(min=0)
        return np.abs(traded) * hidden_points * self.point_values

    def _gains_between_bars(self, lots: np.ndarray) -> np.ndarray:
        """Within a session one tick parts a close from the next open, and nobody can foresee it.

        So neither a fill at an open that is better than the last close, nor a gap held through, is a gain.
        Across a pause prices do move, but one that jumps by more than a bar's usual range may be out of place.
        """
        market = self.market
        gap_points = market.points("open")[1:] - market.points("close")[:-1]
        gaps = gap_points * self.point_values[1:]
        no_pause = np.diff(seconds_of(market.bars)) == market.bar_seconds
        jumps = np.abs(in_usual_moves(gap_points, (market.points("high") - market.points("low"))[1:])) > 1
        better_fills = -np.diff(lots) * gaps * no_pause
        held_through = lots[:-1] * gaps * (jumps | (no_pause & (market.bar_seconds < DAY)))
        return _if_gained(np.append(max(better_fills, held_through, key=np.sum), 0.0))

    def _gains_within_bars(self, backtest: Backtest) -> np.ndarray:
        """What stops and take profits gained over closing at the next open. One bad tick can fill them."""
        market, deals = self.market, backtest.deals[backtest.deals["comment"].isin(("sl", "tp"))]
        bars = market.times.searchsorted(deals["time"].to_numpy())
        next_bids = np.append(market.points("open")[1:], market.points("close")[-1])[bars]
        fills = deals["price"].to_numpy() / market.specification.point
        sold = (deals["type"] == "sell").to_numpy()
        points = np.where(sold, fills - next_bids, next_bids + market.spread_points[bars] - fills)
        gains = points * deals["volume"].to_numpy() * self.point_values[bars]
        return _if_gained(np.bincount(bars, gains, len(market)))


def _if_gained(amounts: np.ndarray) -> np.ndarray:
    """A doubtful gain is taken away, but a doubtful loss is not given back."""
    return amounts * (amounts.sum() > 0)


def _z_score(by_bar: np.ndarray, daily: np.ndarray) -> float:
    """The total over its standard error: from the bars or from the days, whichever is larger.

    A rule that sits out its losses until they come back shows smooth days until the one that does not.
    Its bars show the risk all along.
    """
    error = max(np.linalg.norm(by_bar), np.linalg.norm(daily - daily.mean()))
    return float(by_bar.sum() / error) if error > 1e-6 else 0.0
