import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import lxml.html
import pandas as pd
import pytest

from offline import Market, Settings
from offline.history.store import write_store
from tests.markets import random_market
from tests.policies import busy_model

MARKET = random_market(900, 3)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Trained on bars 300 to 599."""
    folder = tmp_path_factory.mktemp("model")
    busy_model(MARKET.slice(300, 600)).write(folder)
    return folder


@pytest.fixture(autouse=True)
def store(tmp_path):
    path = tmp_path / "history" / "EURUSD_H1.parquet"
    write_store(MARKET.history, path)
    assert len(Market.load(path)) == len(MARKET)


def test_each_backtest_gets_a_new_folder_whose_deals_give_its_profit(goexplore, model, tmp_path):
    first, second = (goexplore("backtest", model, "--json").json for _ in range(2))
    folder = tmp_path / second["path"]
    assert first["path"] != second["path"]
    assert {path.name for path in folder.iterdir()} == {"deals.csv", "equity.csv", "report.html"}
    balance = pd.read_csv(folder / "deals.csv")["balance"].iloc[-1]
    assert balance - 10_000 == pytest.approx(second["statistics"]["net_profit"])


def unseen_tile(result):
    return lxml.html.parse(result["report"]).xpath("string(//dl/div[1]/dd[1])")


def test_the_unseen_bars_are_the_default(goexplore, model):
    plain = goexplore("backtest", model, "--json").json
    later = goexplore("backtest", model, "--from", MARKET.time(600), "--json").json
    assert (plain["in_sample_bars"], plain["unseen"]["bars"], plain["notes"]) == (0, 300, [])
    assert plain["statistics"] == plain["unseen"]["statistics"] == later["statistics"]
    assert goexplore("backtest", model, "--to", MARKET.time(700), "--json").json["unseen"]["bars"] == 100


@pytest.mark.parametrize("first", [0, 450])
def test_a_halt_on_trained_bars_leaves_one_figure_for_the_unseen_ones(goexplore, tmp_path, first):
    Path("halting").mkdir()
    busy_model(MARKET.slice(300, 600), Settings(max_drawdown_percent=0.5)).write(Path("halting"))
    plain = goexplore("backtest", "halting", "--json").json
    whole = goexplore("backtest", "halting", "--from", MARKET.time(first), "--json").json
    profit = plain["statistics"]["net_profit"]
    assert whole["notes"][0].startswith(
        f"IN SAMPLE: the model was trained on {600 - max(first, 300)} of these {900 - first}"
    )
    assert sum("IN SAMPLE" in note for note in whole["notes"]) == 1
    assert sum("drawdown limit ended" in note for note in whole["notes"]) == 2
    assert whole["unseen"] == plain["unseen"]
    assert unseen_tile(whole) == unseen_tile(plain) == f"{profit:+,.2f}"
    deals = pd.read_csv(Path(whole["path"], "deals.csv"), parse_dates=["time"])
    unseen_deals = deals[deals.time >= MARKET.time(600)]
    assert unseen_deals[["profit", "swap", "commission"]].sum().sum() == pytest.approx(profit)


def test_trained_bars_are_flagged_first(goexplore, model):
    assert goexplore("backtest", model, "--from", MARKET.time(0)).out.startswith("IN SAMPLE")


def test_trained_bars_too_few_to_decide_on_only_warm_the_model_up(goexplore, model):
    write_store(replace(MARKET.history, bars=MARKET.bars[590:]), Path("history/EURUSD_H1.parquet"))
    plain = goexplore("backtest", model, "--json").json
    whole = goexplore("backtest", model, "--from", MARKET.time(0), "--json").json
    assert (whole["in_sample_bars"], whole["unseen"]) == (10, plain["unseen"])


def test_a_model_that_saw_every_bar_shows_no_profit(goexplore):
    Path("refitted").mkdir()
    busy_model(MARKET).write(Path("refitted"))
    outcome = goexplore("backtest", "refitted")
    assert (outcome.code, outcome.out, Path("backtests").exists()) == (2, "", False)
    assert "no unseen bars" in outcome.err
    assert "--from 2021-01-04" in outcome.err


def test_bars_before_the_training_period_are_unseen_too(goexplore, model):
    earlier = goexplore("backtest", model, "--to", MARKET.time(600), "--json").json
    trained = goexplore(
        "backtest", model, "--from", MARKET.time(300), "--to", MARKET.time(600), "--json"
    ).json
    assert (earlier["unseen"]["bars"], trained["unseen"]) == (300, None)


def test_an_occupied_out_is_left_alone(goexplore, model, tmp_path):
    assert goexplore("backtest", model, "--out", "history").code == 2
    assert [path.name for path in (tmp_path / "history").iterdir()] == ["EURUSD_H1.parquet"]


def test_backtest_loads_neither_torch_nor_arch_nor_scipys_statistics(model, tmp_path):
    code = (
        "import sys; from bridge.cli.main import main; code = main(['backtest', sys.argv[1]]);"
        "print(code, {'torch', 'arch', 'scipy.stats'} & set(sys.modules))"
    )
    printed = subprocess.check_output([sys.executable, "-c", code, model], text=True, cwd=tmp_path)
    assert printed.splitlines()[-1] == "0 set()"
