import pandas as pd
import pytest

FILES = (
    "BTCUSD_H1",
    "EURUSD_H1_raw",
    "EURUSD_H1_utc",
    "EURUSD_H1_vantage",
    "GBPCAD_H1",
    "US500_H1",
    "USDCAD_H1",
    "USDJPY_H1_xm",
    "XAUUSD_H1_vantage",
)


def test_no_hourly_reference_file_is_left_out(reference_data):
    assert {path.stem for path in (reference_data / "history").glob("*_H1*.csv")} == set(FILES)


@pytest.mark.parametrize("name", FILES)
def test_train_and_backtest_need_no_settings(goexplore, reference_data, tmp_path, name):
    data = ("--data", reference_data / "history" / f"{name}.csv", "--to", "2023-10-10")
    trained = goexplore("train", *data, "--from", "2023-09-15", "--json").json
    assert trained["judgement"]["buy_and_hold_profit"] != 0
    moved = (tmp_path / trained["path"]).rename(tmp_path / "moved elsewhere")
    tested = goexplore(
        "backtest", moved, *data, "--from", trained["judgement"]["first_tested"], "--json"
    ).json
    assert (tested["statistics"], tested["in_sample_bars"]) == (trained["statistics"], 0)
    assert pd.read_csv(f"{tested['path']}/equity.csv").equals(pd.read_csv(moved / "test" / "equity.csv"))
