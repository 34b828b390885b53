"""A report or a log against the replica, run over the same period with the same deposit and lot."""

import math
import re
from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd

from bridge.reconcile.alignment import END_OF_TEST, Alignment
from bridge.reconcile.causes import differences, other_targets
from bridge.reconcile.fit import fit_specification
from bridge.reconcile.log import Log
from bridge.reconcile.mismatch import Mismatch
from bridge.reconcile.report import MONEY_COLUMNS, Report
from offline.core.errors import UserError
from offline.core.rules import Rules
from offline.market import costs
from offline.market.market import Market
from offline.model.backtest import backtest
from offline.model.folder import Model

Outcome = Literal["identical", "same decisions, other costs", "different decisions", "nothing compared"]

# The EA's inputs that stand for a rule.
LIMIT_INPUTS = {
    "InpMaxDailyLoss": "max_daily_loss_percent",
    "InpMaxDrawdown": "max_drawdown_percent",
    "InpMaxLoss": "max_loss_percent",
    "InpProfitTarget": "profit_target_percent",
    "InpStartingBalance": "starting_balance",
    "InpDayResetHour": "day_reset_hour",
}


@dataclass(frozen=True)
class Comparison:
    outcome: Outcome
    first: str
    last: str
    deals: dict[str, int]
    """How many the terminal has, the replica has, and both have."""
    decisions: dict[str, int]
    """How many of the log's were compared, and how many were the same."""
    money: dict[str, dict[str, float]]
    """Each side's commission, swap, profit and net profit."""
    slippage: dict[str, float]
    """How much worse the terminal's prices were, over the deals that both price by the same rule."""
    specification: dict[str, Any]
    """The values to set so that the costs agree."""
    differences: list[Mismatch]
    notes: list[str]


def compare(model: Model, market: Market, report: Report | None, log: Log | None) -> Comparison:
    """A report gives the deals, and a log beside it adds the EA's decisions; a log alone gives both."""
    notes: list[str] = []
    if report:
        _require_same_test(model, market, report)
        deals = report.deals[report.deals["symbol"] == report.symbol]
        start, end, changes = report.start, report.end, _report_rules(report, model.manifest.rules)
    else:
        assert log is not None
        deals, times = log.events("deal"), log.rows["time"].fillna(log.rows["bar_time"])
        start, end = log.rows["bar_time"].fillna(times).min(), times.max() + pd.Timedelta(seconds=1)
        changes = _log_rules(log, notes)
    period = market.between(start, end)
    stop = period.time(-1) + pd.Timedelta(seconds=period.bar_seconds)
    deals = deals[deals["type"].isin(("buy", "sell"))]
    # Where the history ends first, the replica's last close is not the terminal's.
    closes = deals["comment"] == END_OF_TEST
    cut_short = period.stop == market.stop and bool((deals["time"] >= stop).any())
    if cut_short:
        notes.append(f"The history ends at {stop}, and later deals are not compared. Sync to include them.")
        deals = deals[deals["time"] < stop]
    if market.first and start < market.time(0):
        notes.append(f"The replica starts flat at {market.time(0)}, and earlier deals are not compared.")
        deals = deals[deals["time"] >= market.time(0)]
        log = log and Log(log.rows[log.rows["bar_time"] >= market.time(0)])
    whole_test = report is not None and not cut_short
    if not whole_test:
        deals = deals[~closes[deals.index]]
    # Slippage is what the comparison measures, so the replica must not charge its own.
    rules = model.manifest.rules.replace(**changes, slippage_points=0.0)
    alignment = _best_alignment(model, period, rules, deals, log, whole_test)
    if alignment.rules.netting != rules.netting:
        notes.append(
            f"The deals are those of a {'netting' if alignment.rules.netting else 'hedging'} account."
        )
    return _comparison(alignment, model.manifest.window, [*notes, *alignment.replica.notes])


def _require_same_test(model: Model, market: Market, report: Report) -> None:
    manifest, currency = model.manifest, market.specification.deposit_currency
    names = [name.casefold() for name in (manifest.symbol, market.symbol)]
    same_symbol = any(name in report.symbol.casefold() or report.symbol.casefold() in name for name in names)
    if not same_symbol or report.timeframe != manifest.timeframe:
        raise UserError(
            f"The report tests {report.symbol} {report.timeframe} and the model trades {manifest.symbol} "
            f"{manifest.timeframe}. Give the report of this model, or --symbol if the broker has another name for it."
        )
    if report.currency not in ("", currency):
        raise UserError(
            f"The report's account is in {report.currency} and the specification's in {currency}. Test in "
            f"{currency}, or give --spec a file that sets deposit_currency."
        )


