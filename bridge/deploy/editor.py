"""Compiling with MetaEditor, whose exit code is 1 on success for some users and 0 on failure for others."""

import re
from pathlib import Path

from bridge.deploy.installation import EDITOR, Installation, read_text, run_program, under_wine
from offline.core.errors import UserError

LIMIT_SECONDS = 300
RESULT = re.compile(r"result:? +(\d+) errors?, +\d+ warnings?", re.IGNORECASE)
ERROR = re.compile(r"([^\\/\r\n]*: error \d+:[^\r\n]*)")
ERRORS_SHOWN = 10


def compile_source(installation: Installation, source: Path) -> bool:
    """False where there is no MetaEditor that this system can run. Success is a clean log and a new .ex5."""
    editor = installation.program(EDITOR)
    if editor is None:
        return False
    program, log = source.with_suffix(".ex5"), source.with_suffix(".log")
    for stale in (program, log):
        stale.unlink(missing_ok=True)
    switches: dict[str, Path | None] = {"compile": source, "include": installation.data / "MQL5", "log": log}
    try:
        run_program(editor, switches | ({"portable": None} if installation.portable else {}), LIMIT_SECONDS)
    except OSError:
        return False
    text = read_text(log) if log.is_file() else ""
    if not text.strip() and under_wine():  # where it often starts and does nothing
        program.unlink(missing_ok=True)
        return False
    result = RESULT.search(text)
    if result and int(result[1]) == 0 and program.is_file():
        return True
    if result is None:
        cause = "it logged no result."
    elif int(result[1]):
        cause = "\n  ".join([f"{result[1]} errors.", *ERROR.findall(text)[:ERRORS_SHOWN]])
    else:
        cause = f"it reported no errors, but wrote no {program.name}."
    raise UserError(
        f"MetaEditor did not compile {source.name}: {cause}\nUpdate the terminal and close MetaEditor, then try "
        "again; or deploy with --out and compile by hand (F7)."
    )
