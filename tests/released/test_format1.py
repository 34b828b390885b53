"""`format1/` is what release 0.1.0 wrote from synthetic bars: `sync --file`, then two runs of
`train --learner qtable --test-from 2021-03-29 --max-position 0.02`. The second run's folder was deleted.

`format1_learners.zip` is what it added to that store: `sync` of synthetic GBPUSD bars with some missing, and the
same `train` with the default learner and with `--learner meta --context GBPUSD --meta-horizon-bars 4`."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from offline import Model
from offline.judge import ledger
from offline.model.export import weights_of

TRAIN = ("train", "--learner", "qtable", "--test-from", "2021-03-29", "--json")


@pytest.fixture(autouse=True)
def released(goexplore, tmp_path):
    shutil.copytree(Path(__file__).with_name("format1"), tmp_path, dirs_exist_ok=True)


@pytest.fixture
def other_learners(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format1_learners.zip"), tmp_path)


@pytest.mark.parametrize("name", ["table", "default", "meta"])
def test_a_model_makes_the_same_deals_on_its_stored_history(goexplore, other_learners, name):
    model = Path("models", name)
    assert goexplore("backtest", model, "--from", "2021-03-29", "--out", "again").code == 0
    before = pd.read_csv(model / "test" / "deals.csv")
    assert len(before) > 100
    pd.testing.assert_frame_equal(pd.read_csv(Path("again", "deals.csv"))[before.columns], before)


@pytest.mark.parametrize("name", ["table", "default", "meta"])
def test_a_model_keeps_its_spread_limit_and_context_and_deploys(goexplore, other_learners, name):
    model = Path("models", name)
    assert Model.load(model).manifest.rules.max_spread_points == 60
    assert goexplore("deploy", model, "--out", "deployed").code == 0
    header = next(Path("deployed").rglob("Model.mqh")).read_text("ascii")
    assert "MEMBER_MAX_SPREAD_POINTS[] = {60};" in header
    assert ("GBPUSD" in header) == (name == "meta")


def test_training_starts_from_a_released_model(goexplore, other_learners):
    released = Path("models", "default")
    options = ("--init", released, "--freeze-layers", "2", "--test-from", "2021-03-29", "--out", "tuned")
    assert goexplore("train", *options, "--json").json["statistics"]["trades"] > 50
    before, after = (weights_of(Model.load(folder).graph) for folder in (released, Path("tuned")))
    for frozen in ("forecast.weights", "layers.0.weight"):
        assert before[frozen].any()
        np.testing.assert_array_equal(after[frozen], before[frozen])


def test_a_ledger_is_taken_in_once_and_left_as_it_is(goexplore, own_ledger):
    before = Path("models", "trials.jsonl").read_bytes()
    counts = [goexplore(*TRAIN).json["judgement"]["trials"] for _ in range(2)]
    # The run whose folder is left traded as this one does. Of the deleted one, nothing says so.
    assert counts == [2, 2]
    assert len((own_ledger / ledger.LEDGER_FILE).read_bytes().splitlines()) == 3
    assert Path("models", "trials.jsonl").read_bytes() == before
