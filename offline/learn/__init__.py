"""Phases 2 and 3, and the other learners."""
