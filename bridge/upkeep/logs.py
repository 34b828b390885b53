"""A model's health by the EA's own logs, of which there is one for each symbol."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd

from bridge.reconcile.log import Log, model_name, read_log
from offline.core.errors import UserError
from offline.core.timeframe import SECONDS
from offline.history.catalogue import same_instrument
from offline.judge.health import Cost, Finding, Health, is_overdue, open_loss
from offline.judge.track import Track, position_lots
from offline.model.folder import Manifest
from offline.tester.limits import ENDINGS
from offline.workflows.check import Watched

LIVE_LOGS = "*_live*.csv"
HALTS = (*ENDINGS.values(), "stop loss refused")
"""What the EA writes beside a decision once it has stopped until the trader steps in."""
MOST_DIGITS = 8
DEALS_A_TRADE = 2


def check_logs(model: Path | str, logs: Sequence[Path | str], now: datetime | None = None) -> Health:
    """`logs` are files, or the folder that the EA writes them to. They must reach `now`, by default the present."""
    watched = Watched.load(model)
    by_symbol = _logs_by_symbol(watched, [Path(each) for each in logs])
    start, end = watched.lineage.tested_until, now or datetime.now()
    findings: list[Finding] = []
    costs: list[Cost] = []
    own_rows = []
    for manifest in (member.manifest for member in watched.model.members):
        rows = by_symbol.get(manifest.symbol)
        if rows is None or (rows := rows[rows["time"] < (now or pd.Timestamp.max)]).empty:
            findings.append(Finding("EA", "warning", f"No log shows the EA trading {manifest.symbol}."))
            continue
        rows = rows.assign(symbol=manifest.symbol)
        findings += _signs_of_life(watched, manifest, rows, end)
        rows = rows[rows["model"].isin(_names(watched, manifest.symbol)) & (rows["bar_time"] > start)]
        if len(rows):
            own_rows.append(_with_sizes(watched, manifest, rows))
            costs += _costs(watched, manifest, rows[rows["event"] == "deal"])
    since = _track(pd.concat(own_rows, ignore_index=True)) if own_rows else None
    if since:
        currency = watched.model.manifest.specification.deposit_currency
        findings += open_loss(watched.lineage.baseline.track, since, _open_loss(own_rows), currency)
    return watched.health(since, costs, findings, [])


def _names(watched: Watched, symbol: str) -> list[str]:
    return [model_name(graph_hash) for graph_hash in watched.graph_hashes[symbol]]


def _logs_by_symbol(watched: Watched, paths: Sequence[Path]) -> dict[str, pd.DataFrame]:
    """In a folder, the logs of other models are passed over."""
    found: dict[str, tuple[Path, pd.DataFrame]] = {}
    for given in paths:
        for path in sorted(given.glob(LIVE_LOGS)) if given.is_dir() else [given]:
            log = read_log(path)
            if (symbol := _symbol_of(watched, log)) is None:
                if path != given:
                    continue
                raise UserError(
                    f"{path} was not written by this model or an earlier version of it. Give the folder of the "
                    "model that was deployed, and keep the log's own name."
                )
            if symbol in found and not found[symbol][0].samefile(path):
                raise UserError(
                    f"{found[symbol][0]} and {path} are both logs of {symbol}, as from two accounts. Name one "
                    "account's with --log."
                )
            found[symbol] = path, log.rows
    return {symbol: rows for symbol, (_, rows) in found.items()}


def _symbol_of(watched: Watched, log: Log) -> str | None:
    """A rule can have one graph for all its symbols, and then only the file's name tells them apart."""
    symbols = [each for each in watched.graph_hashes if log.rows["model"].isin(_names(watched, each)).any()]
    if len(symbols) > 1:
        symbols = [each for each in symbols if each == log.symbol or same_instrument(each, log.symbol)]
    return symbols[0] if len(symbols) == 1 else None


