"""A portfolio that does what the test says, and a live terminal to watch it in."""

import dataclasses
import functools
import hashlib

import onnx

from offline import Settings
from offline.model.folder import Model
from tests.harness.portfolio import PortfolioTerminal
from tests.harness.scripted import FIRST_BAR, GRAPH, scripted_model
from tests.harness.terminal import Program
from tests.harness.venue import Venue
from tests.markets import EURUSD, market_of, random_bars

SHUT = None
"""In place of a target: the symbol has no bar then."""


def specification_of(symbol):
    """Every symbol is priced in dollars."""
    return EURUSD.replace(currency_base=symbol[:3], currency_margin=symbol[:3])


def market_for(symbol, targets, seed):
    """`targets` has (long units, short units) for each hour from Monday 10:00."""
    bars = random_bars(FIRST_BAR + len(targets), seed)
    shut = [FIRST_BAR + hour for hour, target in enumerate(targets) if target is SHUT]
    bars = bars.drop(index=shut).reset_index(drop=True)
    bars.loc[FIRST_BAR - 1 : len(bars) - 2, "tick_volume"] = [
        100 * target[0] + target[1] for target in targets if target is not SHUT
    ]
    return dataclasses.replace(market_of(bars, specification_of(symbol), symbol), first=FIRST_BAR)


def member_for(symbol, settings, context=(), peers=(), **manifest):
    """It is given the symbols that it watches, and ignores them."""
    model = scripted_model(settings, symbol=symbol, specification=specification_of(symbol), **manifest)
    more_bars, more_account = len(context) + 7 * len(peers), 2 * len(peers)
    text = GRAPH.replace("rows, 7", f"rows, {7 + more_bars}").replace(
        "states, 8", f"states, {8 + more_account}"
    )
    graph, (check,) = onnx.parser.parse_model(text).SerializeToString(), model.checks
    check = check.replace(bars=[check.bars[0] + [1] * more_bars], account=check.account + [0] * more_account)
    changes = {"context": context, "peers": peers, "reads_account": bool(peers)}
    return Model(
        model.manifest.replace(**changes, graph_hash=hashlib.sha256(graph).hexdigest()), graph, (check,)
    )


def portfolio_model(symbols, settings=None, *, watching=(), with_peers=False, **manifest):
    """`watching` has pairs of a symbol and the one that it watches."""
    members = [
        member_for(
            symbol,
            settings,
            context=tuple(watched for watcher, watched in watching if watcher == symbol),
            peers=tuple(other for other in symbols if other != symbol and with_peers),
            **manifest,
        )
        for symbol in symbols
    ]
    return Model.of(members)


@functools.cache
def portfolio_program(symbols, settings=None, **options):
    return Program.expert(portfolio_model(symbols, settings, **options))


def venues_for(targets, settings=None, seed=0, **naming):
    rules = scripted_model(settings or Settings()).manifest.rules
    return [
        Venue.of(market_for(symbol, own, seed + number), rules, **naming)
        for number, (symbol, own) in enumerate(targets.items())
    ]


def live_portfolio(targets, settings=None, *, program=None, naming=None, started=True, **terminal_settings):
    """A terminal just before Monday 10:00. `targets` has those of each symbol that the broker quotes."""
    venues = venues_for(targets, settings, **naming or {})
    terminal = PortfolioTerminal(venues, **{"InpServerClock": "ny+7"} | terminal_settings)
    program = program or portfolio_program(tuple(targets), settings)
    assert terminal.start(program) == started, terminal.said("alerts")
    return terminal
