"""Whether a model still trades as it did in its held-out test. Each part gives findings, and the worst decides."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any, Literal

import numpy as np

from offline.judge import sequential
from offline.judge.sequential import FEWEST_RESULTS
from offline.judge.track import Track

HealthName = Literal["ok", "warning", "stop", "too early"]
WORST_FIRST: tuple[HealthName, ...] = ("stop", "warning", "too early", "ok")

STOP_ODDS = 30
"""Exact likelihoods would need 20 for 5% of false alarms. The rest is a margin, since these are approximate."""
WARNING_ODDS = 8
SURE_ODDS = 20
FEWEST_WEEKDAYS = 20
SILENT_WEEKDAYS = 3  # more than any market's holidays take

DRAWDOWN_PATHS, DRAWDOWN_QUANTILE, DRAWDOWN_BLOCK_DAYS = 1000, 0.99, 5
STOP_DRAWDOWNS = 2
WEEKDAYS_A_YEAR, WEEKDAYS_A_MONTH = 261, 21.75
TOLERATED_SHARE = 0.5
"""Of the usual cost of a trade, or of its tested profit if that is less, by which the cost may grow."""


@dataclass(frozen=True)
class Finding:
    name: str
    health: HealthName
    text: str


@dataclass(frozen=True)
class Health:
    """`track` is what was traded since the test, and None if there are no bars or rows since."""

    findings: tuple[Finding, ...]
    track: Track | None = None
    odds_of_no_edge: float = 1.0
    """The highest so far."""

    def __repr__(self) -> str:
        return f"<Health: {self.health}. {' '.join(self.reasons)}>"

    @property
    def health(self) -> HealthName:
        return min((each.health for each in self.findings), key=WORST_FIRST.index)

    @property
    def reasons(self) -> tuple[str, ...]:
        """The worst first."""
        return tuple(each.text for each in self.worst_first)

    @property
    def worst_first(self) -> list[Finding]:
        return sorted(self.findings, key=lambda each: WORST_FIRST.index(each.health))

    def summary(self) -> dict[str, Any]:
        track = self.track
        return {
            "health": self.health,
            "reasons": self.reasons,
            "findings": [vars(each) for each in self.worst_first],
            "first": track and track.first_day,
            "last": track and track.last_day,
            "net_profit": round(float(track.daily_results.sum()), 2) if track else 0.0,
            "entries": sum(track.entries.values()) if track else 0,
            "odds_of_no_edge": self.odds_of_no_edge,
        }


@dataclass(frozen=True)
class Cost:
    """One symbol's spread or slippage, in points: its mean on each day with deals, and what the test charged."""

    name: str
    symbol: str
    daily_points: np.ndarray
    tested_points: float
    tolerated_points: float


def compared(tested: Track, since: Track, currency: str, costs: Sequence[Cost] = ()) -> Health:
    odds = sequential.odds_of_no_edge(tested.daily_results, since.daily_results)
    findings = (
        *_too_early(tested, since),
        _profit(tested, since, odds, currency),
        *_drawdown(tested, since, currency),
        _trade_rate(tested, since),
        *_costs(costs),
    )
    return Health(findings, since, float(odds.max(initial=1.0)))


def _too_early(tested: Track, since: Track) -> Iterator[Finding]:
    if len(tested.results) < FEWEST_RESULTS:
        text = (
            f"Its own test closed positions on {len(tested.results)} days, too few to compare profit with. "
            "Validate it on more bars."
        )
        yield Finding("record", "warning", text)
    if since.weekdays < FEWEST_WEEKDAYS or len(since.results) < FEWEST_RESULTS:
        text = (
            f"So far there are {since.weekdays} weekdays, and positions were closed on {len(since.results)} days. "
            f"`ok` takes {FEWEST_WEEKDAYS} and {FEWEST_RESULTS}."
        )
        yield Finding("days", "too early", text)


def _profit(tested: Track, since: Track, odds: np.ndarray, currency: str) -> Finding:
    profit = since.daily_results.sum()
    expected = tested.daily_results.sum() * since.weekdays / tested.weekdays
    text = (
        f"It {'made' if profit >= 0 else 'lost'} {abs(profit):,.2f} {currency} in {since.weekdays:,} weekdays, "
        f"where its test's pace gives {expected:z,.2f}."
    )
    # The highest odds so far decide, so that the answer does not depend on which days it was asked on.
    if odds.max(initial=0) >= STOP_ODDS:
        day = list(since.results)[int((odds >= STOP_ODDS).argmax())]
        text += f" By {day} the odds were over {STOP_ODDS} to 1 that it no longer earns: more than bad luck."
        return Finding("profit", "stop", text)
    if len(odds) and odds[-1] >= WARNING_ODDS:
        text += f" The odds are {odds[-1]:.0f} to 1 that it no longer earns; at {STOP_ODDS} it should stop."
        return Finding("profit", "warning", text)
    if profit < expected:
        text += " That does not show that it has stopped earning."
    return Finding("profit", "ok", text)


def deepest_drawdown(results: np.ndarray) -> np.ndarray:
    """Along the last axis."""
    totals = results.cumsum(axis=-1)
    return (np.maximum.accumulate(totals.clip(min=0), axis=-1) - totals).max(axis=-1, initial=0)


