import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from offline.report import trades
from tests.markets import random_market
from tests.report.conftest import rising_market


@pytest.mark.parametrize(
    ("netting", "targets", "entries"),
    [
        (False, [(2, 0), (2, 1), (3, 1), (2, 1), (0, 0)], [0, 1, 2, 0, 0, 2, 1]),
        (True, [(2, 0), (0, 2), (0, 1), (1, 0), (0, 0)], [0, 0, 1, 1, 3]),
    ],
)
def test_an_exit_is_linked_to_its_own_entry(market, trade, netting, targets, entries):
    deals = trade(market.slice(5, 10), np.array(targets), netting=netting).deals
    assert trades.entry_deals(deals).tolist() == entries


@pytest.mark.parametrize(
    ("netting", "targets", "results"),
    [
        (False, [(1, 0), (0, 0)], [0, -4]),
        (False, [(3, 0), (2, 0), (0, 0)], [0, -4, 32]),
        (True, [(1, 0), (2, 0), (1, 0), (0, 0)], [0, 0, 13, 19]),
        (True, [(1, 0), (0, 3), (0, 0)], [0, -4, -90]),
    ],
    ids=["whole", "in parts", "added to", "reversed"],
)
def test_a_trade_bears_its_own_share_of_every_commission(manifest, trade, netting, targets, results):
    """A lot gains 6, 20 and 6 in three bars, and pays 1 of spread, 7 on entry and 2 on exit."""
    market, rules = rising_market(), {"netting": netting, "lot": 1.0, "deposit": 1e5}
    deals = trade(market, np.array(targets + [(0, 0)] * (len(market) - len(targets))), **rules).deals
    assert trades.net_results(market, manifest.rules.replace(**rules), deals).tolist() == results


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=40, max_size=40), st.booleans())
def test_the_trades_add_up_to_the_net_profit(manifest, trade, targets, netting):
    market = random_market(40, commission_entry=3.33, commission_exit=1.0)
    tested = trade(market, np.array(targets), netting=netting)
    results = trades.net_results(market, manifest.rules.replace(netting=netting), tested.deals)
    assert results.sum() == pytest.approx(tested.statistics["net_profit"])
