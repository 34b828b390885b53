"""An episode drawn: a panel of bids and orders for each symbol, above the account's balance and equity."""

import html
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

ACCOUNT_COLOURS = {"balance": "#1f5fbf", "equity": "#d98a1f"}
ORDER_COLOURS = {"buy": "#178a4c", "sell": "#cc3333"}
PRICE_COLOUR = "#555555"
WIDTH_PIXELS, PANEL_PIXELS, DOTS_AN_INCH = 960, 240, 80


def _symbols(curve: pd.DataFrame) -> pd.Index:
    return curve.columns.drop(["time", *ACCOUNT_COLOURS])


def _by_type(orders: pd.DataFrame, symbol: str) -> Iterator[tuple[str, pd.DataFrame]]:
    for kind in ORDER_COLOURS:
        yield kind, orders[(orders["symbol"] == symbol) & (orders["type"] == kind)]


def picture(curve: pd.DataFrame, orders: pd.DataFrame) -> np.ndarray:
    """(height, width, 3) bytes. It needs no display, and leaves pyplot's state alone."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.dates import ConciseDateFormatter
    from matplotlib.figure import Figure

    symbols = _symbols(curve)
    inches = WIDTH_PIXELS / DOTS_AN_INCH, PANEL_PIXELS * (len(symbols) + 1) / DOTS_AN_INCH
    canvas = FigureCanvasAgg(Figure(inches, DOTS_AN_INCH, layout="constrained"))
    *panels, account = canvas.figure.subplots(len(symbols) + 1, sharex=True, squeeze=False)[:, 0]
    for symbol, panel in zip(symbols, panels, strict=True):
        panel.plot(curve["time"], curve[symbol], color=PRICE_COLOUR, linewidth=1)
        panel.set_ylabel(symbol, parse_math=False)
        for (kind, rows), marker in zip(_by_type(orders, symbol), "^v", strict=True):
            panel.plot(rows["time"], rows["price"], marker, color=ORDER_COLOURS[kind], label=kind)
    for name, colour in ACCOUNT_COLOURS.items():
        account.plot(curve["time"], curve[name], color=colour, label=name)
    account.xaxis.set_major_formatter(ConciseDateFormatter(account.xaxis.get_major_locator()))
    account.ticklabel_format(axis="y", useOffset=False)
    for panel in (panels[0], account):
        panel.legend(loc="upper left")
    canvas.draw()
    return np.array(canvas.buffer_rgba())[..., :3].copy()


def figure(curve: pd.DataFrame, orders: pd.DataFrame) -> Any:
    from plotly.subplots import make_subplots

    symbols = _symbols(curve)
    chart = make_subplots(len(symbols) + 1, shared_xaxes=True, vertical_spacing=0.03)
    for row, symbol in enumerate(symbols, 1):
        name, panel = html.escape(symbol), {"row": row, "col": 1}
        chart.add_scatter(
            x=curve["time"], y=curve[symbol], name=name, line_color=PRICE_COLOUR, showlegend=False, **panel
        )
        chart.update_yaxes(title_text=name, **panel)
        for (kind, rows), marker in zip(_by_type(orders, symbol), ("up", "down"), strict=True):
            chart.add_scatter(
                x=rows["time"],
                y=rows["price"],
                name=kind,
                mode="markers",
                marker={"symbol": f"triangle-{marker}", "color": ORDER_COLOURS[kind], "size": 9},
                customdata=rows[["direction", "volume", "profit", "comment"]],
                hovertemplate="%{x}<br>%{customdata[0]} %{customdata[1]} lots at %{y}<br>"
                "profit %{customdata[2]:.2f} %{customdata[3]}",
                legendgroup=kind,
                showlegend=row == 1,
                **panel,
            )
    for name, colour in ACCOUNT_COLOURS.items():
        chart.add_scatter(
            x=curve["time"], y=curve[name], name=name, line_color=colour, row=len(symbols) + 1, col=1
        )
    return chart.update_layout(template="plotly_white", height=PANEL_PIXELS * (len(symbols) + 2))
