import base64
import dataclasses
import json
import zlib

import numpy as np
import pandas as pd
import pytest

import offline
from bridge.cli import summary
from offline.history.store import write_store
from offline.judge.runs import ModelRun
from offline.model.resizing import resized
from offline.report import shares
from offline.report.causes import deal_causes
from tests.portfolios import BASKET, LATE_BARS, SYMBOLS, trained
from tests.report.test_page import figures, read, section, tiles, words


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("portfolio") / "model"
    trained().save(path)
    return path


def unpacked(column):
    steps = np.frombuffer(zlib.decompress(base64.b64decode(column["steps"])), column["type"])
    return (column["first"] + steps.cumsum(dtype=float)) * column["unit"]


def causes(page, place):
    return json.loads(zlib.decompress(base64.b64decode(figures(page, f"figures-{place}")["causes"])))


def assert_every_deal_is_its_line_of_the_file(page, folder):
    file = pd.read_csv(folder / "deals.csv")
    for place, symbol in enumerate(figures(page)["symbols"]):
        deals = {
            name: unpacked(each)
            for name, each in figures(page, f"figures-{place}")["candles"]["deals"].items()
        }
        lines = file.iloc[deals["row"].astype(int)]
        assert list(lines.index) == list(file.index[file["symbol"] == symbol]) != []
        for name in ("position", "price", "volume", "profit"):
            assert deals[name] == pytest.approx(lines[name])
        assert deals["result"].sum() == pytest.approx(lines[["profit", "swap", "commission"]].sum(axis=None))
        assert len(causes(page, place)["deals"]) == len(lines)


def test_the_report_is_of_the_account_with_a_row_for_each_symbol(folder):
    page, judgement = read(folder / "report.html"), trained().judgement
    assert f"{judgement.net_profit:+,.2f}" in tiles(page)[0]
    assert unpacked(figures(page)["equity"]["curves"]["policy"])[-1] == pytest.approx(judgement.net_profit)
    assert f"Buy and hold {judgement.buy_and_hold_profit:+,.2f}" in section(page, "equity")
    for row, own in zip(words(page, "//*[@id='symbols']//tr[td]"), judgement.symbols, strict=True):
        part = own.net_profit / judgement.net_profit
        assert row.startswith(
            f"{own.symbol} {own.net_profit:+,.2f} {part:.0%} {own.risk_share:.0%} {own.trades} "
        )
        assert row.endswith(f"{own.swap:.2f} 12.0 {own.break_even_spread_points:.1f} {own.correlation:z.2f}")
    assert figures(page)["correlations"] == [list(each.correlations) for each in judgement.symbols]
    entries = (trained().backtest.deals["direction"] != "out").sum()
    assert sum(sum(figures(page)["habits"]["hour"][side]) for side in ("long", "short")) == entries


def test_each_symbol_has_its_own_bars_on_its_own_clock_and_its_own_terms(folder):
    page = read(folder / "report.html")
    for place, market in enumerate(trained().held_out.markets):
        bars = figures(page, f"figures-{place}")["candles"]["bars"]
        assert (unpacked(bars["time"]).astype("datetime64[ms]") == market.times).all()
        assert unpacked(bars["close"]) == pytest.approx(market.bars["close"])
    assert words(page, "//*[@id='candles']//span[@data-symbol]") == ["ny+7", "ny+7", "utc"]
    terms = words(page, "//*[@id='headroom']//*[@data-symbol]")
    assert ["3.5 USD a lot to open" in each for each in terms] == [False, True, False]
    assert_every_deal_is_its_line_of_the_file(page, folder / "test")


