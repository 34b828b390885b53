"""Evidence, trials and the verdict. It knows no learner."""
