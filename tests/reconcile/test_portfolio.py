"""Several symbols, and sizes by risk. The terminal is played by the replica under other terms."""

import functools

import pytest

from bridge.reconcile.reconciliation import read, reconcile, reconcile_with
from offline import Basket, Settings, UserError
from offline.history.store import write_store
from offline.model.backtest import backtest
from offline.model.folder import Model
from tests.markets import EURUSD, market_of, random_bars
from tests.policies import busy_model
from tests.reports import log_rows, report_rows, write_log, write_report

SYMBOLS, FIRST_TESTED = ("EURUSD", "GBPUSD", "AUDUSD"), 48
DEPOSIT = 200_000.0
DEARER = {"commission_entry": 3.5, "commission_exit": 3.5, "swap_long": -11.3, "swap_short": -4.4}


def basket_of(**pounds_terms):
    """GBPUSD lacks every tenth bar."""
    markets = []
    for seed, symbol in enumerate(SYMBOLS):
        bars, terms = (
            random_bars(24 * 14, seed),
            EURUSD.replace(currency_base=symbol[:3], currency_margin=symbol[:3]),
        )
        if symbol == "GBPUSD":
            bars, terms = bars[bars.index % 10 != 7].reset_index(drop=True), terms.replace(**pounds_terms)
        markets.append(market_of(bars, terms, symbol))
    return Basket.of(markets)


BASKET = basket_of()


@functools.cache
def fixed():
    settings = Settings(max_position=0.1, deposit=DEPOSIT, max_daily_loss_percent=0, max_drawdown_percent=0)
    return Model.of([busy_model(each.slice(0, 40), settings) for each in BASKET.markets])


def with_rules(model=None, **changes):
    return (model or fixed()).changed(
        lambda manifest: manifest.replace(rules=manifest.rules.replace(**changes))
    )


def by_risk(**changes):
    return with_rules(**{"risk_percent": 0.5, "risk_moves": 8.0, "risk_positions": 3} | changes)


def terminal(model, basket=BASKET):
    return backtest(model, basket.slice(FIRST_TESTED))


@pytest.fixture
def report(tmp_path):
    def write(deals, **settings):
        rows = report_rows(deals, BASKET.slice(FIRST_TESTED), DEPOSIT, **settings)
        return write_report(tmp_path / "report.html", rows)

    return write


@pytest.fixture
def logs(tmp_path):
    def write(result, model):
        paths = []
        for member, (symbol, part) in zip(model.members, result.by_symbol.items(), strict=True):
            rows = log_rows(part, member, member.manifest.rules.lot)
            accounts = result.deals[
                (result.deals["symbol"] == symbol) & (result.deals["comment"] != "end of test")
            ]
            rows.loc[rows["event"] == "deal", "balance"] = accounts["balance"].to_numpy()
            paths.append(write_log(tmp_path / f"{symbol}.r_H1_1234567_tester.csv", rows))
        return paths

    return write


def outcomes(comparison):
    return [each.outcome for each in comparison.symbols.values()]


def causes(comparison):
    return {(each.symbol, each.name) for each in comparison.differences}


@pytest.mark.parametrize("model", [fixed, by_risk])
def test_a_report_and_the_logs_of_the_same_deals_are_identical(report, logs, model):
    result = terminal(model())
    reported, logged = read(report(result.deals)), [read(path) for path in logs(result, model())]
    both = reconcile_with(reported, model(), BASKET, logged)
    assert (both.outcome, both.comparison.differences) == ("identical", [])
    assert both.comparison.deals["both"] == len(result.deals) > 100
    assert both.comparison.money["replica"]["net_profit"] == result.statistics["net_profit"]

    alone = reconcile_with(logged[::-1], model(), BASKET)
    assert outcomes(alone.comparison) == ["identical"] * 3
    assert alone.comparison.decisions["same"] == sum(len(part.decisions) for part in result.parts)
    assert alone.statistics == reconcile(logged).statistics
    assert alone.statistics["initial_deposit"] == DEPOSIT


def test_one_symbols_costs_are_put_down_to_it(report):
    deals = terminal(fixed(), basket_of(**DEARER)).deals
    result = reconcile_with(read(report(deals)), fixed(), BASKET)
    assert outcomes(result.comparison) == ["identical", "same decisions, other costs", "identical"]
    assert causes(result.comparison) == {("GBPUSD", "commission"), ("GBPUSD", "swap")}
    assert "GBPUSD:\n  Slippage" in "\n".join(result.lines())
    assert "    commission_entry = 3.5" in result.lines()


