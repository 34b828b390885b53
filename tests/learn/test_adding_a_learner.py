"""The manual's example, added to `offline.learn` as one file and then taken away again."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import offline
from offline import Model, UserError
from offline.core.progress import silent
from offline.core.settings import CommonSettings
from offline.features.compiled import Features
from offline.learn.shared.estimates import Estimates
from offline.market.graph_input import graph_bars
from offline.model.export import export
from offline.model.policy import Policy, decision
from tests.markets import momentum, random_bars, random_market

ROOT = Path(__file__).parents[2]
# Under other names, in case the example itself has been added.
EXAMPLE = re.findall(r"```python\n(.*?)```", (ROOT / "docs/learners.md").read_text("utf-8"), re.DOTALL)[0]
EXAMPLE = EXAMPLE.replace("follow_bars", "newcomer_bars")
DATA = "--data EURUSD_H1.csv"


def run_with(source, folder, *lines):
    """Runs commands in a process whose `offline.learn`, and its workers', holds `source` as one more file."""
    (folder / "added").mkdir()
    (folder / "added" / "newcomer.py").write_text(source, encoding="utf-8")
    (folder / "sitecustomize.py").write_text(
        f"import offline.learn; offline.learn.__path__.append({str(folder / 'added')!r})", encoding="utf-8"
    )
    code = (
        "import sys; from bridge.cli.main import main\n"
        "for line in sys.argv[1:]: assert main(line.split()) == 0; print('torch:', 'torch' in sys.modules)"
    )
    paths = {"PYTHONPATH": os.pathsep.join([str(ROOT), str(folder)])}
    return subprocess.run(
        [sys.executable, "-c", code, *lines],
        cwd=folder,
        env=os.environ | paths,
        capture_output=True,
        text=True,
    )


@pytest.fixture(scope="module")
def added(tmp_path_factory):
    folder = tmp_path_factory.mktemp("newcomer")
    random_bars(2000, 1, momentum).to_csv(folder / "EURUSD_H1.csv", index=False)
    learner = f"{DATA} --learner newcomer"
    done = run_with(
        EXAMPLE,
        folder,
        "train --help",
        f"train {learner} --newcomer-bars 3 --out trained",
        f"validate {learner} --vary newcomer_bars=250,260 --folds 1 --seeds 1 --workers 2 --out validated",
        "deploy validated --out terminal",
    )
    assert done.returncode == 0, done.stderr
    return folder, done.stdout


def test_it_has_a_group_in_the_help_which_loads_no_torch(added):
    help_text, rest = added[1].split("torch: ", 1)
    assert re.search(
        r"With --learner newcomer:\s+Follows or fades.*\s+--newcomer-bars <int> +Bars over", help_text
    )
    assert rest.startswith("False")


def test_it_trains_with_its_setting_and_has_its_section_and_chart(added):
    manifest = Model.load(added[0] / "trained").manifest
    page = (added[0] / "trained" / "report.html").read_text("utf-8")
    assert (manifest.window, manifest.settings.newcomer_bars) == (241, 3)
    assert "It follows the move over 3 bars." in page
    (chart,) = json.loads(re.search(r'id="figures-0"[^>]*>(.*?)</script>', page)[1])["learner"]
    earned = manifest.findings["earned_points"]
    assert chart["series"] == [{"label": "Before costs", "x": list(range(1, 11)), "y": earned}]


def test_it_earns_from_the_edge_and_stays_out_where_the_rules_leave_too_little_of_it():
    example = {}
    exec(EXAMPLE, example)
    market = random_market(3000, 1, momentum, typical_cost_points=50, commission_entry=20.0)

    def tested(**given):
        settings, training = example["FollowSettings"](**given), market.slice(0, 2000)
        model = export(example["learn"](training, settings, silent), training, settings)
        return offline.backtest(model, market.slice(2000)).statistics

    assert tested()["net_profit"] > 0
    assert tested(lifetime_bars=1)["trades"] == 0


def test_estimates_refuse_a_window_that_is_too_short_for_the_usual_move():
    market = random_market(300)
    features = Features(market, ["body"])
    chart = features.chart(torch.from_numpy(graph_bars(market, features.window)))
    with pytest.raises(UserError, match="least_window=241"):
        Estimates.on(chart, features.window)


def test_it_is_validated_in_workers_and_deployed(added):
    manifest = Model.load(added[0] / "validated").manifest
    assert manifest.window - 1 == manifest.settings.newcomer_bars in (250, 260)
    assert list((added[0] / "terminal").rglob("*.onnx"))


def test_its_model_backtests_and_deploys_without_it(added, goexplore):
    model, data = added[0] / "trained", added[0] / "EURUSD_H1.csv"
    tested = goexplore("backtest", model, "--data", data, "--json").json
    assert (Path(tested["path"]) / "deals.csv").read_bytes() == (model / "test" / "deals.csv").read_bytes()
    assert "The learner newcomer is not installed" in Path(tested["report"]).read_text("utf-8")
    assert goexplore("deploy", model, "--out", "terminal").code == 0
    with pytest.raises(UserError, match="The learner newcomer is not installed"):
        offline.train(random_market(500), Model.load(model).manifest.settings)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("LEARNER =", "learner =", "offline/learn/newcomer declares no learner"),
        ("learn=learn,", 'learn=learn, names=("qtable",),', "The learner qtable is declared twice"),
        ("newcomer_bars:", "steps:", "The setting steps is declared by"),
    ],
)
def test_a_faulty_declaration_is_named(tmp_path, old, new, words):
    assert words in run_with(EXAMPLE.replace(old, new), tmp_path, "train --help").stderr


class Given(Policy):
    window = 2

    def __init__(self, score):
        super().__init__()
        self.score = score

    def forward(self, bars, account):
        score = self.score(bars[1:, 1:2] - bars[:-1, 1:2], account)
        return decision(score.sign(), score)


@pytest.mark.parametrize(
    ("score", "words"),
    [
        (lambda move, account: move.float(), r"of shape \(\d+, 3, 3\), not float32 of shape \(\d+, 1, 3\)"),
        (lambda move, account: move.expand(-1, account.shape[0]), "not float64"),
        (lambda move, account: move.float().expand(-1, len(account)), r"account.shape\[0\]"),
    ],
)
def test_a_policy_that_breaks_the_contract_is_told_how(score, words):
    with pytest.raises(UserError, match=words):
        export(Given(score), random_market(100), CommonSettings())


def test_findings_may_be_arrays_and_tensors(tmp_path):
    policy = Given(lambda move, account: move.float().expand(-1, account.shape[0]))
    policy.findings |= {"count": np.int64(3), "weights": {"first": torch.tensor([0.5])}}
    export(policy, random_market(100), CommonSettings()).write(tmp_path)
    assert Model.load(tmp_path).manifest.findings == {"count": 3, "weights": {"first": [0.5]}}


def test_no_learner_is_named_outside_its_own_folder():
    folders = [
        "bridge",
        *(f"offline/{name}" for name in ("core", "model", "report", "workflows", "learn/shared")),
    ]
    sources = [
        path
        for folder in folders
        for kind in ("py", "jinja", "js", "css")
        for path in (ROOT / folder).rglob(f"*.{kind}")
    ]
    named = re.compile(r"fqf|qtable|(?<!<)\bmeta(\b|_)|\b(ppo|a2c|dqn)\b", re.IGNORECASE)
    assert [path for path in sources if named.search(path.read_text("utf-8"))] == []
