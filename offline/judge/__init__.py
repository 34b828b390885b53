"""Held-out tests, walk-forward validation and the verdict."""

FOLDS, SEEDS = 6, 3  # of a walk-forward; here so that `--help` can show them without loading it
