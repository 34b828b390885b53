import dataclasses
import json
import subprocess
import sys

import lxml.html
import numpy as np
import pytest

from offline.judge.verdict import Fold
from offline.report import cautions
from tests.markets import market_of, random_bars
from tests.report.conftest import TRAINED_BARS, UNLIMITED, rising_market
from tests.report.findings import findings


def read(path):
    return lxml.html.parse(path).getroot()


def words(page, xpath):
    return [" ".join(" ".join(node.itertext()).split()) for node in page.xpath(xpath)]


def section(page, name):
    return " ".join(words(page, f"//section[@id='{name}']"))


def tiles(page):
    return words(page, "//dl/div[not(@class='seen')]")


def figures(page, name="figures"):
    return json.loads(page.get_element_by_id(name).text)


def test_the_verdict_comes_first_and_hindsight_last_and_nowhere_else(report, held_out):
    page = read(report(*held_out, findings={"exploration": findings()["exploration"]}))
    names, judgement = page.xpath("//section/@id"), held_out[2]
    assert (names[0], names[-1]) == ("verdict", "hindsight")
    assert words(page, "//*[@id='verdict']//h2") == [judgement.verdict.capitalize()]
    assert words(page, "//*[@id='verdict']//li") == list(judgement.reasons)
    assert words(page, "//*[@id='assumptions']//li") == list(held_out[0].assumptions)
    assert f"{judgement.net_profit:+,.2f}" in tiles(page)[0]
    assert "87,654" in section(page, "hindsight")
    assert words(page, "//main")[0].count("87,654") == 1
    assert words(page, "//*[@class='tag']") == ["hindsight"]
    assert {link[1:] for link in page.xpath("//nav/a/@href")} <= set(names)


def test_a_backtest_keeps_in_sample_profit_apart(report, market, trade):
    tested = trade(market)
    page = read(report(market, tested, verdict="no edge", reasons=("Stored.",)))
    at_split = tested.equity["equity"][TRAINED_BARS]
    assert tiles(page) == [
        f"On unseen bars, USD {tested.deals['balance'].iloc[-1] - at_split:+,.2f} 2,000 bars"
    ]
    assert "not from this backtest No edge" in section(page, "verdict")
    assert "Stored." in section(page, "verdict")
    assert figures(page)["equity"]["seen"] == [0, TRAINED_BARS]
    for name in ("equity", "candles", "statistics", "months", "headroom", "habits"):
        assert words(page, f"//*[@id='{name}']/h2/*") == ["partly in sample"]
    hatched = words(page, "//*[@id='months']//td[contains(@class, 'seen')]/small")
    assert hatched == ["Jan", "Feb", "Mar", "Year", "USD"]


def test_a_backtest_of_trained_bars_alone_shows_no_earnings(report, market, trade):
    trained = market.slice(0, TRAINED_BARS)
    page = read(report(trained, trade(trained)))
    assert tiles(page) == ["On unseen bars none every bar is in sample"]
    assert not page.xpath("//*[@class='gain']")


def test_a_backtest_has_the_baseline_and_headroom_that_a_judgement_has(report, held_out):
    market, tested, judgement = held_out
    judged, plain = read(report(*held_out)), read(report(market, tested))
    assert section(plain, "headroom") == section(judged, "headroom")
    assert f"{abs(judgement.break_even_spread_points):.1f} points" in section(plain, "headroom")
    assert f"doubled {judgement.doubled_costs_profit:+,.2f}" in section(plain, "headroom")
    assert f"Buy and hold {judgement.buy_and_hold_profit:+,.2f}" in section(plain, "equity")


def test_a_stored_edge_does_not_hide_a_loss_on_new_bars(report, held_out):
    market, tested, _ = held_out
    loss = f"lost {-tested.statistics['net_profit']:,.2f} USD"
    assert loss in words(read(report(market, tested, verdict="edge")), "//*[@class='warning']")[0]


def test_a_walk_forward_is_held_out_although_its_last_model_saw_every_bar(report, held_out):
    market, tested, judgement = held_out
    folds = tuple(
        Fold(market.time(first), market.time(first + 1), market.time(first + 999), profit, 3, {"lot": 0.02})
        for first, profit in ((0, 12.5), (1000, -34.5))
    )
    judgement = dataclasses.replace(
        judgement, folds=folds, seed_profits={0: 1.0, 1: -56.5}, overfitting_probability=0.42
    )
    page = read(report(market, tested, judgement, last_trained=market.time(-1)))
    assert figures(page)["equity"]["seen"] is None
    assert not page.xpath("//*[@class='tag']")
    assert all(text in section(page, "folds") for text in ("+12.50", "-34.50", "0.02", "-56.50", "42.0%"))


def test_transfer_shows_training_from_scratch_and_the_bars_that_the_first_model_saw(
    report, manifest, held_out, monkeypatch
):
    market, tested, judgement = held_out
    ancestor = manifest.replace(first_trained=market.time(100), last_trained=market.time(299))
    monkeypatch.setattr("offline.report.page.ancestor_of", lambda settings: ancestor)
    judgement = dataclasses.replace(judgement, seen_bars=200, scratch_profit=77.0, scratch_sharpe_ratio=1.5)
    page = read(report(market, tested, judgement))
    assert "Trained from scratch, without --init +77.00" in section(page, "equity")
    assert figures(page)["equity"]["seen"] == [100, 300]


def test_too_little_data_passes_no_test(report, held_out):
    market, tested, judgement = held_out
    lucky = dataclasses.replace(judgement, profit_interval=(5.0, 9.0))
    assert "Passed" in section(read(report(market, tested, lucky)), "luck")
    assert "Passed" not in section(read(report(market, tested, dataclasses.replace(lucky, days=9))), "luck")


