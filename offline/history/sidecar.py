"""The TOML file beside a bar file, in which the user sets what would otherwise be assumed."""

import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import tomli_w

from offline.core.atomic import replacing_file
from offline.core.errors import UserError
from offline.core.specification import Specification
from offline.history.catalogue import specification_for
from offline.history.history import History
from offline.history.names import stem

INTRODUCTION = (
    "The specification of {name}. To set a value, remove the # before its name and edit it; the terminal shows "
    "the values under Market Watch > Specification. A line that starts with # sets nothing, so a value marked "
    "assumed stays assumed until you set it. Every command reads this file afresh."
)
LOT_FIELDS = {"contract_size", "volume_min", "volume_step"}


def sidecar_path(path: Path) -> Path:
    return path.with_name(f"{stem(path)}.toml")


def known_values(specification: Specification) -> dict[str, Any]:
    """The values that a terminal or the user gave."""
    return {name: value for name, value in specification if name not in (*specification.assumed, "assumed")}


def given_digits(given: Mapping[str, Any]) -> int | None:
    """None also for a faulty value, which `specify` reports."""
    return int(given["digits"]) if given.get("digits") in range(11) else None


def is_from_terminal(given: Mapping[str, Any]) -> bool:
    """Whether these values name a server, or are the whole specification that the export script writes."""
    return bool(given.get("server")) or given.keys() >= {"digits", "calc_mode", "swap_mode", *LOT_FIELDS}


def specify(symbol: str, bars: pd.DataFrame, given: Mapping[str, Any], source: str) -> Specification:
    """The `given` values, and built-in ones marked assumed for the rest."""
    lot_given = bool(LOT_FIELDS & given.keys())
    built_in = specification_for(symbol, bars, given_digits(given), fit_lot=not lot_given)
    values = dict(built_in)
    # A built-in value must not be read in a unit that it was not written for.
    mode, rates = given.get("swap_mode"), {"swap_long", "swap_short"} & given.keys()
    if (mode is None and rates and built_in.swap_mode != "points") or (
        mode not in (None, "disabled", built_in.swap_mode) and len(rates) < 2
    ):
        raise UserError(f"Cannot use {source}. Set swap_mode, swap_long and swap_short together.")
    if given.get("calc_mode", built_in.calc_mode) != built_in.calc_mode:
        values["margin_rate"] = 1.0
    values["margin_hedged"] = given.get("contract_size", built_in.contract_size)
    if "typical_cost_points" in given:
        values["typical_cost_percent"] = 0.0
    assumed = tuple(name for name in built_in.assumed if name not in given)
    specification = Specification.checked(values | dict(given) | {"assumed": assumed}, source)
    specification.session_spans()
    return specification


def write_starter(history: History, store: Path) -> Path:
    """Put a sidecar that sets nothing beside `store`, unless there is one."""
    path = sidecar_path(store)
    if path.exists():
        return path
    lines = [f"# {line}" for line in textwrap.wrap(INTRODUCTION.format(name=store.name), 100)]
    specification = history.specification
    entries = [("clock", str(history.clock), "The bars' clock rule", history.clock_assumed)] + [
        (name, getattr(specification, name), str(field.description), name in specification.assumed)
        for name, field in Specification.model_fields.items()
        if name not in ("assumed", "hourly_spread_points", "spreads_measured_on")
    ]
    for name, value, description, assumed in entries:
        status = "assumed: unknown" if value is None else "assumed" if assumed else "as synced"
        setting = tomli_w.dumps({name: 3.5 if value is None else value})
        lines += ["", f"## {description} ({status})", *(f"# {line}" for line in setting.splitlines())]
    with replacing_file(path) as draft:
        draft.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path
