import json
from pathlib import Path

import pandas as pd
import pytest

from benchmarks.verdicts import in_utc, with_rollover_dip
from offline import Model
from tests.baskets import random_basket, write_folder
from tests.judge.follower import FIRST_FADING_SEED
from tests.markets import momentum, random_bars

pytestmark = pytest.mark.usefixtures("any_sharpe_ratio")

DATA = ("--data", "EURUSD_H1.csv")


@pytest.fixture
def bars(tmp_path):
    bars = random_bars(4000, 1, momentum)
    bars.to_csv(tmp_path / DATA[1], index=False)
    return bars


def test_train_finds_a_pattern_and_writes_the_model_folder(goexplore, bars, tmp_path):
    result = goexplore("train", *DATA, "--test-from", "2021-05-03", "--json").json
    folder = tmp_path / "models" / "EURUSD_H1"
    assert result["verdict"] == Model.load(folder).manifest.verdict == "edge"
    assert (folder / "report.html").is_file()
    deals = pd.read_csv(folder / "test" / "deals.csv")
    assert deals["time"].min() >= "2021-05-03"
    assert deals["balance"].iloc[-1] - 10_000 == pytest.approx(result["statistics"]["net_profit"])


@pytest.mark.usefixtures("any_sharpe_ratio")
@pytest.mark.parametrize(
    ("count", "seed", "verdict"),
    [(1000, 0, "TOO LITTLE DATA"), (8000, FIRST_FADING_SEED, "NO EDGE"), (8000, 0, "EDGE")],
)
def test_the_summary_starts_with_the_verdict_and_only_an_edge_ends_with_deploy(
    goexplore, fits, tmp_path, count, seed, verdict
):
    folder = write_folder(tmp_path / "one", random_basket(count, 1, momentum))
    lines = goexplore("train", "--data", folder, "--seed", seed, "--out", "my models/first").out.splitlines()
    assert lines[0] == f"Verdict: {verdict}"
    assert "Next: " in lines[-1]
    assert lines[-1].endswith(f'goexplore deploy "{Path("my models/first")}"') == (verdict == "EDGE")


def test_a_second_run_gets_its_own_folder_and_counts_the_first(goexplore, fits, bars):
    first, second = (
        goexplore("train", *DATA, "--seed", seed, "--json").json for seed in (1, FIRST_FADING_SEED)
    )
    assert first["path"] != second["path"]
    assert (first["judgement"]["trials"], second["judgement"]["trials"]) == (1, 2)


@pytest.mark.parametrize("command", ["train", "validate"])
@pytest.mark.parametrize("out", [".", DATA[1], f"{DATA[1]}/model"])
def test_an_unusable_out_is_refused_before_training(goexplore, fits, bars, command, out):
    assert goexplore(command, *DATA, "--out", out).code == 2
    assert not fits


def test_validate_writes_the_stitched_test_and_a_rerun_fits_nothing(goexplore, fits, bars, tmp_path):
    arguments = (
        "validate",
        *DATA,
        "--folds",
        2,
        "--seeds",
        1,
        "--workers",
        1,
        "--vary",
        "phases=archive,all",
    )
    result = goexplore(*arguments, "--out", "one", "--json").json
    manifest = json.loads((tmp_path / "one" / "manifest.json").read_bytes())
    assert result["verdict"] == manifest["verdict"] == "edge"
    assert result["judgement"]["overfitting_probability"] == 0
    assert len(pd.read_csv(tmp_path / "one" / "test" / "equity.csv")) == 2400
    fits.clear()
    assert "phases=all" in goexplore(*arguments, "--out", "two").out
    assert not fits


def test_vary_without_values_shows_an_example(goexplore, bars):
    outcome = goexplore("validate", *DATA, "--vary", "lifetime_bars")
    assert (outcome.code, "lifetime_bars=24,48" in outcome.err) == (2, True)


@pytest.mark.parametrize(
    ("utc", "stated"),
    [(False, ()), (True, ()), (True, ("--clock", "ny+7"))],
    ids=["server clock", "UTC", "a wrong clock, which lets the dip be traded"],
)
def test_a_bid_dip_at_the_rollover_is_no_edge(goexplore, tmp_path, utc, stated):
    bars = with_rollover_dip(random_bars(8000, 2), 0.002)
    (in_utc(bars) if utc else bars).to_csv(tmp_path / DATA[1], index=False)
    result = goexplore("train", *DATA, *stated, "--json").json
    assert result["verdict"] == "no edge"
    assert (result["judgement"]["profit_interval"][0] > 0) == bool(stated)


def test_a_run_in_another_folder_counts_too(goexplore, fits, bars, tmp_path, monkeypatch):
    goexplore("train", *DATA)
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    again = goexplore("train", "--data", tmp_path / DATA[1], "--seed", FIRST_FADING_SEED, "--json")
    assert again.json["judgement"]["trials"] == 2


def test_a_context_symbol_with_a_shorter_history_is_named(goexplore, bars, tmp_path):
    random_bars(4000, 2)[:3500].to_csv(tmp_path / "GBPUSD_H1.csv", index=False)
    arguments = ("train", *DATA, "--learner", "meta", "--context", "GBPUSD")
    assert "The history of GBPUSD runs only from 2021-01-04 to 2021-07-26" in goexplore(*arguments).out
    refused = goexplore(*arguments, "--test-from", "2021-08-09")
    assert (refused.code, "The history of GBPUSD runs only" in refused.err) == (2, True)


def test_a_target_adds_its_chances_to_the_summary_the_json_and_the_report(goexplore, fits, bars):
    Path("firm.toml").write_text(
        'deposit = 2000\nmax_loss_percent = 9\nday_reset_clock = "cet"', encoding="utf-8"
    )
    options = *DATA, "--test-from", "2021-03-01", "--config", "firm.toml", "--profit-target-percent", 2
    assert "With no edge" in goexplore("train", *options).out
    result = goexplore("train", *options, "--json").json
    challenge = result["judgement"]["challenge"]
    assert (challenge["target_percent"], challenge["horizon_days"]) == (2, 60)
    assert challenge["chances"][0]["target_first"] > challenge["chances"][0]["without_edge"] > 0
    page = Path(result["report"]).read_text(encoding="utf-8")
    assert "With no edge" in page and "00:00 london+1" in page
