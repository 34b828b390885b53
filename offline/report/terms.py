"""The broker's terms that set the costs, and where each came from."""

from typing import NamedTuple

from offline.core.rules import Rules
from offline.core.specification import Specification
from offline.market import costs
from offline.market.market import Market

GIVEN, ASSUMED = "given", "assumed"


class Term(NamedTuple):
    label: str
    text: str
    source: str


def cost_terms(market: Market, rules: Rules) -> list[Term]:
    specification = market.specification

    def source(*fields: str) -> str:
        return ASSUMED if set(fields) & set(specification.assumed) else GIVEN

    is_known = specification.commission_entry is not None
    is_chosen = rules.slippage_points != specification.slippage_points
    return [
        _spread(market),
        Term("Commission", _commission(market), source("commission_entry") if is_known else ASSUMED),
        Term("Swap", _swap(specification), source("swap_long", "swap_short")),
        Term(
            "Slippage",
            f"{rules.slippage_points:g} points a deal" if rules.slippage_points else "none",
            GIVEN if is_chosen else source("slippage_points") if rules.slippage_points else ASSUMED,
        ),
    ]


def _spread(market: Market) -> Term:
    text = f"{market.spread_points.mean():,.1f} points on an average bar"
    if market.specification.hourly_spread_points:
        return Term("Spread", text, "from ticks")
    recorded = (market.bars["spread"] > 0).to_numpy()
    return Term(
        "Spread", text, "from the bars" if recorded.all() else "partly assumed" if recorded.any() else ASSUMED
    )


def _commission(market: Market) -> str:
    specification = market.specification
    entry, exit = specification.commission_entry, specification.commission_exit
    unit = "% of the value" if specification.commission_unit == "percent" else f" {market.currency} a lot"
    if entry is None:
        shortfall = costs.shortfall_points(market).mean()
        unknown = f"{shortfall:,.1f} points a trade on average: what the spread lacks of a typical cost"
        return unknown + f", and {exit:g}{unit} to close" * bool(exit)
    return f"{entry:g}{unit} to open, {exit:g} to close" if entry or exit else "none"


def _swap(specification: Specification) -> str:
    mode, day = specification.swap_mode, specification.swap_triple_day
    if mode == "disabled":
        return "none"
    currencies = {
        "currency_symbol": specification.currency_base,
        "currency_margin": specification.currency_margin,
        "currency_profit": specification.currency_profit,
        "currency_deposit": specification.deposit_currency,
    }
    unit = f" {currencies[mode]} a lot a night" if mode in currencies else " points a night"
    return (
        f"long {specification.swap_long:+zg}, short {specification.swap_short:+zg}"
        + ("% a year" if mode.startswith("interest") else unit)
        + f", three nights on {day.capitalize()}" * (day != "none")
    )
