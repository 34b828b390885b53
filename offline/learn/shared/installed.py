"""The learners that are installed: whatever lies in `offline.learn`."""

import dataclasses
import functools
import importlib
import pkgutil

import offline.learn
from offline.core.errors import UserError
from offline.learn.shared.learner import Learner


@functools.cache
def learners() -> tuple[Learner, ...]:
    """The default one first."""
    modules = sorted(module.name for module in pkgutil.iter_modules(offline.learn.__path__))
    found = [_declared_in(module) for module in modules if module != "shared" and not module.startswith("_")]
    _require_distinct("learner", [name for learner in found for name in learner.names])
    _require_distinct("preset", ["default", *(name for learner in found for name in learner.presets)])
    if sum(learner.is_default for learner in found) > 1:
        raise UserError("Two learners in offline/learn say is_default. Keep one.")
    return tuple(sorted(found, key=lambda learner: not learner.is_default))


@functools.cache
def learners_by_name() -> dict[str, Learner]:
    return {name: learner for learner in learners() for name in learner.names}


def _declared_in(module: str) -> Learner:
    learner = getattr(importlib.import_module(f"offline.learn.{module}"), "LEARNER", None)
    if not isinstance(learner, Learner):
        raise UserError(
            f"offline/learn/{module} declares no learner. Give it `LEARNER = Learner(...)`, or move it to "
            "offline/learn/shared."
        )
    return dataclasses.replace(learner, names=learner.names or (module,))


def _require_distinct(kind: str, names: list[str]) -> None:
    for name in names:
        if names.count(name) > 1:
            raise UserError(f"The {kind} {name} is declared twice in offline/learn. Rename one.")