def test_the_q_table_shows_sign_size_unseen_states_and_the_cells_that_trade(report, held_out):
    page = read(report(*held_out, learner="qtable", findings=findings()))
    cells = page.xpath("//table[contains(@class, 'qtable')]//td")
    assert [(cell.text, cell.get("class").split(), cell.get("style")) for cell in cells] == [
        ("▲40", ["up", "trades"], "--size: 1.0"),
        ("▼10", ["down"], "--size: 0.25"),
        ("unseen", ["unseen"], None),
        ("0", [], "--size: 0.0"),
    ]
    assert "Buy when text." in section(page, "rules")
    assert all(text in section(page, "learner") for text in ("deployed +101.00", "+202.00"))


def test_a_stored_table_that_can_trade_is_not_said_to_stay_out(report, held_out):
    table = findings()["qtable"] | {"rules": ["Stay out: no cell is worth the usual cost of 50 points."]}
    assert "Stay out" not in section(
        read(report(*held_out, learner="qtable", findings={"qtable": table})), "learner"
    )


def test_a_trade_that_lost_after_its_entrys_commission_is_not_counted_as_won(report, trade):
    market = rising_market()
    tested = trade(market, np.array([(1, 0), (0, 0), (1, 0), (1, 0), (0, 0)]))
    assert tested.statistics["profit_trades"] == 2
    assert "50.0% won after all costs" in words(read(report(market, tested)), "//dl")[0]


def test_a_drawdown_past_the_limit_is_explained(report, manifest, trade):
    bars = random_bars(20)
    bars.loc[10:, ["open", "high", "low", "close"]] -= 0.25
    market, rules = market_of(bars), manifest.rules.replace(lot=0.1, max_drawdown_percent=20.0)
    gapped, calm = (
        trade(part, np.tile([1, 0], (len(part), 1)), **dict(rules)) for part in (market, market.slice(10))
    )
    deepest = gapped.statistics["equity_drawdown_relative_percent"]
    said = words(read(report(market, gapped, rules=rules)), "//*[@class='warning']")[-1]
    assert f"{deepest:.2f}%, is past the limit of 20%" in said
    assert "a gap" in said
    assert "past the limit" not in words(read(report(market.slice(10), calm, rules=rules)), "//main")[0]


def test_a_halt_beside_a_smaller_drawdown_is_explained(report, manifest, held_out):
    market, tested, _ = held_out
    halted = dataclasses.replace(tested, notes=("The drawdown limit ended trading at noon.",))
    page = read(report(market, halted, rules=manifest.rules.replace(max_drawdown_percent=90.0)))
    assert "reached the limit of 90%" in words(page, "//*[@class='warning']")[-1]


def test_orders_that_the_account_refused_are_not_called_staying_out(report, manifest, held_out, trade):
    market = held_out[0]
    page = read(report(market, trade(market, deposit=1.0), rules=manifest.rules.replace(deposit=1.0)))
    assert "Trades 0 no order was possible" in tiles(page)
    assert "Staying out" not in section(page, "candles")
    assert "could not be opened" in section(page, "equity")


def test_meta_shows_its_confusion_precision_and_both_results(report, held_out):
    said = section(read(report(*held_out, learner="meta", findings=findings())), "learner")
    for text in (
        "Was up 7 8 19",
        "60.0% , against 35.0%",
        "No signals",
        "supervisor +303.00",
        "size -404.00",
    ):
        assert text in said


@pytest.mark.parametrize(("timeframe", "bars"), [("H1", 1), ("H1", 2), ("D1", 50)])
def test_few_bars_and_daily_bars_make_a_page(report, trade, timeframe, bars):
    frame = random_bars(2000, start="2023-01-02")
    market = market_of(frame[:: 24 if timeframe == "D1" else 1].reset_index(drop=True), timeframe=timeframe)
    market = market.slice(5, 5 + bars)
    page = read(report(market, trade(market, np.tile([1, 0], (bars, 1))), timeframe=timeframe))
    assert ("hour" in figures(page)["habits"]) == (timeframe == "H1")
    assert not {"nan", "inf", "None"} & set(words(page, "//main")[0].split())


def test_the_report_imports_nothing_heavy():
    program = "import sys, offline.report.page; print(*sys.modules)"
    modules = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout
    assert not {"torch", "arch", "scipy.stats", "plotly.graph_objs"} & set(modules.split())


@pytest.mark.parametrize(
    ("earlier", "latest", "said"), [(30, -3, "seldom"), (30, 8, "seldom"), (30, 30, None), (0, -30, None)]
)
def test_only_a_profit_that_was_there_and_went_has_faded(trade, earlier, latest, said):
    """The edges are in points a bar, for five bars a day."""
    bars = random_bars(
        10_000, edge=lambda moves, time: (14 <= time.hour < 19) * (earlier if len(moves) < 3750 else latest)
    )
    market, longs = market_of(bars), bars["time"].dt.hour.between(14, 18).to_numpy()
    sentence = cautions.faded(market, trade(market, np.column_stack([longs, 0 * longs]), **UNLIMITED))
    assert said in sentence if said else sentence is None


@pytest.mark.parametrize(
    ("shifted_share", "timing_z", "said"),
    [(0.01, 0.5, "failed test"), (0.2, 3, "passed test"), (0.01, 3, None), (0.2, 0.5, None)],
)
def test_shifts_get_words_where_they_seem_to_contradict_the_timing(held_out, shifted_share, timing_z, said):
    sentence = cautions.shifts_against_timing(
        dataclasses.replace(held_out[2], shifted_share=shifted_share, timing_z=timing_z)
    )
    assert said in sentence if said else sentence is None
