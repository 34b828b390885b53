import errno
import subprocess
import sys
from pathlib import Path

import pytest

from offline import Model
from offline.core import atomic
from tests.markets import random_bars

TRAIN = ("train", "--data", "EURUSD_H1.csv")
MODELS = Path("models")


def model_files():
    return {path: path.read_bytes() for path in MODELS.glob("[!.]*/**/*") if path.is_file()}


@pytest.fixture
def earlier(goexplore, fits):
    random_bars(600).to_csv(TRAIN[2], index=False)
    assert goexplore(*TRAIN).code == 0
    return model_files()


@pytest.mark.parametrize(
    "writer",
    [
        "offline.judge.trials.Trial.model_dump_json",
        "pyarrow.csv.write_csv",
        "offline.report.page.write_report",
    ],
)
@pytest.mark.parametrize(
    ("failure", "code", "said"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), 2, "No space left"),
        (MemoryError(), 2, "not enough memory"),
        (KeyboardInterrupt(), 130, "Interrupted"),
    ],
)
def test_a_train_that_fails_while_writing_says_so_and_leaves_nothing(
    goexplore, earlier, monkeypatch, writer, failure, code, said
):
    def fail(*arguments, **options):
        raise failure

    entries = set(MODELS.iterdir())
    monkeypatch.setattr(writer, fail)
    outcome = goexplore(*TRAIN, "--lifetime-bars", 2, "--json")
    assert (outcome.code, said in outcome.json["error"]) == (code, True)
    assert (set(MODELS.iterdir()), model_files()) == (entries, earlier)


def test_a_train_killed_while_writing_leaves_earlier_models_whole_and_can_be_run_again(goexplore, earlier):
    program = (
        "import os, offline.report.page as page; from bridge.cli.main import main\n"
        "page.write_report = lambda *arguments, **options: os._exit(9)\n"
        "main()"
    )
    arguments = (*TRAIN, "--out", "models/second")
    assert subprocess.run([sys.executable, "-c", program, *arguments], check=False).returncode == 9
    assert model_files() == earlier
    assert goexplore(*arguments).code == 0
    assert Model.load("models/second").manifest.symbol == "EURUSD"


def test_a_folder_that_a_virus_scanner_holds_for_a_moment_still_appears(tmp_path, monkeypatch):
    replace, refusals = Path.replace, [PermissionError()] * 2

    def held(self, target):
        if refusals:
            raise refusals.pop()
        return replace(self, target)

    monkeypatch.setattr(Path, "replace", held)
    with atomic.new_folder(tmp_path / "model") as draft:
        (draft / "file").touch()
    assert (refusals, (tmp_path / "model" / "file").exists()) == ([], True)


def test_an_empty_working_folder_is_not_replaced(goexplore):
    outcome = goexplore("explore", "--out", ".")
    assert (outcome.code, "working folder" in outcome.err) == (2, True)
