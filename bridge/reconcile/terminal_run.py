"""What the terminal did in each of a model's symbols, and under which rules, by a report or the EA's logs."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from bridge.reconcile.log import Log, joined, model_name
from bridge.reconcile.mismatch import Mismatch
from bridge.reconcile.report import MONEY_COLUMNS, Report
from offline.core.errors import UserError
from offline.core.rules import Rules
from offline.core.settings import NO_LIMITS
from offline.market.basket import Markets
from offline.market.market import Market
from offline.model.backtest import members_on
from offline.model.folder import Manifest, Model

# The EA's inputs that stand for a rule.
LIMIT_INPUTS = {
    "InpMaxDailyLoss": "max_daily_loss_percent",
    "InpMaxDrawdown": "max_drawdown_percent",
    "InpMaxLoss": "max_loss_percent",
    "InpProfitTarget": "profit_target_percent",
    "InpStartingBalance": "starting_balance",
    "InpDayResetHour": "day_reset_hour",
}
LOGGED_LOT_TOLERANCE = 1e-7


@dataclass(frozen=True)
class SymbolRun:
    rules: Rules
    deals: pd.DataFrame | None
    """None if there is no report, and no log of this symbol."""
    log: Log | None


@dataclass(frozen=True)
class TerminalRun:
    start: pd.Timestamp
    end: pd.Timestamp
    symbols: dict[str, SymbolRun]
    """By the names of the histories."""
    balances: pd.DataFrame
    """The account's `balance` at each `time`."""
    deposit: float
    notes: list[str]
    strays: list[Mismatch] = field(default_factory=list)
    """For each symbol outside a portfolio in which the terminal traded."""


def terminal_run(model: Model, markets: Markets, report: Report | None, logs: Sequence[Log]) -> TerminalRun:
    """A report gives the deals, and logs beside it add the EA's decisions; logs alone give both."""
    manifests = _manifests(model, markets)
    own_logs = logs_by_symbol(model, markets, logs)
    run = _reported(report, model, markets, own_logs) if report else _logged(manifests, own_logs)
    traded = {manifest.symbol for manifest in manifests.values()}
    if lacking := [each.manifest.symbol for each in model.members if each.manifest.symbol not in traded]:
        run.notes.append(
            f"There are no bars of {', '.join(lacking)}. The replica leaves that out of its balance, on which the "
            "loss limits and any size by risk depend."
        )
    return run


def _manifests(model: Model, markets: Markets) -> dict[str, Manifest]:
    pairs = zip(markets.markets, members_on(model, markets), strict=True)
    return {market.symbol: member.manifest for market, member in pairs}


def logs_by_symbol(model: Model, markets: Markets, logs: Sequence[Log]) -> dict[str, Log]:
    """Of each log that has rows, the latest stretch that this model traded."""
    manifests, found = _manifests(model, markets), {}
    for log in logs:
        if not len(log.rows):
            continue
        symbol = _symbol_of(log, manifests) if model.others else next(iter(manifests))
        if symbol in found:
            raise UserError(
                f"Two of the logs are of {symbol}. Give one log for each symbol, all from one account."
            )
        found[symbol] = log.of_model(manifests[symbol].graph_hash)
    return found


def _symbol_of(log: Log, manifests: dict[str, Manifest]) -> str:
    """By its graph. Symbols that trade one typed rule can have the same graph, and then the file's name decides."""
    names = set(log.rows["model"])
    symbols = [symbol for symbol, manifest in manifests.items() if model_name(manifest.graph_hash) in names]
    if not symbols:
        raise UserError(
            f"A log was written by model {', '.join(sorted(names))}, which trades none of {', '.join(manifests)} in "
            "--model. Give the folder of the model that was deployed, and bars of all its symbols."
        )
    if len(symbols) > 1:
        named = _closest(log.symbol, {symbol: manifests[symbol] for symbol in symbols})
        if named is None:
            raise UserError(
                f"A log could be that of {' or '.join(symbols)}. Keep the EA's name for the file, which begins with "
                "the symbol."
            )
        return named
    return symbols[0]


def _closest(brokers_name: str, manifests: dict[str, Manifest]) -> str | None:
    """The symbol that the broker may call so, with a prefix or a suffix more or less."""

    def letters(name: str) -> str:
        return re.sub(r"[\W_]", "", name.casefold())

    theirs = letters(brokers_name)
    gaps = [
        (abs(len(name) - len(theirs)), symbol)
        for symbol, manifest in manifests.items()
        for name in map(letters, (symbol, manifest.symbol))
        if theirs and (name in theirs or theirs in name)
    ]
    return min(gaps)[1] if gaps else None


def _reported(report: Report, model: Model, markets: Markets, logs: dict[str, Log]) -> TerminalRun:
    deals, renamed, manifests = report.deals, _renamings(report), _manifests(model, markets)
    names = [name for name in dict.fromkeys([report.symbol, *deals["symbol"]]) if name]
    ours = {name: _closest(renamed.get(name, name), manifests) for name in names}
    _require_same_test(report, markets.markets[0], next(iter(manifests.values())), ours)
    symbols = {
        symbol: SymbolRun(
            _report_rules(report, manifest.rules),
            deals[deals["symbol"].map(ours) == symbol],
            logs.get(symbol),
        )
        for symbol, manifest in manifests.items()
    }
    notes = []
    if strangers := [name for name in names if ours[name] is None and (deals["symbol"] == name).any()]:
        notes.append(
            f"The deals in {', '.join(strangers)} are not compared: the replica trades no such symbol."
        )
    balances = deals[["time"]].assign(
        balance=report.deposit + deals[list(MONEY_COLUMNS)].sum(axis=1).cumsum()
    )
    members = {member.manifest.symbol: member.manifest for member in model.members}
    strays = [
        _stray(name, deals[deals["symbol"] == name])
        for name in strangers
        if model.others and _closest(renamed.get(name, name), members) is None
    ]
    return TerminalRun(report.start, report.end, symbols, balances, report.deposit, notes, strays)


