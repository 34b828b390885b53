import numpy as np
import pytest

from offline import Settings
from offline.core.progress import silent
from offline.core.rules import Rules
from offline.learn.qtable import learning as qtable
from offline.learn.qtable.rules import describe
from offline.learn.shared.fit import fit
from tests.markets import market_of, momentum, random_bars, random_market


@pytest.mark.parametrize("update", ["q-learning", "sarsa"])
def test_the_table_finds_an_edge_and_reports_the_online_table_apart(update):
    market = random_market(5000, edge=momentum)
    settings = Settings(learner="qtable", qtable_update=update, qtable_online=True)
    findings = fit(market.slice(0, 3500), settings, held_out=market.slice(3500)).manifest.findings
    assert np.shape(findings["qtable"]["visits"]) == (25, 5)
    assert {"Buy", "Sell"} <= {rule.split()[0] for rule in findings["qtable"]["rules"]}
    assert findings["qtable_online"]["frozen"]["profit_factor"] > 1.3
    assert findings["qtable_online"]["online"]["profit_factor"] > 1.3


def test_the_online_table_learns_a_new_edge_without_hindsight():
    bars = random_bars(3000, edge=lambda moves, time: 60 * (len(moves) > 1000))
    changed = bars.copy()
    changed.loc[2000:, ["open", "high", "low", "close"]] -= 0.01
    market, settings = market_of(bars), Settings(learner="qtable")
    rules = Rules.resolve(settings, market.specification, market.timeframe)
    policy = qtable.learn(market.slice(0, 1000), settings, silent)
    online, other = (
        policy.trade(market_of(part).slice(1000), rules, True).result() for part in (bars, changed)
    )
    frozen = policy.trade(market.slice(1000), rules, False).result()
    assert online.statistics["net_profit"] > frozen.statistics["net_profit"] + 1000
    assert online.decisions[:1001].equals(other.decisions[:1001])


def test_rules_join_neighbouring_cells_that_open_above_the_cost():
    values = np.zeros((2, 2, 7, 2))
    values[1, :, :, 0], values[0, 0, 4, 1], values[0, 1, 0, 1] = 20, 15, 5
    visits = np.ones((2, 2, 7)) * (np.arange(7) < 5)
    found = describe(Settings(qtable_levels=2), ["move", "hour"], [[0.5], [11]], values, visits, 10, 80)
    assert found["rules"][:2] == [
        "Buy when the move is above 0.5, on any day.",
        "Sell when the move is at most 0.5 and hour is at most 11, on Friday.",
    ]
    assert (found["signed_points"][1][0], found["trades"][1][0]) == (-5, 0)
    assert found["rules"][2] == (
        "Sell when the move is at most 0.5 and hour is above 11, on Monday, "
        "but only while the usual move is over 16.0 times the cost."
    )


@pytest.mark.parametrize(
    ("worth_points", "beginnings"),
    [((0, 0), ["Stay out"]), ((8, 0.1), ["Buy when", "No other"]), ((0.2, 0.1), ["Buy when", "No other"])],
)
def test_only_a_table_that_can_never_trade_is_said_to_stay_out(worth_points, beginnings):
    values = np.zeros((2, 2, 7, 2))
    values[1, 1, 0, 0], values[0, 0, 0, 1] = worth_points
    found = describe(
        Settings(qtable_levels=2), ["move", "hour"], [[0.5], [11]], values, np.ones((2, 2, 7)), 10, 80
    )
    assert [rule[:8] for rule in found["rules"][:2]] == beginnings
