import json
import os
import uuid
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from bridge.cli.main import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def no_users_ledger(tmp_path_factory):
    """For fixtures that outlive a test."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GOEXPLORE_LEDGER", str(tmp_path_factory.mktemp("ledger")))
        yield


@pytest.fixture(autouse=True)
def own_ledger(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.getbasetemp() / "ledgers" / uuid.uuid4().hex
    monkeypatch.setenv("GOEXPLORE_LEDGER", str(folder))
    return folder


@pytest.fixture(scope="session")
def reference_data():
    folder = os.environ.get("GOEXPLORE_REFERENCE_DATA")
    if not folder:
        pytest.skip("GOEXPLORE_REFERENCE_DATA does not name a folder of real broker files")
    return Path(folder).resolve()


@pytest.fixture
def any_sharpe_ratio(monkeypatch):
    """An edge that a few thousand bars reveal is stronger than the verdict believes of a currency."""
    monkeypatch.setattr("offline.judge.verdict.HIGHEST_SHARPE", float("inf"))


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
