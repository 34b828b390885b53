import dataclasses
import sys
from pathlib import Path

import pytest

from tests.fake_terminal import FakeTerminal
from tests.markets import random_bars, random_market
from tests.policies import busy_model

pytestmark = pytest.mark.usefixtures("install")


def examined(goexplore):
    outcome = goexplore("doctor", "--json")
    return outcome.code, {check["name"]: check for check in outcome.json["checks"]}


def test_having_no_terminal_is_no_fault_and_the_export_script_is_offered(goexplore):
    code, checks = examined(goexplore)
    assert (code, checks["Terminal"]["status"], checks["torch"]["status"]) == (0, "note", "ok")
    assert Path(checks["Export script"]["found"]).is_file()


def test_a_whole_chain_is_checked_without_showing_the_account(goexplore, install, monkeypatch):
    install()
    FakeTerminal({"EURUSD": random_bars(300)}, max_bars=10**6, terminal={"build": 5572}).install(monkeypatch)
    Path("models/first").mkdir(parents=True)
    busy_model(random_market(100)).write(Path("models/first"))
    assert goexplore("sync").code == goexplore("deploy", "models/first").code == 0
    _, checks = examined(goexplore)
    for name in ("History", "Model", "Terminal", "MetaEditor", "EA", "Connection"):
        assert checks[name]["status"] == "ok"
    assert "Build" not in checks
    assert "87654321" not in goexplore("doctor").out


@pytest.mark.parametrize(
    ("faults", "name", "remedy"),
    [
        ({"terminal": {"build": 5571}}, "Build", "Update"),
        ({"terminal": {"connected": False}}, "Broker", "Log in"),
        ({"failures": {"initialize": (-10005, "IPC timeout")}}, "Connection", "Restart"),
    ],
)
def test_a_terminal_that_cannot_serve_is_a_problem_with_a_remedy(
    goexplore, install, monkeypatch, faults, name, remedy
):
    install()
    FakeTerminal({}, **faults).install(monkeypatch)
    code, checks = examined(goexplore)
    assert (code, checks[name]["status"], remedy in checks[name]["remedy"]) == (1, "problem", True)


def test_damaged_history_and_a_graph_that_misses_its_stored_decisions_are_problems(goexplore):
    Path("models/first").mkdir(parents=True)
    Path("history").mkdir()
    Path("history/EURUSD_H1.parquet").write_bytes(b"PAR1")
    model = busy_model(random_market(100))
    wrong = tuple(check.replace(decision=[7, 7, 7]) for check in model.checks)
    dataclasses.replace(model, checks=wrong).write(Path("models/first"))
    code, checks = examined(goexplore)
    assert (code, checks["History"]["status"], checks["Model"]["status"]) == (1, "problem", "problem")


def test_a_library_that_does_not_load_is_named(goexplore, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    code, checks = examined(goexplore)
    assert (code, "pip install" in checks["onnxruntime"]["remedy"]) == (1, True)
