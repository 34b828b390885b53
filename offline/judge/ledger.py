"""The user's ledger of trials: every run that has been judged, so that a lucky one among many is not an edge."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import platformdirs

from offline.core import atomic
from offline.core.errors import UserError
from offline.judge import first_ledger
from offline.judge.trials import Trial

LEDGER_FILE = "ledger.jsonl"
FOLDER_VARIABLE = "GOEXPLORE_LEDGER"
MODELS = Path("models")


def users_folder() -> Path:
    return Path(os.environ.get(FOLDER_VARIABLE) or platformdirs.user_data_dir("goexplore", appauthor=False))


def enter(folder: Path | None, trials: Sequence[Trial], beside: Iterable[Path] = ()) -> tuple[Trial, ...]:
    """Record `trials` in `folder`'s ledger, or the user's. Gives the first of them, then all others on its dates.

    Ledgers of format 1 lay among the models. Those in the folders `beside` are taken in.
    """
    places = [*beside, folder] if folder else [*beside, MODELS, users_folder()]
    path = (folder or users_folder()) / LEDGER_FILE
    with atomic.locked(path):
        known = _read(path)
        inherited = [trial for place in places for trial in first_ledger.trials_in(place, known)]
        new = {trial.key: trial for trial in (*inherited, *trials) if trial.traded and trial.key not in known}
        known |= new
        if new:
            with atomic.replacing_file(path) as draft:
                draft.write_text("".join(f"{trial.model_dump_json()}\n" for trial in known.values()), "utf-8")
    if not trials:
        return ()
    own = trials[0]
    return own, *(other for other in known.values() if other.key != own.key and own.shares_dates_with(other))


def require_usable(folder: Path | None, beside: Iterable[Path] = ()) -> None:
    """Find a damaged or locked ledger before the work, not after it."""
    enter(folder, (), beside)


def _read(path: Path) -> dict[str, Trial]:
    try:
        lines = path.read_bytes().splitlines() if path.exists() else []
        return {trial.key: trial for trial in map(Trial.model_validate_json, filter(bytes.strip, lines))}
    except ValueError as error:
        raise UserError(first_ledger.DAMAGED.format(path)) from error
