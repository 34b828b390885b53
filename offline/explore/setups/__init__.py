"""Go-Explore over setups: conditions that pay only when they all hold."""