@pytest.mark.parametrize("netting", [False, True])
@pytest.mark.parametrize("source", ["report", "logs"])
def test_lots_that_follow_another_balance_are_the_same_decisions(report, logs, netting, source):
    result = terminal(by_risk(netting=netting), basket_of(**DEARER))
    given = (
        read(report(result.deals)) if source == "report" else [read(path) for path in logs(result, by_risk())]
    )
    comparison = reconcile_with(given, by_risk(), BASKET).comparison
    assert comparison.outcome == "same decisions, other costs"
    expected = {("GBPUSD", "commission"), ("GBPUSD", "swap"), *((symbol, "balance") for symbol in SYMBOLS)}
    assert causes(comparison) == expected
    assert comparison.symbols["GBPUSD"].specification == pytest.approx(DEARER, abs=0.02)
    euros = comparison.symbols["EURUSD"]
    assert euros.money["replica"] == euros.money["terminal"]


def test_another_size_is_a_difference_unless_the_reports_inputs_give_it(report):
    deals = terminal(by_risk(risk_percent=0.52)).deals
    comparison = reconcile_with(read(report(deals)), by_risk(), BASKET).comparison
    assert comparison.outcome == "different decisions"
    assert {name for _, name in causes(comparison)} == {"size"}
    assert (
        reconcile_with(read(report(deals, inputs=["InpRiskPercent=0.52"])), by_risk(), BASKET).outcome
        == "identical"
    )
    in_lots = report(terminal(with_rules(lot=0.03)).deals, inputs=["InpLot=0.03"])
    assert reconcile_with(read(in_lots), by_risk(), BASKET).outcome == "identical"


def test_a_symbol_that_the_terminal_never_traded_is_a_difference(report):
    deals = terminal(fixed()).deals
    comparison = reconcile_with(read(report(deals[deals["symbol"] != "AUDUSD"])), fixed(), BASKET).comparison
    assert (comparison.outcome, causes(comparison)) == ("different decisions", {("AUDUSD", "decision")})


def test_deals_in_a_symbol_that_the_model_does_not_trade_are_a_difference(report):
    reported = read(report(terminal(fixed()).deals))
    without_bars = Basket.of(BASKET.markets[:2])
    assert reconcile_with(reported, fixed(), without_bars).outcome == "identical"
    comparison = reconcile_with(reported, Model.of(fixed().members[:2]), without_bars).comparison
    assert (comparison.outcome, causes(comparison)) == ("different decisions", {("AUDUSD", "decision")})


def test_logs_of_another_size_than_the_models_say_so(logs):
    in_lots = with_rules(lot=0.3)
    given = [read(path) for path in logs(terminal(in_lots), in_lots)]
    assert "fixed lots, 0.3 a unit" in "\n".join(reconcile_with(given, by_risk(), BASKET).lines())


@pytest.mark.parametrize("allowed", ["true", "false"])
def test_a_reports_looser_limit_counts_only_if_the_ea_was_allowed_it(report, allowed):
    limited = with_rules(max_daily_loss_percent=0.02)
    deals = terminal(fixed() if allowed == "true" else limited).deals
    reported = read(report(deals, inputs=["InpMaxDailyLoss=0", f"InpAllowLooserLimits={allowed}"]))
    assert reconcile_with(reported, limited, BASKET).outcome == "identical"


def test_the_brokers_names_are_found_by_their_suffix_or_the_eas_input(report):
    deals = terminal(fixed()).deals.replace({"symbol": {"GBPUSD": "GBPUSD.r", "AUDUSD": "AUSSIE"}})
    assert (
        reconcile_with(read(report(deals, inputs=["InpSymbol=AUDUSD=AUSSIE"])), fixed(), BASKET).outcome
        == "identical"
    )
    unknown = reconcile_with(read(report(deals)), fixed(), BASKET).comparison
    assert unknown.outcome == "different decisions"
    assert any("deals in AUSSIE are not compared" in note for note in unknown.notes)


def test_logs_that_cannot_be_told_apart_are_refused(logs):
    assert len({member.manifest.graph_hash for member in fixed().members}) == 1
    first, *_ = logs(terminal(fixed()), fixed())
    with pytest.raises(UserError, match="Two of the logs are of EURUSD"):
        reconcile_with([read(first), read(first)], fixed(), BASKET)
    with pytest.raises(UserError, match="could be that of EURUSD or GBPUSD or AUDUSD"):
        reconcile_with(read(first.rename(first.with_name("log.csv"))), fixed(), BASKET)


def test_the_command_takes_a_folder_of_bars_some_logs_and_the_eas_size(goexplore, report, logs, tmp_path):
    for market in BASKET.markets:
        write_store(market.history, tmp_path / "bars" / f"{market.symbol}_H1.parquet")
    by_risk().write(tmp_path)
    result = terminal(by_risk(risk_percent=0.25))
    options = (*logs(result, by_risk())[1:], "--model", tmp_path, "--data", "bars")
    assert "likely cause: size" in goexplore("reconcile", *options).out
    told = goexplore("reconcile", *options, "--risk-percent", 0.25, "--json").json
    assert (told["outcome"], list(told["comparison"]["symbols"])) == ("identical", ["GBPUSD", "AUDUSD"])
    assert "No log of EURUSD was given, so those deals are not compared." in told["notes"]
    assert "Add --model" in goexplore("reconcile", report(result.deals), options[0]).err
