import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pytest

import offline
from offline import Settings, UserError
from offline.features.expression import parse
from offline.history.store import write_store
from offline.learn.goexplore.shares import expectation
from offline.learn.shared.fit import fit
from offline.model.exposed import read_exposed
from offline.report.explanation import NEVER_HELD_OUT, SEEN_BY_ANCESTOR
from tests.explained import MARKET, SPLIT, setup_move, trained
from tests.markets import market_of, momentum, random_bars, random_market

RELEASED = Path(__file__).parents[1] / "released"
HELD_OUT = MARKET.slice(SPLIT)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("explained")
    trained().model.write(path)
    return path


@pytest.fixture
def store(tmp_path):
    write_store(MARKET.history, tmp_path / "history" / "EURUSD_H1.parquet")


def first_entry(hour):
    deals = trained().backtest.deals
    return deals[(deals["direction"] == "in") & (deals["time"].dt.hour == hour)].iloc[0]


def test_setups_and_effects_are_rules_with_their_records(goexplore, folder):
    rules = goexplore("explain", folder, "--json").json["rules"]
    assert rules[0]["kind"] == "setup"
    assert ("15 <= bar_hour <= 19", None) in [(rule["long"], rule["short"]) for rule in rules]
    for rule in rules:
        assert parse(rule["long"]).window
        assert pd.Timestamp(rule["training"]["last"]) == MARKET.time(SPLIT - 1)
        assert pd.Timestamp(rule["held_out"]["first"]) == MARKET.time(SPLIT)
        assert sum(year["trades"] for year in rule["training"]["years"]) == rule["training"]["trades"]
    assert rules[0]["held_out"]["gain_points"] > 200 > 20 > rules[0]["held_out"]["cost_points"]


def test_every_training_row_says_that_it_is_hindsight(goexplore, folder):
    lines = goexplore("explain", folder).out.split("Rule 2")[0].splitlines()
    rows = [line[:26].strip() for line in lines if "%" in line]
    assert rows == ["Held out", "2022", "Training (hindsight)", "2021 (hindsight)", "2022 (hindsight)"]


def test_the_rules_shares_add_up_to_what_the_graph_expects():
    model, bars = trained().model, np.arange(len(HELD_OUT))
    names = ["forecast", "setup_moves", "usual_points"]
    whole = read_exposed(
        model,
        HELD_OUT,
        bars,
        names,
        lambda own: (own["forecast"] + own["setup_moves"].sum(1)) * own["usual_points"],
    )
    shares = expectation(model, HELD_OUT, bars).rule_points
    assert shares.sum(1) == pytest.approx(whole, abs=0.01)
    moves = MARKET.points("close") - MARKET.points("open")
    planted = [setup_move(moves[:bar], MARKET.time(bar)) for bar in SPLIT + bars]
    assert np.corrcoef(shares[:, 0], planted)[0, 1] > 0.9
    assert [output.name for output in onnx.load_from_string(model.graph).graph.output] == ["decision"]


def test_a_moment_names_the_rule_that_caused_the_position(goexplore, folder, store):
    entry = first_entry(16)
    told = goexplore("explain", folder, "--at", entry["time"] + pd.Timedelta("90min"), "--json").json
    moment = told["at"]
    assert (moment["position"], moment["in_sample"]) == ("long", False)
    assert pd.Timestamp(moment["time"]).hour == 17
    assert pd.Timestamp(moment["entry"]["time"]) == entry["time"]
    assert told["rules"][moment["causes"][0]["rule"] - 1]["long"] == "15 <= bar_hour <= 19"
    assert "because rule" in goexplore("explain", folder, "--at", entry["time"]).out


def test_a_moment_has_the_position_of_the_held_out_test():
    equity = trained().backtest.equity
    for lots, time in equity.groupby(["long_lots", "short_lots"])["time"].last().items():
        moment = offline.explain(trained().model, MARKET, time)["at"]
        assert (moment["long_lots"], moment["short_lots"]) == lots
        assert bool(moment["entry"]) == any(lots)


def test_a_moment_says_when_the_rules_overrode_the_policy():
    brief = trained().model.amended(rules=trained().model.manifest.rules.replace(lifetime_bars=1))
    moment = offline.explain(brief, MARKET, first_entry(16)["time"] + pd.Timedelta("1h"))["at"]
    assert moment["position"] == "flat"
    assert "asked to be long" in moment["text"]
    assert "But it was flat: a position's lifetime" in moment["text"]


