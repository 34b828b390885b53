"""What Windows does to a program: a missing runtime, and a folder that refuses every file."""

import errno
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.markets import random_bars

NO_MODULE = "The specified module could not be found."
REFUSALS = {
    "numpy": f"""
try:
    raise ImportError("DLL load failed while importing _multiarray_umath: {NO_MODULE}")
except ImportError as error:
    raise ImportError("IMPORTANT: PLEASE READ THIS\\nYou can find advice online.") from error
""",
    "pydantic_core": f'raise ImportError("DLL load failed while importing _pydantic_core: {NO_MODULE}")',
    "torch": f"""raise OSError(22, '{NO_MODULE} Error loading "c10.dll" or one of its dependencies.')""",
    "xgboost": 'raise ValueError("XGBoost Library (xgboost.dll) could not be loaded.")',
}
TRAIN = ("train", "--data", "EURUSD_H1.csv")


@pytest.fixture
def broken(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random_bars(600).to_csv(TRAIN[2], index=False)

    def run(library):
        (tmp_path / f"{library}.py").write_text(REFUSALS[library], encoding="utf-8")

    return run


@pytest.mark.parametrize(
    ("library", "command", "code"),
    [
        ("numpy", ["doctor"], 1),
        ("numpy", ["sync"], 2),
        ("pydantic_core", ["deploy", "model"], 2),
        ("torch", TRAIN, 2),
    ],
)
def test_a_missing_runtime_is_one_message(broken, library, command, code):
    broken(library)
    program = "from bridge.cli.main import program; program()"
    done = subprocess.run(
        [sys.executable, "-c", program, *command, "--json"], capture_output=True, check=False
    )
    said = str(json.loads(done.stdout))
    assert (done.returncode, b"Traceback" in done.stderr) == (code, False)
    assert all(words in said for words in (library, NO_MODULE, "Visual C++"))


def test_an_extra_that_cannot_be_loaded_is_a_problem_and_is_not_called_absent(broken, goexplore, monkeypatch):
    broken("xgboost")
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.delitem(sys.modules, "xgboost", raising=False)
    assert "xgboost cannot be loaded" in goexplore(*TRAIN, "--learner", "meta").err
    outcome = goexplore("doctor")
    assert (outcome.code, "Visual C++" in outcome.out) == (1, True)


def test_a_users_file_is_not_taken_for_a_library(goexplore):
    assert "Visual C++" not in goexplore("reconcile", "report.dll").err


@pytest.mark.parametrize(("command", "code"), [(["doctor"], 1), (TRAIN, 2)])
def test_a_folder_that_refuses_files_is_named_and_not_tried_for_ever(goexplore, monkeypatch, command, code):
    random_bars(600).to_csv(TRAIN[2], index=False)
    folder, real_open = Path.cwd(), os.open

    def refusing(path, flags, *arguments, **options):
        if Path(path).absolute().is_relative_to(folder) and flags & (os.O_WRONLY | os.O_RDWR):
            raise PermissionError(errno.EACCES, "Permission denied", str(path))
        return real_open(path, flags, *arguments, **options)

    monkeypatch.setattr(os, "open", refusing)
    monkeypatch.setitem(sys.modules, "MetaTrader5", None)
    outcome = goexplore(*command)
    said = outcome.out + outcome.err
    assert outcome.code == code
    assert any(f"{name}: Permission denied" in said for name in (folder, "models"))
