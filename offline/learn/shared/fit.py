"""From one market or several to an exported model, by any learner."""

import functools
import pkgutil
from collections.abc import Iterator, Sequence

import torch

from offline.core.errors import UserError
from offline.core.progress import Progress, silent
from offline.core.rules import risk_percent_of
from offline.core.settings import CommonSettings
from offline.learn.shared.settings import Settings
from offline.market.basket import Markets
from offline.market.market import Market
from offline.model.export import export
from offline.model.folder import Model
from offline.model.policy import Policy
from offline.model.resizing import resized
from offline.model.risk import with_measured_risk

MOST_BARS = 2_000_000


def fit(
    markets: Markets, settings: CommonSettings, progress: Progress = silent, held_out: Markets | None = None
) -> Model:
    """Learn from all of `markets`, and from nothing after them. `held_out` only adds to the findings."""
    settings = Settings.of(settings)
    settings.for_learner()
    _require_device(settings.device)
    for market in markets.markets:
        if len(market) > MOST_BARS:
            raise UserError(
                f"Training takes at most {MOST_BARS:,} bars, and {market.symbol} has {len(market):,}. "
                "Narrow the dates, or give a longer --timeframe."
            )
    taught = markets.markets
    if settings.slippage_points is not None:  # the features take their costs from the specification
        taught = tuple(market.with_terms(slippage_points=settings.slippage_points) for market in taught)
    later = {market.symbol: market for market in held_out.markets} if held_out else {}
    threads = torch.get_num_threads()
    # Sums depend on how many threads share them; one thread gives the same model whatever the cores.
    torch.set_num_threads(1)
    try:
        members = []
        for market, policy in zip(taught, _policies(taught, settings, progress), strict=True):
            member = export(policy, market, in_units(settings, market))
            if market.symbol in later:
                assessed = policy.assess(later[market.symbol], member.manifest.rules)
                member = member.amended(findings=policy.findings | assessed)
            members.append(member)
    finally:
        torch.set_num_threads(threads)
    model = Model.of(members).amended(
        settings=settings, first_trained=markets.time(0), last_trained=markets.time(-1)
    )
    return _sized(with_measured_risk(model, markets), settings)


def in_units(settings: Settings, market: Market) -> Settings:
    """A learner trades fixed units. Sized by risk a position is whole, so one unit makes it."""
    fixed = settings.replace(risk_percent=None)
    if risk_percent_of(settings) and not settings.chosen_learner.learn_together:
        return fixed.replace(max_position=market.specification.volume_min)
    return fixed


def _policies(markets: Sequence[Market], settings: Settings, progress: Progress) -> Iterator[Policy]:
    learner = settings.chosen_learner
    if learner.learn_together:
        torch.manual_seed(settings.seed)
        own_settings = in_units(settings, markets[0]).for_learner()
        yield from pkgutil.resolve_name(learner.learn_together)(markets, own_settings, progress)
        return
    learn = pkgutil.resolve_name(learner.learn) if isinstance(learner.learn, str) else learner.learn
    for market in markets:
        torch.manual_seed(settings.seed)
        named = functools.partial(_named, progress, market.symbol) if len(markets) > 1 else progress
        yield learn(market, in_units(settings, market).for_learner(), named)


def _named(progress: Progress, symbol: str, stage: str, done: int, total: int) -> None:
    progress(f"{symbol}. {stage}", done, total)


def _sized(model: Model, settings: Settings) -> Model:
    """A model that cannot be sized by risk keeps its fixed units, unless a risk was asked for."""
    risk_percent = risk_percent_of(settings)
    if not risk_percent or not (model.manifest.rules.risk_moves or settings.risk_percent):
        return model
    return resized(model, risk_percent=risk_percent).amended(settings=settings)


def _require_device(device: str) -> None:
    try:
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError) as error:
        raise UserError(
            f"torch cannot use the device {device!r}. Use --device cpu, or install a torch built for it."
        ) from error
