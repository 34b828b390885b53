"""Held-out tests, walk-forward validation and the verdict."""
