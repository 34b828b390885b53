"""Other ways to find a setup. A peer's `trade` learns before a date, and writes what it holds from then on."""
