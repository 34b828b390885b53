"""A Q-table that a trader can read."""
