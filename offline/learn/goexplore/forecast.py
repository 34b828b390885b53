"""The expected reward of the next bar, as a sum of a few simple effects.

An effect is a driver (a measure of the market, through a simple curve) times a gate (a condition, such as a
run of hours or a calm market). There are about a million such pairs and rewards are nearly all
noise, so no pair is ever picked outright. Each effect is a posterior over all pairs and over "nothing", as in
the sum of single effects regression of Wang and others (2020). Without evidence the
posterior stays on "nothing" and the forecast is zero; with it, similar pairs share the credit.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from offline.core.progress import Progress, silent
from offline.features import market_state as state
from offline.features import table
from offline.features.market_state import CHUNK_ROWS
from offline.model.policy import expose

DIRECTION_COLUMNS = state.columns(state.DIRECTIONS)
PROPORTIONAL_COLUMNS = state.columns([*table.ECHOES, *state.LEVELS])
WEEKDAY_COLUMNS = state.columns(table.WEEKDAY_CYCLE)
CALENDAR_COLUMNS = state.columns(state.CALENDAR)
LEVEL_COLUMNS = state.columns(state.LEVELS)
DIRECTION_GATE_COLUMNS = state.columns(table.DIRECTION_GATES)

# A curve rises from 0 to 1 between two values of a standardised measure.
DRIVER_RISES = ((0.0, 3.0), (0.0, 1.0), (0.5, 0.9), (1.0, 1.4), (1.6, 2.0))
LEVEL_RISES = tuple((middle - 0.2, middle + 0.2) for middle in (-1.2, -0.6, 0.0, 0.6, 1.2))
GATE_RISES = ((-1.2, -0.8), (-0.2, 0.2), (0.8, 1.2))

MOST_EFFECTS = 10
PRIOR_OF_AN_EFFECT = 0.3
LEAST_PROBABILITY = 0.9  # trading on a false effect costs more than a doubtful one would earn
# Of an effect at its driver's full strength, in deviations of the reward.
PRIOR_SIZES = (0.04, 0.1, 0.24, 0.6)
# That an effect's gate is a run of hours, of weekdays or of the month, a level, or a direction. Otherwise it has none.
PRIOR_OF_GATE_FAMILIES = (0.15, 0.05, 0.05, 0.15, 0.1)
PRIOR_OF_CONSTANT_DRIVER = 0.25
TEMPERATURE = 1.5
KEPT_PAIRS = 400
TRANSFER_DEVIATION = 0.5  # of the share of another market's effects that holds in this one
STAGE = "Forecasting rewards"


def _rising(values: Tensor, rises: tuple[tuple[float, float], ...]) -> Tensor:
    return torch.cat([((values - low) / (high - low)).clamp(0, 1) for low, high in rises], 1)


def drivers(values: Tensor) -> Tensor:
    """A constant comes first, then the weekdays."""
    directions = values[:, DIRECTION_COLUMNS]
    curves = _rising(directions, DRIVER_RISES) - _rising(-directions, DRIVER_RISES)
    proportions = (values[:, PROPORTIONAL_COLUMNS] / 3).clamp(-1, 1)
    return torch.cat([torch.ones_like(values[:, :1]), values[:, WEEKDAY_COLUMNS], curves, proportions], 1)


def conditions(values: Tensor) -> Tensor:
    """What gates are made of: a constant, the calendar, then thresholds."""
    levels = _rising(values[:, LEVEL_COLUMNS], LEVEL_RISES)
    directions = _rising(values[:, DIRECTION_GATE_COLUMNS], GATE_RISES)
    return torch.cat([torch.ones_like(values[:, :1]), values[:, CALENDAR_COLUMNS], levels, directions], 1)


class Effect(NamedTuple):
    weights: Tensor
    """(drivers, conditions): its posterior mean."""
    driver: int
    gate: Tensor
    """With `driver`, its leading pair: a sum of conditions, with the sign of the pair's slope."""


class Forecast(nn.Module):
    """`Readings.values` to the expected move of a bar, in usual moves."""

    weights: Tensor
    emphasis: Tensor
    """A further gate on the whole sum, for an edge that takes two conditions."""

    def __init__(self) -> None:
        super().__init__()
        blank = torch.zeros(1, state.SIZE)
        self.register_buffer("weights", torch.zeros(drivers(blank).shape[1], conditions(blank).shape[1]))
        self.register_buffer("emphasis", torch.zeros(conditions(blank).shape[1], 1))
        self.effects: list[Effect] = []
        self.emphases: list[Effect] = []
        """What the last fit added to `weights` and to `emphasis`."""

    def forward(self, values: Tensor) -> Tensor:
        driving, holding = expose("drivers", drivers(values)), expose("conditions", conditions(values))
        emphasis = expose("emphasis", 1 + (holding @ self.emphasis)[:, 0])
        return expose("forecast", ((driving @ self.weights) * holding).sum(1) * emphasis)


