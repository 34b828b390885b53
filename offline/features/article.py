"""The article's state: twelve values for each of the last twenty closed bars, then nine of the account."""

from typing import NamedTuple

import torch
from torch import Tensor

from offline.core import contract
from offline.features import calendar, indicators


class BarValues(NamedTuple):
    """In price and in the terminal's own units, as the article has them, so they are not the table's measures."""

    close_less_open: Tensor
    high_less_open: Tensor
    low_less_open: Tensor
    thousands_of_ticks: Tensor
    hour: Tensor
    days_since_sunday: Tensor
    month: Tensor
    rsi: Tensor
    cci: Tensor
    atr: Tensor
    macd: Tensor
    macd_signal: Tensor


class AccountValues(NamedTuple):
    balance: Tensor
    equity: Tensor
    free_margin: Tensor
    margin_level: Tensor
    profit: Tensor
    long_lots: Tensor
    short_lots: Tensor
    long_profit: Tensor
    short_profit: Tensor


BARS = 20
NAMES = [*(f"{name} {age}" for age in range(BARS) for name in BarValues._fields), *AccountValues._fields]
SIZE = len(NAMES)
FUNDS = [NAMES.index(name) for name in ("balance", "equity", "free_margin")]
WINDOW = indicators.MEMORY + indicators.MACD_SIGNAL_BARS + BARS  # what the oldest bar's MACD signal reads


def bar_values(bars: Tensor) -> Tensor:
    """(rows, 12). Unlike the article's, the indicators are those of the same closed bar as the candle."""
    seconds, opens, high, low, close, volume = (bars[:, column] for column in range(contract.SPREAD))
    macd, macd_signal = indicators.macd(close)
    values = BarValues(
        close_less_open=close - opens,
        high_less_open=high - opens,
        low_less_open=low - opens,
        thousands_of_ticks=volume / 1000,
        hour=calendar.hour(seconds),
        days_since_sunday=(calendar.weekday(seconds) + 1) % calendar.WEEKDAYS,
        month=calendar.month_and_day(seconds)[0],
        rsi=indicators.rsi(close),
        cci=indicators.cci(high, low, close),
        atr=indicators.atr(high, low, close),
        macd=macd,
        macd_signal=macd_signal,
    )
    return torch.stack([column.float() for column in values], 1)


def market_values(values: Tensor, decisions: Tensor) -> Tensor:
    """From `bar_values`, the 240 values of each of `decisions`, newest bar first."""
    rows = decisions[:, None] + (WINDOW - 1 - torch.arange(BARS, device=values.device))
    return values[rows].flatten(1)


def account_values(account: Tensor, lot: float) -> Tensor:
    """From the graph's account input. Profits leave out swap, and the margin level is 0 when flat."""
    longs, shorts, _, balance, equity, margin, long_profit, short_profit = account.unbind(1)
    values = AccountValues(
        balance=balance,
        equity=equity,
        free_margin=equity - margin,
        margin_level=100 * equity / margin.clamp(min=0.01) * (margin > 0).double(),
        profit=long_profit + short_profit,
        long_lots=longs * lot,
        short_lots=shorts * lot,
        long_profit=long_profit,
        short_profit=short_profit,
    )
    return torch.stack(list(values), 1).float()


def state(bars: Tensor, account: Tensor, lot: float) -> Tensor:
    """(decisions, account states, 249) from the graph's inputs."""
    market = market_values(bar_values(bars), torch.arange(bars.shape[0] - WINDOW + 1))
    own = account_values(account, lot)
    return torch.cat([market[:, None].expand(-1, own.shape[0], -1), own.expand(market.shape[0], -1, -1)], 2)
