"""The shipped EA in the stand-in tester, against the replica."""

import numpy as np
import pandas as pd

from offline.core.contract import SCORE_TOLERANCE
from offline.core.rules import TARGET_CUSHION_PERCENT
from offline.model.backtest import backtest
from tests.harness.terminal import Program, Terminal
from tests.harness.venue import Venue

COMPARED = ["time", "type", "direction", "volume", "price", "commission", "swap", "profit", "balance"]


def run_tester(model, market, *, edit=None, suffix="", others=(), tester=True, replica=None, **settings):
    """A test of the deployed EA over `market`. `settings` are the terminal's and the EA's inputs.

    It is an open-prices test, unless the `replica`'s backtest is given: then see `_tick_through_bar`.
    The server's clock is stated unless `InpServerClock=""` asks the EA to work it out.
    """
    closes = _closes_by_bar(replica.deals, market) if replica else {}
    goal = _target_equity(model.manifest.rules)
    venue = Venue.of(market, model.manifest.rules, suffix, others)
    terminal = Terminal(venue, tester=tester, **{"InpServerClock": str(market.clock)} | settings)
    assert terminal.start(Program.expert(model, edit)), terminal.said("alerts")
    for bar in range(venue.first, venue.stop):
        if bar > venue.first:
            terminal.next_bar(hidden_ticks=replica is None)
        if terminal.library.is_stopped_out():
            break  # as the tester does
        terminal.tick()
        if market.specification.sessions:
            for seconds in venue.session_starts(bar, market.bar_seconds):
                terminal.tick(int(seconds))
        if replica:
            _tick_through_bar(terminal, closes.get(bar - venue.first, []), replica.peak_equity, goal)
    terminal.end_test()
    return terminal


def _tick_through_bar(terminal, closes, last_peak, goal):
    """Ticks at the bar's extremes, in the replica's order. A tick at every point would take too long.

    Where the replica has a loss limit close at `limit_bid`, there is a tick one point short of that, at which the
    EA must keep its positions, and one at it. A first rise above the replica's `last_peak` is one that it left out,
    because the fall ends trading. That rise stays short of the equity `goal`, which is reached after the stops.
    """
    venue = terminal.venue
    bar = venue.series[f"{venue.symbol} {venue.period}"][terminal.bar]
    point, bids = 10.0**-venue.digits, {close.comment: close.bid for close in closes}
    limit_bid, target_bid = bids.get("loss limit"), bids.get("profit target")

    def approach(bid, start):
        terminal.glide(bid + np.sign(start - bid) * point)
        terminal.glide(bid)

    def extremes():
        longs, shorts = terminal.held()
        return (bar["high"], bar["low"]) if longs >= shorts else (bar["low"], bar["high"])

    def fall_to_limit(start, worst):
        if limit_bid is not None and min(start, worst) <= limit_bid <= max(start, worst):
            approach(limit_bid, start)

    best, worst = extremes()
    top = terminal.library.quote_short_of_levels(best)
    while terminal.equity >= goal and abs(top - bar["open"]) > point / 2:
        top = terminal.library.quote_short_of_levels(top + np.sign(bar["open"] - top) * point)
    if terminal.peak_equity < terminal.equity <= last_peak + 1e-6:
        terminal.glide(top)
    else:
        top = bar["open"]
    fall_to_limit(top, worst)
    if target_bid is not None:
        terminal.library.fill_stop_losses()
        takes = [close for close in closes if close.comment == "tp"]
        if any(take.bid > target_bid if take.type == "sell" else take.bid < target_bid for take in takes):
            terminal.library.finish_bar()  # they are not on the way to the target, so they came before
        approach(target_bid, bar["open"])
    terminal.library.finish_bar()
    best, worst = extremes()
    terminal.glide(best)
    fall_to_limit(best, worst)
    terminal.glide(worst)


def _target_equity(rules):
    percent = rules.profit_target_percent
    return rules.deposit * (1 + (percent + TARGET_CUSHION_PERCENT) / 100) - 1e-7 if percent else np.inf


def _closes_by_bar(deals, market):
    """Each bar's closes at a limit, the target or a take profit, with the bids that they came at."""
    closes = deals[deals["comment"].isin(["loss limit", "profit target", "tp"])]
    bars, specification = market.times.searchsorted(closes["time"].to_numpy()), market.specification
    spreads = (closes["type"] == "buy") * market.spread_points[bars] * specification.point
    closes = closes.assign(bid=(closes["price"] - spreads).round(specification.digits))
    return {bar: list(rows.itertuples()) for bar, rows in closes.groupby(bars)}


def assert_matches_replica(model, market, *, least_trades=1, **options):
    """The EA makes the replica's deals and decisions. Returns the terminal; `options` are `run_tester`'s."""
    expected = backtest(model, market)
    terminal = run_tester(model, market, replica=expected, **options)
    actual = terminal.deals
    assert_same_deals(by_bar(actual, market), by_bar(expected.deals, market), terminal, market.symbol)
    trades = (actual["direction"] != "in").sum()
    assert trades >= max(1, least_trades), (
        f"{'nothing' if not trades else 'too little'} compared: {trades} trades"
    )
    assert_same_scores(terminal.log, expected.decisions)
    return terminal


def assert_same_scores(log, decisions):
    logged = log.query("event == 'decision'").set_index("bar_time")
    both = decisions.join(logged["score"].rename("logged"), on="time", how="inner")
    assert len(both), "nothing compared: no decisions"
    np.testing.assert_allclose(both["logged"], both["score"], rtol=SCORE_TOLERANCE, atol=SCORE_TOLERANCE)


def by_bar(deals, market):
    """An order that waited for its session, or the close at the end, is timed by the bar that it came in."""
    bars = market.times.searchsorted(deals["time"].to_numpy(), side="right") - 1
    return deals[COMPARED].assign(time=market.times[bars])


def assert_same_deals(actual, expected, terminal, symbol):
    count = min(len(actual), len(expected))
    differs = np.zeros(count, bool)
    for name in actual:
        ours, theirs = actual[name].to_numpy()[:count], expected[name].to_numpy()[:count]
        differs |= ~np.isclose(ours, theirs, rtol=0, atol=1e-6) if ours.dtype.kind == "f" else ours != theirs
    if differs.any() or len(actual) != len(expected):
        first = int(differs.argmax()) if differs.any() else count
        rows = slice(max(0, first - 2), first + 2)
        table = pd.concat({"EA": actual.iloc[rows], "replica": expected.iloc[rows]}).to_string()
        raise AssertionError(
            f"EA and replica differ from deal {first} of {symbol}:\n{table}\n{terminal.said('journal')[-500:]}"
        )
