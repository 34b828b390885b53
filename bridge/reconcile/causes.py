"""Each kind of difference between the terminal and the replica, with its likely cause."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from bridge.reconcile.alignment import AT_LIMIT, NO_BAR, Alignment
from bridge.reconcile.log import Log
from bridge.reconcile.mismatch import Mismatch
from bridge.reconcile.sizes import size_differences
from offline.core.contract import SCORE_TOLERANCE
from offline.market import costs

BROKER_CLOSES = r"(sl|tp|so)\b"
LATE = pd.Timedelta(minutes=1)
SAME_FEED_SHARE = 0.8
REFUSALS = {
    "limit": "loss limit|drawdown limit|profit target",
    "spread": "spread",
    "size": "size",
    "data": "clock|history|bars",
    "decision": "money|margin|volume|foreign|limit",
}
NOT_FLAT = "The terminal already held positions when this began, and the replica starts flat."
PRICE_CAUSES = {
    "data": "The bids differ, so the history is from another feed or clock, or the fill came after the open.",
    "spread": "The bids agree, so the spread differs from the bar's, or from the one measured for that hour.",
    "session": "The fill came late in the bar, as when the market opens after the quotes start.",
    "slippage": "The order or the stop was filled away from its price.",
}
GAP = (
    "This is expected: the open jumped past a stop, which the tester fills at its level and the replica, as a broker "
    "would, at the open. Nothing needs changing."
)
LIMIT_PRICE = (
    "This is expected: the replica closes right at a limit or the target, and the EA at its next tick."
)
LIMIT_BAR = (
    "The replica reached a loss limit or the target within that bar. On open prices the EA sees only the "
    "opens, so test on real ticks; other costs before that also move the limit."
)


def differences(alignment: Alignment, window: int) -> list[Mismatch]:
    """The first difference of each kind, earliest first. Of two at one time, the cause comes before its effect."""
    found = [
        *_decisions(alignment, window),
        *_unmatched(alignment, window),
        *size_differences(alignment),
        *_prices(alignment),
        *_money(alignment),
    ]
    return sorted(found, key=lambda mismatch: mismatch.time or "")


def other_targets(alignment: Alignment) -> pd.DataFrame:
    """The logged decisions that are not the replica's."""
    decisions = alignment.decisions
    same = [decisions[name] == decisions[f"{name}_replica"] for name in ("long_units", "short_units")]
    return decisions[~(same[0] & same[1])]


def _other_scores(alignment: Alignment) -> pd.DataFrame:
    decisions = alignment.decisions
    gaps = (decisions["score"] - decisions["score_replica"]).abs()
    return decisions[~(gaps <= SCORE_TOLERANCE * (1 + decisions["score"].abs()))]


def _same_feed(alignment: Alignment) -> bool:
    matched = alignment.matched
    sells = matched[(matched["type"] == "sell") & (matched["comment_replica"] == "")]
    if len(sells):
        points = sells["points"]
        if "requested_price" in sells:
            asked = (sells["requested_price"] - sells["price_replica"]) / alignment.market.specification.point
            points = asked.round(3).fillna(points)
        return bool((points == 0).mean() >= SAME_FEED_SHARE)
    deals = alignment.deals
    at_open = deals["time"] - alignment.market.times[alignment.bars_of(deals["time"])] < LATE
    sells = deals[at_open & (deals["type"] == "sell") & ~deals["comment"].str.match(BROKER_CLOSES)]
    opens = alignment.market.bars["open"].to_numpy()[alignment.bars_of(sells["time"])]
    return not len(sells) or bool(np.isclose(sells["price"], opens, rtol=1e-9).mean() >= SAME_FEED_SHARE)


def _began_with_positions(alignment: Alignment) -> bool:
    """Something is closed that the terminal's deals never opened."""
    deals = alignment.deals
    opens = deals["direction"] == "in"
    before_reversal = ~(deals["direction"] == "in/out").cummax()
    held = deals["volume"].where(opens, -deals["volume"]).groupby((deals["type"] == "buy") == opens).cumsum()
    return not opens[:1].all() or bool((held[before_reversal] < -1e-8).any())


