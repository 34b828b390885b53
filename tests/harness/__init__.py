"""Runs the shipped MQL5 as C++, against a stand-in terminal and broker. See docs/ea.md."""

from tests.harness.parity import assert_matches_replica, run_tester

__all__ = ["assert_matches_replica", "run_tester"]
