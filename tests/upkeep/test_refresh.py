"""`refresh`, against the fake terminal."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

import offline
from bridge.cli.main import main
from bridge.upkeep.installed import Installed
from bridge.upkeep.logs import check_logs
from offline import Model, Settings
from offline.core import atomic
from offline.workflows.check import Watched
from offline.workflows.refresh import settings_for
from tests.fake_terminal import FakeTerminal
from tests.harness.terminal import Program, Terminal
from tests.harness.venue import Venue
from tests.markets import market_of
from tests.upkeep.edges import RULE, TESTED_UNTIL, bars_with_edge

MODEL, ROOT = Path("models/rule"), Path("ea")
EXPERT = ROOT / "MQL5/Experts/goexplore/EURUSD_H1"
REFRESH = ("refresh", MODEL, "--out", ROOT, "--json")
RULE_OPTIONS = [text for side, condition in RULE.items() for text in (f"--{side}", condition)]
RELEASED = Path(__file__).parents[1] / "released/format1"


class Killed(BaseException):
    pass


@pytest.fixture
def serve(monkeypatch):
    """The terminal as it stands on a date. Its last bar is still forming."""

    def until(date, bars=None):
        bars = bars_with_edge() if bars is None else bars
        served = bars[: bars["time"].searchsorted(pd.Timestamp(date)) + 1]
        return FakeTerminal({"EURUSD": served}).install(monkeypatch)

    return until


@pytest.fixture
def deployed(goexplore, serve):
    serve(TESTED_UNTIL)
    goexplore("sync")
    outcome = goexplore("validate", *RULE_OPTIONS, "--test-from", "2021-02-01", "--folds", 1, "--out", MODEL)
    assert "Verdict: EDGE" in outcome.out
    goexplore("deploy", MODEL, "--out", ROOT)


def installed():
    return Installed.find(Model.load(MODEL), ROOT.resolve())


def files(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_year_of_monthly_refreshes_through_an_edge_that_dies_loses_no_position_or_model(
    goexplore, serve, deployed
):
    bars = bars_with_edge(0, "2022-04-01")
    market = market_of(bars).between(TESTED_UNTIL)
    terminal = Terminal(Venue.of(market, Model.load(MODEL).manifest.rules), InpServerClock="ny+7")
    assert terminal.start(Program.of(EXPERT / "GoExplore.mq5"))
    versions, outcomes, handed_over = [files(MODEL)], [], 0
    for month in pd.date_range("2022-02-01", periods=12, freq="MS"):
        terminal.play(bars["time"].searchsorted(month) - terminal.bar)
        serve(month, bars)
        before, expert = terminal.positions, files(EXPERT)
        outcome = goexplore(*REFRESH)
        outcomes.append(outcome.json)
        assert outcome.code == (0 if outcome.json["deployed"] else 5)
        assert outcome.json["deployed"] == (files(EXPERT) != expert)
        assert installed().runs(Model.load(MODEL))
        versions.append(files(Path(outcome.json["path"])))
        terminal.stop()
        assert terminal.start(Program.of(EXPERT / "GoExplore.mq5"))
        assert terminal.positions == before
        handed_over += len(before) * outcome.json["deployed"]

    were_deployed = [each["deployed"] for each in outcomes]
    assert were_deployed == sorted(were_deployed, reverse=True)
    assert were_deployed[2] and handed_over
    first_refused = outcomes[were_deployed.index(False)]
    assert (first_refused["verdict"], first_refused["health"]) == ("edge", "stop")
    assert "InpSignalsOnly" in first_refused["reasons"][-1]
    kept = [files(run.path) for run in offline.runs(MODEL, "models/rule.versions")]
    assert len(kept) == len(versions) and all(version in kept for version in versions)

    # Every position was closed by the EA or its stop, but for the one that is open, and the log has every deal.
    deals = terminal.deals.query("type in ('buy', 'sell')")
    still_open = set(deals["position"]) - set(deals.query("direction == 'out'")["position"])
    assert still_open == {identifier for identifier, _, _ in terminal.positions}
    assert still_open <= {deals["position"].iloc[-1]}
    assert (deals["magic"].nunique(), len(terminal.log.query("event == 'deal'"))) == (1, len(deals))
    Path("log.csv").write_bytes(terminal.log_bytes)
    health = check_logs(MODEL, ["log.csv"], month)
    assert (health.health, str(health.track.first_day)) == ("stop", "2022-01-03")


@pytest.mark.parametrize("size", [("--risk-percent", 0.2), ("--max-position", 0.37)])
def test_the_size_and_limits_stay_as_deployed(goexplore, serve, deployed, size):
    limits = ("--max-drawdown-percent", 7, "--day-reset-hour", 3, "--day-reset-clock", "cet")
    assert goexplore("deploy", MODEL, "--out", ROOT, *size, *limits).code == 0
    before = installed().values
    serve("2022-02-01")
    assert goexplore(*REFRESH).json["deployed"]
    changed = {name for name, value in installed().values.items() if value != before[name]}
    assert {"last_trained"} <= changed <= {"last_trained", "risk_moves", "least_move_percent"}


@pytest.mark.parametrize("step", ["swap", "keep", "promote"])
def test_a_killed_refresh_is_finished_by_the_next(goexplore, serve, deployed, step):
    """From the rename that it is killed at, nothing that it does to tidy up takes effect."""
    first, replace, killed = files(MODEL), Path.replace, []
    last_words = {
        "swap": lambda source, target: source.name.endswith("goexplore-new"),
        "keep": lambda source, target: source.name == MODEL.name,
        "promote": lambda source, target: target.name == MODEL.name,
    }

    def dying(source, target):
        if killed or last_words[step](source, Path(target)):
            killed.append(source)
            raise Killed
        return replace(source, target)

    serve("2022-02-01")
    with pytest.MonkeyPatch.context() as patch, pytest.raises(Killed):
        patch.setattr(Path, "replace", dying)
        patch.setattr(Path, "rename", dying)
        goexplore(*REFRESH)
    assert goexplore(*REFRESH).code == 0
    model = Model.load(MODEL)
    assert (f"{model.manifest.last_trained:%F}", installed().runs(model)) == ("2022-01-31", True)
    assert files(Path("models/rule.versions/rule_2021-12-31")) == first


def test_two_at_once_refresh_once(goexplore, serve, deployed, capsys, monkeypatch):
    serve("2022-02-01")
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(main, [list(map(str, REFRESH))] * 2)) == [0, 0]
    outcomes = [json.loads(line)["outcome"] for line in capsys.readouterr().out.splitlines()]
    assert (sorted(outcomes), len(offline.runs("models/rule.versions"))) == (["deployed", "up to date"], 1)
    monkeypatch.setattr(atomic, "LOCK_SECONDS", 0)
    with atomic.locked(Path("models/rule.versions/refresh").resolve()):
        assert "Wait for the other run" in goexplore(*REFRESH).err


def test_nothing_changes_without_a_terminal_a_compiler_or_the_models_own_ea(goexplore, serve, deployed):
    model = files(MODEL)

    def refused():
        expert, outcome = files(EXPERT), goexplore(*REFRESH)
        assert (outcome.code, files(EXPERT), files(MODEL)) == (2, expert, model)
        return outcome.err

    serve("2022-02-01").failures["copy_rates_from"] = (-1, "Call failed")
    assert "could not be synced" in refused()
    assert goexplore(*REFRESH, "--no-sync").json["outcome"] == "stale"
    serve("2022-02-01")
    (EXPERT / "GoExplore.ex5").write_bytes(b"compiled")
    assert "MetaEditor cannot be run" in refused()
    goexplore("deploy", RELEASED / "models/table", "--out", ROOT, "--replace-edge")
    assert "runs another model" in refused()
    (EXPERT / "Model.mqh").write_bytes(b"")
    assert "size and limits" in refused()


def test_a_portfolio_is_validated_as_it_was_the_first_time(goexplore):
    def export(count):
        for seed, symbol in enumerate(["EURUSD", "GBPUSD"]):
            bars_with_edge(seed=seed)[:count].to_csv(f"bars/{symbol}_H1.csv", index=False)

    Path("bars").mkdir()
    export(4000)
    rule = ("--long", "close - lag(close, span) > 0.001", "--short", "close - lag(close, span) < -0.001")
    options = ("--vary", "span=4,6", "--folds", 2, "--from", "2021-01-11", "--test-from", "2021-03-01")
    goexplore("validate", "--data", "bars", *rule, *options, "--max-position", 0.05, "--out", MODEL)
    goexplore("deploy", MODEL, "--out", ROOT)
    before = Watched.load(MODEL)
    export(4500)
    outcome = goexplore(*REFRESH).json
    after = Watched.load(MODEL)
    assert (outcome["outcome"], after.run.recipe.vary) == ("deployed", {"span": ["4", "6"]})
    assert after.run.recipe.replace(settings={}) == before.run.recipe.replace(settings={})
    assert installed().runs(after.model)
    assert [each.manifest.rules.lot for each in after.model.members] == [0.01, 0.01]


def test_a_released_model_that_was_given_no_size_keeps_its_fixed_lots(goexplore, tmp_path):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    manifest = Path("models/table/manifest.json")
    manifest.write_bytes(manifest.read_bytes().replace(b'"max_position": 0.02', b'"max_position": null'))
    assert settings_for(Watched.load("models/table")) == Settings(learner="qtable", risk_percent=0)


def test_a_model_that_had_no_edge_is_not_deployed_unasked(goexplore, serve):
    serve("2021-03-15")
    goexplore("sync")
    goexplore("validate", *RULE_OPTIONS, "--test-from", "2021-02-01", "--folds", 1, "--out", MODEL)
    serve(TESTED_UNTIL)
    outcome = goexplore(*REFRESH)
    assert (outcome.code, outcome.json["verdict"], ROOT.exists()) == (5, "edge", False)
    assert "was `too little data`" in outcome.json["reasons"][0]


def test_the_size_and_limits_of_a_released_ea_are_read(model):
    loaded = Model.load(model)
    constants = {
        "NAME": f'"{loaded.manifest.graph_hash[:12]}"',
        "SYMBOL": '"EURUSD"',
        "LAST_TRAINED": 1616799600,
        "LOT": 0.02,
        "MAX_UNITS": 3,
        "MAX_DAILY_LOSS_PERCENT": 2.0,
        "MAX_DRAWDOWN_PERCENT": 9.0,
    }
    EXPERT.mkdir(parents=True)
    header = "".join(f"#define MODEL_{name} {value}\r\n" for name, value in constants.items())
    (EXPERT / "Model.mqh").write_bytes(header.encode())
    rules = installed().fitted(loaded).manifest.rules
    assert (rules.risk_percent, rules.lot * rules.max_units) == (0, pytest.approx(0.06))
    assert (rules.max_daily_loss_percent, rules.max_drawdown_percent) == (2, 9)


def test_an_ea_of_the_same_rule_with_another_stop_is_another_models(goexplore, serve, deployed):
    options = ("--test-from", "2021-02-01", "--folds", 1, "--stop-loss-percent", 2)
    goexplore("validate", *RULE_OPTIONS, *options, "--out", "models/tight")
    assert goexplore("deploy", "models/tight", "--out", ROOT).code == 0
    serve("2022-02-01")
    expert, outcome = files(EXPERT), goexplore(*REFRESH)
    assert ("runs another model" in outcome.err, files(EXPERT)) == (True, expert)


def test_an_ea_that_went_back_to_an_earlier_version_is_refreshed(goexplore, serve, deployed):
    serve("2022-02-01")
    assert goexplore("deploy", goexplore(*REFRESH).json["previous"], "--out", ROOT).code == 0
    serve("2022-03-01")
    assert goexplore(*REFRESH).json["deployed"]


def test_a_version_of_other_symbols_is_not_deployed(goexplore):
    Path("bars").mkdir()
    for seed, symbol in enumerate(["EURUSD", "GBPUSD"]):
        bars_with_edge(seed=seed)[:4500].to_csv(f"bars/{symbol}_H1.csv", index=False)
    options = ("--folds", 1, "--test-from", "2021-02-01", "--to", "2021-08-15")
    goexplore("validate", "--data", "bars", *RULE_OPTIONS, *options, "--out", MODEL)
    goexplore("deploy", MODEL, "--out", ROOT)
    model, experts = files(MODEL), files(EXPERT.parent)
    outcome = goexplore(*REFRESH, "--symbol", "EURUSD").json
    assert (outcome["outcome"], outcome["verdict"]) == ("not deployed", "edge")
    assert (files(MODEL), files(EXPERT.parent)) == (model, experts)
