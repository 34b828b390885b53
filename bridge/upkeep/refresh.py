"""A refresh: newer bars, the model's own validation, and a deployment only while the edge lasts."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from bridge.deploy.deployment import TEST_BY_HAND, Deployment, deploy
from bridge.deploy.installation import Installation
from bridge.upkeep import HOW_TO_STOP
from bridge.upkeep.installed import Installed
from bridge.upkeep.versions import Versions
from offline.core import atomic
from offline.core.errors import UserError
from offline.core.progress import Progress, silent
from offline.core.timeframe import SECONDS
from offline.judge.health import Health, is_overdue
from offline.market.basket import Markets
from offline.model.folder import Model
from offline.workflows.check import Watched
from offline.workflows.refresh import settings_for, validated_again
from offline.workflows.result import Result
from offline.workflows.run_file import Source

Outcome = Literal["deployed", "up to date", "stale", "not deployed"]


@dataclass(frozen=True)
class Bars:
    market: Markets
    source: Source
    synced: bool
    """From a terminal just now, and so the newest there are."""


@dataclass(frozen=True)
class Refreshed:
    outcome: Outcome
    reasons: tuple[str, ...]
    result: Result | None = None
    health: Health | None = None
    """Of the earlier versions, since the first one's test."""
    path: Path | None = None
    """Of the new version."""
    previous: Path | None = None
    deployment: Deployment | None = None


def refresh(
    model: Path,
    destination: Path | Installation,
    newest_bars: Callable[[Watched], Bars],
    workers: int | None = None,
    progress: Progress = silent,
) -> Refreshed:
    versions = Versions(model.resolve())
    root = destination.data if isinstance(destination, Installation) else destination.resolve()
    _require_movable(versions, root)
    with atomic.locked(versions.folder / "refresh"):
        versions.recover(
            lambda version: bool((found := Installed.find(version, root)) and found.runs(version))
        )
        watched = Watched.load(model)
        # What can be refused is refused before the long work.
        settings_for(watched)
        _own_expert(watched, versions, root)
        bars = newest_bars(watched)
        if bars.market.time(-1) <= max(each.manifest.last_trained for each in watched.model.members):
            return _without_new_bars(watched, bars)

        result, health = validated_again(
            watched, bars.market, workers=workers, cache=versions.jobs, progress=progress
        )
        version = versions.unused(result.model.manifest.last_trained)
        result = result.from_source(bars.source).save(version)
        shutil.rmtree(versions.jobs, ignore_errors=True)

        installed = _own_expert(watched, versions, root)
        if objections := _objections(watched, result, health):
            left = f"The EA in {installed.folder} is left as it is." if installed else "Nothing is deployed."
            advice = (
                [f"It still trades. {HOW_TO_STOP}"]
                if installed and watched.model.manifest.verdict == "edge"
                else []
            )
            return Refreshed("not deployed", (*objections, left, *advice), result, health, version)
        versions.announce(version)
        deployment = _deploy(result.model, destination, installed)
        previous = versions.promote(version)
    reason = "The verdict is still `edge`, so the new version is deployed"
    reason += ", at the size and under the limits of the EA that it replaces." if installed else "."
    return Refreshed("deployed", (reason,), result, health, model, previous, deployment)


def _require_movable(versions: Versions, root: Path) -> None:
    if not versions.pending.is_file():
        Watched.load(versions.model)  # a wrong name must leave no folder behind
    for place, name in ((Path.cwd().resolve(), "The working folder"), (root, "The EA's folder")):
        if place.is_relative_to(versions.model):
            raise UserError(
                f"{name} is within {versions.model}, which a refresh replaces. Use one outside it."
            )


def _own_expert(watched: Watched, versions: Versions, root: Path) -> Installed | None:
    installed = Installed.find(watched.model, root)
    if installed and not any(map(installed.runs, versions.models())):
        raise UserError(
            f"The EA in {installed.folder} runs another model, which a refresh must not replace. Refresh that "
            "model, or deploy this one first."
        )
    return installed


def _without_new_bars(watched: Watched, bars: Bars) -> Refreshed:
    last = bars.market.time(-1)
    reason = f"The bars end at {last}, and the model was trained on them. Nothing was changed."
    if bars.synced or not is_overdue(last, SECONDS[watched.model.manifest.timeframe], datetime.now()):
        return Refreshed("up to date", (reason,))
    advice = (
        "They were not synced from a terminal. Bring them up to date with a new export and `goexplore sync --file`, "
        "or name newer ones with --data."
    )
    return Refreshed("stale", (reason, advice))


def _objections(watched: Watched, result: Result, health: Health) -> list[str]:
    if result.verdict != "edge":
        return [
            f"The new verdict is `{result.verdict}`. {' '.join(result.judgement.reasons)}",
            "Keep this model off real money, and refresh it again when there are more bars.",
        ]
    if health.health == "stop":
        return [
            "The long record still says `edge`, but the edge has failed lately, so the model should stop.",
            "If you believe that it has come back, run `goexplore validate` on the latest dates, and deploy that.",
        ]
    old, new = watched.model.manifest.symbols, result.model.manifest.symbols
    if set(old) != set(new):
        return [
            f"The new version trades {', '.join(new)}, and this one {', '.join(old)}. If you want that, close the "
            "positions in any symbol that goes, deploy the new version yourself, and refresh that from then on."
        ]
    if (before := watched.model.manifest.verdict) != "edge":
        return [
            f"The verdict was `{before}` and is now `edge`. A real account would begin to trade it, which is your "
            "decision: deploy the new version yourself, and refresh that from then on."
        ]
    return []


def _deploy(model: Model, destination: Path | Installation, installed: Installed | None) -> Deployment:
    """An EA that may be on a chart is only ever replaced by one that can run there."""
    if installed is None:
        return deploy(model, destination)
    try:
        return deploy(installed.fitted(model), destination, must_compile=installed.is_compiled)
    except UserError as error:
        cause = str(error).removesuffix(TEST_BY_HAND).strip()
        raise UserError(
            f"The new version has an edge, but the EA in {installed.folder} is left as it is. {cause} Where "
            "MetaEditor cannot run unattended, refresh with --out, and copy and compile the EA yourself."
        ) from error
