"""Fitting the forecasts of all the symbols at once.

There are about a million pairs of a driver and a gate, and rewards are nearly all noise, so no pair is ever picked
outright. Each effect is a posterior over all pairs and over "nothing", as in the sum of single effects regression of
Wang and others (2020). Without evidence the posterior stays on "nothing" and the forecast is zero; with it, similar
pairs share the credit. An effect belongs to the likeliest group of symbols, and has one size in all of them.
"""

import math
from collections.abc import Sequence
from concurrent.futures import Executor
from itertools import compress
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from offline.core.progress import Progress, silent
from offline.explore.setups.moments import Moments
from offline.explore.setups.sharing import Sharing
from offline.features.market_state import CHUNK_ROWS
from offline.learn.goexplore.forecast import Effect, Forecast, conditions, drivers, gates

MOST_EFFECTS = 10
PRIOR_OF_AN_EFFECT = 0.3
LEAST_PROBABILITY = 0.9  # trading on a false effect costs more than a doubtful one would earn
# Of an effect at its driver's full strength, in deviations of the reward.
PRIOR_SIZES = (0.04, 0.1, 0.24, 0.6)
PRIOR_OF_CONSTANT_DRIVER = 0.25
TEMPERATURE = 1.5
KEPT_PAIRS = 400
LEAST_PLAIN_T = 3.0
"""What an effect must show in its symbols' own moves, with no noise cancelled by the others."""
TRANSFER_DEVIATION = 0.5  # of the share of another market's effects that holds in this one
STAGE = "Forecasting rewards"

Chunks = list[Tensor]
"""A table in pieces of `CHUNK_ROWS`, in half precision to save memory."""


class Table(NamedTuple):
    """One symbol's rows."""

    drivers: Chunks
    conditions: Chunks

    @classmethod
    def of(cls, values: Tensor) -> "Table":
        chunks = values.split(CHUNK_ROWS)
        return cls([drivers(each).half() for each in chunks], [conditions(each).half() for each in chunks])

    def products(self, factor: Tensor, power: int) -> Tensor:
        total = factor.new_zeros(self.drivers[0].shape[1], self.conditions[0].shape[1])
        for left, right, scale in zip(*self, factor.split(CHUNK_ROWS), strict=True):
            total.addmm_(left.float().pow_(power).T, right.float().mul_(scale[:, None]))
        return total

    def predict(self, weights: Tensor) -> Tensor:
        used = weights.any(1)
        if not used.any():
            return weights.new_zeros(sum(map(len, self.drivers)))
        chunks = zip(*self, strict=True)
        return torch.cat([((left[:, used].float() @ weights[used]) * right).sum(1) for left, right in chunks])


class Shared(NamedTuple):
    effect: Effect
    signs: np.ndarray
    """A row of `Groups.members`."""
    charge: float
    """What the prior takes from the fit of its leading pair, which is how a setup is charged too."""

    def times(self, factor: Tensor | float) -> "Shared":
        return self._replace(effect=self.effect._replace(weights=self.effect.weights * factor))


class Part(NamedTuple):
    """Of the forecast of every row."""

    moves: Tensor
    charge: float


class Rows(NamedTuple):
    """Of all the symbols, one after another."""

    weights: Tensor
    moments: Moments
    sharing: Sharing
    pool: Executor

    def split(self, values: Tensor) -> Sequence[Tensor]:
        return values.split(np.diff(self.moments.starts).tolist())

    def variance(self, gains: Tensor) -> float:
        return self.moments.variance(gains.cpu().numpy())


