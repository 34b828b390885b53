"""A report or a log against the replica, run over the same period with the same deposit and size."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from bridge.reconcile.alignment import END_OF_TEST, Alignment
from bridge.reconcile.causes import differences, other_targets
from bridge.reconcile.fit import fit_specification
from bridge.reconcile.log import Log
from bridge.reconcile.mismatch import Mismatch
from bridge.reconcile.report import MONEY_COLUMNS, Report
from bridge.reconcile.sizes import at_the_terminals_lots
from bridge.reconcile.terminal_run import SymbolRun, TerminalRun, terminal_run
from offline.core.errors import UserError
from offline.market import costs
from offline.market.basket import Markets
from offline.market.market import Market
from offline.model.backtest import backtest, members_on
from offline.model.folder import Model
from offline.report.size import balances_before, funds_at
from offline.tester.run import Backtest

Outcome = Literal["identical", "same decisions, other costs", "different decisions", "nothing compared"]

AT_THE_TERMINALS_LOTS = "Where the lots differ, the replica's amounts are those of the terminal's lots."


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
    symbols: dict[str, "Comparison"] = field(default_factory=dict)
    """For a portfolio. Points and specifications are only here, since those of different symbols do not add up."""


@dataclass(frozen=True)
class _Compared:
    """That part of what the terminal did in one symbol which the history covers."""

    deals: pd.DataFrame
    log: Log | None
    whole_test: bool
    notes: list[str]


def compare(model: Model, markets: Markets, report: Report | None, logs: Sequence[Log]) -> Comparison:
    run = terminal_run(model, markets, report, logs)
    period, histories = markets.between(run.start, run.end), {each.symbol: each for each in markets.markets}
    compared = {
        market.symbol: _compared(
            own, histories[market.symbol], market, run.start, is_report=report is not None
        )
        for market in period.markets
        if (own := run.symbols[market.symbol]).deals is not None
    }
    notes = list(run.notes)
    if barless := [symbol for symbol in histories if symbol not in (each.symbol for each in period.markets)]:
        notes.append(
            f"The history has no bars of {', '.join(barless)} in that time, so that is not compared."
        )
    if not compared:
        raise UserError(
            f"The history has no bars of the logs' symbols from {run.start} to {run.end}. Sync them."
        )
    replica, alignments = _best_alignments(model, period, run, compared)
    if (netting := next(iter(alignments.values())).rules.netting) != model.manifest.rules.netting:
        notes.append(f"The deals are those of a {'netting' if netting else 'hedging'} account.")
    if any(each.other_lots is not None for each in alignments.values()):
        notes.append(AT_THE_TERMINALS_LOTS)
    by_symbol = {
        market.symbol: _comparison(
            alignments[market.symbol], member.manifest.window, compared[market.symbol].notes
        )
        for market, member in zip(period.markets, members_on(model, period), strict=True)
        if market.symbol in compared
    }
    whole = _of_portfolio(by_symbol, run.strays) if model.others else next(iter(by_symbol.values()))
    return dataclasses.replace(whole, notes=[*whole.notes, *notes, *replica.notes])


def _compared(
    run: SymbolRun, history: Market, period: Market, start: pd.Timestamp, is_report: bool
) -> _Compared:
    assert run.deals is not None
    deals, log, notes = run.deals[run.deals["type"].isin(("buy", "sell"))], run.log, []
    stop = period.time(-1) + pd.Timedelta(seconds=period.bar_seconds)
    # Where the history ends first, the replica's last close is not the terminal's.
    cut_short = period.stop == history.stop and bool((deals["time"] >= stop).any())
    if cut_short:
        notes.append(f"The history ends at {stop}, and later deals are not compared. Sync to include them.")
        deals = deals[deals["time"] < stop]
    if history.first and start < history.time(0):
        notes.append(f"The replica starts flat at {history.time(0)}, and earlier deals are not compared.")
        deals = deals[deals["time"] >= history.time(0)]
        start = pd.Timestamp(history.time(0))
    log = log and Log(log.rows[log.rows["bar_time"] >= start])
    whole_test = is_report and not cut_short
    return _Compared(deals if whole_test else deals[deals["comment"] != END_OF_TEST], log, whole_test, notes)


def _best_alignments(
    model: Model, period: Markets, run: TerminalRun, compared: Mapping[str, _Compared]
) -> tuple[Backtest, dict[str, Alignment]]:
    """Neither a report nor a log says whether the account nets, so the other kind is tried if the deals differ."""

    def align(netting: bool) -> tuple[Backtest, dict[str, Alignment]]:
        # Slippage is what the comparison measures, so the replica must not charge its own.
        all_rules = [
            run.symbols[each.symbol].rules.replace(netting=netting, slippage_points=0.0)
            for each in period.markets
        ]
        replica, found = backtest(model, period, all_rules), {}
        for market, rules, part in zip(period.markets, all_rules, replica.parts, strict=True):
            if own := compared.get(market.symbol):
                alignment = Alignment(market, rules, part, own.deals, own.log, own.whole_test)
                if rules.risk_percent:
                    alignment = at_the_terminals_lots(alignment, _funds(run, replica, period, market))
                found[market.symbol] = alignment
        return replica, found

    def unmatched(alignments: Mapping[str, Alignment]) -> list[pd.Timestamp]:
        return [when for each in alignments.values() for when in each.unmatched["when"]]

    if any((each.deals["direction"] == "in/out").any() for each in compared.values()):
        return align(netting=True)
    first = align(model.manifest.rules.netting)
    if not (first_times := unmatched(first[1])):
        return first
    second = align(not model.manifest.rules.netting)
    times = unmatched(second[1])
    return second if not times or (min(times) > min(first_times) and len(times) < len(first_times)) else first


def _funds(run: TerminalRun, replica: Backtest, period: Markets, market: Market) -> np.ndarray:
    """What the terminal sized by at each bar. Its equity is taken to stand to its balance as the replica's does."""
    moments = period.moments_of(market)
    ours = balances_before(replica.deals, replica.deposit, period.times[moments])
    theirs = balances_before(run.balances, run.deposit, market.times)
    return funds_at(replica, moments) * theirs / ours.clip(min=0.01)


