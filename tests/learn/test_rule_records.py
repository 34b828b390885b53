import numpy as np
import pytest

from offline import Settings
from offline.learn.goexplore.records import record
from offline.learn.shared.experience import training_rules
from offline.tester.run import run_targets
from tests.markets import EURUSD, market_of, random_bars

MARKET = market_of(random_bars(600, start="2021-12-20"), EURUSD.replace(commission_entry=7.0))


def rules_of(**settings):
    return training_rules(Settings(lot=1, max_position=1, deposit=1e6, **settings), MARKET)


def test_a_trade_gains_the_move_and_costs_the_spread_commission_and_swap():
    sides = np.zeros(len(MARKET))
    sides[20:30], sides[300:303] = 1, -1  # over one night of 2021, and within a day of 2022
    opens, found = MARKET.points("open"), record(MARKET, rules_of(), sides)
    told = [
        (each["year"], each["held_bars"], each["gain_points"], each["cost_points"]) for each in found["years"]
    ]
    assert told == [(2021, 10, opens[30] - opens[20], 12 + 7 + 7), (2022, 3, opens[300] - opens[303], 12 + 7)]
    assert (found["trades"], found["cost_points"]) == (2, 22.5)


@pytest.mark.parametrize("settings", [{}, {"lifetime_bars": 3}, {"stop_loss_percent": 0.1}])
def test_a_record_is_the_replicas_under_the_models_rules(settings):
    sides, rules = np.random.default_rng(0).integers(-1, 2, 60).repeat(10), rules_of(**settings)
    statistics = run_targets(MARKET, rules, np.column_stack([sides > 0, sides < 0])).statistics
    found = record(MARKET, rules, sides)
    assert found["trades"] == statistics["trades"]
    assert found["net_points"] == pytest.approx(statistics["net_profit"] / statistics["trades"], abs=0.06)


def test_a_rule_that_never_holds_has_no_points():
    found = record(MARKET, rules_of(), np.zeros(len(MARKET)))
    assert (found["trades"], found["net_points"], found["years"][0]["gain_points"]) == (0, None, None)