class Gates(NamedTuple):
    mix: Tensor
    """(conditions, gates): each gate as a sum of conditions."""
    square: Tensor
    """Its square likewise, taking thresholds as sharp."""
    prior: Tensor


def _runs(cycle: Tensor) -> Tensor:
    """Every run of up to half a cycle's conditions, as their sum. The longer runs are the complements of these."""
    size = cycle.shape[1]
    runs = [
        (start + torch.arange(length)) % size for length in range(1, size // 2 + 1) for start in range(size)
    ]
    return torch.stack([cycle[:, run].sum(1) for run in runs], 1)


def _gates() -> Gates:
    """Always; and for each condition: only when it holds, only when it does not, and reversed when it does not."""
    # The parts of `conditions`, in its order.
    thresholds = [len(state.LEVELS) * len(LEVEL_RISES), len(table.DIRECTION_GATES) * len(GATE_RISES)]
    sizes = [1, *map(len, table.CYCLES), *thresholds]
    always, *cycles, levels, directions = torch.eye(sum(sizes)).split(sizes, 1)
    families = [*map(_runs, cycles), levels, directions]
    held = torch.cat(families, 1)
    prior = torch.cat(
        [
            torch.full((family.shape[1],), share / family.shape[1] / 3)
            for family, share in zip(families, PRIOR_OF_GATE_FAMILIES, strict=True)
        ]
    )
    return Gates(
        torch.cat([always, held, always - held, 2 * held - always], 1),
        torch.cat([always, held, always - held, always.expand_as(held)], 1),
        torch.cat([torch.tensor([1 - sum(PRIOR_OF_GATE_FAMILIES)]), prior, prior, prior]),
    )


Chunks = list[Tensor]
"""A table in pieces of `CHUNK_ROWS`, in half precision to save memory."""


class Evidence:
    """Weighted regressions of a residual on every pair at once."""

    def __init__(self, drivers: Chunks, conditions: Chunks, rewards: Tensor, weights: Tensor) -> None:
        self.drivers, self.conditions, self.weights = drivers, conditions, weights
        self.shape = drivers[0].shape[1], conditions[0].shape[1]
        self.mix, square, gate_prior = (part.to(rewards.device) for part in _gates())
        self.energy = (self._products(weights, power=2) @ square).clamp(min=1e-6)
        # Each pair's own variance, so that volatile hours do not pass for evidence; never below the common one,
        # so that neither does a handful of quiet bars.
        noise = (weights * rewards.square()).mean()
        robust = self._products((weights * rewards).square(), power=2) @ square
        self.variance = torch.maximum(robust, noise * self.energy) / self.energy.square()
        self.prior_variances = [noise * size**2 for size in PRIOR_SIZES]
        driver_prior = rewards.new_full(self.shape[:1], (1 - PRIOR_OF_CONSTANT_DRIVER) / self.shape[0])
        driver_prior[0] += PRIOR_OF_CONSTANT_DRIVER
        self.log_prior = driver_prior.log()[:, None] + gate_prior.log()

    def _products(self, factor: Tensor, power: int = 1) -> Tensor:
        total = factor.new_zeros(self.shape)
        for left, right, scale in zip(self.drivers, self.conditions, factor.split(CHUNK_ROWS), strict=True):
            total.addmm_(left.float().pow_(power).T, right.float().mul_(scale[:, None]))
        return total

    def single_effect(self, residual: Tensor) -> tuple[Effect, float]:
        """One effect, and the probability that there is one."""
        slopes = self._products(self.weights * residual) @ self.mix / self.energy
        shrinks = torch.stack([prior / (prior + self.variance) for prior in self.prior_variances])
        # The Bayes factor of each pair at each prior size: its fit, less a charge for the freedom to fit.
        fit, charge = shrinks * slopes.square() / self.variance, -torch.log1p(-shrinks.clamp(max=1 - 1e-7))
        log_factors = 0.5 * (fit - charge)
        log_odds = log_factors.logsumexp(0) - math.log(len(PRIOR_SIZES)) + self.log_prior
        prior_odds = math.log(PRIOR_OF_AN_EFFECT / (1 - PRIOR_OF_AN_EFFECT))
        probability = torch.sigmoid(log_odds.flatten().logsumexp(0) + prior_odds)
        # The true effect is seldom exactly one of the pairs, so the credit is spread wider than Bayes would.
        tempered, pairs = (log_odds.flatten() / TEMPERATURE).topk(KEPT_PAIRS)
        sizes = (slopes * (log_factors.softmax(0) * shrinks).sum(0)).flatten()
        means = torch.zeros_like(sizes).index_put_((pairs,), probability * tempered.softmax(0) * sizes[pairs])
        driver, gate = divmod(int(pairs[0]), slopes.shape[1])
        leading_gate = self.mix[:, gate] * slopes[driver, gate].sign()
        return Effect(means.view_as(slopes) @ self.mix.T, driver, leading_gate), float(probability)

    def predict(self, weights: Tensor) -> Tensor:
        used = weights.any(1)
        chunks = zip(self.drivers, self.conditions, strict=True)
        return torch.cat([((left[:, used].float() @ weights[used]) * right).sum(1) for left, right in chunks])

    def effects(self, residual: Tensor, progress: Progress = silent) -> tuple[list[Effect], Tensor]:
        """Each effect that is probably there, and what they leave unexplained."""
        effects: list[Effect] = []
        while len(effects) < MOST_EFFECTS:
            effect, probability = self.single_effect(residual)
            if probability < LEAST_PROBABILITY:
                break
            effects.append(effect)
            residual = residual - self.predict(effect.weights)
            progress(STAGE, len(effects), MOST_EFFECTS + 1)
        # Each effect but the last was found without knowing the later ones.
        if len(effects) > 1:
            for index in range(len(effects)):
                residual = residual + self.predict(effects[index].weights)
                effects[index], _ = self.single_effect(residual)
                residual = residual - self.predict(effects[index].weights)
        return effects, residual


def trust(known: Tensor, rewards: Tensor, weights: Tensor) -> Tensor:
    """What share of another market's effects holds here: a half, until this market's bars say more or less."""
    noise = (weights * rewards.square()).mean()
    prior_weight = noise / TRANSFER_DEVIATION**2
    agreement, evidence_weight = (weights * known) @ rewards, (weights * known) @ known
    posterior_mean = (agreement + prior_weight / 2) / (evidence_weight + prior_weight)
    return posterior_mean.clamp(min=0)


def fit_forecast(
    forecast: Forecast, values: Tensor, rewards: Tensor, shocks: Tensor, weights: Tensor, progress: Progress
) -> int:
    """Add to `forecast` the effects that it still misses in `rewards`. Returns how many were found.

    `shocks` is what was cut off the rewards, so that no single bar passes for an effect.
    """
    holding = [conditions(chunk).half() for chunk in values.split(CHUNK_ROWS)]
    evidence = Evidence(
        [drivers(chunk).half() for chunk in values.split(CHUNK_ROWS)], holding, rewards, weights
    )
    known = evidence.predict(forecast.weights)
    if known.any():
        share = trust(known, rewards, weights)
        forecast.weights *= share
        known = known * share
    effects, residual = evidence.effects(rewards - known, progress)
    # A steady gain that rare crashes take back is no effect.
    for index, effect in enumerate(effects):
        expected = evidence.predict(effect.weights)
        undone = (-(weights * expected) @ shocks / ((weights * expected) @ expected)).clamp(0, 1)
        effects[index] = effect._replace(weights=effect.weights * (1 - undone))
        residual = residual + undone * expected
    effects = [effect for effect in effects if effect.weights.any()]
    forecast.weights += sum(effect.weights for effect in effects)
    forecast.effects, forecast.emphases = effects, []
    forecast.emphasis.zero_()
    if effects:
        summed = rewards - residual
        size = 2 * summed.square().mean().sqrt()
        pieces = [chunk[:, None].half() for chunk in (summed / size).split(CHUNK_ROWS)]
        forecast.emphases = Evidence(pieces, holding, rewards, weights).effects(residual)[0]
        for effect in forecast.emphases:
            forecast.emphasis += effect.weights.T / size
    progress(STAGE, MOST_EFFECTS + 1, MOST_EFFECTS + 1)
    return len(effects)
