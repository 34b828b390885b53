"""The replica of the Strategy Tester."""
