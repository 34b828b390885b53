"""`check` on new bars."""

import shutil
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import offline
from offline.judge.health import compared
from offline.judge.track import Track, position_lots
from offline.workflows.check import Watched
from tests.markets import market_of
from tests.upkeep.edges import RULE, TESTED_UNTIL, bars_with_edge

RELEASED = Path(__file__).parents[1] / "released"


def found(health, name):
    (finding,) = (each for each in health.findings if each.name == name)
    return finding


def checked(model, bars, end="2022-07-01"):
    return offline.check(model, market_of(bars).between(None, end))


@pytest.mark.parametrize(
    ("later", "end", "health", "code"),
    [
        (1, "2022-01-01", "too early", 3),
        (1, "2022-01-15", "too early", 3),
        (1, "2022-07-01", "ok", 0),
        (1, "2023-06-01", "warning", 4),
        (-1, "2022-07-01", "stop", 5),
    ],
)
def test_each_answer_has_its_exit_code(model, goexplore, later, end, health, code):
    bars_with_edge(later).to_csv("EURUSD_H1.csv", index=False)
    outcome = goexplore("check", model, "--data", "EURUSD_H1.csv", "--to", end, "--json")
    assert (outcome.json["health"], outcome.code) == (health, code), outcome.json["reasons"]
    assert outcome.json["first"] in (None, "2022-01-03")


def test_an_edge_that_is_gone_is_stopped_and_stays_so_when_it_comes_back(model):
    assert checked(model, bars_with_edge(0), "2023-01-01").health == "stop"
    tested = Watched.load(model).run.baseline.track
    days = pd.bdate_range(TESTED_UNTIL, periods=300).date
    results = np.concatenate([-tested.daily_results[:100], tested.daily_results[:200] + 20])
    since = tested.replace(
        first_day=days[0], last_day=days[-1], results=dict(zip(days, results, strict=True))
    )
    assert found(compared(tested, since, "USD"), "profit").health == "stop"


def test_a_few_huge_losses_stop_it_by_the_drawdown(model):
    tested = Watched.load(model).run.baseline.track
    first = next(iter(tested.results))
    health = compared(tested, tested.replace(results=tested.results | {first: -5000}), "USD")
    assert (found(health, "drawdown").health, found(health, "profit").health) == ("stop", "ok")
    wilder = tested.replace(results={day: 20 * result for day, result in tested.results.items()})
    assert found(compared(tested, wilder, "USD"), "drawdown").health == "warning"


def test_a_stale_history_is_not_ok(model):
    market = market_of(bars_with_edge())
    assert offline.check(model, market, now=market.time(-1)).health == "ok"
    health = offline.check(model, market)
    assert health.health == "warning"
    assert "goexplore sync" in health.reasons[0]


def test_a_model_that_has_stopped_trading_is_not_ok(model):
    bars = bars_with_edge().copy()
    still = bars["time"] >= "2022-05-02"
    prices = ["open", "high", "low", "close"]
    level = bars.loc[still, "open"].iloc[0]
    bars.loc[still, prices] = (level + (bars.loc[still, prices] - level) / 50).round(5)
    health = checked(model, bars)
    assert health.health == "warning"
    assert "has opened no position since 2022-0" in found(health, "trade rate").text


@pytest.mark.parametrize(("spread", "name"), [(25, "spread"), (70, "limits")])
def test_a_wider_spread_is_named(model, spread, name):
    bars = bars_with_edge()
    health = checked(model, bars.assign(spread=bars["spread"].where(bars["time"] < TESTED_UNTIL, spread)))
    assert found(health, name).health == "warning"
    assert "spread" in found(health, name).text


def test_a_loss_limit_that_ended_trading_is_named(model):
    assert "drawdown limit ended trading" in found(checked(model, bars_with_edge(-3)), "limits").text


