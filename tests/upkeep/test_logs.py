"""`check --log`, on what the shipped EA writes."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import offline
from bridge.upkeep.logs import check_logs
from tests.harness import run_tester
from tests.harness.portfolio_parity import run_portfolio
from tests.markets import market_of
from tests.upkeep.edges import RULE, TESTED_UNTIL, bars_with_edge

END, LOG = pd.Timestamp("2022-05-01"), Path("EURUSD_H1_77_live1a2b.csv")


def traded(model, later=1.0, **size):
    market = market_of(bars_with_edge(later)).between(TESTED_UNTIL, END)
    deployed = offline.resized(offline.Model.load(model), **size)
    return run_tester(deployed, market).log


@pytest.fixture(scope="module")
def rows(saved_rule):
    return traded(saved_rule)


def checked(model, rows, now=END):
    rows.to_csv(LOG, index=False, date_format="%Y.%m.%d %H:%M:%S")
    return check_logs(model, [LOG], now)


def warnings(health):
    return {each.name: each.text for each in health.findings if each.health == "warning"}


def test_a_log_at_any_size_gives_what_the_bars_give(model, rows):
    on_bars = offline.check(model, market_of(bars_with_edge()).between(None, END)).summary()
    for log in (rows, traded(model, max_position=0.01), traded(model, risk_percent=1.5)):
        summary = checked(model, log).summary()
        assert (summary["health"], summary["entries"]) == ("ok", on_bars["entries"])
        assert summary["net_profit"] == pytest.approx(on_bars["net_profit"], rel=0.1)


def test_orders_that_fill_in_parts_count_as_whole_ones(model, rows):
    halved = rows.copy()
    halved[["volume", "profit", "swap", "commission"]] /= 2
    in_parts = halved.loc[halved.index.repeat(1 + (rows["event"] == "deal"))]
    assert checked(model, in_parts).track == checked(model, rows).track


def test_a_reversed_edge_at_a_small_size_is_stopped(model, goexplore):
    checked(model, traded(model, -1, max_position=0.01))
    outcome = goexplore("check", model, "--log", ".", "--to", f"{END:%Y-%m-%d}")
    assert (outcome.code, outcome.out.split(",")[0]) == (5, "Health: STOP")
    assert "InpSignalsOnly" in outcome.out


def test_a_dead_halted_or_replaced_ea_is_not_ok(model, rows):
    assert "decided nothing on EURUSD since 2022-04-29" in warnings(checked(model, rows, None))["EA"]
    assert "decided nothing" in warnings(checked(model, rows[:30]))["EA"]
    assert "No log shows" in warnings(check_logs(model, [model]))["EA"]
    latest = rows.index > len(rows) - 10
    halted = rows.assign(comment=rows["comment"].mask(latest, "drawdown limit"))
    assert "stopped trading EURUSD (drawdown limit)" in warnings(checked(model, halted))["EA"]
    replaced = rows.assign(model=rows["model"].mask(latest, "0123456789ab"))
    assert "another model" in warnings(checked(model, replaced))["EA"]


def test_an_ea_that_decides_and_never_deals_is_not_ok(model, rows):
    assert "opened no position" in warnings(checked(model, rows[rows["event"] != "deal"]))["trade rate"]


def test_costs_above_the_tested_ones_are_named_whatever_the_brokers_digits(model, rows):
    assert warnings(checked(model, rows.assign(spread_points=30))).keys() == {"spread"}
    worse = np.where(rows["type"] == "buy", 1, -1) * 5e-5
    slipped = warnings(checked(model, rows.assign(requested_price=rows["requested_price"] - worse)))
    assert "slippage in EURUSD has lately been 5.0 points" in slipped["slippage"]
    in_pips = rows.round({"price": 4, "requested_price": 4}).assign(spread_points=3)
    assert "lately been 30.0 points" in warnings(checked(model, in_pips))["spread"]


def test_logs_that_cannot_be_this_models_are_refused(model, rows):
    with pytest.raises(offline.UserError, match="not written by this model"):
        checked(model, rows.assign(model="0123456789ab"))
    checked(model, rows)
    Path("EURUSD_H1_77_live9999.csv").write_bytes(LOG.read_bytes())
    with pytest.raises(offline.UserError, match="two accounts"):
        check_logs(model, ["."])


def test_a_portfolios_logs_are_found_in_their_folder_and_added_up(goexplore):
    both = [
        market_of(bars_with_edge(seed=seed), symbol=name) for seed, name in enumerate(["EURUSD", "GBPUSD"])
    ]
    basket, settings = offline.Basket.of(both).between(None, "2021-09-01"), offline.Settings(**RULE)
    result = offline.train(basket.between(None, "2021-07-01"), settings, "2021-02-01").save("both")
    terminal = run_portfolio(result.model, basket.between("2021-07-01"))
    for name, content in terminal.files.items():
        if name.endswith(".csv"):
            Path(name.split("\\")[-1].replace("tester", "live1a2b")).write_bytes(content)
    end = pd.Timestamp("2021-09-01")
    on_logs, on_bars = check_logs("both", ["."], end).summary(), offline.check("both", basket).summary()
    assert (on_logs["health"], on_logs["entries"]) == ("ok", on_bars["entries"])
    assert on_logs["net_profit"] == pytest.approx(on_bars["net_profit"], rel=0.15)
    assert "No log shows the EA trading GBPUSD." in check_logs("both", [*Path().glob("EURUSD*")], end).reasons


def test_a_model_of_partial_positions_is_scaled_by_its_unit(model):
    manifest = json.loads((model / "manifest.json").read_bytes())
    manifest["rules"] |= {"risk_moves": 0, "risk_percent": 0}
    (model / "manifest.json").write_text(json.dumps(manifest), encoding="utf-8")
    own, tripled = (checked(model, traded(model, lot=lot)).summary()["net_profit"] for lot in (0.01, 0.03))
    assert own > 100
    assert tripled == pytest.approx(own, rel=0.01)


def test_a_large_open_loss_is_not_ok(model, rows):
    def sunk(until):
        kept = rows.loc[:until]
        decision = kept[kept["event"] == "decision"][-1:]
        later = decision.assign(equity=decision["balance"] - 2000, time=kept["time"].max())
        return warnings(checked(model, pd.concat([kept, later]), later["time"].iloc[0] + pd.Timedelta("1h")))

    entries, exits = (rows.index[rows["direction"] == each] for each in ("in", "out"))
    assert sunk(entries[-1]).keys() == sunk(entries[0]).keys() == {"open loss"}
    assert not sunk(exits[-1])  # it holds nothing, so the loss is another's
