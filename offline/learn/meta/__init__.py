"""Meta-labelling."""