def test_a_deals_rules_have_their_numbers_in_the_list_of_all_rules(folder):
    page, listed = read(folder / "report.html"), offline.explain(folder)["rules"]
    for place, symbol in enumerate(SYMBOLS):
        told = causes(page, place)
        own = {
            f"Rule {number}: {rule['by_symbol'][symbol]['text']}"
            for number, rule in enumerate(listed, 1)
            if symbol in rule["symbols"]
        }
        assert set(told["rules"]) == own
        shown = words(page, f"//*[@id='candles']/div[@data-symbol='{place}']/details")
        assert {each.replace(f" in {symbol}", ":", 1) for each in shown} == own
        named = [(text, told["rules"][places[0]]) for text, places in told["deals"] if places]
        assert named
        assert all(f"because {rule.split(':')[0].lower()} expects" in text for text, rule in named)


def test_sizing_by_risk_is_said_with_its_target_and_what_was_measured(folder):
    page, moved = read(folder / "report.html"), f"{trained().judgement.daily_move_percent:.2f}%"
    printed = list(summary.result_lines(trained(), folder))
    (said,) = words(page, "//*[@id='size']")
    assert said in printed
    assert "0.5% of the account, 50.00 USD" in said
    assert moved in said
    assert not any(
        text in words(page, "//main")[0] for text in ("0.1 lots", "largest allowed", "do not grow")
    )
    assert {line.split()[0] for line in printed} >= set(SYMBOLS)


def test_a_backtest_has_the_symbols_that_the_judgement_has(goexplore, folder, tmp_path):
    for market in BASKET.markets:
        write_store(market.history, tmp_path / "history" / f"{market.symbol}_H1.parquet")
    printed = goexplore("backtest", folder, "--out", "same").out
    assert section(read("same/report.html"), "symbols") == section(read(folder / "report.html"), "symbols")
    assert "\n".join(shares.lines(trained().judgement.symbols)) in printed

    options = ("--from", "2021-01-01", "--max-position", 0.05, "--symbol", "AUDUSD,GBPUSD")
    printed, page = goexplore("backtest", folder, *options, "--out", "all").out, read("all/report.html")
    assert figures(page)["symbols"] == ["AUDUSD", "GBPUSD"]
    assert words(page, "//*[@id='symbols']/h2/*") == ["partly in sample"]
    assert "by risk" not in printed + words(page, "//main")[0]
    assert "Position 0.05 lots" in section(page, "assumptions")
    assert_every_deal_is_its_line_of_the_file(page, tmp_path / "all")


def test_a_walk_forward_whose_first_fold_lacks_a_symbol(tmp_path):
    settings, start = offline.Settings(long="move(6) > 3"), BASKET.time(LATE_BARS)
    result = offline.validate(BASKET, settings, start, folds=2, seeds=1, workers=1)
    assert [len(run.parts) for run in result.runs] == [2, 3]
    result.save(tmp_path / "model")
    page = read(tmp_path / "model" / "report.html")
    assert_every_deal_is_its_line_of_the_file(page, tmp_path / "model" / "test")
    assert all("of fold 2's own model" in rule for rule in causes(page, 1)["rules"])
    assert f"Buy and hold {result.judgement.buy_and_hold_profit:+,.2f}" in section(page, "equity")
    assert "Swap long -1.25, short +2 points a night" in section(page, "headroom")


def test_a_deal_that_the_profit_target_closed_has_its_cause():
    run = ModelRun.tested(resized(trained().model, profit_target_percent=1.0), trained().held_out)
    last_causes = [told["deals"][-1][0] for told in deal_causes([run]).values()]
    assert "Reaching the profit target closed it." in last_causes


def test_the_printed_table_keeps_both_ends_of_many_symbols_and_shares_no_loss():
    first = trained().judgement.symbols[0]
    many = [dataclasses.replace(first, symbol=f"S{number}", net_profit=-number) for number in range(50)]
    rows = [line.split() for line in shares.lines(many)][1:]
    assert [row[0] for row in rows] == [*(f"S{n}" for n in range(6)), "38", *(f"S{n}" for n in range(44, 50))]
    assert rows[-1][1:3] == ["-49.00", "-"]
