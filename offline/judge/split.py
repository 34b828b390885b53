"""Which bars are held out, and which a model has seen through the model that it started from."""

from offline.core.errors import UserError
from offline.core.settings import InitSettings
from offline.market.market import Market, Moment
from offline.model.backtest import trained_span
from offline.model.folder import Manifest, Model


def ancestor_of(settings: InitSettings) -> Manifest | None:
    return Model.load(settings.init).manifest if settings.init else None


def first_held_out(market: Market, test_from: Moment, share: float, ancestor: Manifest | None) -> int:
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


def inherit(model: Model, ancestor: Manifest | None) -> Model:
    """A model knows the bars that its ancestor was trained on."""
    if ancestor is None:
        return model
    return model.amended(
        first_trained=min(model.manifest.first_trained, ancestor.first_trained),
        last_trained=max(model.manifest.last_trained, ancestor.last_trained),
    )
