"""Installing, compiling and testing the Expert Advisor in a terminal."""
