"""Is a model still behaving as tested? Its trading since its test, against the record of that test."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from offline.core.errors import UserError
from offline.core.rules import SPREAD_LIMIT
from offline.judge.health import Cost, Finding, Health, compared, is_overdue, tolerated_points
from offline.judge.runs import ModelRun
from offline.judge.track import Track
from offline.market.basket import Markets, as_markets
from offline.market.market import Market
from offline.market.period import Moment
from offline.model.backtest import members_on
from offline.model.folder import Manifest, Model
from offline.workflows.run_file import Lineage, RunFile

LEAST_OPENED_SHARE = 0.5


@dataclass(frozen=True)
class Watched:
    """A saved model, with what its later trading is compared with."""

    model: Model
    run: RunFile

    @classmethod
    def load(cls, folder: Path | str) -> Self:
        if not isinstance(folder, Path | str):
            raise UserError(
                f"check needs a model's folder, which has the record of its test, not a {type(folder).__name__}. "
                "Result.save writes one."
            )
        model = Model.load(folder)
        model.require_graph()
        return cls(model, RunFile.read(Path(folder), model))

    @property
    def last_known(self) -> datetime:
        """The last bar that it was trained or tested on."""
        return max(self.run.last_tested, *(each.manifest.last_trained for each in self.model.members))

    @property
    def lineage(self) -> Lineage:
        """A model that was never refreshed starts one."""
        return self.run.lineage or Lineage(
            baseline=self.run.baseline, tested_until=self.last_known, since=None, graph_hashes={}
        )

    @property
    def graph_hashes(self) -> dict[str, tuple[str, ...]]:
        """Each symbol's in every version, this one last."""
        earlier = self.lineage.graph_hashes
        manifests = [each.manifest for each in self.model.members]
        return {each.symbol: (*earlier.get(each.symbol, ()), each.graph_hash) for each in manifests}

    def passed_on(self, health: Health) -> Lineage:
        """To the version that takes its place, given its `health` on the bars up to then."""
        return self.lineage.replace(since=health.track, graph_hashes=self.graph_hashes)

    def spread_cost(self, manifest: Manifest, daily_points: np.ndarray) -> Cost:
        """In the points of the model's own digits."""
        usual = manifest.max_spread_points / SPREAD_LIMIT
        if (tested := self.run.baseline.spreads.get(manifest.symbol)) is None:
            return Cost("spread", manifest.symbol, daily_points, usual, tolerated_points(usual, None))
        tolerated = tolerated_points(usual, tested.break_even_points - tested.paid_points)
        return Cost("spread", manifest.symbol, daily_points, tested.paid_points, tolerated)

    def health(
        self,
        since: Track | None,
        costs: Sequence[Cost],
        findings: Sequence[Finding],
        doubts: Sequence[Finding],
    ) -> Health:
        """`doubts` are warnings that wait until there are enough days to say `ok`."""
        manifest = self.model.manifest
        if since is None:
            text = f"There is nothing to check after {self.last_known}, where its training and its test end."
            found = Health((Finding("days", "too early", text),))
        else:
            currency = manifest.specification.deposit_currency
            found = compared(self.lineage.baseline.track, since, currency, costs)
        if manifest.verdict != "edge":
            text = f"Its own verdict is `{manifest.verdict}`, so behaving as tested is no reason to trade it."
            doubts = [*doubts, Finding("verdict", "warning", text)]
        if any(each.health == "too early" for each in found.findings):
            doubts = [dataclasses.replace(each, health="too early") for each in doubts]
        return dataclasses.replace(found, findings=(*findings, *doubts, *found.findings))


def check(model: Path | str, market: Markets | Sequence[Market], *, now: Moment = None) -> Health:
    """Trade the bars that came after the test of the model in the folder `model`, and compare them with it.

    The bars must reach `now`. That is the present, unless they were cut from a longer history.
    """
    return check_bars(Watched.load(model), as_markets(market), now)


