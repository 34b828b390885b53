"""Running the tester in a terminal that has an update pending.

Such a terminal hands its command line to an updater and exits at once. The updated terminal then runs the test, or
never comes back.
"""

import re
import time
from pathlib import Path

import psutil

from bridge.deploy.installation import Installation, run_program
from offline.core.errors import UserError

HANDED_OVER = re.compile(r"LiveUpdate\s+start\b")
MOST_STARTS = 3
RETURN_SECONDS = 20.0  # the longest pause between one process of an update and the next
POLL_SECONDS = 0.5


def run_test(installation: Installation, terminal: Path, ini: Path, report: Path, limit_seconds: int) -> None:
    """Returns when the terminal has ended, with or without a report."""
    switches: dict[str, Path | None] = {"config": ini} | ({"portable": None} if installation.portable else {})
    for _ in range(MOST_STARTS):
        sizes = _journal_sizes(installation)
        run_program(terminal, switches, limit_seconds)
        if not _handed_over(installation, sizes):
            return
        _wait_for_successors(ini, report, limit_seconds)
        if report.is_file():
            return
    raise UserError(
        f"The EA is deployed, but the terminal began to update itself {MOST_STARTS} times and ran no test. Start it "
        "by hand, let it finish the update, close it, and try again."
    )


def _journal_sizes(installation: Installation) -> dict[Path, int]:
    return {journal: journal.stat().st_size for journal in installation.data.glob("[Ll]ogs/*.log")}


def _handed_over(installation: Installation, sizes_before: dict[Path, int]) -> bool:
    for journal, size in _journal_sizes(installation).items():
        if size > (start := sizes_before.get(journal, 0)):
            new_lines = journal.read_bytes()[start:].decode("utf-16-le", "replace")
            if HANDED_OVER.search(new_lines):
                return True
    return False


def _wait_for_successors(ini: Path, report: Path, limit_seconds: int) -> None:
    began = last_seen = time.monotonic()
    while True:
        reported = report.is_file()
        time.sleep(POLL_SECONDS)
        now = time.monotonic()
        if _is_running(ini):
            last_seen = now
        elif reported or now - last_seen > RETURN_SECONDS:
            return
        if now - began > limit_seconds:
            raise UserError(
                f"The EA is deployed, but the terminal, which was updating itself, had not finished after "
                f"{limit_seconds} s. Answer any question that it asks, close it, and try again."
            )


def _is_running(ini: Path) -> bool:
    """The updater and the updated terminal both have this run's settings on their command lines."""
    name = str(ini).casefold()
    commands = (process.info["cmdline"] or () for process in psutil.process_iter(["cmdline"]))
    return any(name in " ".join(command).casefold() for command in commands)