def _signs_of_life(
    watched: Watched, manifest: Manifest, rows: pd.DataFrame, now: datetime
) -> Iterator[Finding]:
    """A working EA logs a decision at every bar."""
    symbol, bar_seconds = manifest.symbol, SECONDS[manifest.timeframe]
    names = _names(watched, symbol)
    decisions, latest = rows[rows["event"] == "decision"], rows.iloc[-1]
    last_decided = (decisions if len(decisions) else rows[:1])["bar_time"].iloc[-1]
    if latest["model"] not in names:
        text = f"The EA on {symbol} now runs another model, {latest['model']}. Check that one."
    elif is_overdue(last_decided, bar_seconds, now):
        cause = "See that the terminal runs, with the EA on its chart, and that this is the log it writes."
        if latest["event"] == "refusal":
            cause = f"Its last word was: {latest['comment']}"
        text = f"The EA has decided nothing on {symbol} since {last_decided:%Y-%m-%d %H:%M}. {cause}"
    elif halt := _halt(decisions):
        text = f"The EA has stopped trading {symbol} ({halt}). Its chart says how to go on."
    elif latest["model"] != names[-1] and is_overdue(watched.last_known, bar_seconds, latest["bar_time"]):
        text = f"The EA on {symbol} still runs an earlier version. Deploy this one, and restart the terminal."
    else:
        return
    yield Finding("EA", "warning", text)


def _halt(decisions: pd.DataFrame) -> str | None:
    comments = decisions["comment"][decisions["comment"] != "rollover"]
    return comments.iloc[-1] if len(comments) and comments.iloc[-1] in HALTS else None


def _with_sizes(watched: Watched, manifest: Manifest, rows: pd.DataFrame) -> pd.DataFrame:
    """`size` is how many times the tested size each deal has. It is NaN for a position of another model."""
    rows = rows.assign(time=rows["bar_time"])  # so that the parts of one order are one entry
    deals = rows[rows["event"] == "deal"]
    lots, tested_lots = position_lots(deals), watched.lineage.baseline.lots.get(manifest.symbol)
    if manifest.rules.risk_moves and tested_lots:
        # An entry that is filled in parts has the size of the whole.
        is_entry = deals["direction"] == "in"
        whole = lots.groupby([deals["time"], is_entry]).transform("last")
        held = lots.shift().where(deals["direction"] == "in/out", whole).fillna(lots)
        return rows.assign(size=held / tested_lots)
    # It holds more or fewer units as it sees fit, so only the unit tells its size.
    return rows.assign(
        size=(deals["lot"].where(deals["lot"] > 0).ffill() / manifest.rules.lot).where(lots > 0)
    )


def _track(rows: pd.DataFrame) -> Track:
    deals = rows[(rows["event"] == "deal") & rows["size"].notna()].sort_values("time", kind="stable")
    return Track.of(deals, rows["time"].min().date(), rows["time"].max().date())


def _open_loss(by_symbol: Sequence[pd.DataFrame]) -> float:
    """At the tested size, or 0 if the EA holds nothing. A log has only the whole account's equity."""
    sizes = [rows["size"].dropna().iloc[-1] for rows in by_symbol if _holds_a_position(rows)]
    decisions = pd.concat(by_symbol).query("event == 'decision'").sort_values("time", kind="stable")
    if not sizes or decisions.empty:
        return 0.0
    latest = decisions.iloc[-1]
    return float((latest["balance"] - latest["equity"]) / np.mean(sizes))


def _holds_a_position(rows: pd.DataFrame) -> bool:
    deals = rows[(rows["event"] == "deal") & rows["size"].notna()]
    bought = deals["volume"].where(deals["type"] == "buy", -deals["volume"])
    return bool(round(bought.sum(), MOST_DIGITS))


def _costs(watched: Watched, manifest: Manifest, deals: pd.DataFrame) -> list[Cost]:
    """In the points of the model's digits, which need not be the broker's."""
    specification, prices = manifest.specification, deals["price"].to_numpy()
    days = deals["time"].dt.date

    def daily(points: pd.Series) -> np.ndarray:
        return points.groupby(days).mean().dropna().to_numpy()

    exact = (
        digits
        for digits in range(MOST_DIGITS)
        if np.abs(prices - prices.round(digits)).max(initial=0) < 1e-10
    )
    spreads = deals["spread_points"] * 10.0 ** (specification.digits - next(exact, MOST_DIGITS))
    spread = watched.spread_cost(manifest, daily(spreads.where(deals["direction"] != "out")))

    worse_by = (deals["price"] - deals["requested_price"]) * np.where(deals["type"] == "buy", 1, -1)
    slips = (worse_by / specification.point).where(deals["requested_price"] > 0)
    tolerated = spread.tolerated_points / DEALS_A_TRADE
    return [
        spread,
        Cost("slippage", manifest.symbol, daily(slips), manifest.rules.slippage_points, tolerated),
    ]
