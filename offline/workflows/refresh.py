"""Validating a saved model again, on more bars, as it was made."""

import dataclasses
from pathlib import Path

from offline.core.errors import UserError
from offline.core.progress import Progress, silent
from offline.core.rules import risk_percent_of
from offline.judge.health import Health
from offline.learn.shared.settings import Settings
from offline.market.basket import Markets
from offline.workflows.check import Watched, check_bars
from offline.workflows.result import Result
from offline.workflows.run_file import Recipe
from offline.workflows.validate import validate, variants_of, watched_by


def recipe_for(watched: Watched) -> Recipe:
    """An older folder does not say how it was validated, and gets the defaults."""
    first_bar = min(each.manifest.first_trained for each in watched.model.members)
    return watched.run.recipe or Recipe(command="validate", first_bar=first_bar)


def settings_for(watched: Watched) -> Settings:
    manifest = watched.model.manifest
    if agent := manifest.findings.get("agent"):
        raise UserError(
            f"This model is an agent of your own ({agent}), which goexplore cannot train. Train it on the newer "
            "bars yourself, judge it and deploy it."
        )
    recipe = recipe_for(watched)
    # Where learners were varied, the manifest's settings are those of one of them only.
    stored = {} if "learner" in recipe.vary else dict(Settings.of(manifest.settings))
    settings = Settings.checked(stored | recipe.settings, "the model's settings")
    # In version 0.1 a model that was given no size had fixed lots.
    if watched.run.recipe is None and risk_percent_of(settings) and not manifest.rules.risk_percent:
        return settings.replace(risk_percent=0.0)
    return settings


def watched_symbols(watched: Watched) -> list[str]:
    """By any of the variants that a fold may choose."""
    return watched_by(variants_of(settings_for(watched), recipe_for(watched).vary))


def validated_again(
    watched: Watched,
    market: Markets,
    *,
    workers: int | None = None,
    cache: Path | None = None,
    progress: Progress = silent,
) -> tuple[Result, Health]:
    """The next version, and the health of all before it. A long record can say `edge` of an edge that has died."""
    recipe = recipe_for(watched)
    health = check_bars(watched, market, now=market.time(-1))
    result = validate(
        market,
        settings_for(watched),
        recipe.test_from,
        vary=recipe.vary,
        folds=recipe.folds,
        seeds=recipe.seeds,
        workers=workers,
        cache=cache,
        progress=progress,
    )
    return dataclasses.replace(result, lineage=watched.passed_on(health)), health
