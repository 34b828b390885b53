"""`format1/` is what release 0.1.0 wrote from synthetic bars: `sync --file`, then two runs of
`train --learner qtable --test-from 2021-03-29 --max-position 0.02`. The second run's folder was deleted."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from offline import Model
from offline.judge import ledger

MODEL = Path("models", "table")
TRAIN = ("train", "--learner", "qtable", "--test-from", "2021-03-29", "--json")


@pytest.fixture(autouse=True)
def released(goexplore, tmp_path):
    shutil.copytree(Path(__file__).with_name("format1"), tmp_path, dirs_exist_ok=True)


def test_a_model_makes_the_same_deals_on_its_stored_history(goexplore):
    assert goexplore("backtest", MODEL, "--from", "2021-03-29", "--out", "again").code == 0
    before = pd.read_csv(MODEL / "test" / "deals.csv")
    assert len(before) > 100
    pd.testing.assert_frame_equal(pd.read_csv(Path("again", "deals.csv"))[before.columns], before)


def test_a_model_keeps_its_spread_limit_and_deploys(goexplore):
    assert Model.load(MODEL).manifest.rules.max_spread_points == 60
    assert goexplore("deploy", MODEL, "--out", "deployed").code == 0
    assert "#define MODEL_MAX_SPREAD_POINTS 60" in next(Path("deployed").rglob("Model.mqh")).read_text(
        "ascii"
    )


def test_a_ledger_is_taken_in_once_and_left_as_it_is(goexplore, own_ledger):
    before = Path("models", "trials.jsonl").read_bytes()
    counts = [goexplore(*TRAIN).json["judgement"]["trials"] for _ in range(2)]
    # The run whose folder is left traded as this one does. Of the deleted one, nothing says so.
    assert counts == [2, 2]
    assert len((own_ledger / ledger.LEDGER_FILE).read_bytes().splitlines()) == 3
    assert Path("models", "trials.jsonl").read_bytes() == before
