"""From a market to an exported model, by any learner."""

import importlib

import torch

from offline.core.errors import UserError
from offline.core.progress import Progress, silent
from offline.core.settings import Settings
from offline.market.market import Market
from offline.model.export import export
from offline.model.folder import Model

MOST_BARS = 2_000_000

# Each module has `learn(market, settings, progress) -> Policy`.
MODULES = {
    "goexplore": "goexplore",
    "fqf": "fqf",
    "qtable": "qtable",
    "meta": "meta",
    "ppo": "baselines",
    "a2c": "baselines",
    "dqn": "baselines",
}


def fit(
    market: Market, settings: Settings, progress: Progress = silent, held_out: Market | None = None
) -> Model:
    """Learn from all of `market`, and from nothing after it. `held_out` only adds to the findings."""
    _require_usable(settings)
    if len(market) > MOST_BARS:
        raise UserError(
            f"Training takes at most {MOST_BARS:,} bars, and these are {len(market):,}. "
            "Narrow the dates, or give a longer --timeframe."
        )
    learner = importlib.import_module(f"offline.learn.{MODULES[settings.learner]}.learning")
    if settings.slippage_points is not None:  # the views take their costs from the specification
        market = market.with_terms(slippage_points=settings.slippage_points)
    threads = torch.get_num_threads()
    # Sums depend on how many threads share them; one thread gives the same model whatever the cores.
    torch.set_num_threads(1)
    try:
        torch.manual_seed(settings.seed)
        policy = learner.learn(market, settings, progress)
        model = export(policy, market, settings)
        if held_out is None:
            return model
        return model.amended(findings=policy.findings | policy.assess(held_out, model.manifest.rules))
    finally:
        torch.set_num_threads(threads)


def _require_usable(settings: Settings) -> None:
    for name, learner in (
        ("init", "goexplore"),
        ("context", "meta"),
        ("long_only", "meta"),
        ("qtable_online", "qtable"),
    ):
        if getattr(settings, name) and settings.learner != learner:
            raise UserError(
                f"--{name.replace('_', '-')} works with --learner {learner} only, not {settings.learner}."
            )
    if settings.freeze_layers and not settings.init:
        raise UserError("--freeze-layers needs a model to start from. Give one with --init.")
    try:
        torch.zeros(1, device=settings.device).item()
    except (RuntimeError, AssertionError) as error:
        raise UserError(
            f"torch cannot use the device {settings.device!r}. Use --device cpu, or install a torch built for it."
        ) from error
