"""The article's learner."""
