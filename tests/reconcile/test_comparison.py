"""The terminal is played by the replica under other terms, so the true cause of each difference is known."""

from pathlib import Path

import pandas as pd
import pytest

from bridge.reconcile.reconciliation import read, reconcile_with
from offline.core.errors import UserError
from offline.model.backtest import backtest
from tests.markets import EURUSD, market_of, random_bars
from tests.policies import busy_model
from tests.reports import log_rows, report_rows, write_log, write_report

BARS = random_bars(24 * 14)
MARKET = market_of(BARS)
FIRST_TESTED = 48
UNLIMITED = {"max_daily_loss_percent": 0.0, "max_drawdown_percent": 0.0}
NO_LIMITS = ["InpMaxDailyLoss=0", "InpMaxDrawdown=0"]


@pytest.fixture(scope="module")
def model():
    return busy_model(MARKET.slice(0, FIRST_TESTED))


def terminal_test(model, bars=BARS, rules=None, **terms):
    market = market_of(bars, EURUSD.replace(**terms)).slice(FIRST_TESTED)
    return backtest(model, market, model.manifest.rules.replace(**rules or {}))


@pytest.fixture
def with_report(model, tmp_path):
    def compare(deals, market=MARKET, model=model, **settings):
        path = write_report(
            tmp_path / "report.html", report_rows(deals, MARKET.slice(FIRST_TESTED), **settings)
        )
        return reconcile_with(read(path), model, market).comparison

    return compare


@pytest.fixture
def with_log(model, tmp_path):
    def compare(rows, market=MARKET):
        return reconcile_with(read(write_log(tmp_path / "log.csv", rows)), model, market).comparison

    return compare


def causes(comparison):
    return [difference.name for difference in comparison.differences]


def test_the_same_deals_are_identical(model, with_report):
    deals = terminal_test(model).deals
    comparison = with_report(deals)
    assert (comparison.outcome, comparison.differences, comparison.specification) == ("identical", [], {})
    assert comparison.deals["both"] == len(deals) > 200


def test_the_replica_takes_the_reports_deposit_lot_and_kind_of_account(model, with_report):
    deals = terminal_test(model, rules={"lot": 0.2, "deposit": 5000, "netting": True}).deals
    assert with_report(deals, deposit=5000, inputs=["InpLot=0.2"]).outcome == "identical"


@pytest.mark.parametrize(
    ("terms", "cause"),
    [
        ({"commission_entry": 3.5}, "commission"),
        ({"commission_entry": 2.0, "commission_exit": 3.0}, "commission"),
        ({"swap_long": -11.3, "swap_short": -4.4}, "swap"),
        ({"swap_long": -20.0, "swap_short": 9.0, "swap_triple_day": "friday"}, "swap"),
    ],
)
def test_other_costs_are_named_and_the_values_given_make_them_agree(model, with_report, terms, cause):
    deals = terminal_test(model, **terms).deals
    comparison = with_report(deals)
    assert (comparison.outcome, causes(comparison)) == ("same decisions, other costs", [cause])
    assert comparison.specification.keys() == terms.keys()
    assert (
        with_report(deals, market_of(BARS, EURUSD.replace(**comparison.specification))).outcome == "identical"
    )


def test_dearer_buys_on_the_same_bids_are_spread_and_are_priced(model, with_report):
    deals = terminal_test(model).deals
    buys = (deals["type"] == "buy") & (deals["comment"] == "")
    comparison = with_report(deals.assign(price=deals["price"] + 4e-5 * buys))
    assert (comparison.outcome, causes(comparison)) == ("same decisions, other costs", ["spread"])
    assert comparison.slippage["worst_points"] == 4
    assert comparison.slippage["cost"] == pytest.approx(4 * deals["volume"][buys].sum())


def test_bars_without_a_spread_get_the_typical_cost_that_agrees(model, with_report):
    bars = BARS.assign(spread=0)
    comparison = with_report(terminal_test(model, bars, typical_cost_points=17).deals, market_of(bars))
    assert comparison.specification == {"typical_cost_points": 17}


