"""Train, validate and judge an agent: the only code that knows the whole chain."""

FOLDS, SEEDS = 6, 3  # of a walk-forward; here so that `--help` can show them without loading it
