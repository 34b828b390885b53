import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from offline.explore.setups.families import CYCLES, DAYS, FAMILIES, HOURS, SIDE, WEEKDAYS, WINDOW
from offline.explore.setups.levels import Levels
from offline.explore.setups.peers import Searched
from offline.explore.setups.setup import DISTANCES, HOLDS, Condition, Exit, Measure, Setup
from offline.explore.setups.text import as_rule
from offline.features.compiled import Features
from offline.learn.goexplore import signals
from offline.learn.goexplore.records import sides_of
from offline.market.graph_input import graph_bars
from tests.markets import market_of, random_bars, with_opens_that_move

MARKET = market_of(with_opens_that_move(random_bars(1500)))
BARS = graph_bars(MARKET, WINDOW)
COMPARED = len(MARKET) - signals.WINDOW
BY_NAME = {family.name: family for family in FAMILIES}


class InThisThread:
    map = staticmethod(map)


def levels_of(measures):
    return Levels([Searched(MARKET, BARS)], measures, 16, InThisThread())


@st.composite
def setups(draw):
    """As the search makes them, with thresholds from the market's own levels."""
    chosen = draw(
        st.lists(st.sampled_from([*FAMILIES, *CYCLES * 3, *[SIDE] * 5]), min_size=1, max_size=3, unique=True)
    )
    measures = [Measure(family, draw(st.sampled_from(family.spans))) for family in chosen]
    levels, setup = levels_of(measures), Setup()
    for column, thresholds in enumerate(levels.thresholds):
        cut = draw(st.sampled_from(np.flatnonzero(np.isfinite(thresholds)).tolist()))
        setup = setup.adding(levels.condition(column, draw(st.booleans()), cut))
    return setup, levels


def printed_signals(setup):
    rule = as_rule(setup)
    return (
        Features(MARKET, [rule["long"] or "0", rule["short"] or "0"], WINDOW)(torch.from_numpy(BARS))
        .numpy()
        .T
    )


def graph_sides(setup):
    bars = torch.from_numpy(graph_bars(MARKET, signals.WINDOW))
    return signals.Signals(MARKET, [{setup: 1.0}])(bars).by_setup[:, 0].numpy()


def assert_printed_as_searched(setup, levels):
    assert np.flatnonzero(printed_signals(setup)).tolist() == levels.entries(setup).tolist(), as_rule(setup)


@settings(max_examples=150)
@given(setups())
def test_the_printed_expressions_hold_on_exactly_the_bars_where_the_setup_does(drawn):
    assert_printed_as_searched(*drawn)


@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.name)
def test_so_it_is_for_every_family_either_way(family):
    levels = levels_of([Measure(family, family.spans[len(family.spans) // 9])])
    for cut in np.flatnonzero(np.isfinite(levels.thresholds[0]))[::3]:
        for above in (True, False):
            assert_printed_as_searched(Setup((levels.condition(0, above, cut),)), levels)


@given(setups(), st.builds(Exit, *map(st.sampled_from, (HOLDS, DISTANCES, DISTANCES))))
def test_the_printed_rule_holds_the_side_that_the_graph_does(drawn, exit):
    setup = drawn[0]._replace(exit=exit)
    assert np.array_equal(sides_of(as_rule(setup), MARKET)[-COMPARED:], graph_sides(setup))


@pytest.mark.parametrize("above", [True, False])
def test_a_whole_threshold_on_a_cycle_is_left_out_as_in_the_graph(above):
    setup = Setup((Condition(Measure(HOURS, 20), above, 6.0), Condition(Measure(SIDE, 0), True, 0.0)))
    assert np.array_equal(sides_of(as_rule(setup), MARKET)[-COMPARED:], graph_sides(setup))


def test_a_short_mirrors_a_negative_threshold_and_keeps_a_run_that_wraps():
    conditions = (
        Condition(Measure(HOURS, 22), False, 4.5),
        Condition(Measure(BY_NAME["move"], 5), False, -1.5),
    )
    rule = as_rule(Setup(conditions, Exit(3, stop=2)))
    assert rule["long"] == "(hour >= 22 or hour <= 2) and move(5) < -1.5"
    assert rule["short"] == "(hour >= 22 or hour <= 2) and move(5) > 1.5"
    assert rule["text"] == (
        "Buy when the time is from 22:00 to 02:59, and the 5-bar move is below -1.5 usual moves. "
        "Sell when the time is from 22:00 to 02:59, and the 5-bar move is above 1.5 usual moves. "
        "Leave 3 bars after the last signal, or once a close is 2 usual moves against it."
    )


def test_a_setup_of_one_side_has_no_expression_for_the_other():
    conditions = [(WEEKDAYS, 4, False, 0.5), (DAYS, 30, False, 3.5), (SIDE, 0, False, 0.0)]
    rule = as_rule(Setup(tuple(Condition(Measure(*each[:2]), *each[2:]) for each in conditions)))
    assert (rule["long"], rule["short"]) == (None, "weekday == 4 and (day >= 30 or day <= 2)")
    assert rule["text"].startswith(
        "Sell when the weekday is Friday, and the day of the month is from 30 to 2."
    )


@pytest.mark.parametrize("above", [True, False])
@pytest.mark.parametrize(("name", "span"), [("aroon", 10), ("persistence", 10), ("rises", 4)])
def test_a_value_that_equals_the_threshold_is_left_out_as_in_the_graph(name, span, above):
    threshold = 2.0 if name == "rises" else 0.2
    setup = Setup((Condition(Measure(BY_NAME[name], span), above, threshold),))
    assert np.array_equal(sides_of(as_rule(setup), MARKET)[-COMPARED:], graph_sides(setup))
