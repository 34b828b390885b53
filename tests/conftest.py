import json
import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from bridge.cli.main import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference_data():
    folder = os.environ.get("GOEXPLORE_REFERENCE_DATA")
    if not folder:
        pytest.skip("GOEXPLORE_REFERENCE_DATA does not name a folder of real broker files")
    return Path(folder).resolve()


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def goexplore(capsys, tmp_path, monkeypatch):
    """Runs a command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        code = main([str(argument) for argument in arguments])
        return Outcome(code, *capsys.readouterr())

    return run
