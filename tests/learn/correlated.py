"""Small synthetic baskets of symbols that move together."""

import numpy as np
import pandas as pd

from offline.market.market import Market
from tests.markets import market_of, random_bars, weekday_hours, with_opens_that_move, with_prices

NAMES = ["AUDUSD", "EURUSD", "GBPUSD", "NZDUSD"]


def trend(moves, bars):
    """Each symbol's move over the last bars, in deviations."""
    return moves[-bars:].sum(0) / (100 * bars**0.5)


def basket_with(edge, count, seed=0, correlation=0.4, early=""):
    """Markets, and (bars, symbols) expected moves. `edge(past moves, time)` has a column for each symbol.

    The `early` symbol's bars are stamped two hours before their time.
    """
    rng = np.random.default_rng(seed)
    common, own = rng.normal(0, 100, (count, 1)), rng.normal(0, 100, (count, len(NAMES)))
    moves = correlation**0.5 * common + (1 - correlation) ** 0.5 * own
    expected = np.zeros(moves.shape)
    for bar, time in enumerate(weekday_hours(count) if edge else ()):
        expected[bar] = edge(moves[:bar], time)
        moves[bar] += expected[bar]
    prices = 1.1 + 1e-5 * np.vstack([np.zeros(len(NAMES)), moves.round().cumsum(0)])
    histories = []
    for place, name in enumerate(NAMES):
        bars = with_prices(random_bars(count, seed + place), prices[:-1, place], prices[1:, place])
        bars["time"] -= pd.Timedelta(hours=2 * (name == early))
        histories.append(market_of(with_opens_that_move(bars), symbol=name).history)
    return [Market.of(own, [each for each in histories if each is not own]) for own in histories], expected
