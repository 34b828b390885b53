"""A model folder: `policy.onnx`, `manifest.json` and `checks.json`."""

import hashlib
import json
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import field_validator, model_validator
from pydantic_core import to_jsonable_python

from offline.core.errors import UserError
from offline.core.records import Record
from offline.core.rules import Rules
from offline.core.settings import CommonSettings, StoredSettings
from offline.core.specification import Specification

FORMAT_VERSION = 2
GRAPH_FILE, MANIFEST_FILE, CHECKS_FILE = "policy.onnx", "manifest.json", "checks.json"
REPORT_FILE, TEST_FOLDER = "report.html", "test"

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
    clock: str
    specification: Specification
    settings: StoredSettings
    rules: Rules
    window: int
    context: tuple[str, ...] = ()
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
    reasons: tuple[str, ...] = ("The model has not been tested on held-out bars.",)
    assumptions: tuple[str, ...] = ()
    findings: dict[str, Any] = {}  # noqa: RUF012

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
        return self


@dataclass(frozen=True)
class Model:
    manifest: Manifest
    graph: bytes
    checks: tuple[Check, ...]

    @classmethod
    def load(cls, folder: Path | str) -> Self:
        folder = Path(folder)
        if not (folder / MANIFEST_FILE).is_file():
            raise UserError(
                f"{folder} is not a model folder: it has no {MANIFEST_FILE}. `goexplore train` makes one."
            )
        damaged = f"The model in {folder} is damaged ({{}}). Restore it from a copy, or train again."
        try:
            values = json.loads((folder / MANIFEST_FILE).read_bytes())
            version = int(values["format_version"])
            if version <= FORMAT_VERSION:
                manifest = Manifest.checked(values | {"format_version": FORMAT_VERSION}, MANIFEST_FILE)
                stored = json.loads((folder / CHECKS_FILE).read_bytes())
                checks = tuple(Check.checked(check, CHECKS_FILE) for check in stored)
                graph = (folder / GRAPH_FILE).read_bytes()
        except (FileNotFoundError, ValueError, KeyError, TypeError) as error:
            raise UserError(damaged.format(error)) from error
        if version > FORMAT_VERSION:
            raise UserError(
                f"The model in {folder} has format {version}, from a newer goexplore. Upgrade to open it."
            )
        if hashlib.sha256(graph).hexdigest() != manifest.graph_hash:
            raise UserError(damaged.format(f"{GRAPH_FILE} is not the file that {MANIFEST_FILE} describes"))
        return cls(manifest, graph, checks)

    def amended(self, **manifest_changes: Any) -> Self:
        return type(self)(self.manifest.replace(**manifest_changes), self.graph, self.checks)

    def write(self, folder: Path) -> None:
        """Fill a folder that the caller has made with `atomic.new_folder`."""
        (folder / GRAPH_FILE).write_bytes(self.graph)
        (folder / MANIFEST_FILE).write_text(self.manifest.model_dump_json(indent=2), encoding="utf-8")
        (folder / CHECKS_FILE).write_text(
            json.dumps([dict(check) for check in self.checks]), encoding="utf-8"
        )

    @cached_property
    def session(self) -> Any:
        from offline.model.runtime import open_session

        return open_session(self.graph)
