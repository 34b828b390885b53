"""Raw bars to model inputs, in torch."""
