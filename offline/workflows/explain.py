"""What a model does, and why it held what it did at a moment."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from offline.core.errors import UserError
from offline.history.catalogue import instrument
from offline.model.folder import Model
from offline.report.shared_rules import Listing, as_json, listing_of
from offline.report.tables import position_in_words

if TYPE_CHECKING:
    from offline.judge.runs import ModelRun
    from offline.market.basket import Markets
    from offline.market.market import Market

IN_SAMPLE = "IN SAMPLE: the model was trained on this bar."
NOT_THE_FOLDS = (
    "A walk-forward's deals came from each fold's own model, not this one: click them in the report."
)
WITHOUT_THE_OTHERS = (
    "These bars lack {}. The whole portfolio has another balance, so its lots and its loss limits may have "
    "differed."
)


def explain(
    model: Model | Path | str,
    market: "Markets | Sequence[Market] | None" = None,
    at: str | datetime | None = None,
    *,
    symbols: str | Sequence[str] = (),
) -> dict[str, Any]:
    """`summary`, `rules`, `candidates` and `notes`; and with a time, `at`: its bar in a backtest on `market`.

    Of a portfolio it tells of the named `symbols`, or of all. They are traded with the rest of `market`.
    """
    if (market is None) != (at is None):
        raise UserError("To explain a moment, give both `market` and `at`.")
    loaded = model if isinstance(model, Model) else Model.load(model)
    members = chosen_members(loaded, [symbols] if isinstance(symbols, str) else symbols)
    listing = listing_of(members)
    told = as_json(listing.explanation) | {"size": _size(members)}
    return told if market is None or at is None else told | {"at": _at(loaded, listing, market, _time(at))}


def chosen_members(model: Model, symbols: Sequence[str]) -> Sequence[Model]:
    """All of them, if none is named. A broker's prefix or suffix does not matter."""
    by_name = {instrument(each.manifest.symbol).name.casefold(): each for each in model.members}
    names = {instrument(symbol).name.casefold(): symbol for symbol in symbols}
    if unknown := [symbol for name, symbol in names.items() if name not in by_name]:
        raise UserError(
            f"The model trades {', '.join(model.manifest.symbols)}, and not {', '.join(unknown)}."
        )
    return [by_name[name] for name in names] or model.members


def _size(members: Sequence[Model]) -> str:
    sizes = {each.manifest.symbol: position_in_words(each.manifest.rules) for each in members}
    if len(set(sizes.values())) == 1:
        return f"A position is {next(iter(sizes.values()))}."
    return f"A position is {'; '.join(f'{size} in {symbol}' for symbol, size in sizes.items())}."


def _time(at: str | datetime) -> datetime:
    try:
        time = pd.Timestamp(at)
    except ValueError:
        time = None
    if time is None or pd.isna(time) or time.tzinfo:
        raise UserError(f"{at!r} is not a time on the bars' own clock. Write it as 2024-03-05 14:00.")
    return time.to_pydatetime()


def _bar_at(market: "Markets", time: datetime) -> int:
    """The last bar to open by then: while the market is shut, the position is the one that it left."""
    if not market.time(0) <= time < market.time(-1) + pd.Timedelta(seconds=market.bar_seconds):
        raise UserError(
            f"There is no bar at {time}: these bars of {market.symbol} run from {market.time(0)} to "
            f"{market.time(-1)}. Give another time, or other bars."
        )
    return int(market.times.searchsorted(np.datetime64(time), side="right")) - 1


def _at(
    model: Model, listing: Listing, given: "Markets | Sequence[Market]", time: datetime
) -> dict[str, Any]:
    """The time is on the clock of the one symbol that is told of, or else on the portfolio's."""
    from offline.market.basket import as_markets
    from offline.model.backtest import members_on
    from offline.report.unseen import backtest_in_parts

    markets, manifest, is_one = as_markets(given), model.manifest, len(listing.numbers) == 1
    traded = [each.manifest.symbol for each in members_on(model, markets)]
    wanted = {
        symbol: market
        for symbol, market in zip(traded, markets.markets, strict=True)
        if symbol in listing.numbers
    }
    if not wanted:
        raise UserError(f"These bars are of {markets.symbol}, and not of {', '.join(listing.numbers)}.")
    own = next(iter(wanted.values()))
    now = int(markets.moments_of(own)[_bar_at(own, time)]) if is_one else _bar_at(markets, time)

    in_sample = manifest.first_trained <= markets.time(now) <= manifest.last_trained
    notes = [IN_SAMPLE, *[NOT_THE_FOLDS] * (not manifest.first_tested)] if in_sample else []
    if lacking := [symbol for symbol in manifest.symbols if symbol not in traded and model.others]:
        notes.append(WITHOUT_THE_OTHERS.format(", ".join(lacking)))
    runs = backtest_in_parts(model, markets).parts
    run = next(each for each in runs if markets.seconds[now] <= each.market.seconds[-1])
    moment = now - (0 if run is runs[0] else len(runs[0].market))
    moments: dict[str, Any] = dict.fromkeys(wanted)
    for part in run.parts:
        assert part.model
        if (symbol := part.model.manifest.symbol) in wanted:
            moments[symbol] = _moment(run, part, moment, listing.numbers[symbol])
    common = {"in_sample": in_sample, "notes": notes}
    return (
        next(iter(moments.values())) | common
        if is_one
        else {"time": markets.time(now), "symbols": moments} | common
    )


def _moment(
    account: "ModelRun", run: "ModelRun", moment: int, numbers: Sequence[int]
) -> dict[str, Any] | None:
    """One symbol's `run` at the account's `moment`. None before its first bar, and after its last."""
    from offline.report.causes import SIDE_NAMES, Reasons
    from offline.report.size import size_at

    assert run.model
    market, deals, moments = run.market, run.backtest.deals, account.market.moments_of(run.market)
    if not moments[0] <= moment <= moments[-1]:
        return None
    bar = int(moments.searchsorted(moment, side="right")) - 1
    long_lots, short_lots = run.backtest.equity[["long_lots", "short_lots"]].iloc[bar].tolist()
    entries = deals["time"][(deals["direction"] != "out") & (deals["time"] <= market.time(bar))]
    entry = market.index(entries.iloc[-1]) if long_lots or short_lots else None
    reasons = Reasons(run.model, run, np.array([bar] if entry is None else [entry, bar]), numbers)

    def described(bar: int) -> dict[str, Any]:
        text, causes, others = reasons.at(bar)
        shares = {"causes": causes, "others": others}
        return {"time": market.time(bar), "text": text} | {
            name: [share._asdict() for share in each] for name, each in shares.items()
        }

    sized = bar if entry is None else entry
    has_size = run.rules.risk_percent and (entry is not None or reasons.asked[bar])
    return described(bar) | {
        "position": SIDE_NAMES[reasons.held[bar]],
        "long_lots": long_lots,
        "short_lots": short_lots,
        "entry": None if entry is None else described(entry),
        "size": size_at(run, account.backtest, int(moments[sized]), sized) if has_size else None,
    }
