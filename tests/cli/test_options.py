import inspect

import pytest

from bridge.cli.options import Data, grouped
from offline import Settings
from offline.core.errors import UserError
from tests.bar_files import hourly, write_export


@pytest.mark.parametrize(
    "line",
    [
        "train --data a.csv --data b.csv",
        "train --seed 1 --seed=2",
        "validate --folds 2 --folds 3",
        "explore --from 2020-01-01 --from 2021-01-01",
        "backtest model --symbol EURUSD --symbol GBPUSD",
        "sync --timeframe H1 --timeframe M5",
        "deploy model --out a --out b",
        "reconcile report.html --model a --model b",
    ],
)
def test_an_option_of_one_value_is_refused_when_repeated(goexplore, line):
    option = next(word for word in line.split() if word.startswith("--"))
    outcome = goexplore(*line.split())
    assert (outcome.code, f"{option} is given 2 times" in outcome.err) == (2, True)


def test_a_switch_and_its_opposite_are_refused(goexplore):
    assert "contradict" in goexplore("train", "--long-only", "--no-long-only").err


def test_lists_and_switches_may_be_repeated(goexplore):
    outcome = goexplore("validate", "--vary", "lot=1", "--vary", "lot=2", "--json", "--json")
    assert "no history of EURUSD" in outcome.err


@pytest.mark.parametrize("symbols", ["EURUSD,GBPUSD", "EURUSD GBPUSD", "EURUSD+XAUUSD", "AAPL;MSFT"])
@pytest.mark.parametrize("data", [[], ["--data", "history/EURUSD_H1.csv"]])
def test_a_list_of_symbols_is_not_taken_for_its_first(goexplore, tmp_path, symbols, data):
    write_export(tmp_path / "history/EURUSD_H1.csv", hourly())
    error = goexplore("explore", "--symbol", symbols, *data).err
    assert any(
        cause in error for cause in ("lists several", "no history of", "Several symbols need a folder")
    )


def test_a_repeatable_setting_takes_a_list_with_commas():
    seen = []

    @grouped
    def command(settings: Settings):
        seen.append(settings.context)

    command(**dict.fromkeys(inspect.signature(command).parameters) | {"context": ["US500, XAUUSD", "DE40"]})
    assert seen == [("US500", "XAUUSD", "DE40")]


def test_a_timeframe_is_made_from_the_longest_stored_one_that_divides_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    bars = hourly(600)
    for name, minutes in (("M1", 1), ("M5", 5), ("M10", 10), ("H1", 60)):
        times = bars.time[0] + (bars.time[1] - bars.time[0]) * bars.index * minutes / 60
        write_export(tmp_path / f"history/EURUSD_{name}.csv", bars.assign(time=times))
    assert len(Data(timeframe="m15").market()) == 200
    assert len(Data(timeframe="H4").market()) == 150
    (tmp_path / "history/EURUSD_M1.csv").unlink()
    with pytest.raises(UserError, match="sync EURUSD --timeframe M3"):
        Data(timeframe="M3").market()
