"""The base of every validated record: settings, specifications, manifests."""

import hashlib
import json
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from offline.core.errors import UserError


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def checked(cls, values: Mapping[str, Any], source: str) -> Self:
        """Validate `values`; a fault is reported by name, as coming from `source`."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            faults = map(_in_words, error.errors())
            raise UserError(f"Cannot use {source}. {'; '.join(faults)}.") from error

    def replace(self, **changes: Any) -> Self:
        return self.checked(dict(self) | changes, f"the {type(self).__name__.lower()}")


def _in_words(fault: Mapping[str, Any]) -> str:
    name = ".".join(map(str, fault["loc"]))
    cause = (
        "no such name" if fault["type"] == "extra_forbidden" else fault["msg"].removeprefix("Value error, ")
    )
    return f"{name}: {cause}" if name else cause


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise UserError(f"{path} is not a TOML file in UTF-8: {error}") from error


def key(*parts: Any) -> str:
    """A short name that is equal exactly when the parts are."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:24]
