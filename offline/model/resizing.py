"""A trained model at another size, or under other loss limits. Neither changes when it wants to trade."""

from typing import Any

from offline.core.errors import UserError
from offline.core.rules import Rules, risk_percent_of
from offline.core.settings import RESIZABLE, SIZES, CommonSettings
from offline.model.folder import Manifest, Model


def resized(model: Model, **changes: Any) -> Model:
    """`changes` are settings among `RESIZABLE`. A size takes the place of the model's own, of either kind."""
    if fixed := changes.keys() - set(RESIZABLE):
        raise UserError(
            f"{', '.join(sorted(fixed))} cannot change without training again. These can: {', '.join(RESIZABLE)}."
        )
    given = CommonSettings.checked(changes, "the settings")
    changes = {name: getattr(given, name) for name in changes}
    has_size = any(changes.get(name) is not None for name in SIZES)

    def resize(manifest: Manifest) -> Manifest:
        plain = Rules.resolve(
            given.replace(**dict.fromkeys(SIZES)), manifest.specification, manifest.timeframe
        )
        rules = manifest.rules.replace(
            **{name: getattr(plain, name) for name in changes if name not in SIZES}
        )
        sizes = {name: getattr(given if has_size else manifest.settings, name) for name in SIZES}
        return manifest.replace(
            rules=_sized(manifest, rules, given) if has_size else rules,
            settings=manifest.settings.replace(**changes | sizes),
        )

    return model.changed(resize) if changes else model


def _sized(manifest: Manifest, rules: Rules, given: CommonSettings) -> Rules:
    holds_whole_positions = bool(rules.risk_moves)
    if risk_percent := risk_percent_of(given):
        if not holds_whole_positions:
            raise UserError(
                "This model may build its positions a unit at a time, or read its profit, so it cannot be sized by "
                "risk. Give --lot in place of --risk-percent, or train it again with --risk-percent."
            )
        return rules.replace(risk_percent=risk_percent)
    specification = manifest.specification
    # A model with fixed lots keeps its number of units. One that was sized by risk gets as many as `train` gives.
    if given.max_position is None and given.lot is not None and not rules.risk_percent:
        given = given.replace(max_position=given.lot * rules.max_units)
    wanted = Rules.resolve(given, specification, manifest.timeframe)
    lot = round(wanted.lot * wanted.max_units / rules.max_units, 12)
    steps = lot / specification.volume_step
    if not holds_whole_positions and (
        lot < specification.volume_min - 1e-9 or abs(steps - round(steps)) > 1e-6
    ):
        raise UserError(
            f"This model builds a position from {rules.max_units} orders, and {lot:g} lots of {manifest.symbol} "
            "cannot be traded. Give the size of one order with --lot."
        )
    return rules.replace(risk_percent=0.0, lot=lot)