def test_another_feed_is_data(model, with_report):
    prices = {name: BARS[name] + 3e-5 for name in ("open", "high", "low", "close")}
    assert set(causes(with_report(terminal_test(model, BARS.assign(**prices)).deals))) == {"data"}


def test_a_bar_that_the_history_lacks_is_data(model, with_report):
    deals = terminal_test(model).deals
    time = deals["time"].iloc[50]
    first = with_report(deals, market_of(BARS[BARS["time"] != time])).differences[0]
    assert (first.name, first.time) == ("data", str(time))


def test_an_hour_in_which_the_terminal_never_trades_is_session(model, with_report):
    sessions = [f"{day} 03:00-23:59" for day in ("monday", "tuesday", "wednesday", "thursday", "friday")]
    assert causes(with_report(terminal_test(model, sessions=sessions).deals))[0] == "session"


def test_another_order_on_the_same_prices_is_decision(model, with_report):
    deals = terminal_test(model).deals
    deals.loc[40, "volume"] += 0.01
    comparison = with_report(deals)
    assert (comparison.outcome, causes(comparison)) == ("different decisions", ["decision"])
    assert comparison.differences[0].deal == 42


def test_no_deals_are_never_agreement(model, with_report, with_log):
    result = terminal_test(model)
    rows = log_rows(result, model)
    assert with_report(result.deals[:0]).outcome == "nothing compared"
    assert "no deal at all" in with_report(result.deals[:0]).differences[0].message
    assert with_log(rows[rows["event"] == "decision"]).outcome == "different decisions"


@pytest.mark.parametrize("last_dealing_bar", [FIRST_TESTED, 200])
def test_an_ea_that_decides_and_sends_no_order_is_named(model, with_log, last_dealing_bar):
    rows = log_rows(terminal_test(model), model)
    silent = (rows["event"] == "deal") & (rows["time"] >= MARKET.time(last_dealing_bar))
    first = with_log(rows[~silent]).differences[0]
    assert (first.time, "and sent no order" in first.message) == (str(rows["time"][silent].iloc[0]), True)


def test_a_log_without_deals_says_without_a_model_whether_the_ea_wanted_any(model, goexplore, tmp_path):
    rows = log_rows(terminal_test(model), model)

    def said(rows):
        return goexplore("reconcile", write_log(tmp_path / "log.csv", rows)).out

    decisions = rows[rows["event"] == "decision"]
    assert "sent no order" in said(decisions)
    assert "sent no order" not in said(rows) + said(decisions.assign(long_units=0, short_units=0))
    refused = rows.replace({"event": {"deal": "refusal"}}).assign(comment="no money")
    assert "most often: no money" in said(refused)


def test_the_reference_cases(goexplore, reference_data):
    cases, example = reference_data / "cases", Path(__file__).parents[2] / "models/example"
    log, bars = cases / "no_deals/EURUSD_H1_1_live0000.csv", cases / "no_deals/EURUSD_H1.csv"
    result = goexplore("reconcile", log, "--model", example, "--data", bars, "--json").json
    assert result["outcome"] == "different decisions"
    assert "decided to trade and sent no order" in result["mismatches"][0]["message"]
    assert "though its summary has trades" in goexplore("reconcile", cases / "report_empty_deals.html").err


def test_the_replicas_slippage_is_left_out_and_the_setting_is_advised(model, tmp_path):
    deals = terminal_test(model).deals
    slipping = model.amended(rules=model.manifest.rules.replace(slippage_points=5.0))
    market = market_of(BARS, EURUSD.replace(slippage_points=7.0))

    def reconciled(deals):
        rows = report_rows(deals, MARKET.slice(FIRST_TESTED))
        return reconcile_with(read(write_report(tmp_path / "report.html", rows)), slipping, market)

    assert reconciled(deals).outcome == "identical"
    worse = deals.assign(price=deals["price"] + 3e-5 * deals["type"].map({"buy": 1, "sell": -1}))
    said = "\n".join(reconciled(worse).lines())
    assert ("slippage_points = 3`" in said, "--slippage-points 3." in said) == (True, True)