def _of_portfolio(symbols: dict[str, Comparison], strays: list[Mismatch]) -> Comparison:
    def total(figures: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
        return {name: round(sum(each[name] for each in figures), 2) for name in figures[0]}

    parts = list(symbols.values())
    deals, outcomes = total([each.deals for each in parts]), {each.outcome for each in parts}
    # A symbol in which only the replica traded is a difference, if the terminal traded at all.
    if strays or (deals["terminal"] and deals["replica"] > deals["both"]):
        outcomes.add("different decisions")
    worst_first: tuple[Outcome, ...] = ("different decisions", "same decisions, other costs", "identical")
    found = [
        dataclasses.replace(difference, symbol=symbol, message=f"{symbol}: {difference.message}")
        for symbol, each in symbols.items()
        for difference in each.differences
    ]
    slipped = [{"cost": each.slippage["cost"]} for each in parts if each.slippage]
    return Comparison(
        outcome=next((outcome for outcome in worst_first if outcome in outcomes), "nothing compared"),
        first=min(each.first for each in parts),
        last=max(each.last for each in parts),
        deals=deals,
        decisions=total([each.decisions for each in parts]),
        money={side: total([each.money[side] for each in parts]) for side in parts[0].money},
        slippage=total(slipped) if slipped else {},
        specification={},
        differences=sorted(found + strays, key=lambda difference: difference.time or ""),
        notes=[f"{symbol}: {note}" for symbol, each in symbols.items() for note in each.notes],
        symbols=symbols,
    )


def _comparison(alignment: Alignment, window: int, notes: list[str]) -> Comparison:
    pairs, matched, market = alignment.pairs, alignment.matched, alignment.market
    found, others = differences(alignment, window), len(other_targets(alignment))
    outcome: Outcome = "same decisions, other costs" if found else "identical"
    if len(alignment.unmatched) or others or any(each.name == "size" for each in found):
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
