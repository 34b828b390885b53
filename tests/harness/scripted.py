"""A model that does what the test says, and a live terminal to watch it in."""

import dataclasses
import functools
import hashlib

import onnx

from offline import Settings
from offline.core.rules import Rules
from offline.market.market import Market
from offline.model.folder import Check, Manifest, Model
from tests.harness.terminal import Program, Terminal
from tests.harness.venue import Venue
from tests.markets import EURUSD, market_of, random_bars

# The last closed bar's tick volume spells the target: 100 times the long units, plus the short units.
GRAPH = """
<ir_version: 8, opset_import: ["" : 17]>
scripted (double[rows, 7] bars, double[states, 8] account) => (float[decisions, states, 3] decision)
<int64[1] five = {5}, double hundred = {100}, int64[3] shape = {1, 1, 3}>
{
    volume = Gather<axis = 1>(bars, five)
    hundreds = Div(volume, hundred)
    longs = Floor(hundreds)
    whole = Mul(longs, hundred)
    shorts = Sub(volume, whole)
    row = Concat<axis = 1>(longs, shorts, volume)
    single = Cast<to = 1>(row)
    decision = Reshape(single, shape)
}
"""
FIRST_BAR = 10  # Monday 10:00, well away from the rollover


def scripted_market(targets, seed=0, **changes) -> Market:
    """`targets` has (long units, short units) for each bar. `changes` are to EURUSD's specification."""
    bars = random_bars(FIRST_BAR + len(targets), seed)
    bars.loc[FIRST_BAR - 1 : len(bars) - 2, "tick_volume"] = [
        100 * longs + shorts for longs, shorts in targets
    ]
    market = market_of(bars, EURUSD.replace(**changes))
    return dataclasses.replace(market, first=FIRST_BAR)


def scripted_model(settings=None, **manifest) -> Model:
    graph, settings = onnx.parser.parse_model(GRAPH).SerializeToString(), settings or Settings()
    values = {
        "symbol": "EURUSD",
        "timeframe": "H1",
        "clock": "ny+7",
        "specification": EURUSD,
        "settings": settings,
        "rules": Rules.resolve(settings, EURUSD, "H1"),
        "window": 1,
        "max_spread_points": 50,
        "graph_hash": hashlib.sha256(graph).hexdigest(),
        "data_hash": "",
        "first_trained": "2020-01-01T00:00:00",
        "last_trained": "2020-12-25T00:00:00",
        "versions": {},
    }
    check = Check(bars=[[0, 1, 1, 1, 1, 302, 0]], account=[0] * 8, decision=[3, 2, 302])
    return Model(Manifest(**values | manifest), graph, (check,))


@functools.cache
def scripted_program(settings=None, **manifest) -> Program:
    return Program.expert(scripted_model(settings, **manifest))


def live(
    targets, settings=None, *, specification=None, suffix="", program=None, started=True, **terminal_settings
):
    """A terminal at the first target's bar, before its first tick."""
    market = scripted_market(targets, **specification or {})
    venue = Venue.of(market, Rules.resolve(settings or Settings(), EURUSD, "H1"), suffix)
    terminal = Terminal(venue, **{"InpServerClock": "ny+7"} | terminal_settings)
    assert terminal.start(program or scripted_program(settings)) == started, terminal.said("alerts")
    return terminal
