"""Running a command as a user would, and measuring it."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from offline.judge.ledger import FOLDER_VARIABLE

PROGRAM = "from bridge.cli.main import program; program()"


class Measured(NamedTuple):
    seconds: float
    peak_megabytes: float
    """Of the process and its workers together, sampled every 20 ms."""
    out: str

    @property
    def json(self) -> dict[str, Any]:
        return json.loads(self.out)


def python(
    code: str,
    *arguments: object,
    folder: Path | str,
    env: dict[str, str] | None = None,
    may_fail: bool = False,
) -> Measured:
    """It gets a ledger of its own, so that no run counts against another, or against the user's."""
    command = [sys.executable, "-c", code, *map(str, arguments)]
    with (
        tempfile.TemporaryFile("w+", encoding="utf-8") as out,
        tempfile.TemporaryFile("w+", encoding="utf-8") as err,
        tempfile.TemporaryDirectory() as ledger,
    ):
        env = (env or dict(os.environ)) | {FOLDER_VARIABLE: ledger}
        began, peak = time.perf_counter(), 0
        process = psutil.Popen(command, cwd=folder, env=env, stdout=out, stderr=err)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(
                    peak, sum(each.memory_info().rss for each in (process, *process.children(recursive=True)))
                )
            time.sleep(0.02)
        seconds = time.perf_counter() - began
        out.seek(0)
        err.seek(0)
        if process.returncode and not may_fail:
            raise subprocess.SubprocessError(f"{arguments} failed: {err.read()}")
        return Measured(seconds, peak / 1e6, out.read())


def goexplore(*arguments: object, folder: Path | str, **options: Any) -> Measured:
    return python(PROGRAM, *arguments, folder=folder, **options)
