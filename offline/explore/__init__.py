"""Phase 1: the archive, the search and the exact optimum."""