def _decisions(alignment: Alignment, window: int) -> Iterator[Mismatch]:
    targets, unmatched = other_targets(alignment), alignment.unmatched
    # Once the positions differ, so do the graph's inputs; only what comes before that says anything new.
    if not len(targets) or (len(unmatched) and unmatched["when"].iloc[0] < targets["bar_time"].iloc[0]):
        return
    row = targets.iloc[0]
    logged = f"the EA's graph chose {row['long_units']:g} long and {row['short_units']:g} short units"
    if gap := _gap_in_history(alignment, row["bar"], window):
        cause, reason = "data", gap
    elif _began_with_positions(alignment):
        cause, reason = "decision", NOT_FLAT
    else:
        logged += f" and the replica's {row['long_units_replica']:g} and {row['short_units_replica']:g}"
        cause, reason = (
            "decision",
            "The scores agree, so the choice was a near tie or the log has been changed.",
        )
        if row.name in _other_scores(alignment).index:
            cause = "data"
            reason = (
                f"The scores differ ({row['score']:.5g} against {row['score_replica']:.5g}), so the graph saw other "
                "bars or another position. Sync the history from this terminal."
            )
    message = f"At {row['bar_time']} {logged}. {reason}"
    yield Mismatch(cause, message, time=str(row["bar_time"]), count=len(targets))


def _gap_in_history(alignment: Alignment, bar: int, window: int) -> str | None:
    if bar == NO_BAR:
        return "The history has no bar at that time."
    if alignment.market.first + bar < window:
        return f"The history lacks the {window} bars before that, which the model needs. Sync from an earlier date."
    return None


def _unmatched(alignment: Alignment, window: int) -> Iterator[Mismatch]:
    unmatched = alignment.unmatched
    if not len(unmatched):
        return
    row = unmatched.iloc[0]
    same_bar = unmatched[unmatched["bar"] == row["bar"]]
    said = [
        " and ".join(f"{deal.type} {deal.direction} {deal.volume:g}" for deal in deals.head(3).itertuples())
        or "nothing"
        for deals in (same_bar[same_bar["side"] == side] for side in ("terminal", "replica"))
    ]
    cause, reason = _why_unmatched(alignment, same_bar, window)
    message = f"At {row['when']} the terminal has {said[0]} where the replica has {said[1]}. {reason}"
    numbers = same_bar["deal"].dropna()
    deal = int(numbers.iloc[0]) if len(numbers) else None
    yield Mismatch(cause, message, deal=deal, time=str(row["when"]), count=len(unmatched))


def _why_unmatched(alignment: Alignment, deals: pd.DataFrame, window: int) -> tuple[str, str]:
    market, first = alignment.market, deals.iloc[0]
    bar = min(int(first["bar"]), len(market) - 1)
    if gap := _gap_in_history(alignment, bar, window):
        return "data", gap
    if _began_with_positions(alignment):
        return "decision", NOT_FLAT
    if first["comment_replica"] in AT_LIMIT:
        return "limit", LIMIT_BAR
    only_replica = (deals["side"] == "replica").all()
    # A stop on a position that the terminal never opened explains nothing.
    never_opened = only_replica and first["direction"] == "in"
    if not never_opened and deals["comment"].fillna(deals["comment_replica"]).str.match(BROKER_CLOSES).any():
        cause = "spread" if first["type"] == "buy" and _same_feed(alignment) else "data"
        return cause, "A stop was reached on one side only, or in another bar."
    if alignment.spread_is_over_limit(bar) and _terminal_opens(deals):
        return "spread", "The replica held its order back: its spread for that bar is over the EA's limit."
    if alignment.log and (logged := _logged_cause(alignment, alignment.log, first, bar)):
        return logged
    if not len(alignment.deals):
        return "decision", "The terminal made no deal at all. Its tester's journal may say why."
    if not costs.tradable(market, alignment.rules.rollover_end_hour)[bar]:
        return "session", "The replica places no order at that hour. Check the history's clock and sessions."
    if not _same_feed(alignment):
        return "data", PRICE_CAUSES["data"]
    if only_replica and _never_trades_at(alignment, first["when"]):
        return (
            "session",
            "The terminal never trades at that time of day. Add its sessions to the specification.",
        )
    if alignment.log and _graphs_agree(alignment, bar):
        return "decision", "The graphs agree, so the EA's limits or the order's size differ."
    return "decision", "The prices agree, so the model, its inputs or the bars before that differ."


