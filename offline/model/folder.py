"""A model folder: `policy.onnx`, `manifest.json` and `checks.json`."""

import dataclasses
import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import field_validator, model_validator
from pydantic_core import to_jsonable_python

from offline.core.errors import UserError
from offline.core.records import Record
from offline.core.rules import Rules, all_day_moves
from offline.core.settings import CommonSettings, StoredSettings
from offline.core.specification import Specification
from offline.core.timeframe import SECONDS

FORMAT_VERSION = 3
GRAPH_FILE, MANIFEST_FILE, CHECKS_FILE = "policy.onnx", "manifest.json", "checks.json"
REPORT_FILE, TEST_FOLDER = "report.html", "test"
MEMBERS_FOLDER = "symbols"
NO_GRAPH = (
    "Positions from pandas cannot be deployed or run on other bars, since an EA runs no Python. To trade the idea, "
    'write it as a rule: goexplore train --long "..." --short "...".'
)

VerdictName = Literal["edge", "no edge", "too little data"]


def json_values(values: Any) -> Any:
    """With arrays, tensors and their scalars as lists and numbers."""
    return to_jsonable_python(values, fallback=lambda array: array.tolist())


class Check(Record):
    """One stored run of the graph on one window, which the EA repeats at start-up."""

    bars: list[list[float]]
    account: list[float]
    decision: list[float]


class Manifest(Record):
    """Times are bar opens on the source's clock."""

    format_version: int = FORMAT_VERSION
    symbol: str
    timeframe: str
    symbols: tuple[str, ...] = ()
    """All that the model trades, this one among them."""
    clock: str
    specification: Specification
    settings: StoredSettings
    rules: Rules
    window: int
    context: tuple[str, ...] = ()
    peers: tuple[str, ...] = ()
    """The other symbols whose bars and positions the graph reads."""
    reads_account: bool = False
    max_spread_points: int
    graph_hash: str
    data_hash: str
    first_trained: datetime
    last_trained: datetime
    first_tested: datetime | None = None
    last_tested: datetime | None = None
    versions: dict[str, str]
    verdict: VerdictName = "too little data"
    practice: bool = False
    """Whether it was trained on made-up bars. Then it never trades a real account."""
    reasons: tuple[str, ...] = ("The model has not been tested on held-out bars.",)
    assumptions: tuple[str, ...] = ()
    findings: dict[str, Any] = {}  # noqa: RUF012

    @property
    def has_graph(self) -> bool:
        """The record of a trader's own positions has none."""
        return self.graph_hash != hashlib.sha256().hexdigest()

    @field_validator("settings", mode="before")
    @classmethod
    def _store_settings(cls, settings: Any) -> Any:
        return StoredSettings.of(settings) if isinstance(settings, CommonSettings) else settings

    @field_validator("findings")
    @classmethod
    def _store_findings(cls, findings: dict[str, Any]) -> dict[str, Any]:
        return json_values(findings)

    @model_validator(mode="after")
    def _share_the_spread_limit(self) -> Self:
        """The rules carry it to the replica and the EA. Those of format 1 lack it."""
        object.__setattr__(self, "rules", self.rules.replace(max_spread_points=self.max_spread_points))
        object.__setattr__(self, "symbols", self.symbols or (self.symbol,))
        return self


def _migrated(values: dict[str, Any]) -> dict[str, Any]:
    """Before format 3 no risk was measured. A model that is known to hold whole positions is sized for all day."""
    is_default = values["settings"].get("learner") == "goexplore" and "agent" not in values.get(
        "findings", {}
    )
    is_whole = is_default or (values["rules"]["max_units"] == 1 and not values.get("reads_account"))
    if values["format_version"] < 3 and is_whole:
        values["rules"]["risk_moves"] = all_day_moves(SECONDS[values["timeframe"]])
    return values | {"format_version": FORMAT_VERSION}


