"""The statistics and the replica's money functions, against reports that real terminals printed."""

import csv
import dataclasses
from collections import defaultdict

import numpy as np
import pandas as pd
import pytest
from pandas.tseries import holiday

from bridge.reconcile.reconciliation import read, reconcile
from offline.tester import money
from tests.markets import EURUSD

# Digits and contract size, which no report prints. Other symbols are five-digit currency pairs.
CONTRACTS = {"USDJPY": (3, 100_000), "XAUUSD": (2, 100), "BTCUSD": (2, 1), "MSFT": (2, 1), "BRAP4": (2, 1)}
STOCKS = {"MSFT": "USD", "BRAP4": "BRL"}
SWAP_TERMS = {
    "BTCUSD": {"swap_mode": "interest_current", "swap_triple_day": "friday"},
    "MSFT": {"swap_triple_day": "friday"},
}
FIGURES = 41


@pytest.fixture(scope="module")
def expected(reference_data):
    with (reference_data / "reports/expected.csv").open(encoding="utf-8") as file:
        return {row.pop("file"): row for row in csv.DictReader(file)}


@pytest.fixture(scope="module")
def reports(reference_data, expected):
    return {name: read(reference_data / "reports" / name) for name in expected}


def unambiguous_trades(report):
    """Exits whose entry is the only open one of that symbol, side and volume, whatever the profit says."""
    entries, held, trades = defaultdict(list), defaultdict(int), []
    for deal in report.deals.itertuples():
        long = (deal.type == "buy") == (deal.direction == "in")
        key = (deal.symbol, long, deal.volume)
        held[key] += 1 if deal.direction == "in" else -1
        if deal.direction == "in":
            entries[key].append(deal)
        elif not held[key]:
            entry, *rivals = entries.pop(key)
            if not rivals:
                trades.append((1 if long else -1, entry, deal))
    return trades


def terms_of(symbol):
    name = symbol[:6].split(".")[0]
    digits, size = CONTRACTS.get(name, (5, 100_000))
    base, quoted = (name, STOCKS[name]) if name in STOCKS else (name[:3], name[3:])
    mode = "exch_stocks" if name in STOCKS else "forex"
    terms = EURUSD.replace(
        digits=digits, contract_size=size, currency_base=base, currency_profit=quoted, calc_mode=mode
    )
    return terms.replace(**SWAP_TERMS.get(name, {}))


def test_every_figure_that_follows_from_the_deals_is_the_printed_one(reports, expected):
    for name, report in reports.items():
        result = reconcile(report)
        assert (name, result.mismatches, len(result.checked)) == (name, [], FIGURES)
        for figure, printed in expected[name].items():
            assert result.statistics[figure] == pytest.approx(float(printed), abs=0.005)


@pytest.mark.parametrize("column", ["profit", "swap", "commission", "volume", "price"])
def test_one_altered_deal_is_named(reports, column):
    for name, report in reports.items():
        deals = report.deals.copy()
        row = deals.index[deals["direction"] == "in" if column == "price" else deals["direction"] == "out"][5]
        deals.loc[row, column] += round(deals["price"][row] / 500, 2) + 0.01 if column == "price" else 0.01
        mismatches = reconcile(dataclasses.replace(report, deals=deals)).mismatches
        number = deals["deal"][row]
        assert number == mismatches[0].deal or f"deal {number} " in mismatches[0].message, name


def test_the_replica_gives_the_profit_of_every_unambiguous_trade(reports):
    count = 0
    for name, report in reports.items():
        specifications = {symbol: terms_of(symbol) for symbol in report.deals["symbol"].unique()}
        for side, entry, close in unambiguous_trades(report):
            terms = specifications[close.symbol]
            if report.currency not in (terms.currency_base, terms.currency_profit):
                continue
            rate = 1.0 if report.currency == terms.currency_profit else 1 / close.price
            points = [float(side * round(deal.price / terms.point)) for deal in (entry, close)]
            cents_per_point = 100 * close.volume * terms.contract_size * terms.point
            cents = money.profit_cents(*points, cents_per_point, rate, terms.calc_mode == "forex")
            assert (name, close.deal, cents) == (name, close.deal, round(100 * close.profit))
            count += 1
    print(f"{count} profits reproduced")
    assert count > 4000


