"""A network for each design: how it reads the market and the account, and the layers before FQF's head."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from offline.core.rules import Rules
from offline.features import article, table
from offline.features.market_state import MarketState
from offline.learn.fqf.actors import ACTIONS
from offline.learn.fqf.quantiles import QuantileHead
from offline.market.graph_input import graph_bars
from offline.market.market import Market
from offline.model.policy import Policy, action_targets, decision, net_units
from offline.tester.actions import ARTICLE_ACTIONS, WAIT

COMPACT_WIDTH, ARTICLE_EMBEDDING = 32, 100
LIMIT = 6.0  # standard deviations of an input


class Network(Policy):
    """Training reads the market once, and builds the states that it samples from that."""

    head: QuantileHead

    def __init__(self, rules: Rules) -> None:
        super().__init__()
        self.rules = rules

    def read(self, market: Market) -> tuple[Tensor, np.ndarray]:
        """What `states` needs of the market, and for each decision what its reward is divided by."""
        raise NotImplementedError

    def states(self, readings: Tensor, decisions: Tensor, account: Tensor) -> Tensor:
        """A row for each decision and its row of `account`, which is on the processor."""
        raise NotImplementedError

    def embed(self, states: Tensor) -> Tensor:
        raise NotImplementedError

    def normalise_by(self, states: Tensor) -> None:
        """Called once, with the first states that the actors see."""

    def input_use(self) -> Tensor | float:
        """How much it relies on its inputs, if Phase 3 is to keep that small."""
        return 0.0

    def choose(self, states: Tensor, account: Tensor) -> tuple[Tensor, Tensor]:
        """From (decisions, account states, inputs), the best action's targets and its lead over waiting."""
        values = self.head(self.embed(states.flatten(0, 1))).reshape(-1, account.shape[0], ACTIONS)
        return action_targets(ARTICLE_ACTIONS, values.argmax(2), account), values.amax(2) - values[:, :, WAIT]


class CompactNetwork(Network):
    """Few inputs and few weights: an edge is a small part of a bar's move, and more of either fits the rest."""

    def __init__(self, market: Market, rules: Rules, own: Sequence[str] = ()) -> None:
        super().__init__(rules)
        self.market_state = MarketState(market, table.COMPACT_MEASURES, table.COMPACT_CALENDAR, own)
        self.window, self.context = self.market_state.window, self.market_state.context
        self.of_market = nn.Linear(len(self.market_state.centre), COMPACT_WIDTH)
        self.of_position = nn.Linear(1, COMPACT_WIDTH, bias=False)
        self.layers = nn.Sequential(nn.SiLU(), nn.Linear(COMPACT_WIDTH, COMPACT_WIDTH), nn.SiLU())
        # With more cosines than fractions, nothing would hold the quantiles between two fractions in place.
        self.head = QuantileHead(COMPACT_WIDTH, ACTIONS, hidden=COMPACT_WIDTH, fractions=8, cosines=4)

    def read(self, market: Market) -> tuple[Tensor, np.ndarray]:
        """Rewards are in usual moves, as the inputs are, so that wild years do not outweigh calm ones."""
        readings = self.market_state.read(market)
        return readings.values, readings.move_points.numpy()

    def position(self, account: Tensor) -> Tensor:
        return net_units(account)[:, None] / self.rules.max_units

    def states(self, readings: Tensor, decisions: Tensor, account: Tensor) -> Tensor:
        return torch.cat([readings[decisions], self.position(account).to(readings.device)], 1)

    def embed(self, states: Tensor) -> Tensor:
        market, position = states[:, :-1], states[:, -1:]
        return self.layers(self.of_market(market) + self.of_position(position))

    def input_use(self) -> Tensor:
        """The sum of the lengths of each input's weights. As a penalty, it drops whole inputs: a group lasso."""
        return self.of_market.weight.norm(dim=0).sum()

    def forward(self, bars: Tensor, account: Tensor) -> Tensor:
        market, position = self.market_state(bars).values, self.position(account)
        states = torch.cat(
            [market[:, None].expand(-1, account.shape[0], -1), position.expand(market.shape[0], -1, -1)], 2
        )
        targets, score = self.choose(states, account)
        net, cap = targets[:, :, 0] - targets[:, :, 1], self.rules.max_units
        return decision(net.clamp(-cap, cap), score)


class ArticleNetwork(Network):
    window = article.WINDOW
    reads_account = True
    centre: Tensor
    deviation: Tensor

    def __init__(self, rules: Rules) -> None:
        super().__init__(rules)
        self.register_buffer("centre", torch.zeros(article.SIZE))
        self.register_buffer("deviation", torch.ones(article.SIZE))
        self.first = nn.Sequential(
            nn.Conv1d(1, 6, 6, stride=3), nn.LeakyReLU(), nn.Flatten(), nn.Linear(6 * 82, 100), nn.Sigmoid()
        )
        self.second = nn.Sequential(
            nn.Conv1d(1, 8, 4, stride=2),
            nn.LeakyReLU(),
            nn.Flatten(),
            nn.Linear(8 * 49, ARTICLE_EMBEDDING),
            nn.Tanh(),
        )
        # torch's starting weights are so small that the state would hardly reach the head.
        for block in (self.first, self.second):
            for name, parameter in block.named_parameters():
                if name.endswith("weight"):
                    nn.init.kaiming_normal_(parameter)
        self.head = QuantileHead(ARTICLE_EMBEDDING, ACTIONS)

    def read(self, market: Market) -> tuple[Tensor, np.ndarray]:
        bars = torch.from_numpy(graph_bars(market, self.window))
        return article.bar_values(bars), np.ones(len(bars) - self.window + 1)

    def states(self, readings: Tensor, decisions: Tensor, account: Tensor) -> Tensor:
        own = article.account_values(account, self.rules.lot)
        return torch.cat([article.market_values(readings, decisions), own.to(readings.device)], 1)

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
        targets, score = self.choose(article.state(bars, account, self.rules.lot), account)
        return torch.cat([targets.clamp(max=self.rules.max_units), score[:, :, None]], 2)
