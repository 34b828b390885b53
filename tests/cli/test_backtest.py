import subprocess
import sys

import pandas as pd
import pytest

from offline import Market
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


def test_trained_bars_are_flagged_first_and_the_unseen_part_is_given_alone(goexplore, model):
    whole = goexplore("backtest", model, "--json").json
    later = goexplore("backtest", model, "--from", MARKET.time(600), "--json").json
    assert next(iter(whole.values()))[0].startswith("IN SAMPLE")
    assert goexplore("backtest", model).out.startswith("IN SAMPLE")
    assert (whole["in_sample_bars"], later["in_sample_bars"], later["notes"]) == (300, 0, [])
    assert whole["unseen"]["statistics"] == later["statistics"] != whole["statistics"]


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
