"""Sizing by risk, in words for the report, the printed summary and `explain`."""

from typing import Any

import numpy as np
import pandas as pd

from offline.core.rules import FUNDS_TOLERANCE, LEAST_LOT_SHARE, MARGIN_SHARE, Rules
from offline.judge.runs import ModelRun
from offline.market.market import Market
from offline.tester import sizing
from offline.tester.run import Backtest

FAR_FROM_THE_TARGET = 1.5


def risk_in_words(rules: Rules, measured_percent: float | None, currency: str) -> str | None:
    """None for fixed lots."""
    if not (target := rules.risk_percent):
        return None
    said = (
        f"Sized by risk: each position gets the lots that aim at a usual daily move of {target:g}% of the "
        f"account, {rules.deposit * target / 100:,.2f} {currency} at the start."
    )
    if measured_percent is None:
        return said
    said += f" On the tested days with a position, the usual move was {measured_percent:.2f}%"
    if measured_percent > FAR_FROM_THE_TARGET * target:
        return f"{said}, well above that: consider a lower --risk-percent."
    return said + (", well below that." if measured_percent * FAR_FROM_THE_TARGET < target else ".")


def size_at(run: ModelRun[Market], account: Backtest, moment: int, bar: int) -> dict[str, Any]:
    """The steps from the risk to the lots of a position that opens at `bar`, which is the account's `moment`."""
    market, rules, least_lot = run.market, run.rules, run.market.specification.volume_min
    funds = float(funds_at(account, np.array([moment]))[0])
    size = sizing.sizes_of(market, rules)[bar]
    wanted, most = (float(100 * funds * size[name]) for name in ("wanted", "most"))
    usual_points = float(sizing.usual_points(market, rules)[bar])
    usual_money = usual_points * float(sizing.closed_point_values(market)[bar])
    lots = float(run.backtest.equity[["long_lots", "short_lots"]].iloc[bar].sum())
    risked, currency = funds * rules.risk_percent / 100, market.currency
    text = (
        f"The account's usual daily move is to be {rules.risk_percent:g}% of {funds:,.2f} {currency}, or "
        f"{risked:,.2f}. In training a day moved it by {rules.risk_moves:.3g} usual moves of one position, so "
        f"one usual move may be worth {risked / rules.risk_moves:,.2f}. The usual move of {market.symbol} was "
        f"{usual_points:,.1f} points, or {usual_money:,.2f} {currency} a lot. That makes "
        f"{wanted * least_lot:.4g} lots{_outcome(market, wanted, most, lots)}"
    )
    steps = {"funds": funds, "usual_points": usual_points, "wanted_lots": wanted * least_lot}
    return {"text": text, "lots": lots, **steps}


def balances_before(balances: pd.DataFrame, deposit: float, times: np.ndarray) -> np.ndarray:
    """`balances` has a `time` and a `balance`, as deals have."""
    return np.append(deposit, balances["balance"])[balances["time"].to_numpy().searchsorted(times)]


def funds_at(account: Backtest, moments: np.ndarray) -> np.ndarray:
    """What a position that opens at each of these moments is sized by."""
    times, equity = (account.equity[name].to_numpy()[moments] for name in ("time", "equity"))
    balances = balances_before(account.deals, account.deposit, times)
    return balances.clip((1 - FUNDS_TOLERANCE) * equity, (1 + FUNDS_TOLERANCE) * equity)


def _outcome(market: Market, wanted: float, most: float, lots: float) -> str:
    """`wanted` and `most` count the broker's least lots."""
    specification = market.specification
    if wanted < LEAST_LOT_SHARE and not lots:
        return f", too far below the broker's least lot of {specification.volume_min:g} to be opened."
    if not lots:
        return "."
    if lots / specification.volume_min > wanted - 0.51:
        return f", rounded to {lots:g}."
    if most < specification.volume_max / specification.volume_min:
        return (
            f", cut to {lots:g} so that all positions take at most {MARGIN_SHARE:.0%} of the funds as margin."
        )
    return f", cut to the broker's largest order, {lots:g}."