def _logged_cause(alignment: Alignment, log: Log, deal: pd.Series, bar: int) -> tuple[str, str] | None:
    refusals = log.events("refusal")
    for comment in refusals["comment"][alignment.bars_of(refusals["bar_time"]) == bar][-1:]:
        cause = next((cause for cause, words in REFUSALS.items() if re.search(words, comment)), "session")
        return cause, f"The EA's order was refused: {comment.rstrip('.')}."
    if bar not in alignment.decisions["bar"].to_numpy():
        return "session", "The EA decided nothing in that bar: it was off, or the terminal had no quotes."
    if _graphs_agree(alignment, bar) and bar not in alignment.bars_of(alignment.deals["time"]):
        wanted = "close" if deal["direction"] == "out" else "trade"
        return "decision", f"The EA decided to {wanted} and sent no order. Check its inputs and limits."
    return None


def _graphs_agree(alignment: Alignment, bar: int) -> bool:
    return bar not in other_targets(alignment)["bar"].to_numpy()


def _never_trades_at(alignment: Alignment, when: pd.Timestamp) -> bool:
    """A session that the specification lacks leaves the same hour without deals."""
    busy = alignment.deals["time"].dt.floor(f"{alignment.market.bar_seconds}s").dt.time
    pairs = alignment.unmatched
    missed = (pairs["when"].dt.time == when.time()) & (pairs["side"] == "replica")
    return pairs["when"][missed].nunique() > 2 and when.time() not in set(busy)


def _terminal_opens(deals: pd.DataFrame) -> bool:
    return bool(((deals["side"] == "terminal") & (deals["direction"] != "out")).any())


def _prices(alignment: Alignment) -> Iterator[Mismatch]:
    others = alignment.matched[alignment.matched["points"] != 0]
    for cause, reason, expected in (
        ("gap", GAP, others["gapped"]),
        ("limit", LIMIT_PRICE, others["comment_replica"].isin(AT_LIMIT)),
    ):
        if expected.any():
            yield _first_of(others[expected], "price", cause, reason)
    rows = alignment.comparable[alignment.comparable["points"] != 0]
    requested = rows.get("requested_price", rows["price"])
    causes = np.select(
        [
            np.isclose(requested, rows["price_replica"], rtol=1e-9),
            rows["comment_replica"].str.match(BROKER_CLOSES).to_numpy(bool) & _same_feed(alignment),
            (rows["time"] - rows["time_replica"] >= LATE).to_numpy(bool),
            (rows["type"] == "buy").to_numpy(bool) & _same_feed(alignment),
        ],
        ["slippage", "slippage", "session", "spread"],
        "data",
    )
    for cause, group in rows.groupby(causes):
        yield _first_of(group, "price", str(cause), PRICE_CAUSES[str(cause)])


def _money(alignment: Alignment) -> Iterator[Mismatch]:
    matched = alignment.comparable
    if len(alignment.unmatched):  # later exits may close other entries
        matched = matched[matched["when"] < alignment.unmatched["when"].iloc[0]]
    differs = {
        name: (matched[name] - matched[f"{name}_replica"]).abs() > 0.005
        for name in ("commission", "swap", "profit")
    }
    for name in ("commission", "swap"):
        if differs[name].any():
            yield _first_of(
                matched[differs[name]], name, name, f"The specification's {name} is not the broker's."
            )
    unexplained = differs["profit"] & ~(matched["points"] != 0).cummax()
    if unexplained.any():
        reason = "The prices agree, so the contract size or the conversion rate differs."
        yield _first_of(matched[unexplained], "profit", "data", reason)


def _first_of(rows: pd.DataFrame, column: str, cause: str, reason: str) -> Mismatch:
    row: Any = rows.iloc[0]
    found, expected = float(row[column]), round(float(row[f"{column}_replica"]), 10) + 0.0
    message = (
        f"Deal {row['deal']:.0f} ({row['time']}, {row['type']} {row['volume']:g}): the terminal's {column} is "
        f"{found}, the replica's {expected}. {reason}"
    )
    return Mismatch(cause, message, found, expected, int(row["deal"]), str(row["time"]), len(rows))