def _stray(symbol: str, deals: pd.DataFrame) -> Mismatch:
    message = f"{symbol}: the terminal trades it, and the model does not. Check the model and the EA's names."
    return Mismatch("decision", message, time=str(deals["time"].iloc[0]), count=len(deals), symbol=symbol)


def _renamings(report: Report) -> dict[str, str]:
    """From the broker's names to the model's, as the EA was told: XAUUSD=GOLD."""
    pairs = (text.partition("=") for text in report.inputs.get("InpSymbol", "").split(","))
    return {theirs.strip(): ours.strip() for ours, _, theirs in pairs if theirs}


def _require_same_test(
    report: Report, market: Market, manifest: Manifest, ours: dict[str, str | None]
) -> None:
    # A portfolio's EA can run on the chart of any symbol.
    is_ours = any(ours.values()) if len(manifest.symbols) > 1 else ours[report.symbol]
    if not is_ours or report.timeframe != manifest.timeframe:
        raise UserError(
            f"The report tests {report.symbol} {report.timeframe} and the model trades {', '.join(manifest.symbols)} "
            f"{manifest.timeframe}. Give the report of this model, or --symbol if the broker has another name for it."
        )
    if report.currency not in ("", market.currency):
        raise UserError(
            f"The report's account is in {report.currency} and the specification's in {market.currency}. Test in "
            f"{market.currency}, or give --spec a file that sets deposit_currency."
        )


def _report_rules(report: Report, rules: Rules) -> Rules:
    given = {name: float(text) for name, text in report.inputs.items() if re.fullmatch(r"\d+(\.\d*)?", text)}
    lot, most_lots = given.get("InpLot") or rules.lot, given.get("InpMaxLots") or math.inf
    has_lots = given.get("InpLot") or given.get("InpMaxLots")
    changes: dict[str, Any] = {rule: given[name] for name, rule in LIMIT_INPUTS.items() if name in given}
    if report.inputs.get("InpAllowLooserLimits") == "false":
        for rule in changes.keys() & NO_LIMITS:
            if models := getattr(rules, rule):
                changes[rule] = min(changes[rule] or models, models)
    return rules.replace(
        **changes,
        lot=lot,
        max_units=int(min(rules.max_units, most_lots / lot + 1e-6)),
        risk_percent=0.0 if has_lots else given.get("InpRiskPercent") or rules.risk_percent,
        deposit=report.deposit,
        leverage=report.leverage or rules.leverage,
        day_reset_clock=report.inputs.get("InpDayResetClock") or rules.day_reset_clock,
    )


def _logged(manifests: dict[str, Manifest], logs: dict[str, Log]) -> TerminalRun:
    whole, first, notes = joined(list(logs.values())), next(iter(manifests.values())).rules, []
    lots = {symbol: log.events("decision")["lot"].unique() for symbol, log in logs.items()}
    for symbol in (symbol for symbol in lots if len(lots[symbol]) > 1):
        whose = f" in {symbol}" * (len(manifests) > 1)
        notes.append(
            f"The EA's lot{whose} was changed on the way; the replica keeps the first, {lots[symbol][0]:g}."
        )
    # The EA logs the model's own unit unless its input sets another, which it does for every symbol.
    other_lots = {
        symbol: float(own[0])
        for symbol, own in lots.items()
        if len(own) and own[0] > 0 and abs(own[0] - manifests[symbol].rules.lot) > LOGGED_LOT_TOLERANCE
    }
    deposit = whole.deposit if whole.deposit > 0 else first.deposit
    account = {"deposit": deposit, "risk_percent": 0.0 if other_lots else first.risk_percent}
    symbols, input_lot = {}, next(iter(other_lots.values()), None)
    if input_lot:
        notes.append(
            f"The EA traded fixed lots, {input_lot:g} a unit, and not the model's size. The replica does so too. "
            "If you did not mean that, set the EA's inputs for size to 0."
        )
    for symbol, manifest in manifests.items():
        log = logs.get(symbol)
        lot = (other_lots.get(symbol) if log else input_lot) or manifest.rules.lot
        deals = log.events("deal") if log else None
        symbols[symbol] = SymbolRun(manifest.rules.replace(**account, lot=lot), deals, log)
    if unlogged := [symbol for symbol in manifests if symbol not in logs]:
        notes.append(f"No log of {', '.join(unlogged)} was given, so those deals are not compared.")
    times = whole.rows["time"].fillna(whole.rows["bar_time"])
    start, end = _first_bar(list(logs.values())), times.max() + pd.Timedelta(seconds=1)
    balances = pd.DataFrame({"time": np.maximum.accumulate(times), "balance": whole.rows["balance"]}).dropna()
    return TerminalRun(start, end, symbols, balances, deposit, notes)


def _first_bar(logs: Sequence[Log]) -> pd.Timestamp:
    """The bar in which the EA began. A symbol that had not ticked yet can log a decision for an earlier one."""
    bars = [log.rows["bar_time"].fillna(log.rows["time"]) for log in logs]
    second_bars = [bar for own in bars for bar in own.drop_duplicates().iloc[1:2]]
    deal_bars = [bar for own, log in zip(bars, logs, strict=True) for bar in own[log.rows["event"] == "deal"]]
    surely_running = min([*second_bars, *deal_bars], default=pd.Timestamp.max)
    return max(own.min() for own in bars if own.min() <= surely_running)
