"""One line of `doctor`."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Check:
    name: str
    status: Literal["ok", "note", "problem"]
    """A note limits what can be done on this computer; a problem is something broken."""
    found: str
    remedy: str = ""
