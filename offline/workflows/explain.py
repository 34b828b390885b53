"""What a model does, and why it held what it did at a moment."""

import dataclasses
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from offline.core.errors import UserError
from offline.model.folder import Model
from offline.report.explanation import explanation_of

if TYPE_CHECKING:
    from offline.market.market import Market

IN_SAMPLE = "IN SAMPLE: the model was trained on this bar."
NOT_THE_FOLDS = (
    "A walk-forward's deals came from each fold's own model, not this one: click them in the report."
)


def explain(
    model: Model | Path | str, market: "Market | None" = None, at: str | datetime | None = None
) -> dict[str, Any]:
    """`summary`, `rules`, `candidates` and `notes`; and with a time, `at`: its bar in a backtest on `market`."""
    if (market is None) != (at is None):
        raise UserError("To explain a moment, give both `market` and `at`.")
    loaded = model if isinstance(model, Model) else Model.load(model)
    told = dataclasses.asdict(explanation_of(loaded.manifest))
    told |= {name: list(told[name]) for name in ("rules", "candidates", "notes")}
    return told if market is None or at is None else told | {"at": _moment(loaded, market, _time(at))}


def _time(at: str | datetime) -> datetime:
    try:
        time = pd.Timestamp(at)
    except ValueError:
        time = None
    if time is None or pd.isna(time) or time.tzinfo:
        raise UserError(f"{at!r} is not a time on the bars' own clock. Write it as 2024-03-05 14:00.")
    return time.to_pydatetime()


def _bar_at(market: "Market", time: datetime) -> int:
    """The last bar to open by then: while the market is shut, the position is the one that it left."""
    if not market.time(0) <= time < market.time(-1) + pd.Timedelta(seconds=market.bar_seconds):
        raise UserError(
            f"There is no bar at {time}: these bars of {market.symbol} run from {market.time(0)} to "
            f"{market.time(-1)}. Give another time, or other bars."
        )
    return int(market.times.searchsorted(np.datetime64(time), side="right")) - 1


def _moment(model: Model, market: "Market", time: datetime) -> dict[str, Any]:
    from offline.report.causes import SIDE_NAMES, Reasons
    from offline.report.unseen import backtest_in_parts

    manifest, bar_time = model.manifest, market.time(_bar_at(market, time))
    run = next(part for part in backtest_in_parts(model, market).parts if bar_time <= part.market.time(-1))
    bar, deals = run.market.index(bar_time), run.backtest.deals
    long_lots, short_lots = run.backtest.equity[["long_lots", "short_lots"]].iloc[bar].tolist()
    entries = deals["time"][(deals["direction"] != "out") & (deals["time"] <= bar_time)]
    entry = run.market.index(entries.iloc[-1]) if long_lots or short_lots else None
    reasons = Reasons(model, run, np.array([bar] if entry is None else [entry, bar]))

    def described(bar: int) -> dict[str, Any]:
        text, causes, others = reasons.at(bar)
        shares = {"causes": causes, "others": others}
        return {"time": run.market.time(bar), "text": text} | {
            name: [share._asdict() for share in each] for name, each in shares.items()
        }

    in_sample = manifest.first_trained <= bar_time <= manifest.last_trained
    return described(bar) | {
        "position": SIDE_NAMES[reasons.held[bar]],
        "long_lots": long_lots,
        "short_lots": short_lots,
        "entry": None if entry is None else described(entry),
        "in_sample": in_sample,
        "notes": [IN_SAMPLE, *[NOT_THE_FOLDS] * (not manifest.first_tested)] if in_sample else [],
    }
