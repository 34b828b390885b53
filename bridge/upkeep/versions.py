"""A model's folder always holds the version that trades. All the others are kept beside it, and none is deleted."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from offline.core import atomic
from offline.core.errors import UserError
from offline.model.folder import Model


@dataclass(frozen=True)
class Versions:
    model: Path

    @property
    def folder(self) -> Path:
        return self.model.with_name(f"{self.model.name}.versions")

    @property
    def jobs(self) -> Path:
        """The finished fits of a refresh that is not over."""
        return self.folder / ".jobs"

    @property
    def pending(self) -> Path:
        """Names the version that is being deployed, so that the next refresh can finish a killed one."""
        return self.folder / "pending.txt"

    def models(self) -> Iterator[Model]:
        """The one in the model's folder, and then each kept one that can be read."""
        for folder in (self.model, *self.folder.glob("[!.]*")):
            with suppress(UserError, OSError):
                yield Model.load(folder)

    def unused(self, last_trained: datetime) -> Path:
        return atomic.unused(self.folder / f"{self.model.name}_{last_trained:%Y-%m-%d}")

    def announce(self, version: Path) -> None:
        with atomic.replacing_file(self.pending) as draft:
            draft.write_text(version.name, encoding="utf-8")

    def promote(self, version: Path) -> Path | None:
        """Put `version` in the model's place. Gives where the one that was there is kept."""
        kept = self.unused(Model.load(self.model).manifest.last_trained) if self.model.exists() else None
        try:
            if kept:
                atomic.move(self.model, kept)
            atomic.move(version, self.model)
        finally:
            if kept and not self.model.exists():
                atomic.move(kept, self.model)
        self.pending.unlink()
        return kept

    def recover(self, is_deployed: Callable[[Model], bool]) -> None:
        """After a killed refresh, the model's folder follows the EA."""
        for draft in self.folder.glob(".*.partial"):
            shutil.rmtree(draft, ignore_errors=True)
        if not self.pending.is_file():
            return
        version = self.folder / Path(self.pending.read_text(encoding="utf-8", errors="replace")).name
        if (
            version != self.folder
            and version.is_dir()
            and (not self.model.exists() or is_deployed(Model.load(version)))
        ):
            self.promote(version)
        else:
            self.pending.unlink()
