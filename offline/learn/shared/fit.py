"""From a market to an exported model, by any learner."""

import pkgutil

import torch

from offline.core.errors import UserError
from offline.core.progress import Progress, silent
from offline.core.settings import CommonSettings
from offline.learn.shared.settings import Settings
from offline.market.market import Market
from offline.model.export import export
from offline.model.folder import Model

MOST_BARS = 2_000_000


def fit(
    market: Market, settings: CommonSettings, progress: Progress = silent, held_out: Market | None = None
) -> Model:
    """Learn from all of `market`, and from nothing after it. `held_out` only adds to the findings."""
    settings = Settings.of(settings)
    own_settings, declared = settings.for_learner(), settings.chosen_learner.learn
    _require_device(settings.device)
    if len(market) > MOST_BARS:
        raise UserError(
            f"Training takes at most {MOST_BARS:,} bars, and these are {len(market):,}. "
            "Narrow the dates, or give a longer --timeframe."
        )
    learn = pkgutil.resolve_name(declared) if isinstance(declared, str) else declared
    if settings.slippage_points is not None:  # the features take their costs from the specification
        market = market.with_terms(slippage_points=settings.slippage_points)
    threads = torch.get_num_threads()
    # Sums depend on how many threads share them; one thread gives the same model whatever the cores.
    torch.set_num_threads(1)
    try:
        torch.manual_seed(settings.seed)
        policy = learn(market, own_settings, progress)
        model = export(policy, market, settings)
        if held_out is None:
            return model
        return model.amended(findings=policy.findings | policy.assess(held_out, model.manifest.rules))
    finally:
        torch.set_num_threads(threads)


def _require_device(device: str) -> None:
    try:
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError) as error:
        raise UserError(
            f"torch cannot use the device {device!r}. Use --device cpu, or install a torch built for it."
        ) from error
