"""Everything that touches MetaTrader or the user."""