def near_holidays(days, us_stock):
    """A holiday's swap is booked at the rollover after the next trading day, which can be five days on."""
    rules = (holiday.GoodFriday, holiday.Holiday("", month=12, day=25), holiday.Holiday("", month=1, day=1))
    if us_stock:
        rules += (
            holiday.USMartinLutherKingJr,
            holiday.USPresidentsDay,
            holiday.USMemorialDay,
            holiday.USLaborDay,
        )
        rules += (
            holiday.USThanksgivingDay,
            holiday.Holiday("", month=7, day=4),
            holiday.Holiday("", month=6, day=19),
        )
    dates = [rule.dates(days[0], days[-1]) + pd.Timedelta(days=after) for rule in rules for after in range(6)]
    return days.isin(np.concatenate(dates))


def overnight_trades(report):
    """By symbol and side: the exit, and the nights and price at each rollover that it was held through.

    A report has no prices between its deals, so those are interpolated; only a swap in percent reads them.
    """
    groups = defaultdict(list)
    terms = terms_of(report.symbol)
    days = pd.date_range(report.start, report.end, freq="D" if report.symbol == "BTCUSD" else "B", unit="s")
    nights, holidays = (
        money.rollover_nights(days.asi8, terms.swap_triple_day),
        near_holidays(days, "MSFT" in report.symbol),
    )
    for side, entry, close in unambiguous_trades(report):
        span = slice(*days.searchsorted([entry.time, close.time], side="right"))
        if (
            terms_of(close.symbol).currency_profit == report.currency
            and nights[span].any()
            and not holidays[span].any()
        ):
            ends = [entry.time.timestamp(), close.time.timestamp()], [entry.price, close.price]
            groups[close.symbol, side].append((close, nights[span], np.interp(days.asi8[span], *ends)))
    return groups


def swap_errors_cents(terms, trades):
    """Against the printed swaps, at the one rate that suits them best: reports do not print their rates."""

    def unrounded(close, nights, prices):
        both = np.column_stack([prices, prices])
        return close.volume * nights * money.swap_cents_per_lot(unit_terms, both, np.ones_like(both))[:, 0]

    unit_terms = terms.replace(swap_long=1.0)
    units = [unrounded(*trade) for trade in trades]
    printed = np.array([round(100 * close.swap) for close, _, _ in trades])
    mean = printed.sum() / sum(charges.sum() for charges in units)
    rates = {float(f"{mean * (1 + step / 50):.{digits}g}") for digits in (1, 2) for step in range(-3, 4)}
    rates |= {float(f"{mean * (1 + step / 1e4):.{digits}g}") for digits in (3, 4, 5) for step in range(-3, 4)}
    errors = (
        [sum(map(money.whole_cents, rate * charges)) for charges in units] - printed for rate in sorted(rates)
    )
    return min(errors, key=lambda error: (np.count_nonzero(error), abs(error).sum())), printed


def test_the_replica_gives_the_swaps_of_symbols_quoted_in_the_deposit_currency(reports):
    in_points, in_percent = [], []
    for report in reports.values():
        for (symbol, _), trades in overnight_trades(report).items():
            terms = terms_of(symbol)
            errors, printed = swap_errors_cents(terms, trades)
            if terms.swap_mode == "points":
                in_points += list(errors)
            else:
                in_percent += list(errors)
                # These follow the price at midnight, which no report prints, so they cannot be had to the cent.
                assert (abs(errors) <= 1 + 0.01 * abs(printed)).all()
    for kind, errors in (("points", in_points), ("percent", in_percent)):
        print(f"{errors.count(0)} of {len(errors)} swaps in {kind} reproduced")
    assert in_points.count(0) >= 0.99 * len(in_points) > 1000
