"""A Strategy Tester report, found by its shape: labels are translated, but dates, numbers and deal types are not."""

import math
import re
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

import pandas as pd

from bridge.reconcile.cells import TIME_FORMAT, Row, decimals, number, read_rows, shown_name
from bridge.reconcile.summary import printed_figures, shows_trades
from offline.core.errors import UserError
from offline.tester.statistics import CLOSING_DIRECTIONS

TIME = re.compile(r"\d{4}\.\d\d\.\d\d \d\d:\d\d(:\d\d)?")
PERIOD = re.compile(r"(.+?) *\((\d{4}\.\d\d\.\d\d) - (\d{4}\.\d\d\.\d\d)\)")
LEVERAGE = re.compile(r"1 ?: ?(\d+)")
TIMEFRAMES = {"Daily": "D1", "Weekly": "W1", "Monthly": "MN1"}
MONEY_COLUMNS = ("commission", "swap", "profit")
TRADE_COLUMNS = ("symbol", "type", "direction", "volume", "price", "order")
DEAL_COLUMNS = ("time", "deal", *TRADE_COLUMNS, *MONEY_COLUMNS, "balance", "comment")
ORDER_NUMBER, ORDER_TYPE, ORDER_VOLUME, ORDER_PRICE = 1, 3, 4, 5
EMPTY_THOUGH_TRADED = "has an empty deals table, though its summary has trades"
REMEDY = (
    "Give the HTML or xlsx file that the Strategy Tester saves (Backtest tab, right click, Report), "
    "or the EA's log."
)


@dataclass(frozen=True)
class Report:
    symbol: str
    timeframe: str
    start: pd.Timestamp
    end: pd.Timestamp
    """The first day that was not tested."""
    inputs: dict[str, str]
    currency: str
    deposit: float
    leverage: int | None
    money_digits: int
    printed: dict[str, str]
    """The summary block as text, under the names of `statistics.summarise`."""
    summary_has_trades: bool
    deals: pd.DataFrame
    """`DEAL_COLUMNS`, without the deposit."""
    orders: pd.DataFrame
    """type, volume (as filled) and price (0 where none is printed), by order number."""
    totals: dict[str, float]
    """The row under the deals: `MONEY_COLUMNS` and balance."""


def read_report(path: Path) -> Report:
    rows = read_rows(path)
    filled = [[cell for cell in row if cell] for row in rows]
    dated = [bool(TIME.fullmatch(cells[0])) for cells in filled]
    head = list(takewhile(lambda cells: not TIME.fullmatch(cells[0]), filled))
    periods = [(at, match) for at, cells in enumerate(head) if (match := PERIOD.fullmatch(cells[-1]))]
    first = next((at for at, cells in enumerate(filled) if dated[at] and cells[2:3] == ["balance"]), None)
    if not periods:
        raise UserError(
            f"{shown_name(path)} is not a MetaTrader 5 tester report: it has no test period. {REMEDY}"
        )
    (at, period), *_ = periods
    leverages = [(row, match) for row, cells in enumerate(head) if (match := LEVERAGE.fullmatch(cells[-1]))]
    last_setting = leverages[-1][0] if leverages else at
    summary = head[last_setting + 1 :]
    if first is None:
        raise UserError(f"{shown_name(path)} {_why_no_deals(filled, summary)}")
    stop = next((at for at in range(first, len(rows)) if not dated[at]), len(rows))
    try:
        table = _table(rows[first - 1], rows[first:stop])
        deals = _deals(table)
        currency = head[last_setting - 2][-1] if leverages else ""
        digits = max(decimals(row[-2]) for row in table)
        whole = (not digits or currency == "JPY") and not (deals["balance"] % 1).any()
        return Report(
            symbol=head[at - 1][-1],
            timeframe=TIMEFRAMES.get(period[1], period[1]),
            start=pd.Timestamp(period[2]),
            end=pd.Timestamp(period[3]),
            inputs=dict(cells[-1].split("=", 1) for cells in head[at:last_setting] if "=" in cells[-1]),
            currency=currency,
            deposit=float(deals["balance"].iloc[0]),
            leverage=int(leverages[-1][1][1]) if leverages else None,
            money_digits=0 if whole else max(2, digits),
            printed=printed_figures(summary),
            summary_has_trades=shows_trades(summary),
            deals=deals.iloc[1:].reset_index(drop=True),
            orders=_orders(rows[len(head) - 1], [rows[row] for row in range(len(head), first) if dated[row]]),
            totals=_totals(filled[stop] if stop < len(rows) else []),
        )
    except (ValueError, OverflowError) as error:
        raise UserError(f"{shown_name(path)} is damaged: {error}. Save the report again.") from error


