"""Deploying portfolios, and models at another size."""

from pathlib import Path, PureWindowsPath

import pandas as pd
import pytest

from bridge.deploy import model_files, tester
from bridge.deploy.deployment import deploy
from offline.core.errors import UserError
from offline.history.store import write_store
from offline.market.basket import Basket
from offline.model.folder import Model
from offline.model.resizing import resized
from tests.harness.allowlist import faults
from tests.harness.portfolio_parity import run_portfolio
from tests.harness.scripted_portfolio import market_for, portfolio_model
from tests.harness.translate import translate
from tests.markets import EURUSD, market_of, random_bars
from tests.reconcile.test_portfolio import BASKET, DEPOSIT, FIRST_TESTED, by_risk
from tests.reports import report_rows, write_report

THREE = ("EURUSD", "GBPUSD", "AUDUSD")


def written(model, name="my model"):
    Path(name).mkdir()
    model.write(Path(name))
    return name


def whole_positions(symbols):
    model = portfolio_model(symbols)
    return model.amended(rules=model.manifest.rules.replace(risk_percent=0.5, risk_moves=3.0))


def test_a_portfolio_is_one_ea_for_one_chart(goexplore, install):
    outcome = goexplore("deploy", written(whole_positions(THREE)), "--out", "out")
    (expert,) = Path("out").rglob("GoExplore.mq5")
    assert (expert.parent.name, faults(expert)) == ("portfolio_H1", [])
    assert translate(expert)[1]["MEMBER_SYMBOL"] == list(THREE)
    for words in ("a chart of EURUSD H1", "all 3 symbols", "usual daily move of 0.5%"):
        assert words in outcome.out


@pytest.mark.parametrize(
    ("options", "wanted"),
    [
        (("--risk-percent", "0.25"), {"MODEL_RISK_PERCENT": 0.25}),
        (("--lot", "0.05"), {"MODEL_RISK_PERCENT": 0, "MEMBER_LOT": [0.05] * 3}),
        (("--max-position", "0.2"), {"MODEL_RISK_PERCENT": 0, "MEMBER_LOT": [0.02] * 3}),
        (
            ("--max-daily-loss-percent", "2", "--max-loss-percent", "8"),
            {"MODEL_RISK_PERCENT": 0.5, "MODEL_MAX_DAILY_LOSS_PERCENT": 2, "MODEL_MAX_LOSS_PERCENT": 8},
        ),
    ],
    ids=str,
)
def test_another_size_or_limit_reaches_the_ea_and_leaves_the_model_as_it_is(
    goexplore, install, options, wanted
):
    model = whole_positions(THREE)
    outcome = goexplore("deploy", written(model), "--out", "out", *options)
    values = translate(next(Path("out").rglob("GoExplore.mq5")))[1]
    assert {name: values[name] for name in wanted} == wanted
    assert "trained size" in outcome.out
    assert Model.load("my model").manifest.rules == model.manifest.rules


def test_a_size_that_the_model_cannot_take_deploys_nothing(goexplore, install):
    outcome = goexplore("deploy", written(portfolio_model(THREE)), "--out", "out", "--risk-percent", "1")
    assert (outcome.code, "cannot be sized by risk" in outcome.err, Path("out").exists()) == (2, True, False)


def test_a_portfolio_replaces_the_one_that_it_has_most_in_common_with_and_says_what_it_drops(tmp_path):
    first = deploy(portfolio_model(THREE), tmp_path)
    metals = deploy(portfolio_model(("XAUUSD", "XAGUSD")), tmp_path)
    assert (metals.expert.parent.name, metals.previous) == ("portfolio_H1-2", None)
    later = deploy(portfolio_model(("XAUUSD", "GBPUSDm", "AUDUSDm")), tmp_path)
    assert (later.expert, later.dropped) == (first.expert, ["EURUSD"])
    said = " ".join(later.lines())
    assert "no longer trades EURUSD" in said
    assert "portfolio_H1-2, remove it there: it trades XAUUSD too" in said


