"""The article's three phases: search for paths, learn from the best one, then learn from rewards."""

import copy
import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from offline.core.contract import LONG_UNITS, SHORT_UNITS
from offline.core.progress import Progress
from offline.core.rules import Rules
from offline.explore.search import ROLLOUTS_A_CELL, Exploration, explore
from offline.features.market_state import window_with
from offline.learn.fqf import FqfSettings, Losses
from offline.learn.fqf.actors import ACTIONS, Actors, ReplayBuffer
from offline.learn.fqf.designs import DESIGNS
from offline.learn.fqf.networks import ArticleNetwork, CompactNetwork, Network
from offline.learn.fqf.quantiles import optimiser_for
from offline.learn.shared.experience import experience
from offline.market.market import Market
from offline.model.policy import Policy
from offline.tester.actions import BUY, CLOSE, SELL, WAIT
from offline.tester.pricing import LONG, SHORT

MOST_ROLLOUTS, FEWEST_ROLLOUTS_A_BAR = 8_000_000, 16
FIRST_STEPS = 128
EPSILON, ARCHIVE_EPSILON = 0.2, 0.25
INPUT_PENALTY = 0.25
CURVE_POINTS = 40


def actions_towards(wanted: np.ndarray, held: np.ndarray) -> np.ndarray:
    """The quickest way from the net units that are held to those that are wanted."""
    wrong_side = (held != 0) & (wanted * held <= 0)
    return np.select([wrong_side, wanted > held, wanted < held], [CLOSE, BUY, SELL], WAIT)


