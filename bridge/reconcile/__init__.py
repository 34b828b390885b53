"""Reading the terminal's reports and the EA's log, and comparing them with the replica."""