def test_trained_bars_are_marked_and_the_first_have_no_decision(goexplore, folder, store):
    early, seen = (goexplore("explain", folder, "--at", MARKET.time(bar)).out for bar in (5, 3000))
    assert "closed bars before its first decision" in early
    assert "IN SAMPLE" in seen


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--at", "2031-01-01"], "no bar at"),
        (["--at", "noon"], "--at"),
        (["--from", "2022-01-01"], "only with --at"),
    ],
)
def test_a_moment_that_cannot_be_explained_is_refused(goexplore, folder, store, options, cause):
    outcome = goexplore("explain", folder, *options)
    assert outcome.code == 2
    assert cause in outcome.err


@pytest.mark.parametrize("at", ["noon", "2022-08-01 10:00+02:00", None])
def test_python_refuses_what_is_no_time_of_the_bars(folder, at):
    with pytest.raises(UserError, match=r"time on the bars|give both"):
        offline.explain(folder, MARKET, at)


def test_explain_and_a_backtests_causes_load_no_torch(folder, store, tmp_path):
    script = (
        "import sys; from bridge.cli.main import main; "
        "codes = main(['explain', sys.argv[1], '--at', sys.argv[2]]), main(['backtest', sys.argv[1], '--out', 'b']); "
        "print(codes, 'torch' in sys.modules)"
    )
    command = [sys.executable, "-c", script, folder, str(first_entry(16)["time"])]
    printed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert printed.splitlines()[-1] == "(0, 0) False"
    assert "click it for its cause" in (tmp_path / "b" / "report.html").read_text("utf-8")


def test_train_prints_the_first_rule(goexplore):
    random_bars(2500, edge=momentum).to_csv("EURUSD_H1.csv", index=False)
    printed = goexplore("train", "--data", "EURUSD_H1.csv", "--out", "model").out
    assert f"  1. {offline.explain('model')['rules'][0]['text']}" in printed.splitlines()


def test_bars_that_were_trained_on_are_never_shown_as_held_out():
    overlapping = trained().model.amended(last_trained=MARKET.time(SPLIT + 10))
    refitted = fit(random_market(2000, edge=momentum), Settings(phases="rewards"))
    for model, note in ((overlapping, SEEN_BY_ANCESTOR), (refitted, NEVER_HELD_OUT)):
        told = offline.explain(model)
        assert note in told["notes"]
        assert {rule["held_out"] for rule in told["rules"]} == {None}


def test_the_effects_of_the_model_that_it_started_from_are_a_rule(folder):
    model = fit(MARKET.slice(0, 1500), Settings(init=folder, phases="rewards", freeze_layers=1))
    told = offline.explain(model, MARKET, first_entry(16)["time"])
    assert [rule["kind"] for rule in told["rules"]] == ["setup", "inherited"]
    assert json.dumps(told, default=str, allow_nan=False)
    assert told["at"]["causes"] == [{"rule": 2, "expected_points": pytest.approx(40, abs=15)}]


def test_a_model_that_found_nothing_names_its_best_candidates():
    told = offline.explain(fit(random_market(3000), Settings()))
    assert told["rules"] == []
    assert "lack of evidence" in told["summary"]
    assert {each["obstacle"] for each in told["candidates"]} == {"evidence"}


@pytest.mark.parametrize("phases", ["archive", "rewards"])
def test_a_model_whose_edge_is_too_dear_blames_the_costs(phases):
    told = offline.explain(
        fit(market_of(random_bars(3000, edge=momentum, spread=2000)), Settings(phases=phases))
    )
    assert told["summary"].startswith("It stays out, because of costs")
    assert all(each["training"]["net_points"] < 0 for each in told["rules"] + told["candidates"][:1])


@pytest.mark.parametrize(("name", "has_rules"), [("table", True), ("default", False), ("meta", False)])
def test_models_of_the_release_are_explained_as_far_as_they_can_be(goexplore, tmp_path, name, has_rules):
    shutil.copytree(RELEASED / "format1", tmp_path, dirs_exist_ok=True)
    shutil.unpack_archive(RELEASED / "format1_learners.zip", tmp_path)
    model = Path("models", name)
    deal = pd.read_csv(model / "test" / "deals.csv").iloc[0]
    told = goexplore("explain", model, "--at", deal["time"], "--json").json
    assert bool(told["rules"]) == has_rules
    assert told["at"]["position"] == {"buy": "long", "sell": "short"}[deal["type"]]
    assert goexplore("explain", model).out.startswith(told["summary"][:50])
