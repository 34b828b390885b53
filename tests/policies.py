"""Untrained policies that trade often and read every input, so that any slip in feeding them shows."""

import torch

from offline import Settings
from offline.core import contract
from offline.core.rules import Rules
from offline.model.export import export
from offline.model.policy import Policy, decision, net_units


class Busy(Policy):
    window = 30

    def __init__(self, rules, context=(), reads_account=False):
        super().__init__()
        self.rules, self.context, self.reads_account = rules, tuple(context), reads_account

    def forward(self, bars, account):
        now, before, first = bars[self.window - 1 :], bars[self.window - 7 : -6], bars[: 1 - self.window]
        span = (
            now[:, contract.HIGH] - now[:, contract.LOW] + before[:, contract.HIGH] - before[:, contract.LOW]
        )
        span = span + now[:, contract.SPREAD] + 1e-9
        move = now[:, contract.CLOSE] - 0.7 * before[:, contract.CLOSE] - 0.3 * first[:, contract.OPEN]
        hour = torch.floor(now[:, contract.TIME] / 3600) - 24 * torch.floor(now[:, contract.TIME] / 86400)
        volume = (now[:, contract.TICK_VOLUME] + 1) / (
            now[:, contract.TICK_VOLUME] + before[:, contract.TICK_VOLUME] + 2
        )
        signal = move / span + (hour - 11.5) / 17 + volume - 0.5
        for column in range(len(contract.BAR_COLUMNS), len(contract.BAR_COLUMNS) + len(self.context)):
            signal = signal + 200 * (now[:, column] - before[:, column]) / (now[:, column] + 1e-9)
        units = self.rules.max_units
        score = signal.float()[:, None] + 0.4137 * net_units(account) / units
        if not self.reads_account:
            return decision(torch.round(units * torch.tanh(score)), score)
        money = account / self.rules.deposit
        mood = (
            90 * (money[:, contract.LONG_PROFIT] - money[:, contract.SHORT_PROFIT])
            + 3 * money[:, contract.MARGIN]
        )
        mood = (
            mood
            + 70 * (money[:, contract.EQUITY] - money[:, contract.BALANCE])
            + account[:, contract.AGE_BARS] / 61
        )
        score = score + torch.tanh(mood.float())
        longs, shorts = (torch.round(units * torch.sigmoid(sign * 2 * score - 1)) for sign in (1, -1))
        return torch.stack([longs, shorts, score], dim=-1)


def busy_model(market, settings=None, *, context=(), reads_account=False):
    """With `reads_account` it also holds both sides at once."""
    settings = settings or Settings()
    rules = Rules.resolve(settings, market.specification, market.timeframe)
    return export(Busy(rules, context, reads_account), market, settings)
