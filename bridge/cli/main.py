"""The `goexplore` program. Only the command that is asked for gets imported, so help is instant."""

import atexit
import gc
import importlib
import json
import os
import sys
from contextlib import suppress

import typer

from bridge.cli.help import GroupedHelp
from bridge.deploy.libraries import load_failure

COMMANDS = {
    "demo": "See it work, on real bars and on made-up ones with a hidden setup.",
    "sync": "Copy history from the terminal, or from a file, into the store.",
    "train": "Train a policy, test it on held-out bars and give a verdict.",
    "explain": "Say what a model does, and why it held what it did at a time.",
    "explore": "Run the article's search of paths: the best profit in hindsight.",
    "backtest": "Run a model over history in the replica.",
    "validate": "Walk forward through history, then refit on all of it.",
    "runs": "List the runs, or set some side by side.",
    "deploy": "Install a model as an Expert Advisor.",
    "reconcile": "Check a tester report or the EA's log against the replica.",
    "check": "Say whether a model still behaves as it was tested.",
    "refresh": "Sync, validate a model again, and deploy it if it still has an edge.",
    "functions": "List the functions that an expression can name.",
    "doctor": "Say what is installed and reachable, and what to fix.",
}
EXPECTED_FAILURE, INTERRUPTED = 2, 130
INTERRUPTION = "Interrupted. Earlier history and models are whole; run the command again to finish."


def _unloaded() -> None:
    """Holds a command's place in the help."""


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    if arguments == ["--version"]:
        from importlib.metadata import version

        print(f"goexplore {version('mt5-goexplore')}")
        return 0
    try:
        code = _app(arguments)(arguments or ["--help"], prog_name="goexplore", standalone_mode=False) or 0
        if code != INTERRUPTED:
            return code
        message = INTERRUPTION
    except KeyboardInterrupt:  # while the command was being imported
        code, message = INTERRUPTED, INTERRUPTION
    except Exception as error:
        code, message = EXPECTED_FAILURE, _explained(error)
        if not message:
            raise
    print(f"Error: {message}", file=sys.stderr)
    if "--json" in arguments:
        print(json.dumps({"error": message}))
    return code


def _app(arguments: list[str]) -> typer.Typer:
    app = typer.Typer(
        help="From MetaTrader 5 history to an Expert Advisor: sync, train, deploy.",
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    for name, summary in COMMANDS.items():
        asked = arguments[:1] == [name]
        run = getattr(importlib.import_module(f"bridge.cli.{name}"), name) if asked else _unloaded
        app.command(name, cls=GroupedHelp, help=summary, short_help=summary)(run)
    return app


def _explained(error: Exception) -> str:
    """The message for a failure that the user can mend. A fault of ours has none."""
    if isinstance(error, MemoryError):
        return "There is not enough memory. Narrow the dates, or give a longer --timeframe."
    if isinstance(error, typer.TyperException):
        return f"{error.format_message()} See --help."
    if message := load_failure(error):
        return message
    if isinstance(error, OSError):
        advice = "Check the path, its permissions and the free space."
        if isinstance(error, PermissionError):
            advice = "Close any program that has it open, and check that you may read and write there."
        return (
            f"Cannot use {error.filename or 'a file'}: {(error.strerror or str(error)).rstrip('.')}. {advice}"
        )
    from offline.core.errors import UserError  # importing `offline` loads numpy, which help must not wait for

    return str(error) if isinstance(error, UserError) else ""


def program() -> None:
    """`main` as a process. The libraries make millions of objects that never need collecting."""
    gc.set_threshold(1_000_000)
    codes: list[int] = []
    atexit.register(_leave, codes)  # before the libraries' own handlers, and so it runs after them
    codes.append(main())
    sys.exit(codes[0])


def _leave(codes: list[int]) -> None:
    """Without taking the libraries apart, which costs a fifth of a second. After a fault, Python ends as usual."""
    with suppress(OSError, ValueError, AttributeError):  # an output that is closed, or absent
        sys.stdout.flush()
        sys.stderr.flush()
        if codes:
            os._exit(codes[0])
