"""Which bars are held out, and which a model has seen through the model that it started from."""

from collections.abc import Collection

from offline.core.errors import UserError
from offline.core.settings import InitSettings
from offline.market.basket import Markets, left_out_note
from offline.market.period import Moment
from offline.model.backtest import trained_span
from offline.model.folder import Manifest, Model

FEWEST_TRAINING_BARS = 500


def ancestor_of(settings: InitSettings) -> Manifest | None:
    return Model.load(settings.init).manifest if settings.init else None


def first_held_out(market: Markets, test_from: Moment, share: float, ancestor: Manifest | None) -> int:
    """The bar at `test_from`; or else the last `share` of the bars, less any that `ancestor` trained on."""
    if test_from is None:
        first = len(market) - max(1, round(share * len(market)))
        seen = trained_span(market, ancestor)
        return seen.stop if seen and first < seen.stop < len(market) else first
    first = market.index(test_from)
    if not 0 < first < len(market):
        raise UserError(
            f"--test-from {test_from} leaves no bars to {'test' if first else 'train'} on: these run from "
            f"{market.time(0)} to {market.time(-1)}. Give a date between them."
        )
    return first


def trainable(markets: Markets) -> Markets:
    """Without the symbols that have too few bars to learn from, unless all have."""
    enough = [market for market in markets.markets if len(market) >= FEWEST_TRAINING_BARS]
    return markets.holding(enough or markets.markets)


def only(markets: Markets, symbols: Collection[str]) -> Markets:
    return markets.holding(market for market in markets.markets if market.symbol in symbols)


def symbols_of(markets: Markets) -> list[str]:
    return [market.symbol for market in markets.markets]


def testable(markets: Markets, trained: int, first_tested: int) -> tuple[list[str], list[str]]:
    """The symbols that can be trained on the first `trained` moments and tested later; and why the others cannot.

    Only dates decide, never results.
    """
    taught, tested = symbols_of(trainable(markets.slice(0, trained))), symbols_of(markets.slice(first_tested))
    kept, notes = [], list(markets.left_out)
    for market in markets.markets:
        if market.symbol not in tested:
            notes.append(left_out_note(market, "none is held out. Sync newer ones"))
        elif market.symbol not in taught:
            notes.append(left_out_note(market, "too few come before the test. Sync older ones"))
        else:
            kept.append(market.symbol)
    if not kept:
        raise UserError(
            f"No symbol has bars both before and after {markets.time(first_tested)}. {' '.join(notes)}"
        )
    return kept, notes


def inherit(model: Model, ancestor: Manifest | None) -> Model:
    """A model knows the bars that its ancestor was trained on."""
    if ancestor is None:
        return model
    return model.amended(
        first_trained=min(model.manifest.first_trained, ancestor.first_trained),
        last_trained=max(model.manifest.last_trained, ancestor.last_trained),
    )