class Evidence:
    """Weighted regressions of a residual on every pair at once."""

    def __init__(self, tables: Sequence[Table], rows: Rows, rewards: Tensor) -> None:
        self.tables, self.rows, weights = tables, rows, rows.weights
        all_gates = gates(tables[0].conditions[0].shape[1])
        self.mix, square, gate_prior = (part.to(rewards.device) for part in all_gates)
        self.energies = self._products(weights, square, power=2).clamp(min=1e-6)
        # Each pair's own variance, so that volatile hours do not pass for evidence; never below the common one,
        # so that neither does a handful of quiet bars.
        noise = (weights * rewards.square()).mean()
        robust = self._products((weights * rewards).square(), square, power=2)
        self.score_variances = torch.maximum(robust, noise * self.energies)
        self.prior_variances = [noise * size**2 for size in PRIOR_SIZES]
        count = self.energies.shape[1]
        driver_prior = rewards.new_full((count,), (1 - PRIOR_OF_CONSTANT_DRIVER) / count)
        driver_prior[0] += PRIOR_OF_CONSTANT_DRIVER
        self.log_prior = driver_prior.log()[:, None] + gate_prior.log()
        standard = (rewards * weights.sqrt()).cpu().numpy()
        self.decorrelation = rows.moments.decorrelation(standard, np.ones(len(standard), bool))

    def effects(self, residual: Tensor, progress: Progress = silent) -> tuple[list[Shared], Tensor]:
        """Each effect that is probably there, and what they leave unexplained."""
        effects: list[Shared] = []
        while len(effects) < MOST_EFFECTS:
            effect, probability = self.single_effect(residual)
            if probability < LEAST_PROBABILITY:
                break
            effects.append(effect)
            residual = residual - self.predict(effect)
            progress(STAGE, len(effects), MOST_EFFECTS + 1)
        # Each effect but the last was found without knowing the later ones.
        if len(effects) > 1:
            for index in range(len(effects)):
                residual = residual + self.predict(effects[index])
                effects[index], _ = self.single_effect(residual)
                residual = residual - self.predict(effects[index])
        return effects, residual

    def single_effect(self, residual: Tensor) -> tuple[Shared, float]:
        """One effect, and the probability that there is one."""
        weighted = self._decorrelated(residual)
        scores = self._products(weighted, self.mix)
        if len(self.tables) == 1:
            return self._posterior(scores, np.ones(1, np.int8), 0.0)
        signs, log_prior = self._likeliest_group(scores)
        pattern = self.predict(self._posterior(scores, signs, log_prior)[0])
        if not pattern.any():
            return self._posterior(scores, signs, log_prior)
        pattern = pattern / pattern.abs().max()
        # Where this effect acts, the symbols may be more alike than usual.
        gains = pattern * weighted
        excess = max(1.0, self.rows.variance(gains) / max(float(gains @ gains), 1e-12))
        effect, probability = self._posterior(scores, signs, log_prior, excess)
        # Mixing the symbols changes the size of an effect as it does that of the noise.
        as_mixed = pattern @ self._decorrelated(pattern) / (pattern @ (self.rows.weights * pattern))
        return effect.times(1 / as_mixed), probability

    def predict(self, shared: Shared) -> Tensor:
        weights = [int(sign) * shared.effect.weights for sign in shared.signs]
        return torch.cat(list(self.rows.pool.map(Table.predict, self.tables, weights)))

    def _decorrelated(self, values: Tensor) -> Tensor:
        """And weighted."""
        roots = self.rows.weights.sqrt()
        return values.new_tensor(self.decorrelation((values * roots).cpu().numpy())) * roots

    def _products(self, factor: Tensor, mix: Tensor, power: int = 1) -> Tensor:
        """(symbols, drivers, gates)."""

        def of_symbol(table: Table, own_factor: Tensor) -> Tensor:
            return table.products(own_factor, power) @ mix

        return torch.stack(list(self.rows.pool.map(of_symbol, self.tables, self.rows.split(factor))))

    def _log_factors(self, slopes: Tensor, variances: Tensor) -> tuple[Tensor, Tensor]:
        """The Bayes factor at each prior size: the fit, less a charge for the freedom to fit. And the shrinkage."""
        shrinks = torch.stack([prior / (prior + variances) for prior in self.prior_variances])
        fit, charge = shrinks * slopes.square() / variances, -torch.log1p(-shrinks.clamp(max=1 - 1e-7))
        return 0.5 * (fit - charge), shrinks

    def _likeliest_group(self, scores: Tensor) -> tuple[np.ndarray, float]:
        """Each named group puts forward its best pair, and for each of those every group is tried."""

        def best_pair(signs: np.ndarray) -> int:
            squared_t = _total(scores, signs).square() / _total(self.score_variances, np.abs(signs))
            return int((squared_t / 2 + self.log_prior).argmax())

        choices = []
        for pair in dict.fromkeys(self.rows.pool.map(best_pair, self.rows.sharing.named.members)):
            own, energies, variances = (
                each.flatten(1)[:, pair] for each in (scores, self.energies, self.score_variances)
            )
            for way in (1, -1):
                members, log_priors = self.rows.sharing.groups((way * own / variances.sqrt()).cpu().numpy())
                signs = own.new_tensor(members)
                energy = signs.abs() @ energies
                log_factors, _ = self._log_factors(signs @ own / energy, signs.abs() @ variances / energy**2)
                log_odds = (
                    log_factors.logsumexp(0) + self.log_prior.flatten()[pair]
                ).cpu().numpy() + log_priors
                best = log_odds.argmax()
                choices.append((log_odds[best], members[best], float(log_priors[best])))
        return max(choices, key=lambda choice: choice[0])[1:]

    def _posterior(
        self, scores: Tensor, signs: np.ndarray, group_log_prior: float, excess: float = 1.0
    ) -> tuple[Shared, float]:
        energy, score_variance = (
            _total(each, np.abs(signs)) for each in (self.energies, self.score_variances)
        )
        slopes, variances = _total(scores, signs) / energy, excess * score_variance / energy.square()
        log_factors, shrinks = self._log_factors(slopes, variances)
        log_odds = log_factors.logsumexp(0) - math.log(len(PRIOR_SIZES)) + self.log_prior
        prior_odds = math.log(PRIOR_OF_AN_EFFECT / (1 - PRIOR_OF_AN_EFFECT)) + group_log_prior
        probability = torch.sigmoid(log_odds.flatten().logsumexp(0) + prior_odds)
        # The true effect is seldom exactly one of the pairs, so the credit is spread wider than Bayes would.
        tempered, pairs = (log_odds.flatten() / TEMPERATURE).topk(KEPT_PAIRS)
        by_size = log_factors.flatten(1)[:, pairs].softmax(0) * shrinks.flatten(1)[:, pairs]
        sizes = probability * tempered.softmax(0) * slopes.flatten()[pairs] * by_size.sum(0)
        means = torch.zeros_like(slopes).flatten().index_put_((pairs,), sizes)
        driver, gate = divmod(int(pairs[0]), slopes.shape[1])
        leading_gate = self.mix[:, gate] * slopes[driver, gate].sign()
        fit = slopes[driver, gate].square() / variances[driver, gate] / 2
        charge = float(fit - log_odds[driver, gate]) - prior_odds
        effect = Effect(means.view_as(slopes) @ self.mix.T, driver, leading_gate)
        return Shared(effect, signs, charge), float(probability)


