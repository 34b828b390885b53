"""A read-only connection to the terminal, through the MetaTrader5 package."""

import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from offline.core.errors import UserError

READING_CALLS = (
    "terminal_info",
    "account_info",
    "symbol_info",
    "symbols_get",
    "symbol_select",
    "copy_rates_from",
    "copy_ticks_range",
    "history_deals_get",
    "order_calc_margin",
    "order_calc_profit",
)
EXPORT_INSTEAD = (
    "Or export a file: in the terminal choose View > Symbols > Bars, request the period, press Export Bars, "
    "and run: goexplore sync --file FILE"
)
RESTART = "Restart the terminal, close any dialog in it, and run it as the same Windows user as this command."
# The package ignores its `timeout` while a terminal starts, and its "60 sec" have been timed at 100.
WAITING = "Waiting for the terminal to answer. If it has to be started, that can take two minutes."
NO_ANSWER = (
    "The terminal started, but did not answer. Look for its window, let any update finish, close any dialog and log "
    "in; then run this again. The terminal and this command must run as the same Windows user, both or neither as "
    "administrator."
)
FIRST_LINK_ERROR, START_FAILED = -10000, -10003
ERRORS = {
    1: "The terminal gave no answer and no reason. Try again.",
    -1: "The terminal failed. Its Journal tab may say why; restart it and try again.",
    -2: "The terminal refused the request. Raise Tools > Options > Charts > Max bars in chart, and restart it.",
    -3: "The terminal is out of memory. Close some charts, or give a later --from.",
    -4: "The terminal has no such symbol or history. Open the symbol's chart and try again.",
    -5: "The terminal and the package do not match. Update the terminal, and run: pip install -U MetaTrader5",
    -6: "The terminal is not logged in. Log in under File > Login to Trade Account, and save the password.",
    -7: "This terminal does not support the request. Update it.",
    -8: "Algorithmic trading is off. Allow it under Tools > Options > Expert Advisors.",
    -10000: f"The link to the terminal failed. {RESTART}",
    -10001: f"A request could not be sent to the terminal. {RESTART}",
    -10002: f"The terminal's answer was lost. {RESTART}",
    -10003: "No 64-bit MetaTrader 5 terminal could be started. Start it, or name its terminal64.exe with --terminal.",
    -10004: f"The link to the terminal is closed. {RESTART}",
    -10005: f"The terminal did not answer in time. {RESTART}",
}


def _explained(action: str, error: tuple[int, str]) -> str:
    code, text = error
    # One code stands both for a terminal that is not there and for one that is silent.
    silent = code == START_FAILED and "answer" in text
    return f"Cannot {action} (error {code}, {text}). {NO_ANSWER if silent else ERRORS.get(code, RESTART)}"


class Terminal:
    """Offers `READING_CALLS` alone, so nothing that holds it can send an order."""

    def __init__(self, package: Any) -> None:
        self._package = package
        self.last_error = (1, "Success")

    def ask(self, call: str, *arguments: Any) -> Any:
        """The call's result, or None if the terminal has none. A broken link raises `UserError`."""
        if call not in READING_CALLS:
            raise ValueError(f"{call} is not a reading call")
        result = getattr(self._package, call)(*arguments)
        if result is None or result is False:
            self.last_error = self._package.last_error()
            if self.last_error[0] <= FIRST_LINK_ERROR:
                raise self.failure("reach the terminal")
            return None
        return result

    def require(self, call: str, *arguments: Any) -> Any:
        if (result := self.ask(call, *arguments)) is None:
            raise self.failure(f"read {call} from the terminal")
        return result

    def failure(self, action: str) -> UserError:
        return UserError(_explained(action, self.last_error))

    def constant(self, name: str) -> int:
        return getattr(self._package, name)

    def info(self) -> Any:
        """The package's `terminal_info()`: path, data_path, commondata_path, build, maxbars, connected..."""
        return self.require("terminal_info")


@contextmanager
def connect(program: Path | None = None, portable: bool = False) -> Iterator[Terminal]:
    """Attach to the terminal `program`, or to the one that the package finds, with its saved login.

    A closed terminal is started, and a `portable` one would otherwise start without its accounts and its history.
    """
    try:
        package = importlib.import_module("MetaTrader5")
    except ImportError as error:
        cause = (
            f"The MetaTrader5 package cannot be loaded ({error}). Run: pip install MetaTrader5."
            if sys.platform == "win32"
            else "A terminal can only be reached on Windows, through the MetaTrader5 package."
        )
        raise UserError(f"{cause} {EXPORT_INSTEAD}") from error
    print(WAITING, file=sys.stderr, flush=True)
    try:
        if not (package.initialize(str(program), portable=portable) if program else package.initialize()):
            raise UserError(f"{_explained('connect to the terminal', package.last_error())} {EXPORT_INSTEAD}")
        yield Terminal(package)
    finally:
        package.shutdown()
