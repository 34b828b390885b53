"""What all learners use. Every other name in `offline.learn` is a learner."""
