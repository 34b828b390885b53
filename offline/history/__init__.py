"""Reading, auditing and saving bar files."""
