"""Reading, auditing and saving bar files."""

from offline.history.audit import usable
from offline.history.history import History
from offline.history.names import find
from offline.history.reader import read, sample

__all__ = ["History", "find", "read", "sample", "usable"]