def rare_drawdown(tested: np.ndarray, days: int) -> float:
    """One that few runs of so many days reach, where each is drawn from the tested ones with an edge of its own."""
    rng = np.random.default_rng(0)
    starts = rng.integers(len(tested), size=(DRAWDOWN_PATHS, math.ceil(days / DRAWDOWN_BLOCK_DAYS), 1))
    paths = tested[(starts + np.arange(DRAWDOWN_BLOCK_DAYS)) % len(tested)].reshape(DRAWDOWN_PATHS, -1)
    error = math.sqrt(sequential.daily_variance(tested) / len(tested))
    paths += error * rng.standard_normal((DRAWDOWN_PATHS, 1))
    return float(np.quantile(deepest_drawdown(paths), DRAWDOWN_QUANTILE))


def _drawdown_mark(tested: Track, since: Track) -> tuple[int, float]:
    """Whole years, and a rare drawdown in so many. Looking more often then cannot cross the mark more often."""
    years = math.ceil(since.weekdays / WEEKDAYS_A_YEAR)
    days = math.ceil(len(tested.results) * years * WEEKDAYS_A_YEAR / tested.weekdays)
    return years, rare_drawdown(tested.daily_results, days)


def open_loss(tested: Track, since: Track, loss: float, currency: str) -> Iterator[Finding]:
    """Whether closing at this `loss` would make a rare drawdown. It may be partly another's, so it only warns."""
    if loss <= 0 or len(tested.results) < FEWEST_RESULTS:
        return
    totals = np.append(0.0, since.daily_results.cumsum())
    depth, (_, rare) = totals.max() - totals[-1] + loss, _drawdown_mark(tested, since)
    if depth > rare:
        text = (
            f"The account's open positions have lost {loss:,.2f} {currency} at the tested size. If they are all this "
            f"EA's, its drawdown is {depth:,.2f}, where its test makes more than {rare:,.2f} rare."
        )
        yield Finding("open loss", "warning", text)


def _drawdown(tested: Track, since: Track, currency: str) -> Iterator[Finding]:
    """It sees the few huge losses that the test of profit plays down."""
    before, results = tested.daily_results, since.daily_results
    if len(before) < FEWEST_RESULTS or not len(results):
        return
    years, rare = _drawdown_mark(tested, since)
    depth = float(deepest_drawdown(results))
    health: HealthName = "warning" if depth > rare else "ok"
    # Where every day is larger than it was, as in a wilder market, a larger drawdown is no sign of failure.
    larger = max(1.0, np.median(np.abs(results)) / max(np.median(np.abs(before)), 0.01))
    if len(results) >= FEWEST_RESULTS and depth > STOP_DRAWDOWNS * rare * larger:
        health = "stop"
    span = "a year" if years == 1 else f"{years} years"
    yield Finding(
        "drawdown",
        health,
        f"Its deepest drawdown is {depth:,.2f} {currency}. Its test's was {deepest_drawdown(before):,.2f}, and "
        f"{span} of days like those stays within {rare:,.2f} in {DRAWDOWN_QUANTILE:.0%} of cases.",
    )


def _trade_rate(tested: Track, since: Track) -> Finding:
    before, counts = tested.daily_entries, since.daily_entries
    odds = sequential.odds_of_another_rate(before, counts)
    rates = (
        f"{counts.mean() * WEEKDAYS_A_MONTH:,.1f} entries a month, against "
        f"{before.mean() * WEEKDAYS_A_MONTH:,.1f} in its test."
    )
    if not len(odds) or odds[-1] < SURE_ODDS:
        return Finding("trade rate", "ok", f"It makes {rates}")
    latest = max(since.entries, default=since.first_day)
    if np.busday_count(latest, since.last_day) * before.mean() > -math.log(1 - DRAWDOWN_QUANTILE):
        return Finding(
            "trade rate", "warning", f"It has opened no position since {latest}, and has made {rates}"
        )
    lately = counts[-FEWEST_WEEKDAYS:].mean() * WEEKDAYS_A_MONTH
    text = f"Its pace is not the tested one: it makes {rates} Lately it makes {lately:,.1f}."
    return Finding("trade rate", "warning", text)


def tolerated_points(usual_points: float, profit_points: float | None) -> float:
    """How much more a trade may cost. Quotes come in whole points."""
    room = usual_points if profit_points is None or profit_points <= 0 else min(usual_points, profit_points)
    return max(1.0, TOLERATED_SHARE * room)


def _costs(costs: Sequence[Cost]) -> Iterator[Finding]:
    """Each that has grown. Those that have not share a sentence."""
    measured = [cost for cost in costs if len(cost.daily_points)]
    for name in dict.fromkeys(cost.name for cost in measured):
        own = [cost for cost in measured if cost.name == name]
        grown = [cost for cost in own if _has_grown(cost)]
        for cost in grown:
            yield Finding(
                name, "warning", f"{_described(cost)} Ask the broker, or validate with these costs."
            )
        if not grown:
            text = _described(own[0]) if len(own) == 1 else f"No symbol's {name} is clearly above its test's."
            yield Finding(name, "ok", text)


def _has_grown(cost: Cost) -> bool:
    is_above = cost.daily_points > cost.tested_points + cost.tolerated_points
    return bool(sequential.odds_of_mostly(is_above)[-1] >= SURE_ODDS)


def _described(cost: Cost) -> str:
    return (
        f"The {cost.name} in {cost.symbol} has lately been {cost.daily_points[-FEWEST_WEEKDAYS:].mean():z.1f} "
        f"points, against {cost.tested_points:.1f} in its test."
    )


def is_overdue(last_open: datetime, bar_seconds: int, now: datetime) -> bool:
    """Whether a later bar than this one should long have closed."""
    due: date = (last_open + timedelta(seconds=2 * bar_seconds)).date()
    return bool(np.busday_count(due + timedelta(1), now.date()) >= SILENT_WEEKDAYS)
