"""The article's state: twelve values for each of the last twenty closed bars, then nine of the account."""

import torch
from torch import Tensor

from offline.core import contract
from offline.features import calendar, indicators

BARS, BAR_VALUES, ACCOUNT_VALUES = 20, 12, 9
MARKET_VALUES = BARS * BAR_VALUES
SIZE = MARKET_VALUES + ACCOUNT_VALUES
WINDOW = indicators.MEMORY + 9 + BARS  # what the oldest bar's MACD signal reads
FUNDS = slice(MARKET_VALUES, MARKET_VALUES + 3)  # balance, equity, free margin


def bar_values(bars: Tensor) -> Tensor:
    """(rows, 12). Unlike the article's, the indicators are those of the same closed bar as the candle."""
    seconds, opens, high, low, close, volume = (bars[:, column] for column in range(contract.SPREAD))
    columns = [
        close - opens,
        high - opens,
        low - opens,
        volume / 1000,
        calendar.hour(seconds),
        (calendar.weekday(seconds) + 1) % 7,  # Sunday is 0
        calendar.month_and_day(seconds)[0],
        indicators.rsi(close),
        indicators.cci(high, low, close),
        indicators.atr(high, low, close),
        *indicators.macd(close),
    ]
    return torch.stack([column.float() for column in columns], 1)


def market_values(values: Tensor, decisions: Tensor) -> Tensor:
    """From `bar_values`, the 240 values of each of `decisions`, newest bar first."""
    rows = decisions[:, None] + (WINDOW - 1 - torch.arange(BARS, device=values.device))
    return values[rows].flatten(1)


def account_values(account: Tensor, lot: float) -> Tensor:
    """From the graph's account input. Profits leave out swap, and the margin level is 0 when flat."""
    longs, shorts, _, balance, equity, margin, long_profit, short_profit = account.unbind(1)
    level = 100 * equity / margin.clamp(min=0.01) * (margin > 0).double()
    funds = [balance, equity, equity - margin, level, long_profit + short_profit]
    return torch.stack([*funds, longs * lot, shorts * lot, long_profit, short_profit], 1).float()


def state(bars: Tensor, account: Tensor, lot: float) -> Tensor:
    """(decisions, account states, 249) from the graph's inputs."""
    market = market_values(bar_values(bars), torch.arange(bars.shape[0] - WINDOW + 1))
    own = account_values(account, lot)
    return torch.cat([market[:, None].expand(-1, own.shape[0], -1), own.expand(market.shape[0], -1, -1)], 2)