def _report_rules(report: Report, rules: Rules) -> dict[str, Any]:
    given = {name: float(text) for name, text in report.inputs.items() if re.fullmatch(r"\d+(\.\d*)?", text)}
    lot, most_lots = given.get("InpLot") or rules.lot, given.get("InpMaxLots") or math.inf
    return {rule: given[name] for name, rule in LIMIT_INPUTS.items() if name in given} | {
        "lot": lot,
        "max_units": int(min(rules.max_units, most_lots / lot + 1e-6)),
        "deposit": report.deposit,
        "leverage": report.leverage or rules.leverage,
        "day_reset_clock": report.inputs.get("InpDayResetClock") or rules.day_reset_clock,
    }


def _log_rules(log: Log, notes: list[str]) -> dict[str, Any]:
    lots = log.events("decision")["lot"].unique()
    if len(lots) > 1:
        notes.append(f"The EA's lot was changed on the way; the replica keeps the first, {lots[0]:g}.")
    given = {"deposit": log.deposit, "lot": float(lots[0]) if len(lots) else 0}
    return {name: value for name, value in given.items() if value > 0}


def _best_alignment(
    model: Model, market: Market, rules: Rules, deals: pd.DataFrame, log: Log | None, whole_test: bool
) -> Alignment:
    """Neither a report nor a log says whether the account nets, so the other kind is tried if the deals differ."""

    def align(rules: Rules) -> Alignment:
        return Alignment(market, rules, backtest(model, market, rules), deals, log, whole_test)

    if (deals["direction"] == "in/out").any():
        return align(rules.replace(netting=True))
    first = align(rules)
    if not len(first.unmatched):
        return first
    second = align(rules.replace(netting=not rules.netting))
    later = not len(second.unmatched) or second.unmatched["when"].iloc[0] > first.unmatched["when"].iloc[0]
    return second if later and len(second.unmatched) < len(first.unmatched) else first


def _comparison(alignment: Alignment, window: int, notes: list[str]) -> Comparison:
    pairs, matched, market = alignment.pairs, alignment.matched, alignment.market
    found, others = differences(alignment, window), len(other_targets(alignment))
    outcome: Outcome = "same decisions, other costs" if found else "identical"
    if len(alignment.unmatched) or others:
        outcome = "different decisions"
    # Without deals, only a log's decisions can differ.
    if not len(alignment.deals) and not (len(alignment.decisions) and outcome == "different decisions"):
        outcome = "nothing compared"
    money = {}
    for side, suffix in (("terminal", ""), ("replica", "_replica")):
        sums = {name: float(pairs[name + suffix].sum()) for name in MONEY_COLUMNS}
        money[side] = {
            name: round(amount, 2) + 0.0
            for name, amount in (sums | {"net_profit": sum(sums.values())}).items()
        }
    return Comparison(
        outcome=outcome,
        first=str(market.time(0)),
        last=str(market.time(-1)),
        deals={
            "terminal": len(alignment.deals),
            "replica": int((pairs["side"] != "terminal").sum()),
            "both": len(matched),
        },
        decisions={"compared": len(alignment.decisions), "same": len(alignment.decisions) - others},
        money=money,
        slippage=_slippage(alignment),
        specification=fit_specification(alignment),
        differences=found,
        notes=notes,
    )


def _slippage(alignment: Alignment) -> dict[str, float]:
    matched, specification = alignment.comparable, alignment.market.specification
    if not len(matched):
        return {}
    rates = costs.profit_rates(alignment.market)[matched["bar"].clip(upper=len(alignment.market) - 1), 0]
    cost = (
        (matched["points"] * matched["volume"] * rates).sum()
        * specification.point
        * specification.contract_size
    )
    figures = {
        "mean_points": matched["points"].mean(),
        "worst_points": matched["points"].max(),
        "points_to_charge": (matched["points"] * matched["volume"]).sum() / matched["volume"].sum(),
        "cost": cost,
        "cost_per_lot": cost / (matched["volume"].sum() / 2),  # a lot is dealt twice, in and out
    }
    if "requested_price" in matched and (asked := matched[matched["requested_price"] > 0]).size:
        points = (asked["price"] - asked["requested_price"]) / specification.point
        figures["mean_points_from_request"] = points.where(asked["type"] == "buy", -points).mean()
    return {name: round(float(value), 2) + 0.0 for name, value in figures.items()}
