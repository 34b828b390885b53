"""goexplore doctor"""

from pathlib import Path
from typing import Annotated

from bridge.cli.help import option
from bridge.cli.output import Json, emit
from bridge.deploy.libraries import examine_libraries


def doctor(
    terminal: Annotated[
        Path | None,
        option("The data folder of one terminal to check", "all that are found", metavar="DATA_FOLDER"),
    ] = None,
    as_json: Json = False,
) -> int:
    checks = list(examine_libraries())
    if not any(check.status == "problem" for check in checks):  # the rest needs them
        from bridge.cli.options import STORE
        from bridge.cli.summary import MODELS
        from bridge.deploy.doctor import examine
        from bridge.deploy.installation import Installation

        checks += examine(STORE, MODELS, Installation.at(terminal) if terminal else None)
    problems = sum(check.status == "problem" for check in checks)
    lines = []
    for check in checks:
        lines.append(f"{check.status:<9}{check.name:<15}{check.found}")
        lines += [f"{'':<24}{check.remedy}"] if check.remedy else []
    lines.append(f"Problems to fix: {problems}." if problems else "Nothing is broken.")
    emit(as_json, {"problems": problems, "checks": [vars(check) for check in checks]}, lines)
    return 1 if problems else 0
