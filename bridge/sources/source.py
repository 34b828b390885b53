"""What the store needs from a place that has bars."""

from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from offline.core.clock import Clock
from offline.history import History


@dataclass(frozen=True)
class Request:
    """What is left unset is the source's own choice."""

    symbol: str | None = None
    timeframe: str | None = None
    start: datetime | None = None
    clock: Clock | None = None


class Source(Protocol):
    def identify(self, request: Request) -> tuple[str, str]:
        """The symbol and the timeframe that `fetch` will give."""

    def fetch(self, request: Request, stored: History | None) -> History:
        """Closed bars, at least one. Those that `stored` has may be left out, but for an overlap."""

    def sibling(self, symbol: str, names: tuple[str, ...]) -> str | None:
        """This source's name for one of the pairs `names`, on the account that trades `symbol`."""