@dataclass(frozen=True)
class Model:
    """One symbol's graph and manifest. A portfolio is its first symbol's, with those of the rest in `others`."""

    manifest: Manifest
    graph: bytes
    checks: tuple[Check, ...]
    others: tuple["Model", ...] = ()

    @classmethod
    def of(cls, members: Sequence["Model"]) -> "Model":
        symbols = tuple(each.manifest.symbol for each in members)
        practice = any(each.manifest.practice for each in members)
        return cls._joined([each.amended(symbols=symbols, practice=practice) for each in members])

    @classmethod
    def _joined(cls, members: Sequence["Model"]) -> "Model":
        return dataclasses.replace(members[0], others=tuple(members[1:]))

    @cached_property
    def members(self) -> tuple["Model", ...]:
        """A model for each symbol."""
        return (dataclasses.replace(self, others=()), *self.others) if self.others else (self,)

    @property
    def context(self) -> tuple[str, ...]:
        """Every symbol that some graph watches."""
        return tuple(dict.fromkeys(symbol for each in self.members for symbol in each.manifest.context))

    @classmethod
    def load(cls, folder: Path | str) -> "Model":
        folder = Path(folder)
        first = cls._load_member(folder)
        symbols = first.manifest.symbols
        if first.manifest.symbol != symbols[0]:
            raise UserError(
                f"{folder} is one symbol of a portfolio. Name the model's own folder, two levels up."
            )
        members = [
            first,
            *(cls._load_member(_member_folder(folder, place)) for place in range(1, len(symbols))),
        ]
        if tuple(each.manifest.symbol for each in members) != symbols:
            raise UserError(
                f"The model in {folder} is damaged (its folder `{MEMBERS_FOLDER}` has other symbols than "
                f"{MANIFEST_FILE} lists). Restore it from a copy, or train again."
            )
        return cls._joined(members)

    @classmethod
    def _load_member(cls, folder: Path) -> Self:
        if not (folder / MANIFEST_FILE).is_file():
            raise UserError(
                f"{folder} is not a model folder: it has no {MANIFEST_FILE}. `goexplore train` makes one."
            )
        damaged = f"The model in {folder} is damaged ({{}}). Restore it from a copy, or train again."
        try:
            values = json.loads((folder / MANIFEST_FILE).read_bytes())
            version = int(values["format_version"])
            if version <= FORMAT_VERSION:
                manifest = Manifest.checked(_migrated(values), MANIFEST_FILE)
                stored = json.loads((folder / CHECKS_FILE).read_bytes())
                checks = tuple(Check.checked(check, CHECKS_FILE) for check in stored)
                graph = (folder / GRAPH_FILE).read_bytes() if manifest.has_graph else b""
        except (FileNotFoundError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise UserError(damaged.format(error)) from error
        if version > FORMAT_VERSION:
            raise UserError(
                f"The model in {folder} has format {version}, from a newer goexplore. Upgrade to open it."
            )
        if hashlib.sha256(graph).hexdigest() != manifest.graph_hash:
            raise UserError(damaged.format(f"{GRAPH_FILE} is not the file that {MANIFEST_FILE} describes"))
        return cls(manifest, graph, checks)

    def amended(self, **manifest_changes: Any) -> "Model":
        """Every symbol's manifest gets the changes."""
        return self.changed(lambda manifest: manifest.replace(**manifest_changes))

    def changed(self, change: Callable[[Manifest], Manifest]) -> "Model":
        return self._joined([Model(change(each.manifest), each.graph, each.checks) for each in self.members])

    def write(self, folder: Path) -> None:
        """Fill a folder that the caller has made with `atomic.new_folder`."""
        if self.graph:
            (folder / GRAPH_FILE).write_bytes(self.graph)
        (folder / MANIFEST_FILE).write_text(self.manifest.model_dump_json(indent=2), encoding="utf-8")
        (folder / CHECKS_FILE).write_text(
            json.dumps([dict(check) for check in self.checks]), encoding="utf-8"
        )
        for place, member in enumerate(self.others, 1):
            _member_folder(folder, place).mkdir(parents=True)
            member.write(_member_folder(folder, place))

    def require_graph(self) -> None:
        if not self.graph:
            raise UserError(NO_GRAPH)

    @cached_property
    def session(self) -> Any:
        from offline.model.runtime import open_session

        self.require_graph()
        return open_session(self.graph)

    def __getstate__(self) -> dict[str, Any]:
        """A session cannot be pickled."""
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}


def _member_folder(folder: Path, place: int) -> Path:
    """Numbered, since a symbol's name need not be a possible one for a folder."""
    return folder / MEMBERS_FOLDER / str(place + 1)