def _total(by_symbol: Tensor, signs: np.ndarray) -> Tensor:
    total = torch.zeros_like(by_symbol[0])
    for symbol in np.flatnonzero(signs):
        total.add_(by_symbol[symbol], alpha=int(signs[symbol]))
    return total


def trust(known: Tensor, rewards: Tensor, weights: Tensor) -> Tensor:
    """What share of another market's effects holds here: a half, until this market's bars say more or less."""
    noise = (weights * rewards.square()).mean()
    prior_weight = noise / TRANSFER_DEVIATION**2
    agreement, evidence_weight = (weights * known) @ rewards, (weights * known) @ known
    posterior_mean = (agreement + prior_weight / 2) / (evidence_weight + prior_weight)
    return posterior_mean.clamp(min=0)


class Fitter:
    """Fits `forecasts`, one for each of `symbols`. The weights that they have now are inherited from another model.

    `shocks` is what was cut off the rewards, so that no single bar passes for an effect.
    """

    def __init__(
        self,
        symbols: Sequence[str],
        forecasts: Sequence[Forecast],
        tables: Sequence[Table],
        rows: Rows,
        rewards: Tensor,
        shocks: Tensor,
    ) -> None:
        self.symbols, self.forecasts, self.tables, self.rows = symbols, forecasts, tables, rows
        self.inherited = [forecast.weights.clone() for forecast in forecasts]
        self.evidence, self.rewards, self.shocks = Evidence(tables, rows, rewards), rewards, shocks

    def fit(self, explained: Tensor, progress: Progress) -> tuple[Tensor, list[Part]]:
        """To the rewards less what is `explained`, afresh each time. Gives the forecast of every row, and its parts."""
        rewards = self.rewards - explained
        inherited = self._inherit(rewards)
        found, residual = self.evidence.effects(rewards - inherited, progress)
        effects, parts = [], [Part(inherited, 0.0)] if inherited.any() else []
        for effect in found:
            expected = self.evidence.predict(effect)
            if share := self._share_that_pays(expected, residual):
                effects.append(effect.times(share))
                parts.append(Part(share * expected, effect.charge))
            residual = residual + (1 - share) * expected
        summed, emphases, emphasis = rewards - residual, [], torch.zeros_like(self.forecasts[0].emphasis)
        if effects:
            size = 2 * summed.square().mean().sqrt()
            emphases = self._emphases(summed / size, rewards, residual)
            emphasis = sum((each.effect.weights.T / size for each in emphases), emphasis)
        for place, forecast in enumerate(self.forecasts):
            forecast.effects = [self._own(each, place) for each in effects if each.signs[place]]
            forecast.weights += sum(effect.weights for effect in forecast.effects)
            forecast.emphases = [each.effect for each in emphases]
            forecast.emphasis.copy_(emphasis)
        progress(STAGE, MOST_EFFECTS + 1, MOST_EFFECTS + 1)
        emphasised = (chunk.float() @ emphasis for table in self.tables for chunk in table.conditions)
        factors = 1 + torch.cat(list(emphasised))[:, 0]
        emphasis_charge = sum(each.charge for each in emphases) / max(1, len(parts))
        parts = [Part(factors * each.moves, each.charge + emphasis_charge) for each in parts]
        return factors * self._unemphasised(), parts

    def _unemphasised(self) -> Tensor:
        weights = [forecast.weights for forecast in self.forecasts]
        return torch.cat(list(self.rows.pool.map(Table.predict, self.tables, weights)))

    def _inherit(self, rewards: Tensor) -> Tensor:
        """Start each forecast from the part of its inherited weights that its own bars trust."""
        parts = (
            self.forecasts,
            self.inherited,
            self.tables,
            *map(self.rows.split, (rewards, self.rows.weights)),
        )
        for forecast, inherited, table, own_rewards, weights in zip(*parts, strict=True):
            known = table.predict(inherited)
            forecast.weights.copy_(
                inherited * trust(known, own_rewards, weights) if known.any() else inherited
            )
        return self._unemphasised()

    def _share_that_pays(self, expected: Tensor, residual: Tensor) -> float:
        """Only the symbols' own moves are money. And a steady gain that rare crashes take back is no effect."""
        if not expected.any():
            return 0.0
        weighted = self.rows.weights * expected
        energy, share = float(weighted @ expected), 1.0
        if len(self.tables) > 1:
            gains = weighted * (residual + expected)
            if gains.sum() < LEAST_PLAIN_T * math.sqrt(self.rows.variance(gains)):
                return 0.0
            share = min(1.0, float(gains.sum()) / energy)
        return max(0.0, share + min(0.0, float(weighted @ self.shocks) / energy))

    def _emphases(self, summed: Tensor, rewards: Tensor, residual: Tensor) -> list[Shared]:
        """Gates on the sum of the effects, which are the same for all the symbols."""
        tables = [
            Table([chunk[:, None].half() for chunk in own.split(CHUNK_ROWS)], table.conditions)
            for own, table in zip(self.rows.split(summed), self.tables, strict=True)
        ]
        rows = self.rows._replace(sharing=Sharing.by_all(len(tables)))
        return Evidence(tables, rows, rewards).effects(residual)[0]

    def _own(self, shared: Shared, place: int) -> Effect:
        effect, sign = shared.effect, int(shared.signs[place])
        symbols = tuple(compress(self.symbols, shared.signs))
        return Effect(sign * effect.weights, effect.driver, sign * effect.gate, symbols)
