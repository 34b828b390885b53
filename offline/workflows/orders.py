"""Refusing, before any training, an account on which no order would be possible or worth anything."""

import math

import numpy as np

from offline.core.errors import UserError
from offline.core.rules import Rules, all_day_moves, risk_percent_of
from offline.judge.runs import point_values
from offline.learn.shared.settings import Settings
from offline.market import costs
from offline.market.basket import Markets
from offline.market.market import Market
from offline.tester.money import margin_cents_per_lot
from offline.tester.sizing import closed_point_values, usual_points

LEAST_DAILY_MOVE = 0.05  # in the deposit currency; below it, rounding to cents is most of a result
MOST_TIMES_THE_RISK = 3
RECENT_BARS = 2000


def require_possible_orders(markets: Markets, settings: Settings) -> None:
    risk_percent = risk_percent_of(settings)
    for market in markets.markets:
        rules = Rules.resolve(settings.replace(risk_percent=None), market.specification, market.timeframe)
        _require_bars(market, rules)
        if risk_percent:
            _require_margin(market, rules, market.specification.volume_min)
            _require_worth(market, market.specification.volume_max)
        else:
            _require_worth(market, rules.lot * rules.max_units)
            first_order_units = 1 if settings.chosen_learner.opens_single_units else rules.max_units
            _require_margin(market, rules, rules.lot * first_order_units)
    if risk_percent:
        _require_deposit(markets, rules, risk_percent)


def _require_deposit(markets: Markets, rules: Rules, risk_percent: float) -> None:
    """How long a model will hold is not known yet, so only a least lot that is far too large is refused here."""
    moves = {market.symbol: _daily_move_of_least_lot(market, rules) for market in markets.markets}
    symbol = max(moves, key=moves.__getitem__)
    allowed = rules.deposit * risk_percent / 100
    if moves[symbol] > MOST_TIMES_THE_RISK * allowed:
        currency, needed = markets.currency, moves[symbol] / (risk_percent / 100)
        rounded = math.ceil(needed / 100) * 100
        raise UserError(
            f"The deposit is too small for {symbol}: the broker's least lot moves about {moves[symbol]:,.2f} "
            f"{currency} a day, and {risk_percent:g}% of {rules.deposit:,.0f} is {allowed:,.2f}. It needs a "
            f"--deposit of about {rounded:,}, a higher --risk-percent, or fixed lots with --max-position."
        )


def _daily_move_of_least_lot(market: Market, rules: Rules) -> float:
    recent = market.slice(-RECENT_BARS)
    usual_moves = usual_points(recent, rules) * closed_point_values(recent) * market.specification.volume_min
    return float(np.median(usual_moves)) * all_day_moves(market.bar_seconds)


def _require_bars(market: Market, rules: Rules) -> None:
    if market.specification.sessions and not costs.tradable(market, rules.rollover_end_hour).any():
        raise UserError(
            f"No order is possible: no bar of {market.symbol} opens within the specification's sessions and "
            "outside the rollover. Check `sessions`, which are on the bars' own clock."
        )
    if market.bars["close"].nunique() == 1:
        raise UserError(f"The price of {market.symbol} never moves in these bars. Sync them again.")


def _contract(market: Market) -> str:
    specification = market.specification
    assumed = "assumed " if "contract_size" in specification.assumed else ""
    return f"the {assumed}contract of {specification.contract_size:g} a lot"


def _require_worth(market: Market, lots: float) -> None:
    specification = market.specification
    worth = lots * float(np.median(market.points("open") * point_values(market)))
    if worth * specification.daily_move_percent / 100 < LEAST_DAILY_MOVE:
        raise UserError(
            f"With {_contract(market)}, the largest position of {lots:g} lots of {market.symbol} is worth too "
            f"little: {worth:.2g} {specification.deposit_currency}, so its results would round to nothing. "
            "Set contract_size in the TOML beside the bars or with --spec, or raise --lot."
        )


def _require_margin(market: Market, rules: Rules, lots: float) -> None:
    """At the usual price and at the latest, which is where the EA would start."""
    specification, prices = market.specification, market.bars["open"].to_numpy()
    cents = margin_cents_per_lot(specification, rules.leverage, prices, costs.profit_rates(market)[:, 0])
    needed = lots * max(np.median(cents), cents[-1]) / 100
    if needed > rules.deposit:
        smaller = ", or a smaller --max-position" if lots > specification.volume_min + 1e-9 else ""
        raise UserError(
            f"No order is possible: {lots:g} lots of {market.symbol} need more margin than the deposit, "
            f"{math.ceil(needed):,} {specification.deposit_currency} against {rules.deposit:,.0f}, with "
            f"{_contract(market)}. Give a larger --deposit{smaller}, or the broker's terms with --spec."
        )