def check_bars(watched: Watched, market: Markets, now: Moment = None) -> Health:
    earlier = watched.lineage.since
    doubts = [*_missing_bars(watched.model, market, now), *_skipped_bars(watched, market)]
    new = market.slice(int(market.times.searchsorted(np.datetime64(watched.last_known), side="right")))
    if not len(new):
        return watched.health(earlier, [], [], doubts)
    run = ModelRun.tested(watched.model, new)
    # As the record is: at a level size, and with no limit to hide the days after it.
    track = _track(run.unlimited)
    costs = [_spread_cost(watched, part) for part in run.unlimited.parts]
    findings = list(_held_back(run, track))
    return watched.health(Track.joined([earlier, track]) if earlier else track, costs, findings, doubts)


def _track(run: ModelRun) -> Track:
    return Track.of(run.backtest.deals, run.market.time(0).date(), run.market.time(-1).date())


def _spread_cost(watched: Watched, part: ModelRun[Market]) -> Cost:
    assert part.model is not None
    market, manifest, deals = part.market, part.model.manifest, part.backtest.deals
    times = deals["time"][deals["direction"] != "out"]
    points = market.spread_points[market.times.searchsorted(times.to_numpy())]
    points = points * 10.0 ** (manifest.specification.digits - market.specification.digits)
    daily = pd.Series(points).groupby(times.dt.date.to_numpy()).mean()
    return watched.spread_cost(manifest, daily.to_numpy())


def _held_back(run: ModelRun, unlimited: Track) -> Iterator[Finding]:
    """Whether the model's own limits have stopped what it wants to trade."""
    backtest = run.backtest
    if backtest.halted:
        ending = " ".join(note for note in backtest.notes if "ended trading" in note)
        yield Finding("limits", "warning", f"{ending} An EA that began with these bars has stopped too.")
        return
    opened, wanted = (sum(track.entries.values()) for track in (_track(run), unlimited))
    causes = {
        "the spread was over its limit": backtest.held_back_orders,
        "the margin was lacking": backtest.refused_orders,
        "the broker's least lot was too much risk": backtest.undersized_orders,
    }
    if opened < LEAST_OPENED_SHARE * wanted and any(causes.values()):
        cause = max(causes, key=causes.__getitem__)
        text = f"Only {opened:,} of the {wanted:,} entries that it wanted were made, mostly because {cause}."
        yield Finding("limits", "warning", text)


def _missing_bars(model: Model, markets: Markets, now: Moment) -> Iterator[Finding]:
    """Old bars say nothing about the present."""
    if now is None:
        was_cut = any(market.stop < len(market.history.bars) for market in markets.markets)
        now = markets.time(-1) if was_cut else datetime.now()
    moment = pd.Timestamp(now).to_pydatetime()
    given = {member.manifest.symbol for member in members_on(model, markets)}
    if absent := [symbol for symbol in model.manifest.symbols if symbol not in given]:
        yield Finding("history", "warning", f"There are no bars of {', '.join(absent)}, which it trades too.")
    last_bars: dict[str, datetime] = {}
    for market in markets.markets:
        watched = [market.others[symbol] for symbol in model.context if symbol in market.others]
        last_bars |= {each.symbol: each.bars["time"].iloc[-1].to_pydatetime() for each in watched}
    last_bars |= {market.symbol: market.time(-1) for market in markets.markets}
    if stale := {
        name: last for name, last in last_bars.items() if is_overdue(last, markets.bar_seconds, moment)
    }:
        text = (
            f"The history of {', '.join(stale)} ends on {max(stale.values()):%Y-%m-%d} and says nothing about the "
            f"days up to {moment:%Y-%m-%d}. Run `goexplore sync`, then check again."
        )
        yield Finding("history", "warning", text)


def _skipped_bars(watched: Watched, markets: Markets) -> Iterator[Finding]:
    """The losses may lie between the test and the first of these bars."""
    known = watched.last_known
    if late := [each for each in markets.markets if is_overdue(known, markets.bar_seconds, each.time(0))]:
        text = (
            f"The bars of {', '.join(each.symbol for each in late)} begin on {late[0].time(0):%Y-%m-%d}, so the days "
            f"since {known:%Y-%m-%d} are not checked. Give bars that reach back to then."
        )
        yield Finding("history", "warning", text)
