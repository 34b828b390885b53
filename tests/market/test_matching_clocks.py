import dataclasses

import pandas as pd
import pytest

from offline.market.basket import Basket
from offline.market.market import Market
from tests.baskets import major
from tests.markets import random_bars


def guessed(market):
    return Market.of(dataclasses.replace(market.history, clock_assumed=True))


@pytest.mark.parametrize(("seed", "clock"), [(0, "london+2"), (1, "ny+7")])
def test_a_guessed_clock_gives_way_only_to_one_under_which_the_symbols_move_together(seed, clock):
    known = major("EUR", random_bars(3000), clock="eu")
    group = [guessed(major("GBP", random_bars(3000, seed))), guessed(major("AUD", random_bars(3000, 2)))]
    basket = Basket.of([*group, known])
    assert [str(market.clock) for market in basket.markets] == [clock, clock, "london+2"]
    assert (basket.markets[0].seconds == known.seconds).all() == (clock == "london+2")
    assert str(basket.markets[2].others["GBPUSD"].clock) == clock


def test_a_right_guess_stays_beside_a_feed_on_another_clock():
    bars = random_bars(1000)
    in_utc = major("EUR", bars.assign(time=bars["time"] - pd.Timedelta(hours=2)), clock="utc")
    assert str(Basket.of([guessed(major("GBP", bars)), in_utc]).clock) == "ny+7"
