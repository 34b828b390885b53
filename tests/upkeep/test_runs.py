"""`runs`."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import offline
from tests.markets import random_market
from tests.report.browser import CHROMIUM, chromium, opened
from tests.upkeep.edges import RULE


@pytest.fixture
def released(model):
    return shutil.copytree(
        Path(__file__).parents[1] / "released/format1/models/table", model.with_name("table")
    )


def test_every_run_is_listed_with_its_settings_and_figures(goexplore, model, released):
    listed = {run["name"]: run for run in goexplore("runs", "--json").json["runs"]}
    assert {name: (run["learner"], run["verdict"], run["settings"]) for name, run in listed.items()} == {
        "rule": ("rule", "edge", RULE),
        "table": ("qtable", "no edge", {"max_position": 0.02}),
    }
    for folder in (model, released):
        profit = pd.read_csv(folder / "test/deals.csv")["balance"].iloc[-1] - 10_000
        assert listed[folder.name]["statistics"]["net_profit"] == pytest.approx(profit)
        assert f"{profit:,.2f} USD" in goexplore("runs").out


def test_listing_loads_neither_torch_nor_the_replica(model):
    program = "import sys, offline; print(len(offline.runs()), {'torch', 'numba', 'onnxruntime'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["1", "set()"]


@pytest.mark.parametrize("name", ["manifest.json", "policy.onnx", "test/deals.csv", "test/equity.csv"])
@pytest.mark.parametrize("content", [b"", b"[1]", b"time,equity\n\xff,\n"])
def test_a_damaged_folder_hides_no_other(goexplore, model, released, name, content):
    (released / name).write_bytes(content)
    outcome = goexplore("runs", "--json")
    assert {run["name"]: "damaged" in (run["problem"] or "") for run in outcome.json["runs"]} == {
        "rule": False,
        "table": True,
    }


def test_no_runs_is_no_error_but_a_wrong_name_is(goexplore):
    assert goexplore("runs", "--json").json["runs"] == []
    assert "not a model's folder" in goexplore("runs", "absent").err


def test_named_runs_are_drawn_in_one_chart(goexplore, model, released):
    shutil.copytree(model, "models/b&w")
    Path("models/b&w/test/equity.csv").unlink()
    outcome = goexplore("runs", model, "table", "b&w", "--out", "both.html")
    assert outcome.out.split()[:3] == ["rule", "table", "b&w"]
    assert len(outcome.out.splitlines()[0]) < 100
    assert "Settings of table: max_position=0.02" in outcome.out
    assert "already exists" in goexplore("runs", model, "--out", "both.html").err
    text = Path("both.html").read_text("utf-8")
    curves = json.loads(text.split('type="application/json">')[1].split("</script>")[0])
    assert [(curve["label"], curve["y"][-1]) for curve in curves] == [
        (run.name, pytest.approx(run.equity().iloc[-1] - 10_000)) for run in offline.runs(model, released)
    ]
    assert "b&amp;w is not in the chart" in text
    if not CHROMIUM:
        pytest.skip("There is no chromium to draw it")
    with chromium() as browser, opened(browser, Path("both.html")) as page:
        assert page.locator("#equity-chart .legendtext").all_text_contents() == ["rule", "table"]


def test_positions_from_pandas_are_listed_as_untrained_and_are_not_checked_or_refreshed(goexplore):
    market = random_market(1000)
    offline.judge_positions(market.bars["close"] > market.bars["open"], market).save("models/own")
    (run,) = goexplore("runs", "--json").json["runs"]
    assert (run["learner"], run["command"], run["last_trained"]) == ("positions", "judge_positions", None)
    assert (run["settings"], run["problem"]) == ({}, None)
    assert re.search(r"Trained up to +-\n", goexplore("runs", "own").out)
    for command in (["check"], ["check", "--log", "."], ["refresh", "--out", "ea"]):
        outcome = goexplore(*command, "models/own")
        assert (outcome.code, "write it as a rule" in outcome.err) == (2, True)
    assert [folder.name for folder in Path("models").iterdir()] == ["own"]
