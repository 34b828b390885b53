"""The broker's terms for a symbol, as the terminal reports them."""

import time
from typing import Any

from bridge.sources.connection import Terminal
from offline.core.specification import WEEKDAYS
from offline.core.timeframe import DAY

# The numbers are the MetaTrader5 package's SYMBOL_CALC_MODE_* and SYMBOL_SWAP_MODE_*.
CALC_MODES = {
    0: "forex", 1: "futures", 2: "cfd", 3: "cfd_index", 4: "cfd_leverage", 5: "forex_no_leverage",
    32: "exch_stocks", 33: "exch_futures", 34: "exch_options", 36: "exch_options_margin", 37: "exch_bonds",
    38: "exch_stocks_moex", 39: "exch_bonds_moex", 64: "serv_collateral",
}  # fmt: skip
SWAP_MODES = dict(enumerate((
    "disabled", "points", "currency_symbol", "currency_margin", "currency_deposit", "interest_current",
    "interest_open", "reopen_current", "reopen_bid",
)))  # fmt: skip
LAST_CERTAIN_SWAP_MODE = 4
TRIPLE_DAYS = dict(enumerate(("sunday", *WEEKDAYS[:6])))
SAME_NAMES = (
    "digits", "volume_min", "volume_max", "volume_step", "currency_base", "currency_profit", "currency_margin",
    "margin_initial", "margin_hedged", "margin_hedged_use_leg", "swap_long", "swap_short",
)  # fmt: skip
HEDGING, STOP_OUT_IN_PERCENT, CHART_OF_LAST = 2, 0, 1
BUY, SELL, ENTRY_IN, ENTRY_OUT = 0, 1, 0, 1
SEPARATE_COMMISSIONS = (7, 8, 9)
RECENT_DAYS, RECENT_DEALS = 730, 100


def _commission(terminal: Terminal, symbol: str) -> dict[str, Any]:
    """What recent deals paid a lot. Nothing, where the deals do not show the whole commission."""
    now = int(time.time())
    deals = terminal.ask("history_deals_get", now - RECENT_DAYS * DAY, now + 2 * DAY) or ()
    if any(deal.type in SEPARATE_COMMISSIONS for deal in deals):
        return {}
    trades = [
        deal for deal in deals if deal.symbol == symbol and deal.type in (BUY, SELL) and deal.volume > 0
    ]

    def per_lot(entry: int) -> float | None:
        recent = [deal for deal in trades if deal.entry == entry][-RECENT_DEALS:]
        paid = -sum(deal.commission + deal.fee for deal in recent)
        return round(max(0.0, paid) / sum(deal.volume for deal in recent), 4) if recent else None

    entry, leaving = per_lot(ENTRY_IN), per_lot(ENTRY_OUT)
    if entry is None or leaving is None:
        return {}
    return {"commission_entry": entry, "commission_exit": leaving, "commission_unit": "per_lot"}


def read_terms(terminal: Terminal, symbol: Any, account: Any) -> tuple[dict[str, Any], list[str]]:
    """Specification values from a `symbol_info` and an `account_info`, and notes on them."""
    values = {name: getattr(symbol, name) for name in SAME_NAMES} | {
        "contract_size": symbol.trade_contract_size,
        "calc_mode": CALC_MODES.get(symbol.trade_calc_mode, f"mode {symbol.trade_calc_mode}"),
        "swap_mode": SWAP_MODES.get(symbol.swap_mode, f"mode {symbol.swap_mode}"),
        "swap_triple_day": TRIPLE_DAYS.get(symbol.swap_rollover3days, "none"),
        "deposit_currency": account.currency,
        "leverage": max(account.leverage, 1),
        "netting": account.margin_mode != HEDGING,
    }
    if values["calc_mode"] != "cfd_index":
        values["tick_value_ratio"] = 1.0
    elif symbol.trade_tick_value > 0 and symbol.trade_tick_size > 0:
        values["tick_value_ratio"] = symbol.trade_tick_value / symbol.trade_tick_size
    if account.margin_so_mode == STOP_OUT_IN_PERCENT:
        values["stop_out_percent"] = min(account.margin_so_so, 100.0)
    notes = []
    if symbol.swap_mode > LAST_CERTAIN_SWAP_MODE:
        notes.append(
            f"The terminal's swap mode {symbol.swap_mode} is taken as {values['swap_mode']}. Compare it with "
            "the swap type under Market Watch > Specification."
        )
    if symbol.chart_mode == CHART_OF_LAST:
        notes.append("This symbol's bars are last prices, not bids. They are traded as if they were bids.")
    return values | _commission(terminal, symbol.name), notes