def _why_no_deals(rows: list[Row], summary: list[Row]) -> str:
    """The deals' headings are the only row of so many words."""
    headings = [
        at
        for at, cells in enumerate(rows)
        if len(cells) >= len(DEAL_COLUMNS) and not any(cell[0].isdigit() for cell in cells)
    ]
    if not headings:
        return f"has no table of deals, so it is cut short or is not from MetaTrader 5. {REMEDY}"
    if any(TIME.fullmatch(cells[0]) for cells in rows[headings[-1] :]):
        fault = "has a deals table that does not begin with the deposit"
    elif shows_trades(summary):
        fault = EMPTY_THOUGH_TRADED
    else:
        fault = "has an empty deals table, without even the deposit"
    return f"{fault}. Run the test again, and save the report once it has ended."


def _table(header: Row, rows: list[Row]) -> list[Row]:
    """The cells that stand under a heading; a workbook has merged cells between them."""
    columns = [column for column, heading in enumerate(header) if heading]
    return [[row[column] if column < len(row) else "" for column in columns] for row in rows]


def _deals(table: list[Row]) -> pd.DataFrame:
    if len(table[0]) < len(DEAL_COLUMNS):
        raise ValueError(f"its table of deals has {len(table[0])} columns, not {len(DEAL_COLUMNS)}")
    deals = pd.DataFrame([_deal(row) for row in table], columns=DEAL_COLUMNS)
    return deals.assign(time=pd.to_datetime(deals["time"], format=TIME_FORMAT))


def _deal(row: Row) -> tuple[object, ...]:
    time, deal, symbol, kind, direction, volume, price, order, *fees, swap, profit, balance, comment = row
    trades = kind in ("buy", "sell")
    if (trades and direction not in ("in", *CLOSING_DIRECTIONS)) or (not trades and direction and volume):
        raise ValueError(f"deal {deal} is a {kind!r} with direction {direction!r}, which no terminal prints")
    try:
        amounts = [number(text) for text in (volume, price, order, swap, profit, balance, *fees)]
        if not (balance and all(map(math.isfinite, amounts))):
            raise ValueError
    except ValueError:
        raise ValueError(f"deal {deal} lacks a number where one belongs") from None
    return (
        time if time.count(":") == 2 else f"{time}:00",
        int(number(deal)),
        symbol,
        kind,
        direction,
        *amounts[:3],
        sum(amounts[6:]),  # some builds add a Fee column to the commission
        *amounts[3:6],
        comment if trades else "",  # a transfer's comment can name an account
    )


def _orders(header: Row, rows: list[Row]) -> pd.DataFrame:
    orders = [
        (
            number(row[ORDER_NUMBER]),
            row[ORDER_TYPE],
            min(map(number, row[ORDER_VOLUME].split("/"))),  # asked for and filled, in either order
            number(row[ORDER_PRICE]) if row[ORDER_PRICE][:1].isdigit() else 0.0,
        )
        for row in _table(header, rows)
        if len(row) > ORDER_PRICE
    ]
    frame = pd.DataFrame(orders, columns=["order", "type", "volume", "price"])
    frame = frame.astype({"order": float, "volume": float, "price": float})
    return frame.drop_duplicates("order").set_index("order")


def _totals(cells: Row) -> dict[str, float]:
    try:
        *fees, swap, profit, balance = map(number, cells)
    except ValueError:
        return {}
    return {"commission": sum(fees), "swap": swap, "profit": profit, "balance": balance}
