"""The article's learner: its state, actions, reward, convolutional network and FQF head, in three phases."""

import copy
import math

import numpy as np
import torch
from torch import Tensor, nn

from offline.core.progress import Progress
from offline.core.rules import Rules
from offline.explore.search import ROLLOUTS_A_CELL, explore
from offline.features import article
from offline.learn.fqf import UPDATES, FqfSettings, Losses
from offline.learn.fqf.actors import ACTIONS, Actors, ReplayBuffer
from offline.learn.fqf.quantiles import QuantileHead, optimiser_for
from offline.learn.shared.experience import experience
from offline.market.graph_input import graph_bars
from offline.market.market import Market
from offline.model.policy import Policy, action_targets
from offline.tester.actions import ARTICLE_ACTIONS, WAIT

ARCHIVE_SHARE = 1 / 3
MOST_ROLLOUTS, FEWEST_ROLLOUTS_A_BAR = 8_000_000, 16
EMBEDDING = 100
LIMIT = 6.0  # standard deviations of an input
BATCH = 32
LEARNING_RATE = 1e-3
DISCOUNT = 0.3
TARGET_UPDATES = 100
TARGET_SAMPLES = 8
ACTORS, UPDATES_A_STEP, FIRST_STEPS, BUFFER = 64, 4, 128, 16_384
EPSILON, ARCHIVE_EPSILON = 0.2, 0.25
CURVE_POINTS = 40


class Network(Policy):
    window = article.WINDOW
    reads_account = True
    centre: Tensor
    deviation: Tensor

    def __init__(self, rules: Rules) -> None:
        super().__init__()
        self.rules = rules
        self.register_buffer("centre", torch.zeros(article.SIZE))
        self.register_buffer("deviation", torch.ones(article.SIZE))
        self.first = nn.Sequential(
            nn.Conv1d(1, 6, 6, stride=3), nn.LeakyReLU(), nn.Flatten(), nn.Linear(6 * 82, 100), nn.Sigmoid()
        )
        self.second = nn.Sequential(
            nn.Conv1d(1, 8, 4, stride=2),
            nn.LeakyReLU(),
            nn.Flatten(),
            nn.Linear(8 * 49, EMBEDDING),
            nn.Tanh(),
        )
        # torch's starting weights are so small that the state would hardly reach the head.
        for block in (self.first, self.second):
            for name, parameter in block.named_parameters():
                if name.endswith("weight"):
                    nn.init.kaiming_normal_(parameter)
        self.head = QuantileHead(EMBEDDING, ACTIONS)

    def normalise_by(self, states: Tensor) -> None:
        """The article's batch norm, frozen, so that a decision depends on its own state alone."""
        deviation = states.std(0)
        self.centre.copy_(states.mean(0))
        self.deviation.copy_(torch.where(deviation > 1e-6 * self.centre.abs(), deviation, 1.0))
        # A long run's balance leaves the narrow range that episodes cover.
        self.deviation[article.FUNDS] = self.rules.deposit

    def embed(self, states: Tensor) -> Tensor:
        scaled = ((states - self.centre) / self.deviation).clamp(-LIMIT, LIMIT)
        # Centred, or the sigmoid's offset drowns the state in the next layer.
        return self.second(2 * self.first(scaled[:, None])[:, None] - 1)

    def forward(self, bars: Tensor, account: Tensor) -> Tensor:
        states = article.state(bars, account, self.rules.lot)
        values = self.head(self.embed(states.reshape(-1, article.SIZE))).reshape(
            -1, account.shape[0], ACTIONS
        )
        targets = action_targets(ARTICLE_ACTIONS, values.argmax(2), account).clamp(max=self.rules.max_units)
        score = values.amax(2) - values[:, :, WAIT]
        return torch.cat([targets, score[:, :, None]], 2)


