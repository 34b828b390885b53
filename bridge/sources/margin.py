"""The margin rate, which the terminal reports only through the margin that it would ask for an order."""

import numpy as np

from bridge.sources.connection import Terminal
from offline.core.errors import UserError
from offline.core.specification import CALC_MODES, Specification

BUY, SELL = 0, 1
TELLING_MARGIN = 10.0
"""Amounts come rounded to cents, so a smaller one gives no three digits of a rate."""
SAME_RATE = 0.01
"""The terminal converts at its own ask of the moment, so a rate this near 1 is 1."""


def _profit_rate(terminal: Terminal, symbol: str, terms: Specification, price: float) -> float | None:
    """Deposit currency for one unit of the profit currency."""
    if terms.currency_profit == terms.deposit_currency:
        return 1.0
    if terms.currency_base == terms.deposit_currency and terms.calc_mode.startswith("forex"):
        return 1 / price
    lots, move = terms.volume_max, round(price / 10, terms.digits)
    profit = terminal.ask("order_calc_profit", BUY, symbol, lots, price - move, price)
    return profit / (lots * terms.contract_size * move) if profit and move else None


def _margin_a_lot(terminal: Terminal, symbol: str, terms: Specification, price: float) -> float:
    """Of the dearer side, and of a small order, since some brokers ask more of a large one. 0 if unknown."""
    lots = min(max(1.0, terms.volume_min), terms.volume_max)
    while True:
        margin = max(
            terminal.ask("order_calc_margin", side, symbol, lots, price) or 0.0 for side in (BUY, SELL)
        )
        if margin >= TELLING_MARGIN or 10 * lots > terms.volume_max:
            return margin / lots
        lots *= 10


def margin_rate(terminal: Terminal, symbol: str, terms: Specification, price: float) -> float | None:
    """The rate at which the replica asks the terminal's margin at the present `price`; None if unknown."""
    from offline.tester.money import margin_cents_per_lot  # loads numba

    if terms.calc_mode not in CALC_MODES or not price > 0:
        return None
    margin, conversion = (find(terminal, symbol, terms, price) for find in (_margin_a_lot, _profit_rate))
    if not margin or not conversion:
        return None
    plain = terms.replace(margin_rate=1.0)
    try:
        cents = margin_cents_per_lot(plain, terms.leverage, np.array([price]), np.array([conversion]))[0]
    except UserError:  # margin in a third currency, which training refuses with the cause
        return None
    rate = 100 * margin / cents
    return 1.0 if abs(rate - 1) < SAME_RATE else float(f"{rate:.3g}")
