"""Reading, auditing and saving bar files."""

from offline.history.history import History
from offline.history.reader import find, read, sample, usable

__all__ = ["History", "find", "read", "sample", "usable"]
