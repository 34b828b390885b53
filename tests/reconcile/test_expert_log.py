"""Logs that the shipped EA wrote in the harness."""

import pytest

from bridge.reconcile.reconciliation import read, reconcile_with
from offline import Settings
from tests.harness.parity import run_tester
from tests.harness.portfolio_parity import run_portfolio
from tests.markets import random_market
from tests.policies import busy_model
from tests.reconcile.test_portfolio import BASKET, DEARER, FIRST_TESTED, basket_of, by_risk

MARKET = random_market(300)


@pytest.fixture(scope="module")
def model():
    """Without loss limits, which act within a bar, where a test on open prices has no tick."""
    settings = Settings(stop_loss_percent=0.2, max_daily_loss_percent=0, max_drawdown_percent=0)
    return busy_model(MARKET.slice(0, 48), settings)


@pytest.fixture
def reconciled(model, tmp_path):
    def run(broker=MARKET, **inputs):
        (tmp_path / "log.csv").write_bytes(run_tester(model, broker.slice(48), **inputs).log_bytes)
        return reconcile_with(read(tmp_path / "log.csv"), model, MARKET).comparison

    return run


def test_the_eas_log_is_identical_to_the_replica_at_any_lot(reconciled):
    comparison = reconciled(InpLot=0.03)
    assert (comparison.outcome, comparison.decisions) == ("identical", {"compared": 252, "same": 252})
    assert comparison.deals["both"] > 200


def test_the_brokers_costs_are_recovered_from_the_eas_log(reconciled):
    terms = {"commission_entry": 3.5, "swap_long": -9.4, "swap_short": -1.3}
    comparison = reconciled(random_market(300, **terms), InpLot=0.1)
    assert comparison.outcome == "same decisions, other costs"
    assert comparison.specification == pytest.approx(terms, abs=0.05)


def test_an_order_that_the_ea_held_back_is_put_down_to_the_spread(reconciled):
    assert reconciled(InpMaxSpreadPoints=5).differences[0].name == "spread"


@pytest.mark.parametrize(
    ("terms", "outcome", "causes"),
    [({}, "identical", set()), (DEARER, "same decisions, other costs", {"commission", "swap", "balance"})],
)
def test_the_logs_of_a_portfolio_that_is_sized_by_risk(tmp_path, terms, outcome, causes):
    terminal = run_portfolio(by_risk(), basket_of(**terms).slice(FIRST_TESTED), suffix=".r")
    for name, content in terminal.files.items():
        if name.endswith("_tester.csv"):
            (tmp_path / name.split("\\")[-1]).write_bytes(content)
    comparison = reconcile_with([read(path) for path in tmp_path.glob("*.csv")], by_risk(), BASKET).comparison
    assert (comparison.outcome, {each.name for each in comparison.differences}) == (outcome, causes)
    assert [each.deals["both"] > 30 for each in comparison.symbols.values()] == [True] * 3