class Training:
    def __init__(self, market: Market, settings: FqfSettings, progress: Progress) -> None:
        self.market, self.settings, self.progress = market, settings, progress
        self.rules = Rules.resolve(settings, market.specification, market.timeframe)
        self.steps = experience(market, self.rules, article.WINDOW)
        bars = torch.from_numpy(graph_bars(market, article.WINDOW))
        self.bar_values = article.bar_values(bars).to(settings.device)
        self.network = Network(self.rules).to(settings.device)
        self.reward_size = 0.0

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array.copy()).to(self.settings.device)

    def states(self, rows: np.ndarray, accounts: np.ndarray) -> Tensor:
        market = article.market_values(self.bar_values, self.tensor(self.steps.rows[rows]))
        own = article.account_values(torch.from_numpy(accounts.copy()), self.rules.lot)
        return torch.cat([market, own.to(market.device)], 1)

    @torch.no_grad()
    def greedy(self, actors: Actors) -> np.ndarray:
        embedding = self.network.embed(self.states(actors.rows, actors.states()))
        return self.network.head(embedding).argmax(1).cpu().numpy()

    @torch.no_grad()
    def returns(self, batch: np.ndarray, target: Network | None) -> Tensor:
        """(batch, samples, actions): the reward, plus the target network's quantiles of the best next action."""
        rewards = self.tensor((batch["rewards"] / self.reward_size).astype(np.float32))[:, None]
        if target is None:
            return rewards
        after = self.states(batch["row"].repeat(ACTIONS) + 1, np.concatenate(batch["next_accounts"]))
        fractions = (torch.arange(TARGET_SAMPLES, device=after.device) + 0.5) / TARGET_SAMPLES
        quantiles = target.head.quantiles(target.embed(after), fractions[None])
        best = quantiles.take_along_dim(quantiles.mean(1, keepdim=True).argmax(2, keepdim=True), 2)
        return rewards + DISCOUNT * best.view(len(batch), ACTIONS, TARGET_SAMPLES).transpose(1, 2)

    def phase(self, name: str, updates: int, taught: np.ndarray | None) -> Losses:
        """With `taught`, follow the archive's actions and learn their immediate rewards; without, Q-learn online."""
        network, seed = self.network, self.settings.seed
        actors = Actors(self.market, self.rules, self.steps, ACTORS, 2 * seed + (taught is None))
        buffer = ReplayBuffer(BUFFER, seed)

        def play() -> np.ndarray:
            if taught is not None:
                return actors.play(taught[actors.rows], ARCHIVE_EPSILON)
            if not self.reward_size:
                return actors.play(np.full(ACTORS, WAIT), 1.0)
            return actors.play(self.greedy(actors), EPSILON)

        first = np.concatenate([play() for _ in range(FIRST_STEPS)])
        buffer.add(first)
        if not self.reward_size:
            network.normalise_by(self.states(first["row"], first["account"]))
            self.reward_size = float(np.abs(first["rewards"]).mean()) or 1.0
        optimiser = optimiser_for(network, network.head, LEARNING_RATE)
        schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.0, updates)
        target, losses = None, []
        for done in range(updates):
            if done % UPDATES_A_STEP == 0:
                buffer.add(play())
            if taught is None and done % TARGET_UPDATES == 0:
                target = copy.deepcopy(network)
            batch = buffer.sample(BATCH)
            embedding = network.embed(self.states(batch["row"], batch["account"]))
            quantile_loss, fraction_loss = network.head.losses(embedding, self.returns(batch, target))
            optimiser.zero_grad()
            (quantile_loss + fraction_loss).backward()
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
    training, updates = Training(market, settings, progress), settings.steps or UPDATES
    share = {"archive": 1.0, "all": ARCHIVE_SHARE, "rewards": 0.0}[settings.phases]
    taught_updates, findings, curves = math.ceil(share * updates), training.network.findings, []
    if taught_updates:
        usual = ROLLOUTS_A_CELL * (training.rules.max_units + 1) ** 2
        rollouts = min(usual, max(FEWEST_ROLLOUTS_A_BAR, MOST_ROLLOUTS // len(market)))
        found = explore(market, settings.replace(rollouts=settings.rollouts or rollouts), progress)
        findings["exploration"] = found.findings(market)
        curves.append(
            training.phase("Phase 2: the archive", taught_updates, found.actions[training.steps.bars])
        )
    if updates > taught_updates:
        curves.append(training.phase("Phase 3: rewards", updates - taught_updates, None))
    findings["fqf"] = curves
    return training.network