def test_an_earlier_versions_ea_of_one_of_its_symbols_is_named_and_left(tmp_path):
    for timeframe in ("H1", "H4"):
        folder = tmp_path / "MQL5/Experts/goexplore" / f"GBPUSD_{timeframe}"
        folder.mkdir(parents=True)
        header = f'#define MODEL_SYMBOL "GBPUSD"\n#define MODEL_TIMEFRAME_NAME "{timeframe}"\n'
        (folder / "Model.mqh").write_text(header, encoding="ascii")
    deployed = deploy(portfolio_model(THREE), tmp_path)
    assert (deployed.rivals, deployed.previous) == ({"GBPUSD_H1": ["GBPUSD"]}, None)


def test_an_edge_portfolio_is_not_replaced_by_a_worse_one(tmp_path):
    deploy(portfolio_model(THREE, verdict="edge"), tmp_path)
    with pytest.raises(UserError, match="--replace-edge"):
        deploy(portfolio_model(THREE[1:]), tmp_path)


def test_every_symbols_name_stays_text(tmp_path):
    names = ("EURUSD", 'ABC", "x"}; #import "y" //\\\n\N{EURO SIGN}1')
    for _ in range(2):
        deployed = deploy(portfolio_model(names), tmp_path)
    assert (faults(deployed.expert), deployed.dropped) == ([], [])
    assert translate(deployed.expert)[1]["MEMBER_SYMBOL"] == list(names)


def test_graphs_too_large_for_metaeditor_are_refused(tmp_path, monkeypatch):
    model = portfolio_model(THREE)
    monkeypatch.setattr(model_files, "LARGEST_RESOURCE_BYTES", 2 * len(model.graph))
    with pytest.raises(UserError, match="MetaEditor takes at most"):
        deploy(model, tmp_path)
    assert not list(tmp_path.rglob("*.mq5"))


def test_a_test_tells_the_ea_the_brokers_names_and_needs_every_symbol():
    model = portfolio_model(("EURUSD", "XAUUSD"))
    gold = market_of(random_bars(50), EURUSD.replace(currency_base="XAU"), "GOLD")
    euro = market_for("EURUSD.r", [(0, 0)], 0)
    assert tester.naming_inputs(model, Basket.of([euro, gold])) == {"InpSymbol": "XAUUSD=GOLD"}
    with pytest.raises(UserError, match="no bars of XAUUSD"):
        tester.naming_inputs(model, euro)


@pytest.mark.parametrize(
    ("settings", "outcome"),
    [({}, "identical"), ({"GBPUSD SYMBOL_POINT": 0, "GBPUSD has_no_quote": True}, "different decisions")],
    ids=["all trade", "one does not start"],
)
def test_one_command_tests_a_portfolio_at_another_size(goexplore, install, settings, outcome):
    """The report and the logs are those of the shipped EA in the stand-in terminal."""
    (data, programs), tested = install(), BASKET.slice(FIRST_TESTED)
    model = by_risk().amended(first_tested=tested.time(0), last_tested=tested.time(-1))
    terminal = run_portfolio(resized(model, risk_percent=0.25), tested, delays=(0, 1), **settings)
    deals = pd.concat(terminal.deals_in(name).assign(symbol=name, comment="") for name in terminal.venues)
    deals = deals.sort_values("time", kind="stable", ignore_index=True).astype({"position": int})
    deals.loc[deals["reason"] == "client", "comment"] = "end of test"
    write_report(programs / "report.htm", report_rows(deals, tested, DEPOSIT))
    (programs / "Files/goexplore").mkdir(parents=True)
    for name, content in terminal.files.items():
        (programs / "Files/goexplore" / PureWindowsPath(name).name).write_bytes(content)
    Path("history").mkdir()
    for market in BASKET.markets:
        write_store(market.history, Path("history", f"{market.symbol}_H1.parquet"))
    result = goexplore("deploy", written(model), "--test", "--risk-percent", "0.25", "--json").json
    assert result["outcome"] == outcome, result["mismatches"]
    assert any("logged nothing for GBPUSD" in note for note in result["notes"]) == bool(settings)
    assert len(list(data.glob("goexplore/tests/portfolio_H1/*.csv"))) == 3 - bool(settings)
