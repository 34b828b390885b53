"""The learners. Each file or folder here, but `shared`, declares one as `LEARNER`; see `shared.learner`."""