def gapped_test(model, kind):
    """Bars whose open jumps 5% past a stop, the replica's deals, and that stop's row and level."""
    result = terminal_test(model)
    lots = result.equity["long_lots" if kind == "sell" else "short_lots"]
    bar = FIRST_TESTED + lots[lots > 0].index[20] + 1
    bars = BARS.copy()
    bars.loc[bar:, ["open", "high", "low", "close"]] += -0.05 if kind == "sell" else 0.05
    deals = terminal_test(model, bars, UNLIMITED).deals
    row = deals.index[deals["comment"] == "sl"][0]
    assert (deals.loc[row, "type"], deals.loc[row, "time"]) == (kind, BARS["time"][bar])
    return (
        market_of(bars),
        deals,
        row,
        round(deals.loc[row, "price"] + (0.02 if kind == "sell" else -0.02), 5),
    )


@pytest.mark.parametrize("kind", ["sell", "buy"])
def test_a_gapped_stop_that_the_tester_fills_at_its_level_is_expected(model, with_report, kind):
    market, deals, row, level = gapped_test(model, kind)
    deals.loc[row, ["price", "comment"]] = level, f"sl {level}"
    deals.loc[row, "profit"] += 2000 * deals.loc[row, "volume"]
    comparison = with_report(deals, market, inputs=NO_LIMITS)
    assert (comparison.outcome, causes(comparison)) == ("same decisions, other costs", ["gap"])
    assert (comparison.slippage["cost"], comparison.specification) == (0, {})
    deals.loc[row, "comment"] = f"sl {level + 0.001:.5f}"
    assert causes(with_report(deals, market, inputs=NO_LIMITS)) == ["slippage"]


def test_a_stop_within_a_bar_at_a_better_price_is_no_gap(model, with_report):
    tight = model.amended(rules=model.manifest.rules.replace(stop_loss_percent=0.1))
    deals = terminal_test(tight).deals
    row = deals.index[(deals["comment"] == "sl") & (deals["type"] == "sell")][0]
    deals.loc[row, "price"] += 2e-5
    assert causes(with_report(deals, model=tight)) == ["slippage"]


def test_an_order_that_only_the_replica_holds_back_is_spread(model, with_report):
    deals = terminal_test(model).deals
    time = deals["time"][(deals["direction"] == "in") & (deals["type"] == "sell")].iloc[10]
    wide = BARS.assign(spread=BARS["spread"].mask(BARS["time"] == time, model.manifest.max_spread_points + 1))
    assert any(
        "held its order back" in each.message for each in with_report(deals, market_of(wide)).differences
    )


def test_history_that_ends_early_is_compared_as_far_as_it_goes(model, with_report):
    comparison = with_report(terminal_test(model).deals, market_of(BARS[:200]))
    assert (comparison.outcome, "history ends" in comparison.notes[0]) == ("identical", True)


def test_a_report_in_another_currency_is_refused(model, with_report):
    deals = terminal_test(model).deals
    with pytest.raises(UserError, match="account is in EUR"):
        with_report(deals, currency="EUR")


def test_a_log_is_compared_decision_by_decision_at_its_own_lot(model, with_log):
    comparison = with_log(log_rows(terminal_test(model, rules={"lot": 0.05}), model, lot=0.05))
    assert comparison.outcome == "identical"
    assert comparison.decisions == dict.fromkeys(["compared", "same"], len(BARS) - FIRST_TESTED)


def test_a_graph_that_saw_other_volumes_is_data(model, with_log):
    other = BARS.assign(tick_volume=BARS["tick_volume"].to_numpy()[::-1])
    first = with_log(log_rows(terminal_test(model, other), model)).differences[0]
    assert (first.name, "scores differ" in first.message) == ("data", True)


@pytest.mark.parametrize(
    ("comment", "cause"),
    [("spread 48 is above 30", "spread"), ("market closed", "session"), ("daily loss limit", "limit")],
)
def test_a_refusal_explains_a_missing_deal(model, with_log, comment, cause):
    rows = log_rows(terminal_test(model), model)
    row = rows.index[rows["event"] == "deal"][30]
    rows.loc[row, ["event", "comment"]] = "refusal", comment
    first = with_log(rows).differences[0]
    assert (first.name, comment in first.message) == (cause, True)


