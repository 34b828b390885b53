import zipfile

import numpy as np
import pandas as pd
import pytest

from bridge.reconcile import cells
from offline import Settings
from offline.core.rules import Rules
from offline.tester.run import run_targets
from tests.markets import EURUSD, market_of, random_bars, random_market
from tests.reports import money, report_rows, write_report

VOLUME, PRICE, COMMISSION, SWAP, PROFIT, BALANCE = 5, 6, 8, 9, 10, 11
FIGURES = 41
MARKET = random_market(200, commission_entry=3.5)


def deals_of(market=MARKET, account="hedging", lot=0.1):
    rules = Rules.resolve(Settings(account=account, lot=lot, deposit=1e6), market.specification, "H1")
    return run_targets(market, rules, np.random.default_rng(1).integers(0, 6, (len(market), 2))).deals


def deal_row(rows, number):
    return next(row for row in rows if len(row) == 13 and row[1] == str(number))


@pytest.fixture
def reconcile(goexplore, tmp_path):
    def run(rows, name="report.html", encoding="utf-16"):
        return goexplore("reconcile", write_report(tmp_path / name, rows, encoding), "--json").json

    return run


@pytest.mark.parametrize(
    ("name", "label", "encoding"),
    [
        ("report.html", "Чистая прибыль:", "utf-16"),
        ("report.htm", "\u200fربح", "utf-8"),
        ("report.html", "1 Gewinn (in %) für Käufe:", "cp1252"),
        ("report.xlsx", "순이익 :", None),
    ],
)
def test_a_report_is_read_whatever_its_labels(reconcile, name, label, encoding):
    deals = deals_of()
    result = reconcile(report_rows(deals, MARKET, label=label), name, encoding)
    assert (result["mismatches"], len(result["checked"])) == ([], FIGURES)
    assert result["statistics"]["net_profit"] == pytest.approx(deals["balance"].iloc[-1] - 1e6)


def test_a_missing_value_or_an_extra_row_shifts_no_figure(reconcile):
    rows = [[cell for cell in row if cell != "171.56%"] for row in report_rows(deals_of(), MARKET)]
    rows.insert(11, ["Withdrawal:", "0.00"])
    result = reconcile(rows)
    assert (result["mismatches"], len(result["checked"])) == ([], FIGURES)


def test_a_summary_that_cannot_be_found_is_said_to_be_unchecked(reconcile):
    rows = report_rows(deals_of(), MARKET)
    result = reconcile(rows[:11] + rows[27:])
    assert result["checked"] == []
    assert "Not checked" in result["notes"][0]


def test_netting_reversals_add_up(reconcile):
    deals = deals_of(account="netting")
    assert (deals["direction"] == "in/out").sum() > 20
    result = reconcile(report_rows(deals, MARKET))
    assert (result["mismatches"], result["notes"]) == ([], [])


def test_several_symbols_and_a_withdrawal_add_up(reconcile):
    yen = EURUSD.replace(digits=3, currency_base="USD", currency_profit="JPY", currency_margin="USD")
    other = deals_of(market_of(random_bars(200, seed=3, digits=3), yen, "USDJPY"), lot=0.01).assign(
        symbol="USDJPY"
    )
    deals = pd.concat([deals_of().assign(symbol="EURUSD"), other]).sort_values(
        "time", kind="stable", ignore_index=True
    )
    withdrawal = {
        "type": "balance",
        "direction": "",
        "commission": 0,
        "swap": 0,
        "profit": -300,
        "comment": "to 7654321",
    }
    deals.loc[100.5] = deals.loc[100].to_dict() | withdrawal
    result = reconcile(report_rows(deals.sort_index(), MARKET))
    assert (result["mismatches"], result["notes"]) == ([], [])
    assert result["statistics"]["deals"] == len(deals) - 1


@pytest.mark.parametrize("name", ["report.html", "report.xlsx"])
@pytest.mark.parametrize(
    ("column", "word"),
    [
        (PROFIT, "profit"),
        (SWAP, "swap"),
        (COMMISSION, "commission"),
        (BALANCE, "balance"),
        (VOLUME, "volume"),
    ],
)
def test_an_altered_cell_is_named_with_its_deal(reconcile, name, column, word):
    rows = report_rows(deals_of(), MARKET)
    row = deal_row(rows, 57)
    row[column] = money(cells.number(row[column]) + 0.01)
    named = [(each["deal"], each["name"]) for each in reconcile(rows, name)["mismatches"] if each["deal"]]
    assert named == [(57, word)]


@pytest.mark.parametrize("account", ["hedging", "netting"])
@pytest.mark.parametrize("direction", ["in", "out"])
def test_an_altered_price_is_named_with_its_deal(reconcile, account, direction):
    deals = deals_of(account=account)
    rows, number = report_rows(deals, MARKET), deals.index[deals["direction"] == direction][9] + 2
    row = deal_row(rows, number)
    row[PRICE] = f"{float(row[PRICE]) + 0.0002:.5f}"
    assert {each["deal"] for each in reconcile(rows)["mismatches"]} == {number}


