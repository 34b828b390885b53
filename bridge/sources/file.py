"""Bars from a file."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from bridge.sources.source import Request
from offline.core.errors import UserError
from offline.history import History, read


@dataclass
class FileSource:
    path: Path
    specification: Path | None = None
    _histories: dict[Request, History] = field(default_factory=dict)

    def _read(self, request: Request) -> History:
        if request not in self._histories:
            self._histories[request] = read(
                self.path,
                symbol=request.symbol,
                timeframe=request.timeframe,
                specification=self.specification,
            )
        return self._histories[request]

    def identify(self, request: Request) -> tuple[str, str]:
        history = self._read(request)
        return history.symbol, history.timeframe

    def fetch(self, request: Request, stored: History | None) -> History:
        history = self._read(request)
        if request.start is None:
            return history
        bars = history.bars[history.bars.time >= request.start].reset_index(drop=True)
        if bars.empty:
            raise UserError(f"{self.path} ends at {history.bars.time.iloc[-1]}. Give an earlier --from.")
        return replace(history, bars=bars)

    def sibling(self, symbol: str, names: tuple[str, ...]) -> None:
        """A file has one symbol."""