def test_a_fill_away_from_the_requested_price_is_slippage(model, with_log):
    rows = log_rows(terminal_test(model), model)
    comparison = with_log(rows.assign(price=rows["price"] + 2e-5 * rows["type"].map({"buy": 1, "sell": -1})))
    assert causes(comparison) == ["slippage"]
    assert comparison.slippage["mean_points_from_request"] == comparison.slippage["mean_points"] == 2


def test_only_the_last_test_and_this_models_rows_of_a_log_count(model, with_log):
    rows = log_rows(terminal_test(model), model)
    assert with_log(pd.concat([rows[:90], rows])).outcome == "identical"
    with pytest.raises(UserError, match="written by model 0123456789ab"):
        with_log(rows.assign(model="0123456789ab"))


def test_the_command_reads_a_log_that_is_still_being_written(model, goexplore, tmp_path):
    result = terminal_test(model, commission_entry=4.0)
    with write_log(tmp_path / "log.csv", log_rows(result, model)).open("a", encoding="utf-8") as file:
        file.write("deal,2021.01")
    (tmp_path / "model").mkdir()
    model.write(tmp_path / "model")
    BARS.to_csv(tmp_path / "EURUSD_H1.csv", index=False)
    arguments = ("reconcile", "log.csv", "--model", "model", "--data", "EURUSD_H1.csv", "--clock", "ny+7")
    found = goexplore(*arguments, "--json").json
    assert found["comparison"]["first_divergence"] == found["mismatches"][0]
    assert found["comparison"]["specification"]["commission_entry"] == 4
    assert "commission_entry = 4.0" in goexplore(*arguments).out


def test_a_log_with_a_broken_row_is_refused(model, goexplore, tmp_path):
    rows = log_rows(terminal_test(model), model)
    rows.loc[5, ["bar_time", "time"]] = None
    outcome = goexplore("reconcile", write_log(tmp_path / "log.csv", rows))
    assert (outcome.code, "line 7" in outcome.err) == (2, True)


def test_an_order_filled_in_parts_is_the_same_decision(model, with_log):
    rows = log_rows(terminal_test(model), model)
    row = rows.index[(rows["direction"] == "in") & (rows["volume"] == 0.02)][3]
    rows.loc[row, "volume"] = 0.01
    rows.loc[row + 0.5] = rows.loc[row]
    assert with_log(rows.sort_index()).outcome == "identical"


def test_a_log_that_begins_with_open_positions_is_not_blamed_on_the_data(model, with_log):
    rows = log_rows(terminal_test(model), model)
    first = with_log(rows[rows["bar_time"] >= MARKET.time(150)]).differences[0]
    assert (first.name, "starts flat" in first.message) == ("decision", True)


def test_a_report_of_another_symbol_is_refused(model, tmp_path):
    rows = report_rows(terminal_test(model).deals, market_of(BARS, symbol="GBPUSD"))
    with pytest.raises(UserError, match="tests GBPUSD H1"):
        reconcile_with(read(write_report(tmp_path / "report.html", rows)), model, MARKET)


def test_a_close_at_a_loss_limit_is_neither_slippage_nor_a_late_session(model, with_report):
    deals, inputs = terminal_test(model, rules={"max_daily_loss_percent": 0.1}).deals, ["InpMaxDailyLoss=0.1"]
    assert with_report(deals, inputs=inputs).outcome == "identical"
    at_limit = deals["comment"] == "loss limit"
    first_close = at_limit & (deals["time"] == deals["time"][at_limit].iloc[0])

    def closed_after(minutes):
        late = deals.assign(
            time=deals["time"] + pd.to_timedelta(first_close * minutes, "min"),
            price=deals["price"] - 3e-5 * first_close,
            comment=deals["comment"].mask(at_limit, ""),
        )
        return with_report(late, inputs=inputs)

    on_ticks, on_opens = closed_after(20), closed_after(60)
    assert (on_ticks.outcome, causes(on_ticks)) == ("same decisions, other costs", ["limit"])
    assert on_ticks.slippage["cost"] == 0
    assert (on_opens.outcome, causes(on_opens)) == ("different decisions", ["limit"])