def test_a_profit_is_caught_even_if_every_balance_and_figure_was_changed_to_suit(reconcile):
    deals = deals_of()
    row = deals.index[deals["direction"] == "out"][30]
    deals.loc[row, "profit"] += 0.5
    (mismatch,) = reconcile(report_rows(deals, MARKET))["mismatches"]
    assert (mismatch["deal"], mismatch["found"] - mismatch["expected"]) == (row + 2, pytest.approx(0.5))


def test_an_altered_figure_of_the_summary_is_named(reconcile):
    rows = report_rows(deals_of(), MARKET)
    rows[12][1] = money(cells.number(rows[12][1]) + 0.01)
    assert [each["name"] for each in reconcile(rows)["mismatches"]] == ["gross_profit"]


def test_a_removed_deal_is_a_mismatch(reconcile):
    rows = report_rows(deals_of(), MARKET)
    rows.remove(deal_row(rows, 57))
    assert "deals" in {each["name"] for each in reconcile(rows)["mismatches"]}


def test_a_report_without_deals_is_nothing_compared(goexplore, tmp_path):
    outcome = goexplore(
        "reconcile", write_report(tmp_path / "empty.html", report_rows(deals_of()[:0], MARKET))
    )
    assert (outcome.code, "nothing compared" in outcome.out) == (0, True)


def test_an_account_in_whole_yen_adds_up(reconcile):
    deals = deals_of(lot=0.01)
    deals[["commission", "swap", "profit"]] = (deals[["commission", "swap", "profit"]] * 151.3).round()
    result = reconcile(report_rows(deals, MARKET, 1e6, currency="JPY"))
    assert (result["outcome"], len(result["notes"])) == ("consistent", 1)


def test_a_converted_profit_far_from_its_neighbours_rate_is_named(reconcile):
    rules = Rules.resolve(Settings(lot=0.1), MARKET.specification, "H1")
    deals = run_targets(MARKET, rules, np.tile([[1, 0], [0, 0]], (100, 1))).deals
    deals["profit"] = (deals["profit"] * np.linspace(0.73, 0.75, len(deals))).round(2)
    assert reconcile(report_rows(deals, MARKET, currency="GBP"))["mismatches"] == []
    row = deals["profit"].idxmax()
    deals.loc[row, "profit"] += 5
    assert [each["deal"] for each in reconcile(report_rows(deals, MARKET, currency="GBP"))["mismatches"]] == [
        row + 2
    ]


def test_shortened_volumes_are_read():
    assert [cells.number(text) for text in ("1.1K", "2M", "1 000.50", "")] == [1100, 2e6, 1000.5, 0]


@pytest.mark.parametrize(
    "kind", ["empty", "binary", "bars", "page", "archive", "cut", "garbled", "missing", "folder"]
)
def test_what_is_no_report_gets_one_message_without_the_account_number(goexplore, tmp_path, kind):
    path, rows = tmp_path / "ReportTester-54321987.html", report_rows(deals_of(), MARKET)
    contents = {
        "empty": b"",
        "binary": bytes(range(256)) * 9,
        "bars": b"time,open\n1,2\n",
        "page": b"<table><tr><td>a",
    }
    if kind in contents:
        path.write_bytes(contents[kind])
    elif kind == "archive":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("a.txt", "a")
    elif kind == "folder":
        path.mkdir()
    elif kind != "missing":
        deal_row(rows, 9)[PROFIT] = "nan"
        write_report(path, rows[:40] if kind == "cut" else rows)
    outcome = goexplore("reconcile", path)
    assert outcome.code == 2
    assert "ReportTester-#.html" in outcome.err
    assert "54321987" not in outcome.err + outcome.out


def test_a_file_past_the_limit_is_refused(goexplore, tmp_path, monkeypatch):
    monkeypatch.setattr(cells, "LARGEST_FILE_BYTES", 1000)
    outcome = goexplore("reconcile", write_report(tmp_path / "report.html", report_rows(deals_of(), MARKET)))
    assert (outcome.code, "shorter period" in outcome.err) == (2, True)


@pytest.mark.parametrize("suffix", [".html", ".xlsx"])
def test_an_empty_deals_table_is_told_from_a_missing_one(goexplore, tmp_path, suffix):
    def said(deals, kept):
        rows = report_rows(deals, MARKET)
        table = rows.index(["Label:"] * 13) + 1
        outcome = goexplore(
            "reconcile", write_report(tmp_path / f"report{suffix}", rows[:table] + kept(rows[table:]))
        )
        return outcome.out + outcome.err

    traded, idle = deals_of(), deals_of()[:0]
    assert "empty deals table, though its summary has trades" in said(traded, lambda rows: rows[-1:])
    assert "empty deals table, though its summary has trades" in said(
        traded, lambda rows: [rows[0], rows[-1]]
    )
    assert "does not begin with the deposit" in said(traded, lambda rows: rows[1:])
    assert "without even the deposit" in said(idle, lambda rows: [])
    assert "empty deals table" not in said(idle, lambda rows: rows)
