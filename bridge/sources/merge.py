"""Adding bars to stored ones, without ever mixing two brokers or two clocks."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bridge.sources.spreads import Profile, combined
from offline.core.errors import UserError
from offline.history import History
from offline.history.reader import with_inferred_clock
from offline.history.sidecar import known_values, specify
from offline.history.spread_column import is_converted, spreads_in_digits
from offline.history.table import require_within_limit

LEAST_AGREEMENT = 0.8
"""A broker revises a bar now and then; two brokers' prices seldom agree to the point."""
FEED_SAMPLE_BARS = 500


def _overlap_conflict(stored: History, new: History, both: pd.DataFrame) -> str | None:
    half_point = max(stored.specification.point, new.specification.point) / 2
    same = (abs(both.open_x - both.open_y) <= half_point) & (abs(both.close_x - both.close_y) <= half_point)
    if same.mean() < LEAST_AGREEMENT:
        return f"{(~same).sum():,} of the {len(both):,} bars that both have differ in price"
    if is_converted(new) and not stored.server:
        return None  # the stored spreads may be the same column, read in another unit
    spreads = both[(both.spread_x > 0) | (both.spread_y > 0)]
    if both.spread_x.any() and both.spread_y.any() and (spreads.spread_x == spreads.spread_y).mean() < 0.5:
        return "their spreads differ at the same times"
    return None


def _distant_conflict(stored: History, new: History) -> str | None:
    """With no bar in common, the two must at least look like one feed where they meet."""
    if stored.server != new.server:
        return "only one is from a known server, and they share no bar that shows them to be the same"
    for times in (stored.bars.time.iloc[-FEED_SAMPLE_BARS:], new.bars.time.iloc[:FEED_SAMPLE_BARS]):
        differing = (stored.clock.trading_seconds(times) != new.clock.trading_seconds(times)).mean()
        if differing > 0.5 or (stored.clock != new.clock and not (stored.clock_assumed or new.clock_assumed)):
            return f"the stored clock is {stored.clock} and the new one {new.clock}"
    if stored.specification.digits != new.specification.digits:
        return "their prices have different digits"
    early, late = sorted((stored.bars, new.bars), key=lambda bars: bars.time.iloc[0])
    spreads = early.spread.iloc[-FEED_SAMPLE_BARS:].median(), late.spread.iloc[:FEED_SAMPLE_BARS].median()
    if not stored.server and max(spreads) > 1.25 * min(spreads) + 1:
        return "their usual spreads differ, and they share no bar that shows them to be the same"
    return None


def _joined(stored: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    fresh = new
    if fresh.time.iloc[-1] < stored.time.iloc[-1] and (stored.time == fresh.time.iloc[-1]).any():
        fresh = fresh.iloc[:-1]
    bars = pd.concat([stored, fresh]).sort_values("time", kind="stable", ignore_index=True)
    repeats = np.flatnonzero(bars.time.duplicated())
    for name in ("tick_volume", "spread"):  # a file without these columns must not erase them
        if not new[name].any():
            bars.loc[repeats, name] = bars[name].to_numpy()[repeats - 1]
    return bars.drop(index=repeats - 1).reset_index(drop=True)


def merge(stored: History, new: History, clock_given: bool) -> History:
    """Both histories' bars, the new ones where both have a bar, with the new terms."""
    # Either one's last bar may have been exported while it was still forming.
    both = stored.bars.iloc[:-1].merge(new.bars.iloc[:-1], on="time")
    if stored.symbol.casefold() != new.symbol.casefold():
        conflict: str | None = f"the stored symbol is {stored.symbol}"
    elif stored.server and new.server and stored.server != new.server:
        conflict = f"the stored bars are from {stored.server} and the new ones from {new.server}"
    else:
        conflict = _overlap_conflict(stored, new, both) if len(both) else _distant_conflict(stored, new)
    if conflict:
        raise UserError(
            f"The new {new.symbol} {new.timeframe} bars look like another broker's or another clock's than the "
            f"stored ones: {conflict}. They are never mixed. Give another --out, or move the stored file away."
        )

    bars = _joined(stored.bars, new.bars)
    require_within_limit(len(bars))

    notes = new.notes
    if both.empty and not new.server:
        notes += (
            "The new bars share none with the stored ones. They look like the same feed, and are joined.",
        )
    values = known_values(stored.specification) | known_values(new.specification)
    if new.server and new.specification.deposit_currency != stored.specification.deposit_currency:
        values = known_values(new.specification)  # another account's commission does not carry over
    digits = values.get("digits", new.specification.digits)
    if spreads := combined(Profile.of(stored, digits), Profile.of(new, digits), stored.clock):
        values |= spreads.values()
    specification = specify(new.symbol, bars, values, "the stored specification")
    if {stored.specification.digits, new.specification.digits} != {specification.digits}:
        bars = _joined(*(spreads_in_digits(history, specification.digits) for history in (stored, new)))
    merged = replace(
        new, bars=bars, specification=specification, notes=notes, server=new.server or stored.server
    )
    if clock_given:
        return merged
    if not stored.clock_assumed:
        return replace(merged, clock=stored.clock, clock_assumed=False)
    return with_inferred_clock(merged, stored.clock) if new.clock_assumed else merged
