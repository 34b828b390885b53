"""Recent ticks from a running terminal, a day at a time."""

from dataclasses import replace

from bridge.sources.connection import Terminal
from bridge.sources.ticks import Collector, Ticks
from offline.core.errors import UserError
from offline.core.progress import Progress
from offline.core.timeframe import DAY

NOTHING_THERE = (1, -4)
MOST_FAILED_DAYS = 3
"""Each may have cost a long wait for a download that does not come."""


def recent_ticks(terminal: Terminal, symbol: str, last_seconds: int, days: int, progress: Progress) -> Ticks:
    """The day that holds `last_seconds`, on the server's clock, and so many `days` before it."""
    collector, failed_days = Collector(), 0
    quote_changes, stage = terminal.constant("COPY_TICKS_INFO"), f"Reading the ticks of {symbol}"
    for days_back in range(min(days, last_seconds // DAY) + 1):
        progress(stage, days_back, days + 1)
        start = (last_seconds // DAY - days_back) * DAY
        piece = terminal.ask("copy_ticks_range", symbol, start, start + DAY, quote_changes)
        if piece is not None and len(piece):
            piece = piece[(piece["time"] >= start) & (piece["time"] < start + DAY)]
            collector.add(piece["time"], piece["bid"], piece["ask"])
        failed_days += piece is None and terminal.last_error[0] not in NOTHING_THERE
        if failed_days == MOST_FAILED_DAYS:
            break
    progress(stage, 1, 1)
    if not collector.count + collector.unusable:
        code, text = terminal.last_error
        cause = f" (error {code}, {text})" if failed_days else ""
        raise UserError(f"The terminal gave no ticks of the last {days} days{cause}.")
    server = terminal.require("account_info").server
    return replace(collector.ticks(), server=server, on_server_clock=True)
