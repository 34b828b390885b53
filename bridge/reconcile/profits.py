"""Does each profit follow from its prices and volume? A report gives neither contract sizes nor position ids,
so the first is inferred from all of a symbol's trades, and entries are found by the price that a profit implies."""

import re
from bisect import bisect_left, bisect_right, insort
from dataclasses import dataclass
from datetime import datetime
from operator import attrgetter

import numpy as np
import pandas as pd

from bridge.reconcile.mismatch import Mismatch

NO_VOLUME = 1e-8
CONTRACT_MANTISSAS = np.array([1, 1.25, 2, 2.5, 5, 6.25, 10])
MOST_UNEXPLAINED_SHARE = 0.05
# How far a conversion rate may be from a neighbouring trade's: at once, and more with the root of the days between.
RATE_JUMP, RATE_DRIFT = 0.05, 0.02

by_price = attrgetter("price")


@dataclass
class Leg:
    """The part of a deal that opens, or closes, on one side (+1 long, -1 short)."""

    deal: int
    time: datetime
    side: int
    opens: bool
    volume: float
    price: float
    profit: float
    as_ordered: bool
    """False where the deal's order shows another price."""


@dataclass(frozen=True)
class Contract:
    size: float
    inverse: bool
    """The deposit is in the base currency, so a profit is divided by its closing price."""

    def worth(self, close: Leg) -> float:
        """What a rise in price of 1 earns the position that `close` closes."""
        return close.side * close.volume * self.size / (close.price if self.inverse else 1)


def check_profits(trades: pd.DataFrame, currency: str, cent: float) -> tuple[list[Mismatch], list[str]]:
    """The mismatches, and the symbols whose profits no fixed contract size explains."""
    mismatches, converted = [], []
    for symbol, deals in trades.groupby("symbol", sort=False):
        rounds, unpaired = _rounds(deals)
        is_cross = len(currency) == 3 and re.match("[A-Z]{6}", str(symbol)) and currency not in str(symbol)
        faults = None if is_cross else _check_exactly(rounds, cent)
        if faults is None:
            faults = _check_roughly(rounds, cent)
            converted.append(str(symbol))
            # Many misfits mean that these profits are not price times lots at all, as in a test in pips.
            faults = faults if len(faults) <= max(2, MOST_UNEXPLAINED_SHARE * len(rounds)) else []
        mismatches += unpaired + faults
    return mismatches, converted


def _rounds(deals: pd.DataFrame) -> tuple[list[list[Leg]], list[Mismatch]]:
    """The legs of each stretch in which one side goes from nothing held to nothing held."""
    held, legs = {1: 0.0, -1: 0.0}, {1: list[Leg](), -1: list[Leg]()}
    rounds, unpaired = [], []
    for row in deals.itertuples():
        side = 1 if row.type == "buy" else -1
        closed = {"in": 0, "in/out": min(row.volume, held[-side])}.get(row.direction, row.volume)
        as_ordered = np.isnan(row.order_price) or row.order_price == row.price
        for sign, opens, volume in ((-side, False, closed), (side, True, row.volume - closed)):
            if volume < NO_VOLUME:
                continue
            # A close-by books the profit of both its positions on one of them.
            profit = np.nan if row.direction == "out by" or row.price <= 0 else row.profit
            legs[sign].append(Leg(row.deal, row.time, sign, opens, volume, row.price, profit, as_ordered))
            held[sign] = round(held[sign] + (volume if opens else -volume), 8)
            if held[sign] < 0:
                message = f"Deal {row.deal} ({row.time}) closes {-held[sign]:g} lots more than are open."
                unpaired.append(Mismatch("volume", message, volume, round(volume + held[sign], 8), row.deal))
            elif held[sign] == 0 and not any(np.isnan(leg.profit) for leg in legs[sign]):
                rounds.append(legs[sign])
            if held[sign] <= 0:
                held[sign], legs[sign] = 0.0, []
    for sign, rest in legs.items():
        if rest:
            message = (
                f"{held[sign]:g} lots opened by deal {rest[0].deal} ({rest[0].time}) or later never close."
            )
            unpaired.append(Mismatch("volume", message, deal=rest[0].deal))
    return rounds, unpaired


def _gain(legs: list[Leg]) -> float:
    """Price times lots, which does not depend on which entry each exit belongs to."""
    return sum(leg.side * leg.volume * leg.price * (-1 if leg.opens else 1) for leg in legs)


def _check_exactly(rounds: list[list[Leg]], cent: float) -> list[Mismatch] | None:
    """None unless one contract size explains nearly every profit, on a hedging or on a netting account."""
    contracts = [contract for inverse in (False, True) if (contract := _contract(rounds, inverse))]
    attempts = (
        [fault for legs in rounds for fault in check(legs, contract, cent)]
        for contract in contracts
        for check in (_check_hedging, _check_netting)
    )
    best = min(attempts, key=len, default=None)
    closes = sum(not leg.opens for legs in rounds for leg in legs)
    if best is None:
        return None if any(leg.profit for legs in rounds for leg in legs) else []
    # One wrong entry price upsets every exit from an averaged position, so faults are counted by entry.
    faults = len({entry.deal for entry, _, _ in best})
    if faults > max(1 if closes > 1 else 0, MOST_UNEXPLAINED_SHARE * closes):
        return None
    return [_unexplained(*fault) for fault in best]


