import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import offline
from offline import Settings
from offline.core.rules import Rules
from offline.explore.optimum import optimum
from offline.explore.search import explore
from offline.tester.actions import BUY, SELL
from tests.markets import market_of, random_market
from tests.tester.tables import table_bars

EVERY_SEQUENCE = np.array(list(itertools.product(range(4), repeat=7)), np.int8)


@given(
    seed=st.integers(0, 1000),
    first=st.sampled_from([5, 19, 68, 115]),  # a plain morning, a rollover, the triple swap, a weekend
    commission=st.sampled_from([0.0, 4.0]),
    settings=st.builds(
        Settings,
        max_position=st.sampled_from([0.01, 0.02, 0.1]),
        lifetime_bars=st.sampled_from([1, 3, 48]),
        account=st.sampled_from(["hedging", "netting"]),
        close_before_weekend=st.booleans(),
        stop_loss_percent=st.just(0.0),
    ),
)
def test_the_optimum_equals_brute_force_on_tiny_markets(seed, first, commission, settings):
    market = random_market(130, seed, commission_entry=commission, commission_exit=commission).slice(
        first, first + 7
    )
    best = offline.replay(market, EVERY_SEQUENCE, settings).max()
    # A netting position's average price is rounded when part of it closes.
    rounding = 0.021 * (settings.account == "netting")
    assert optimum(market, Rules.resolve(settings, market.specification, "H1")) == pytest.approx(
        best, abs=rounding + 1e-9
    )


@pytest.mark.parametrize("account", ["hedging", "netting"])
def test_the_optimum_opens_nothing_over_the_spread_limit(account):
    market = market_of(table_bars([0, 100, 300], spread=[40, 10, 40]))
    rules = Rules.resolve(Settings(account=account), market.specification, "H1")
    assert [optimum(market, rules.replace(max_spread_points=limit)) for limit in (40, 39)] == [4.5, 1.9]


@pytest.mark.parametrize(
    "settings", [Settings(preset="article"), Settings(account="netting"), Settings(max_position=0.01)]
)
@pytest.mark.parametrize("bars", [1, 100, 1500])
def test_the_search_nears_the_optimum_and_its_path_replays_to_the_cent(settings, bars):
    market = random_market(bars + 5, seed=3).slice(5)
    found = explore(market, settings)
    assert (
        0.985 * found.optimum
        <= found.best_profit
        <= found.optimum + 0.001 * bars * (settings.account == "netting")
    )
    assert offline.replay(market, found.actions[None], settings)[0] == found.best_profit


def test_the_path_is_the_same_on_any_number_of_cores():
    market = random_market(4000)
    one, three = (explore(market, Settings(rollouts=40), threads=threads) for threads in (1, 3))
    assert np.array_equal(one.actions, three.actions)


def test_a_refused_action_is_recorded_as_a_wait():
    found = explore(random_market(600))
    added = np.diff(found.units, axis=0, prepend=0) > 0
    assert np.array_equal(added, np.column_stack([found.actions == BUY, found.actions == SELL]))


def test_the_articles_four_months_come_within_a_percent_of_the_optimum(goexplore, reference_data, tmp_path):
    data = reference_data / "history" / "EURUSD_H1_vantage.csv"
    dates = ("--from", "2023-01-01", "--to", "2023-05-01")
    found = goexplore(
        "explore", "--preset", "article", "--data", data, *dates, "--out", "best", "--json"
    ).json
    assert 6000 < 0.99 * found["optimum"] <= found["best_profit"] <= found["optimum"]
    assert pd.read_csv(tmp_path / "best" / "deals.csv")["balance"].iloc[-1] == 10_000 + found["best_profit"]
