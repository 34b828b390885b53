"""Runs the shipped MQL5 as C++, against a stand-in terminal and broker. See docs/ea.md."""

from tests.harness.parity import assert_matches_replica, run_tester
from tests.harness.portfolio_parity import assert_portfolio_matches_replica

__all__ = ["assert_matches_replica", "assert_portfolio_matches_replica", "run_tester"]