def _contract(rounds: list[list[Leg]], inverse: bool) -> Contract | None:
    """The round contract size nearest to the one that the larger half of the profits imply."""
    gains = np.array([_gain(legs) for legs in rounds])
    profits = np.array(
        [sum(leg.profit * (leg.price if inverse else 1) for leg in legs if not leg.opens) for legs in rounds]
    )
    useful = gains * profits > 0
    if not useful.any():
        return None
    useful &= abs(profits) >= np.quantile(abs(profits[useful]), 0.5 if useful.sum() > 9 else 0)
    size = np.median(profits[useful] / gains[useful])
    sizes = CONTRACT_MANTISSAS * 10.0 ** np.floor(np.log10(size))
    return Contract(float(sizes[abs(sizes - size).argmin()]), inverse)


Fault = tuple[Leg, Leg, float]
"""An entry, its exit, and the profit that their prices give."""


def _check_hedging(legs: list[Leg], contract: Contract, cent: float) -> list[Fault]:
    lots: list[Leg] = []
    left = {leg.deal: leg.volume for leg in legs if leg.opens}
    unexplained = []
    for leg in legs:
        if leg.opens:
            insort(lots, leg, key=by_price)
            continue
        worth = contract.worth(leg)
        # A cent for rounding, and another where an earlier exit may have taken this one's near twin.
        implied, slack = (
            leg.price - leg.profit / worth,
            (1.01 if len(left) == 1 else 2.01) * cent / abs(worth),
        )
        first, stop = (
            bisect_left(lots, implied - slack, key=by_price),
            bisect_right(lots, implied + slack, key=by_price),
        )
        if sum(left[lot.deal] for lot in lots[first:stop]) < leg.volume - NO_VOLUME:
            unexplained.append(leg)
            continue
        wanted = leg.volume
        for lot in sorted(lots[first:stop], key=lambda lot: abs(lot.price - implied)):
            taken = min(wanted, left[lot.deal])
            left[lot.deal], wanted = left[lot.deal] - taken, wanted - taken
        lots[first:stop] = [lot for lot in lots[first:stop] if left[lot.deal] > NO_VOLUME]
    faults = []
    for leg in unexplained:  # their entries are the ones left over
        worth = contract.worth(leg)
        at = bisect_left(lots, leg.price - leg.profit / worth, key=by_price)
        entry = min(
            lots[max(0, at - 1) : at + 1], key=lambda lot: abs((leg.price - lot.price) * worth - leg.profit)
        )
        faults.append((entry, leg, round((leg.price - entry.price) * worth / cent) * cent))
    return faults


def _check_netting(legs: list[Leg], contract: Contract, cent: float) -> list[Fault]:
    point = 10.0 ** -max(len(np.format_float_positional(leg.price).partition(".")[2]) for leg in legs)
    held = average = slack = 0.0
    entry, faults = legs[0], []
    for leg in legs:
        if leg.opens:
            slack += point / 2 if held else 0  # a server may round the average
            average = (average * held + leg.price * leg.volume) / (held + leg.volume)
            entry = leg if entry.as_ordered else entry
        else:
            expected = (leg.price - average) * contract.worth(leg)
            if abs(expected - leg.profit) > 1.01 * cent + min(slack, point) * abs(contract.worth(leg)):
                faults.append((entry, leg, round(expected / cent) * cent))
        held += leg.volume if leg.opens else -leg.volume
    return faults


def _unexplained(entry: Leg, close: Leg, expected: float) -> Mismatch:
    expected = round(expected, 8)
    message = (
        f"Deal {close.deal} ({close.time}) has a profit of {close.profit}, but closing {close.volume:g} lots at "
        f"{close.price} that deal {entry.deal} opened at {entry.price} gives {expected}."
    )
    culprit = entry if close.as_ordered and not entry.as_ordered else close
    return Mismatch("profit", message, close.profit, expected, culprit.deal)


def _check_roughly(rounds: list[list[Leg]], cent: float) -> list[Mismatch]:
    """A round is at fault if it fits the conversion rate of none of its neighbours."""
    rounds = sorted(rounds, key=lambda legs: legs[-1].deal)
    closes = [[leg for leg in legs if not leg.opens] for legs in rounds]
    net = np.array([sum(leg.profit for leg in legs) for legs in closes])
    gross = np.array([sum(abs(leg.profit) for leg in legs) for legs in closes])
    gains = np.array([_gain(legs) for legs in rounds])
    # Rounds that are large enough, and one-sided enough, to show their rate.
    telling = np.flatnonzero((abs(net) >= np.maximum(100 * cent, 0.5 * gross)) & (gains * net > 0))
    mismatches = []
    for at, legs in enumerate(rounds):
        place = int(telling.searchsorted(at))
        neighbours = [other for other in telling[max(0, place - 2) : place + 3] if other != at]
        expected, fits = 0.0, len(neighbours) < 2
        for other in neighbours:
            times = [part[end].time for part in (closes[at], closes[other]) for end in (0, -1)]
            leeway = RATE_JUMP + RATE_DRIFT * ((max(times) - min(times)).days + 1) ** 0.5
            expected = float(gains[at] * net[other] / gains[other])
            fits |= abs(expected - net[at]) <= leeway * gross[at] + cent * len(legs)
        if not fits:
            message = (
                f"Deals {', '.join(str(leg.deal) for leg in legs)} (to {legs[-1].time}) have a profit of "
                f"{net[at]:.2f}, but their prices give about {expected:.2f} at the rate of the trades around them."
            )
            mismatches.append(
                Mismatch("profit", message, round(net[at], 8), round(expected, 2), legs[-1].deal)
            )
    return mismatches