class Training:
    def __init__(self, market: Market, settings: FqfSettings, progress: Progress) -> None:
        self.market, self.settings, self.progress = market, settings, progress
        self.design = DESIGNS[settings.fqf_design]
        self.rules = Rules.resolve(settings, market.specification, market.timeframe)
        is_article = settings.fqf_design == "article"
        window = ArticleNetwork.window if is_article else window_with(settings.feature)
        self.steps = experience(market, self.rules, window)
        self.network: Network = (
            ArticleNetwork(self.rules) if is_article else CompactNetwork(market, self.rules, settings.feature)
        )
        readings, reward_units = self.network.read(market)
        self.readings, self.reward_units = readings.to(settings.device), reward_units[self.steps.rows]
        self.network.to(settings.device)
        self.reward_size = 0.0

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array.copy()).to(self.settings.device)

    def states(self, rows: np.ndarray, accounts: np.ndarray) -> Tensor:
        decisions = self.tensor(self.steps.rows[rows])
        return self.network.states(self.readings, decisions, torch.from_numpy(accounts.copy()))

    def rewards(self, batch: np.ndarray) -> np.ndarray:
        return batch["rewards"] / self.reward_units[batch["row"], None]

    def search(self) -> Exploration:
        """Phase 1, with the actions meaning what they mean to the network."""
        settings = self.settings.replace(account="netting") if self.design.nets_positions else self.settings
        usual = ROLLOUTS_A_CELL * (self.rules.max_units + 1) ** 2
        rollouts = min(usual, max(FEWEST_ROLLOUTS_A_BAR, MOST_ROLLOUTS // len(self.market)))
        return explore(self.market, settings.replace(rollouts=settings.rollouts or rollouts), self.progress)

    @torch.no_grad()
    def greedy(self, actors: Actors) -> np.ndarray:
        embedding = self.network.embed(self.states(actors.rows, actors.states()))
        return self.network.head(embedding).argmax(1).cpu().numpy()

    @torch.no_grad()
    def returns(self, batch: np.ndarray, target: Network | None) -> tuple[Tensor, Tensor]:
        """The reward plus the target network's quantiles of the best next action, and the chance of each."""
        rewards = self.tensor((self.rewards(batch) / self.reward_size).astype(np.float32))[:, None]
        if target is None:
            return rewards, torch.ones_like(rewards)
        next_accounts = batch["next_accounts"].reshape(len(batch) * ACTIONS, -1)
        after = self.states(batch["row"].repeat(ACTIONS) + 1, next_accounts)
        later, chances = (
            each.view(len(batch), ACTIONS, -1).transpose(1, 2)
            for each in target.head.best_outcomes(target.embed(after))
        )
        return rewards + self.settings.fqf_discount * later, chances

    def imitation_loss(self, embedding: Tensor, batch: np.ndarray, path: Exploration) -> Tensor:
        """Low where the action that leads to the path's position has the highest value."""
        units, account = path.units[self.steps.bars[batch["row"]]], batch["account"]
        wanted, held = units[:, LONG] - units[:, SHORT], account[:, LONG_UNITS] - account[:, SHORT_UNITS]
        return functional.cross_entropy(
            self.network.head(embedding), self.tensor(actions_towards(wanted, held))
        )

    def input_penalty(self, share_done: float) -> Tensor | float:
        """Scaled to the pull that noise has on a weight, which falls with more rows and with wider returns.

        It grows over the first half of the phase, or inputs that matter only together would be dropped unseen.
        """
        noise = math.sqrt((1 - self.settings.fqf_discount**2) / len(self.steps.rows))
        return INPUT_PENALTY * noise * min(1.0, 2 * share_done) * self.network.input_use()

    def phase(self, name: str, updates: int, path: Exploration | None) -> Losses:
        """With the archive's `path`, follow it and learn immediate rewards; without, Q-learn online."""
        network, design, seed = self.network, self.design, self.settings.seed
        actors = Actors(self.market, self.rules, self.steps, design, 2 * seed + (path is None))
        buffer = ReplayBuffer(design.buffer, seed)

        def play() -> np.ndarray:
            if path is not None:
                return actors.play(path.actions[self.steps.bars[actors.rows]], ARCHIVE_EPSILON)
            if not self.reward_size:
                return actors.play(np.full(design.actors, WAIT), 1.0)
            return actors.play(self.greedy(actors), EPSILON)

        first = np.concatenate([play() for _ in range(FIRST_STEPS)])
        buffer.add(first)
        if not self.reward_size:
            network.normalise_by(self.states(first["row"], first["account"]))
            self.reward_size = float(np.abs(self.rewards(first)).mean()) or 1.0
        optimiser = optimiser_for(network, network.head, design.learning_rate)
        schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.0, updates)
        target, losses = None, []
        for done in range(updates):
            if done % design.updates_a_step == 0:
                buffer.add(play())
            if path is None and done % design.target_updates == 0:
                target = copy.deepcopy(network)
            batch = buffer.sample(design.batch)
            embedding = network.embed(self.states(batch["row"], batch["account"]))
            quantile_loss, fraction_loss = network.head.losses(embedding, *self.returns(batch, target))
            loss = quantile_loss + fraction_loss
            if path is None:
                loss = loss + self.input_penalty(done / updates)
            elif design.imitation_weight:
                loss = loss + design.imitation_weight * self.imitation_loss(embedding, batch, path)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
            losses.append(quantile_loss.item())
            self.progress(name, done + 1, updates)
        parts = np.array_split(losses, min(updates, CURVE_POINTS))
        return Losses(
            phase=name,
            updates=np.cumsum([len(part) for part in parts]).tolist(),
            quantile_loss=[round(float(part.mean()), 5) for part in parts],
        )


def learn(market: Market, settings: FqfSettings, progress: Progress) -> Policy:
    training = Training(market, settings, progress)
    updates = settings.steps or training.design.updates
    share = {"archive": 1.0, "all": training.design.archive_share, "rewards": 0.0}[settings.phases]
    taught_updates, findings, curves = math.ceil(share * updates), training.network.findings, []
    if taught_updates:
        path = training.search()
        findings["exploration"] = path.findings(market)
        curves.append(training.phase("Phase 2: the archive", taught_updates, path))
    if updates > taught_updates:
        curves.append(training.phase("Phase 3: rewards", updates - taught_updates, None))
    findings["fqf"] = curves
    return training.network
