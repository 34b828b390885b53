"""Which deal is at fault when a report does not add up: against the balance, the totals and the orders."""

import numpy as np
import pandas as pd

from bridge.reconcile.mismatch import Mismatch
from bridge.reconcile.profits import check_profits
from bridge.reconcile.report import MONEY_COLUMNS, Report

FEWEST_ORDERS_FOR_A_RULE = 30


def check_books(report: Report) -> tuple[list[Mismatch], list[str]]:
    """The mismatches, each deal named once, and notes on what could be checked only roughly."""
    trades = report.deals[report.deals["type"].isin(("buy", "sell"))]
    order_mismatches, trades = _check_orders(trades, report.orders)
    mismatches = [*_check_balances(report), *order_mismatches]
    named = {mismatch.deal for mismatch in mismatches}
    of_profits, converted = check_profits(trades, report.currency, 10.0**-report.money_digits)
    of_profits = _check_order_prices(trades[trades["symbol"].isin(converted)]) + of_profits
    mismatches += [mismatch for mismatch in of_profits if mismatch.deal not in named]
    notes = []
    if converted:
        notes.append(
            f"No one contract size gives the profits on {', '.join(converted)}, as when they are converted at "
            "rates that the report lacks. They are checked against their prices only roughly, if at all."
        )
    return mismatches + _check_totals(report), notes


def _excess(report: Report) -> dict[str, float]:
    """How far each column is above the total printed under it."""
    sums = report.deals[list(MONEY_COLUMNS)].sum().to_dict()
    sums["balance"] = report.deals["balance"].iloc[-1] if len(report.deals) else report.deposit
    excess = {name: round(sums[name] - total, report.money_digits) for name, total in report.totals.items()}
    # The profit total leaves out the deposit; whether it leaves out later transfers too is not known.
    transfers = report.deals["profit"][report.deals["type"] == "balance"].sum()
    if excess.get("profit") == round(transfers, report.money_digits):
        excess["profit"] = 0
    return {name: amount for name, amount in excess.items() if amount}


def _check_totals(report: Report) -> list[Mismatch]:
    mismatches = []
    for name, excess in _excess(report).items():
        total, expected = report.totals[name], round(report.totals[name] + excess, report.money_digits)
        message = f"The {name} under the deals is {total}, but the deals give {expected}."
        mismatches.append(Mismatch(f"total_{name}", message, total, expected))
    return mismatches


def _check_balances(report: Report) -> list[Mismatch]:
    deals, digits = report.deals, report.money_digits
    results = deals[list(MONEY_COLUMNS)].sum(axis=1).where(deals["type"] != "credit", 0).to_numpy(float)
    gaps = (results - np.diff(deals["balance"].to_numpy(float), prepend=report.deposit)).round(digits)
    columns = {excess: name for name, excess in _excess(report).items()}
    mismatches = []
    for row in np.flatnonzero(gaps):
        deal, gap = deals.iloc[row], float(gaps[row])
        if not gap:
            continue
        # A changed balance breaks two rows in opposite ways; any other change shows in its column's total.
        if row + 1 < len(gaps) and gaps[row + 1] == -gap:
            gaps[row + 1], column = 0, "balance"
        else:
            column = "balance" if columns.get(-gap) == "balance" else columns.get(gap, "result")
        found = round(float(results[row] if column == "result" else deal[column]), digits)
        expected = round(found + gap if column == "balance" else found - gap, digits)
        message = (
            f"Deal {deal['deal']} ({deal['time']}): its {column} is {found}, but the books give {expected}."
        )
        mismatches.append(Mismatch(column, message, found, expected, int(deal["deal"])))
    return mismatches


def _check_orders(trades: pd.DataFrame, orders: pd.DataFrame) -> tuple[list[Mismatch], pd.DataFrame]:
    """Also the trades with their orders' volumes, so that one wrong volume does not upset every later pair."""
    known = orders.reindex(trades["order"]).set_axis(trades.index)
    dealt = trades.groupby("order")["volume"].transform("sum")
    # A close-by order makes two deals, each of its whole volume.
    wrong = ((dealt - known["volume"]).abs() > 1e-8) & (trades["direction"] != "out by")
    mismatches = [
        Mismatch(
            "volume",
            f"Deal {deal} ({time}): its volume is {found:g}, but its order filled {expected:g}.",
            found,
            expected,
            deal,
        )
        for deal, time, found, expected in zip(
            trades["deal"][wrong], trades["time"][wrong], dealt[wrong], known["volume"][wrong], strict=True
        )
    ]
    # Stops and pending orders print their level, which need not be the fill.
    at_market = known["type"].isin(("buy", "sell")) & ~trades["comment"].str.match("sl|tp|so").astype(bool)
    return mismatches, trades.assign(
        volume=known["volume"].where(wrong & (dealt == trades["volume"]), trades["volume"]),
        order_price=known["price"].where(at_market & (known["price"] > 0)),
    )


def _check_order_prices(trades: pd.DataFrame) -> list[Mismatch]:
    """A test without execution delay fills every market order at its price. One exception is no slippage."""
    priced = trades.dropna(subset="order_price")
    odd = priced[priced["price"] != priced["order_price"]]
    if len(odd) != 1 or len(priced) < FEWEST_ORDERS_FOR_A_RULE:
        return []
    deal = odd.iloc[0]
    message = (
        f"Deal {deal['deal']} ({deal['time']}): its price is {deal['price']}, but its order's is "
        f"{deal['order_price']}, and every other market order filled at its price."
    )
    return [Mismatch("price", message, float(deal["price"]), float(deal["order_price"]), int(deal["deal"]))]
