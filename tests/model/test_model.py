import json
import os
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pytest

import offline
from offline import Settings
from offline.core.errors import UserError
from offline.core.rules import Rules
from offline.explore.setups.families import FAMILIES
from offline.explore.setups.setup import Exit, Measure, Setup
from offline.history import sample
from offline.learn.goexplore.signals import Signals
from offline.learn.goexplore.trader import Trader
from offline.learn.shared.fit import fit
from offline.model.export import export
from offline.model.folder import Model
from tests.markets import EURUSD, market_of, momentum, random_bars, random_market
from tests.policies import Busy, busy_model
from tests.setups import levels_of

MARKET = random_market(900)
RUN_CHECKS = """
import json, sys, numpy, onnxruntime
session = onnxruntime.InferenceSession(sys.argv[1] + "/policy.onnx", providers=["CPUExecutionProvider"])
checks = json.load(open(sys.argv[1] + "/checks.json"))
inputs = [{"bars": numpy.array(check["bars"]), "account": numpy.array([check["account"]])} for check in checks]
print(json.dumps([onnxruntime.__version__, [session.run(None, each)[0].ravel().tolist() for each in inputs]]))
"""


@pytest.fixture(scope="module")
def model():
    return busy_model(MARKET.slice(0, 500))


@pytest.fixture
def folder(model, tmp_path):
    model.write(tmp_path)
    return tmp_path


def test_a_model_opens_whole(model, folder):
    assert Model.load(folder) == model


@pytest.mark.parametrize("name", ["policy.onnx", "manifest.json", "checks.json"])
def test_a_cut_file_is_reported_as_damage(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:-40])
    with pytest.raises(UserError, match="damaged"):
        Model.load(folder)


def test_a_newer_format_asks_for_an_upgrade(folder):
    (folder / "manifest.json").write_text('{"format_version": 99}', encoding="utf-8")
    with pytest.raises(UserError, match="newer goexplore"):
        Model.load(folder)


@pytest.fixture
def old_python():
    if not (python := os.environ.get("GOEXPLORE_OLD_RUNTIME")):
        pytest.skip("GOEXPLORE_OLD_RUNTIME does not name a Python with onnxruntime 1.15")
    return python


@pytest.mark.parametrize("learner", ["goexplore", "fqf", "article", "qtable", "meta", "ppo"])
def test_an_old_runtime_gives_the_stored_decisions(learner, old_python, tmp_path):
    settings = Settings(preset=learner) if learner == "article" else Settings(learner=learner)
    quick = {name: value for name, value in (("steps", 100), ("rollouts", 8)) if settings.uses(name)}
    model = fit(random_market(1500, edge=momentum), settings.replace(**quick))
    assert_runs_on(old_python, model, tmp_path)


def test_an_old_runtime_runs_a_setup_of_every_family(old_python, tmp_path):
    measures = [Measure(family, family.spans[len(family.spans) // 2]) for family in FAMILIES]
    market = random_market(600)
    levels = levels_of(market, measures)
    variants = {
        Setup((levels.condition(column, True, 0),), Exit(4, 1, 2)): 0.1 for column in range(len(measures))
    }
    trader = Trader(market, 10)
    trader.signals = Signals(market, [variants])
    assert_runs_on(old_python, export(trader, market, Settings()), tmp_path)


def assert_runs_on(python, model, tmp_path):
    graph = onnx.load_from_string(model.graph)
    assert (graph.ir_version, [(each.domain, each.version) for each in graph.opset_import]) == (8, [("", 17)])
    model.write(tmp_path)
    version, decisions = json.loads(subprocess.check_output([python, "-c", RUN_CHECKS, tmp_path]))
    assert version.startswith("1.15")
    np.testing.assert_allclose(decisions, [check.decision for check in model.checks], rtol=1e-3, atol=1e-3)


def test_a_policy_that_reads_beyond_its_window_is_not_exported():
    class Peeking(Busy):
        def forward(self, bars, account):
            return super().forward(bars, account) + bars[-1, 5].float()

    with pytest.raises(UserError, match="disagrees with torch"):
        export(Peeking(Rules.resolve(Settings(), EURUSD, "H1")), MARKET, Settings())


def test_one_run_over_all_positions_equals_a_run_at_each_bar(model):
    stepwise = offline.backtest(model.amended(reads_account=True), MARKET)
    assert len(stepwise.deals) > 200
    assert stepwise.deals.equals(offline.backtest(model, MARKET).deals)


def test_bars_without_a_full_window_wait(model):
    assert offline.backtest(model, MARKET).deals["time"].iloc[0] >= MARKET.time(model.manifest.window)


def test_a_backtest_says_how_many_bars_the_model_has_seen(model):
    assert "100 of these 500 bars" in offline.backtest(model, MARKET.slice(400)).notes[0]
    assert not offline.backtest(model, MARKET.slice(500)).notes


def test_another_symbol_is_refused(model):
    other = market_of(random_bars(100), EURUSD.replace(currency_base="GBP", currency_margin="GBP"), "GBPUSD")
    with pytest.raises(UserError, match="trades EURUSD and these bars are GBPUSD"):
        offline.backtest(model, other)


def test_the_committed_example_opens_and_repeats_its_held_out_deals():
    folder = Path(__file__).parents[2] / "models" / "example"
    example = Model.load(folder)
    held_out = offline.Market.of(sample()).between(example.manifest.first_tested)
    stored = pd.read_csv(folder / "test" / "deals.csv")
    assert len(stored) > 20
    assert offline.backtest(example, held_out).deals["balance"].tolist() == stored["balance"].tolist()
