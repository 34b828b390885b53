"""Giving a symbol's stored bars the spreads that its ticks show."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from bridge.sources import spreads
from bridge.sources.source import Request
from bridge.sources.spreads import Profile
from bridge.sources.stored import locked, stored_at, stores_in, with_sidecar
from bridge.sources.sync import Synced
from bridge.sources.tick_clock import on_clock_of
from bridge.sources.tick_file import read_tick_file, symbols_in
from bridge.sources.ticks import Ticks
from offline.core.clock import Clock
from offline.core.errors import UserError
from offline.core.progress import Progress, silent
from offline.core.timeframe import timeframe_name
from offline.history.catalogue import instrument, mention, same_instrument
from offline.history.history import History, seconds_of
from offline.history.names import stem, store_path, symbol_in
from offline.history.sidecar import sidecar_path
from offline.history.store import write_store


def _narrower_than_recorded(opening: pd.Series, history: History) -> bool:
    """A bar records the least spread within it, so its own first tick cannot be narrower."""
    recorded = pd.Series(history.bars["spread"].to_numpy(), seconds_of(history.bars))
    shortfall = (recorded - opening).dropna()
    return len(shortfall) > 0 and shortfall.median() > 1


def _measure(ticks: Ticks, path: Path, stated: Clock | None) -> Synced:
    with locked(path):
        stored = stored_at(path)
        if stored is None:
            raise UserError(f"{path} is gone. Sync the bars again.")
        edited = with_sidecar(stored, path)
        ticks, findings = on_clock_of(edited, ticks, stated)
        opening = spreads.opening_spreads(ticks, edited)
        if opening.empty:
            raise UserError(f"The ticks hold the open of no {stored.timeframe} bar. Give a longer period.")
        first, last = pd.to_datetime(ticks.seconds[[0, -1]], unit="s").date
        old, new = Profile.of(stored), spreads.profile_of(opening, edited.clock, last)
        kept = spreads.combined(old, new, edited.clock) or new
        stored = kept.stored_in(stored)
        edited = with_sidecar(stored, path)
        write_store(stored, path)
    findings.insert(
        0,
        f"Spreads are measured at the opens of {len(opening):,} {stored.timeframe} bars, from {ticks.count:,} ticks "
        f"of {first} to {last}: {new.in_words()}.",
    )
    if old and not spreads.replaces(new, old):
        findings.append(
            f"The fuller measurement of {old.measured_on} is kept, with these spreads where they are wider or new."
        )
    elif old:
        findings.append(f"They replace those measured on {old.measured_on}.")
    if _narrower_than_recorded(opening, stored):
        findings.append(
            "The ticks' spreads are narrower than those that the bars record, so they look like another account's. "
            "The wider of the two is charged."
        )
    if edited.specification.hourly_spread_points != stored.specification.hourly_spread_points:
        findings.append(
            f"{sidecar_path(path)} sets hourly_spread_points, which is charged instead. Remove it there."
        )
    return Synced(path, sidecar_path(path), edited, 0, findings)


def measure_stores(
    ticks: Ticks, stores: dict[str, Path], timeframe: str, stated: Clock | None = None
) -> Synced:
    """Measure every one of a symbol's `stores`. The result is that of `timeframe`, with the others' findings."""
    synced = _measure(ticks, stores[timeframe], stated)
    findings = list(synced.findings)
    for other in (name for name in stores if name != timeframe):
        try:
            findings += _measure(ticks, stores[other], stated).findings
        except UserError as error:
            findings.append(f"No spreads are measured for {stores[other]}. {error}")
    if ticks.unusable:
        findings.append(f"{ticks.unusable:,} ticks are left out as crossed, or for lack of a bid or an ask.")
    return replace(synced, findings=list(dict.fromkeys(findings)))


def stores_of(folder: Path, symbol: str) -> dict[str, Path]:
    """By timeframe. The exact name beats one that differs by a broker's suffix."""
    stores = stores_in(folder)
    in_names = store_path(folder, symbol, "H1").stem.removesuffix("_H1")
    exact = [name for name in stores if name.casefold() == in_names.casefold()]
    found = exact or [name for name in stores if same_instrument(name, symbol)]
    if len(found) > 1:
        raise UserError(f"The ticks may be those of {' or '.join(found)}. Name their symbol before --file.")
    return stores[found[0]] if found else {}


def _own_symbol(path: Path, asked: str | None, folder: Path) -> str | None:
    """What the file says that it holds."""
    if listed := symbols_in(path):
        return next((name for name in listed if asked and same_instrument(name, asked)), listed[0])
    # The terminal names an export SYMBOL_FROM_TO, with the broker's suffix.
    leading = [name for name in stores_in(folder) if stem(path).casefold().startswith(f"{name.casefold()}_")]
    return max(leading, key=len, default=symbol_in(path) if mention(stem(path)) else None)


def _chosen_stores(path: Path, symbol: str | None, folder: Path) -> dict[str, Path]:
    stored = stores_in(folder)
    if symbol is None and len(stored) > 1:
        raise UserError(f"{path} holds ticks, but does not say of which symbol. Name it before --file.")
    if stores := stores_of(folder, symbol) if symbol else next(iter(stored.values()), {}):
        return stores
    raise UserError(
        f"{path} holds ticks, not bars. Ticks measure the spreads of stored bars, and {folder} has none"
        f"{f' of {symbol}' if symbol else ''}. Sync the bars first, or give their file as another --file. To get "
        "one, choose View > Symbols > Bars in the terminal, request the period, and press Export Bars."
    )


def sync_tick_file(path: Path, request: Request, folder: Path, progress: Progress = silent) -> Synced:
    asked, own = request.symbol, _own_symbol(path, request.symbol, folder)
    if asked and own and instrument(asked).name.casefold() != instrument(own).name.casefold():
        raise UserError(f"{path} holds ticks of {own}, not {asked}. Give another file or symbol.")
    stores = _chosen_stores(path, asked or own, folder)
    usual = "H1" if "H1" in stores else next(iter(stores))
    timeframe = timeframe_name(request.timeframe) if request.timeframe else usual
    if timeframe not in stores:
        raise UserError(
            f"{path} holds ticks, and {folder} has no {timeframe} bars for them. Sync those first."
        )
    progress(f"Reading {path.name}", 0, 1)
    ticks = read_tick_file(path, own, request.start)
    progress(f"Reading {path.name}", 1, 1)
    try:
        return measure_stores(ticks, stores, timeframe, request.clock)
    except UserError as error:
        raise UserError(f"Cannot use {path}. {error}") from error
