"""Tester reports and EA logs made from a backtest, laid out as the terminal and the EA lay them out."""

import html
from datetime import timedelta

import openpyxl
import pandas as pd

from offline.tester.statistics import summarise

SUMMARY = """\
{net_profit}|{balance_drawdown_absolute}|13.00
{gross_profit}|{balance_drawdown_maximal} ({balance_drawdown_maximal_percent}%)|50.00 (0.50%)
{gross_loss}|{balance_drawdown_relative_percent}% ({balance_drawdown_relative})|0.50% (50.00)
{profit_factor}|{expected_payoff}|171.56%
{recovery_factor}|-5.00|{z_score} ({z_score_percent}%)
{ahpr} (0.01%)|{lr_correlation}|0
{ghpr} (0.01%)|{lr_standard_error}
{trades}|{short_trades} ({short_trades_won_percent}%)|{long_trades} ({long_trades_won_percent}%)
{deals}|{profit_trades} ({profit_trades_percent}%)|{loss_trades} ({loss_trades_percent}%)
{largest_profit_trade}|{largest_loss_trade}
{average_profit_trade}|{average_loss_trade}
{maximum_consecutive_wins} ({maximum_consecutive_wins_money})|{maximum_consecutive_losses} \
({maximum_consecutive_losses_money})
{maximal_consecutive_profit} ({maximal_consecutive_profit_count})|{maximal_consecutive_loss} \
({maximal_consecutive_loss_count})
{average_consecutive_wins}|{average_consecutive_losses}
0.86|0.76|0.6647
0:38:59|5:29:00|5:11:16"""
LOG_HEADER = (
    "event,bar_time,time,model,long_units,short_units,score,lot,position,type,direction,volume,price,"
    "requested_price,spread_points,commission,swap,profit,balance,equity,comment"
)
TIME = "%Y.%m.%d %H:%M:%S"


def money(value):
    return str(value) if isinstance(value, int) else f"{value:,.2f}".replace(",", " ")


def report_rows(deals, market, deposit=10_000.0, label="Label:", inputs=(), currency="USD"):
    """Every label is the same word, so nothing can be found by its label."""
    deals = deals.assign(symbol=deals.get("symbol", market.symbol))
    deals["balance"] = (deposit + deals[["commission", "swap", "profit"]].sum(axis=1).cumsum()).round(2)
    figures = summarise(deals, deposit)
    figures["recovery_factor"] = figures["net_profit"] / 50
    summary = SUMMARY.format(**{name: money(value) for name, value in figures.items()})
    start, end = market.time(0), market.time(-1) + timedelta(1)
    settings = [
        "goexplore",
        market.markets[0].symbol,
        f"{market.timeframe} ({start:%Y.%m.%d} - {end:%Y.%m.%d})",
        "=",
        *inputs,
    ]
    settings += ["A Broker", currency, money(float(deposit)), "1:100"]
    rows = [[label], ["Broker-Demo (Build 5000)"], *([label, value] for value in settings), [label, "100%"]]
    rows += [[cell for value in line.split("|") for cell in (label, value)] for line in summary.splitlines()]
    orders, table = (
        [],
        [[f"{start:{TIME}}", "1", "", "balance", *[""] * 4, "0.00", "0.00", *[money(deposit)] * 2, ""]],
    )
    for number, deal in enumerate(deals.itertuples(), 2):
        time, volume, price = f"{deal.time:{TIME}}", f"{deal.volume:g}", f"{deal.price:.5f}"
        trade = [deal.symbol, deal.type, deal.direction, volume, price, str(number)]
        if deal.direction:
            orders.append(
                [time, str(number), *trade[:2], f"{volume} / {volume}", price, "", "", time, "filled", ""]
            )
        else:
            trade = ["", deal.type, "", "", "", ""]
        amounts = [money(float(amount)) for amount in (deal.commission, deal.swap, deal.profit, deal.balance)]
        table.append([time, str(number), *trade, *amounts, deal.comment])
    totals = [money(float(deals[name].sum())) for name in ("commission", "swap", "profit")]
    return [
        *rows,
        [label],
        [label] * 11,
        *orders,
        [label],
        [label] * 13,
        *table,
        ["", *totals, table[-1][-2], ""],
    ]


def write_report(path, rows, encoding="utf-16"):
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            # Plain numbers are stored as numbers, and a merged cell leaves a gap after it.
            cells = [_stored(cell) for cell in row]
            book.active.append([*cells[:5], None, *cells[5:]])
        book.save(path)
    else:
        body = "".join(
            f"<tr>{''.join(f'<td>{html.escape(cell)}</td>' for cell in row)}</tr>\r\n" for row in rows
        )
        path.write_bytes(f"<html><body><table>{body}</table></body></html>".encode(encoding))
    return path


def _stored(cell):
    try:
        return float(cell.replace(" ", ""))
    except ValueError:
        return None if cell in ("", "=") else cell


def log_rows(result, model, lot=0.01):
    """The EA has ended before the tester closes what is left."""
    deals = result.deals[result.deals["comment"] != "end of test"]
    deals = deals.assign(event="deal", bar_time=deals["time"], requested_price=deals["price"])
    decisions = result.decisions.assign(event="decision", bar_time=result.decisions["time"], lot=lot)
    decisions.loc[0, "balance"] = result.deposit
    rows = pd.concat([decisions, deals]).sort_values("time", kind="stable", ignore_index=True)
    return rows.assign(model=model.manifest.graph_hash[:12]).reindex(columns=LOG_HEADER.split(","))


def write_log(path, rows):
    rows.to_csv(path, index=False, date_format=TIME, lineterminator="\r\n")
    return path
