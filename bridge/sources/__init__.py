"""Where history comes from, and the store that keeps it."""
