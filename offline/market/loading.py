"""From files to the histories that make a market."""

import dataclasses
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from offline import history as histories
from offline.core.errors import UserError
from offline.core.specification import CALC_MODES, SWAP_MODES
from offline.core.timeframe import SECONDS, WEEK
from offline.history.catalogue import conversion_symbols
from offline.history.history import History
from offline.history.names import find_source
from offline.history.opens import require_traded_prices
from offline.history.resample import resample
from offline.market.lead import on_the_matching_clock


def read(path: Path, context: Iterable[str], reading: dict[str, Any]) -> tuple[History, list[History]]:
    """A file's history, and those of its conversion pair and the `context` symbols that lie beside it."""
    history = histories.read(path, **reading)
    context = list(context)
    symbols = dict.fromkeys([*conversion_symbols(history.specification), *context])
    others = (_companion(history, path.parent, name, bool(reading.get("clock"))) for name in symbols)
    return history, [
        on_the_matching_clock(history, other) if other.symbol in context and other.clock_assumed else other
        for other in filter(None, others)
    ]


def tradable(history: History) -> History:
    """Without the bars that cannot be used. Terms or prices that the replica cannot trade on are refused."""
    specification = history.specification
    for name, modelled in (("calc_mode", CALC_MODES), ("swap_mode", SWAP_MODES)):
        if (mode := getattr(specification, name)) not in modelled:
            raise UserError(
                f"{history.symbol} has the {name} {mode!r}, which the replica does not model. "
                f"It models {', '.join(modelled)}."
            )
    specification.session_spans()
    history = histories.usable(history)
    require_traded_prices(history)
    return history


def with_conversion(history: History, others: dict[str, History]) -> tuple[History, History | None]:
    """The bars whose profit can be converted to the account's currency, and the pair that does it, if one must."""
    specification = history.specification
    if not (pairs := conversion_symbols(specification)):
        return history, None
    conversion = next((others[pair] for pair in pairs if pair in others), None)
    if conversion is None:
        raise UserError(
            f"{history.symbol} earns {specification.currency_profit} and the account is in "
            f"{specification.deposit_currency}, so it needs {history.timeframe} history of "
            f"{' or '.join(pairs)} in the same folder. "
            f"Run `goexplore sync {pairs[0]} --timeframe {history.timeframe}`."
        )
    return _covered_by(history, conversion), conversion


def _companion(history: History, folder: Path, symbol: str, clock_given: bool) -> History | None:
    """`symbol`'s bars from `folder`, to go with `history`."""
    step = SECONDS[history.timeframe]
    if not (found := find_source(folder, symbol, history.timeframe)):
        return None
    other = histories.read(found, symbol=symbol)
    if step % SECONDS[other.timeframe] == 0:
        other = resample(other, history.timeframe)
    if (other.server and other.server == history.server) or (clock_given and other.clock_assumed):
        other = dataclasses.replace(other, clock=history.clock, clock_assumed=history.clock_assumed)
    return dataclasses.replace(other, symbol=symbol)


def _covered_by(history: History, pair: History) -> History:
    """Leave out the bars for which `pair` has no price of the past week."""
    seconds, known = history.trading_seconds(), pair.trading_seconds()
    covered = (seconds >= known[0]) & (seconds <= known[-1] + WEEK)
    if covered.all():
        return history
    if not covered.any():
        raise UserError(
            f"The histories of {history.symbol} and {pair.symbol} have no dates in common. Sync both."
        )
    note = f"{(~covered).sum():,} bars are left out because {pair.symbol} has no price to convert them at."
    bars = history.bars[covered].reset_index(drop=True)
    return dataclasses.replace(history, bars=bars, notes=(*history.notes, note))