def test_a_portfolio_is_checked_on_the_bars_that_it_was_trained_from(goexplore):
    Path("bars").mkdir()
    for seed, symbol in enumerate(["EURUSD", "GBPUSD"]):
        bars_with_edge(seed=seed).to_csv(f"bars/{symbol}_H1.csv", index=False)
    rule = [text for side, condition in RULE.items() for text in (f"--{side}", condition)]
    goexplore(
        "train", "--data", "bars", *rule, "--to", "2021-09-01", "--test-from", "2021-02-01", "--out", "both"
    )
    command = ("check", "both", "--to", "2022-01-01", "--json")
    assert goexplore(*command).json["health"] == "ok"
    assert "no bars of GBPUSD" in goexplore(*command, "--symbol", "EURUSD").json["reasons"][0]
    bars_with_edge(seed=1)[:5000].to_csv("bars/GBPUSD_H1.csv", index=False)
    assert "history of GBPUSD ends" in goexplore(*command).json["reasons"][0]


def test_a_folder_without_its_run_file_gives_the_same_answers(model):
    before = checked(model, bars_with_edge())
    (model / "run.json").write_text("{")
    with pytest.raises(offline.UserError, match=r"run\.json is damaged"):
        checked(model, bars_with_edge())
    recorded = before.reasons
    (model / "run.json").unlink()
    after = checked(model, bars_with_edge())
    paces = [
        float(reasons[0].split("gives ")[1].split(". ")[0].strip(".").replace(",", ""))
        for reasons in (recorded, after.reasons)
    ]
    assert (after.health, paces[1]) == ("ok", pytest.approx(paces[0], rel=0.1))
    assert checked(model, bars_with_edge(-1)).health == "stop"


@pytest.mark.parametrize("name", ["table", "default"])
def test_a_released_model_is_checked(goexplore, tmp_path, name):
    shutil.copytree(RELEASED / "format1", tmp_path, dirs_exist_ok=True)
    shutil.unpack_archive(RELEASED / "format1_learners.zip", tmp_path)
    assert goexplore("check", f"models/{name}", "--json").json["health"] == "too early"
    health = checked(Path("models", name), bars_with_edge(-3, "2021-06-26"), "2022-01-01")
    assert (health.health, health.track.first_day) == ("stop", date(2021, 6, 28))


def test_a_track_books_each_result_with_its_costs_on_the_day_that_it_closes():
    rows = [
        ("2022-01-03", "A", "in", 1.0, 0, -2),
        ("2022-01-03", "A", "in", 1.0, 0, -2),
        ("2022-01-04", "B", "in", 5.0, 0, -7),
        ("2022-01-05", "A", "in/out", 5.0, 30, -1),
        ("2022-01-08", "A", "out", 3.0, -10, 0),
    ]
    deals = pd.DataFrame(rows, columns=["time", "symbol", "direction", "volume", "profit", "commission"])
    deals = deals.assign(time=pd.to_datetime(deals["time"]), swap=0.0)
    track = Track.of(deals, date(2022, 1, 3), date(2022, 1, 10))
    assert track.results == {date(2022, 1, 5): 25, date(2022, 1, 8): -10}
    assert track.daily_entries.tolist() == [1, 1, 1, 0, 0, 0]
    assert position_lots(deals).tolist() == [1, 2, 5, 3, 3]


def test_newer_bars_from_elsewhere_keep_the_terms_that_it_was_tested_with(goexplore):
    Path("terms.toml").write_text("commission_entry = 60", encoding="utf-8")
    bars_with_edge()[:4000].to_csv("EURUSD_H1.csv", index=False)
    rule = [text for side, condition in RULE.items() for text in (f"--{side}", condition)]
    goexplore("train", "--data", "EURUSD_H1.csv", "--spec", "terms.toml", *rule, "--out", "dear")
    bars_with_edge()[:5000].to_csv("EURUSD_H1_newer.csv", index=False)
    goexplore("sync", "--file", "EURUSD_H1_newer.csv")
    newer = ("--data", "EURUSD_H1_newer.csv")
    told, named, synced = (
        goexplore("check", "dear", *options, "--json").json["net_profit"]
        for options in ((*newer, "--spec", "terms.toml"), newer, ())
    )
    assert named == synced == told != 0


def test_bars_that_begin_long_after_the_test_are_not_ok(model):
    bars = bars_with_edge()
    health = checked(model, bars[bars["time"] >= "2022-03-01"].reset_index(drop=True))
    assert (health.health, "begin on 2022-03-01" in health.reasons[0]) == ("warning", True)
    assert checked(model, bars[bars["time"] >= TESTED_UNTIL].reset_index(drop=True)).health == "ok"
