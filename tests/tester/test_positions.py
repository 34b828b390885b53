"""A position has its own size, stop and target. Prices are in points above 1.10000, and the spread is 10."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from offline import UserError
from offline.tester.account import MAX_POSITIONS, NO_FLOOR
from offline.tester.deals import new_journal
from offline.tester.run import Run, run_targets
from offline.tester.shared_account import act_all, advance_all, new_targets
from tests.markets import market_of, random_market
from tests.tester.tables import deals, rules_of, table_bars

RULES_OWN = np.nan


def trade_lots(market, *orders, **settings):
    run = Run(market, rules_of(market, **{"max_position": 1.0} | settings))
    run.play_lots(*orders)
    return run.result()


def closing(prices, orders, **settings):
    """`orders` are (long lots, short lots, stop, take) for each bar. Gives (bar, lots, price, profit, comment)."""
    result = trade_lots(market_of(table_bars(prices)), *np.transpose(orders), **settings)
    return [(deal[0], *deal[3:]) for deal in deals(result, "comment") if deal[2] == "out"]


def test_positions_of_one_run_keep_their_own_sizes_stops_and_targets():
    prices = [0, 0, 0, (0, 0, -60, 0), (0, 120, 0, 0), (0, 0, -300, 0), 0]
    orders = [
        (0.07, 0, 50, 500),
        (0.30, 0, 200, 100),
        (0.31, 0.5, 250, 280),
        (0.31, 0.5, 1, 1),  # nothing opens from here on, so these distances touch nothing
        (0.24, 0.5, 1, 1),
        (0.01, 0.5, 1, 1),
        (0, 0, 1, 1),
    ]
    assert closing(prices, orders) == [
        (3, 0.07, -40, -3.5, "sl"),
        (4, 0.23, 110, 23.0, "tp"),
        (5, 0.01, -240, -2.5, "sl"),
        (5, 0.5, -280, 140.0, "tp"),
    ]


@pytest.mark.parametrize(
    ("stop", "closed"), [(RULES_OWN, (0, -100, "sl")), (300, (0, -290, "sl")), (0, (1, 0, ""))]
)
def test_the_rules_stop_is_only_what_an_order_carries_by_default(stop, closed):
    orders = [(0.01, 0, stop, RULES_OWN), (0, 0, 0, 0)]
    ((bar, _, price, _, comment),) = closing([(0, 0, -900, 0), 0], orders, stop_loss_percent=0.1)
    assert (bar, price, comment) == closed


def test_an_addition_gives_a_netting_position_its_distances():
    orders = [(0.1, 0, 50, 0), (0.25, 0, 200, 0), (0, 0, 0, 0)]
    assert closing([0, (0, 0, -300, 0), 0], orders, account="netting") == [(1, 0.25, -190, -50.0, "sl")]


def test_a_loss_limit_finds_the_positions_own_stop_on_its_way():
    def comment(stop):
        orders = [(1.0, 0, stop, 0), (0, 0, 0, 0)]
        return closing([(0, 0, -300, 0), 0], orders, max_daily_loss_percent=1)[0][2:]

    assert (comment(60), comment(150)) == ((-50, -60.0, "sl"), (-90, -100.0, "loss limit"))


def test_lots_beyond_the_largest_position_are_cut_to_it():
    assert closing([0, 0], [(1e30, 0, 0, 0), (0, 0, 0, 0)], max_position=0.4)[0][1] == 0.4


def test_an_order_beyond_the_room_for_positions_is_refused_and_noted():
    lots = 0.01 * np.arange(1, MAX_POSITIONS + 3)
    times = [f"2024-01-09 10:{minute:02}" for minute in range(len(lots))]
    result = trade_lots(market_of(table_bars([0] * len(lots), times), timeframe="M1"), lots, 0)
    assert result.equity["long_lots"].max() == pytest.approx(0.01 * MAX_POSITIONS)
    assert result.notes == ("2 opening orders were refused because 20 positions were open on that side.",)


@pytest.mark.parametrize("account", ["hedging", "netting"])
def test_lots_trade_as_the_same_units_do(account):
    market = random_market(200, commission_entry=3.5)
    units = np.random.default_rng(0).integers(0, 6, (200, 2))
    settings = {"lot": 0.07, "max_position": 0.7, "stop_loss_percent": 0.1, "account": account}
    in_units = run_targets(market, rules_of(market, **settings), units)
    assert trade_lots(market, *(0.07 * units.T), **settings).deals.equals(in_units.deals)
    assert np.array_equal(in_units.decisions[["long_units", "short_units"]], units)


@given(st.integers(0, 10_000), st.sampled_from(["hedging", "netting"]), st.sampled_from([150.0, 10_000.0]))
def test_skipping_checks_misses_no_level_of_any_order(seed, account, deposit):
    market, random = random_market(120, seed), np.random.default_rng(seed)
    portfolio = Run(market, rules_of(market, account=account, deposit=deposit)).portfolio
    targets = new_targets((len(market), 1))
    for side in ("longs", "shorts"):
        targets[side] = random.integers(0, 8, (len(market) // 4, 1)).repeat(4, axis=0)
    for distance in ("stop_points", "take_points"):
        targets[distance] = random.choice([5, 80, 400, np.inf], targets.shape)

    def deals_on(bars):
        accounts, journals, places = portfolio.new_account(), new_journal(len(market))[None], portfolio.places
        for moment, target in enumerate(targets):
            act_all(accounts, places[moment], bars, portfolio.terms, target, journals)
            advance_all(accounts, None, places[moment], places[moment + 1], bars, portfolio.terms, journals)
        return portfolio.deals(accounts, journals)

    wary = portfolio.bars.copy()
    wary["sides"]["lowest"] = NO_FLOOR
    assert deals_on(portfolio.bars).equals(deals_on(wary))


@pytest.mark.parametrize(
    ("orders", "cause"),
    [
        (([0.015, 0], 0), "0.015 lots of EURUSD cannot be traded"),
        (([-0.01, 0], 0), "from 0 up"),
        (([np.nan, 0], 0), "from 0 up"),
        (([0.01, 0], 0, -5), "cannot be negative"),
        ((np.zeros((2, 3)), 0), "shape"),
        (([0, 0], [0, 0, 0]), "shape"),
        (([0, 0, 0], 0), "2 are left"),
        (([0], 0), "not over"),
    ],
)
def test_orders_that_cannot_be_placed_are_refused(orders, cause):
    with pytest.raises(UserError, match=cause):
        trade_lots(market_of(table_bars([0, 0])), *orders)
