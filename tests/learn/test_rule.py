"""A trader's own rule means what was typed, in the replica and in the EA."""

import numpy as np
import pandas as pd
import pytest

from offline import Basket, Settings, UserError, backtest, explain, train
from offline.core.rules import NO_LIFETIME
from offline.judge.runs import net_lots
from offline.learn.shared.fit import fit
from offline.learn.shared.settings import usable
from tests.harness import assert_matches_replica
from tests.markets import EURUSD, market_of, random_bars

BARS, SPLIT = random_bars(5200), 4200
POUND = market_of(
    random_bars(5200, seed=1, level=130_000),
    EURUSD.replace(currency_base="GBP", currency_margin="GBP"),
    "GBPUSD",
)
MARKET = market_of(BARS, others=[POUND.history])
CROSS = {"long": "sma(close, 20) > sma(close, 100)", "short": "sma(close, 20) < sma(close, 100)"}
TRADABLE = BARS["time"].dt.hour >= 2


def model_of(**settings):
    return fit(MARKET.slice(0, SPLIT), usable(Settings(**settings)))


def held_sides(model):
    return np.sign(net_lots(backtest(model, MARKET.slice(SPLIT))))


def as_traded(longs, shorts, hold_bars=1):
    """From conditions at each close to the side after each held-out open."""
    long, short = (each.astype(int).rolling(hold_bars).max().shift() for each in (longs, shorts))
    return (long - short).where(TRADABLE)[SPLIT:].ffill().fillna(0).to_numpy()


def test_a_cross_is_held_from_one_crossing_to_the_next_and_the_output_says_so():
    model, apart = model_of(**CROSS), BARS["close"].rolling(20).mean() - BARS["close"].rolling(100).mean()
    sides = held_sides(model)
    np.testing.assert_array_equal(sides, as_traded(apart > 0, apart < 0))
    assert np.diff(np.flatnonzero(np.diff(sides))).max() > Settings().lifetime_bars
    assert model.manifest.rules.lifetime_bars == NO_LIFETIME
    told = explain(model)
    assert "no time limit" in told["notes"][0]
    assert "for emergencies, 11.7% away" in told["notes"][1]
    assert [(rule["long"], rule["short"], rule["hold_bars"]) for rule in told["rules"]] == [
        (*CROSS.values(), 1)
    ]


def test_a_side_outlasts_its_condition_by_hold_bars_and_both_at_once_is_flat():
    model = model_of(
        long="close - open > size",
        short="GBPUSD.close < lag(GBPUSD.close, 1) - size",
        hold_bars=5,
        parameters={"size": 0.001505},
    )
    longs, shorts = BARS["close"] - BARS["open"] > 0.001505, POUND.bars["close"].diff() < -0.001505
    assert (longs.rolling(5).max() * shorts.rolling(5).max())[SPLIT:].sum() > 20
    np.testing.assert_array_equal(held_sides(model), as_traded(longs, shorts, 5))


def test_a_given_lifetime_counts_and_a_position_then_reopens_unless_told_not_to():
    always = {"long": "hour != 12", "lifetime_bars": 3}
    hours = BARS["time"].dt.hour[SPLIT:]
    assert held_sides(model_of(**always)).mean() > 0.6
    assert set(hours[held_sides(model_of(**always, reopen=False)) > 0]) == {13, 14, 15}


def test_without_reopening_a_signal_in_the_rollover_is_still_taken_once():
    model = model_of(long="hour < 12", lifetime_bars=2, reopen=False)
    assert set(BARS["time"].dt.hour[SPLIT:][held_sides(model) > 0]) == {2, 3}


@pytest.mark.parametrize(
    ("settings", "least_trades"),
    [
        (CROSS, 5),
        ({"long": "close > lag(sma(close, 3990), 5) or hour > 20", "short": "hour == 9", "hold_bars": 6}, 20),
        (
            {
                "long": "crosses_above(change(GBPUSD.close, 4), change(close, 4))",
                "short": "rsi(close, 5) > 75",
                "hold_bars": 12,
                "stop_loss_percent": 0.1,
                "take_profit_percent": 0.2,
                "reopen": False,
                "max_position": 0.02,
            },
            40,
        ),
    ],
    ids=["a cross", "the longest window", "another symbol, stops and targets"],
)
def test_the_ea_makes_the_replicas_deals(settings, least_trades):
    model = model_of(**settings)
    assert_matches_replica(model, MARKET.slice(SPLIT), least_trades=least_trades, others=[POUND.history])


def test_a_portfolio_trades_the_rule_on_each_symbol_and_one_may_name_itself():
    settings = Settings(long="GBPUSD.close > sma(GBPUSD.close, 30)")
    result = train(Basket.of([market_of(BARS), POUND]), settings, str(BARS["time"][SPLIT]))
    above = POUND.bars["close"] > POUND.bars["close"].rolling(30).mean()
    for part in result.backtest.parts:
        np.testing.assert_array_equal(np.sign(net_lots(part)), as_traded(above, above & False))
    assert [each.manifest.context for each in result.model.members] == [("GBPUSD",), ()]


@pytest.mark.parametrize(
    ("long", "words"), [("close < 0", "never asks for a position"), ("hour == 0", "100% of the bars")]
)
def test_a_rule_that_cannot_trade_is_told_why(long, words):
    assert words in explain(model_of(long=long))["notes"][-1]


def test_a_rule_longer_than_the_history_is_refused():
    with pytest.raises(UserError, match="reads 500 closed bars, and EURUSD has only 400"):
        fit(MARKET.slice(0, 400), Settings(long="close > sma(close, 500)"))


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"learner": "rule"}, "needs --long, --short or both"),
        ({"short": "close < smaa(close, 9)"}, r"--short: .*Did you mean sma\(x, n\)"),
        ({"long": "close > ma(close, 9)"}, r"Did you mean sma\(x, n\)"),
        ({"long": "close > open AND hour > 3"}, "Write `and`"),
        ({"long": "change(close, 1) > 1%"}, "Write 1% as 0.01"),
        ({"long": "close > sma(close, fast)"}, "--parameters fast="),
        ({"long": "close > sma(close, fats)", "parameters": {"fast": 3}}, r"Did you mean fast\?"),
        ({"long": "close > sma(close, n / 2)", "parameters": {"n": 5}}, "whole number .* not 2.5"),
        ({"long": "close > lag(close, n)", "parameters": {"n": -1}}, "looks ahead"),
        ({"long": "close > open", "parameters": {"fast": 3}}, "`fast` is no setting"),
        ({"long": "close > gap", "parameters": {"gap": 3}}, "name of a function"),
        ({"long": "close > lot", "parameters": {"lot": 3}}, "name of a setting"),
        ({"long": "sma(close, 9)"}, "is a number, not a condition"),
        ({"long": "close > sma(close, 9) and sma(close, 50)"}, r"`sma\(close, 50\)` is a number"),
        ({"long": "close>open", "short": "close > open"}, "are the same"),
        ({"long": "close > sma(close, 3999)", "hold_bars": 3}, "4,001 closed bars"),
        ({"long": "close > open", "learner": "qtable"}, "--long works with --learner .*rule"),
        ({"hold_bars": 3}, "--hold-bars works with"),
    ],
)
def test_a_mistake_is_named(settings, words):
    with pytest.raises(UserError, match=words):
        usable(Settings(**settings))


def test_only_a_rule_may_have_no_lifetime():
    ruled = Settings().replace(long="close > open")
    assert (ruled.learner, ruled.lifetime_bars) == ("rule", 0)
    assert ruled.replace(long=None) == Settings()
    with pytest.raises(UserError, match=r"settings\. lifetime_bars must be at least 1"):
        Settings().replace(lifetime_bars=0)


def test_parameters_stand_for_numbers_anywhere():
    rule = Settings(long="k ** 2 < move(2 * n)", parameters={"k": -1.5, "n": "4"}).rule()
    assert rule.long.text == "(-1.5) ** 2 < move(8)"


def test_a_rule_from_a_file_loads_the_symbols_that_it_names_in_every_command(goexplore, tmp_path):
    for symbol, bars in (("EURUSD", BARS), ("GBPUSD", POUND.bars)):
        bars[:2000].to_csv(tmp_path / f"{symbol}_H1.csv", index=False)
    (tmp_path / "rule.toml").write_text(
        'long = "change(GBPUSD.close, n) > least"\nhold_bars = 2\n[parameters]\nn = 3\nleast = 0.001', "utf-8"
    )
    data = ("--data", "EURUSD_H1.csv")
    trained = goexplore("train", *data, "--config", "rule.toml", "--parameters", "n=6", "--out", "model")
    assert "Long while change(GBPUSD.close, 6) > 0.001." in trained.out, trained.err
    assert "A position has no time limit." in trained.out
    deals = pd.read_csv(tmp_path / "model" / "test" / "deals.csv")
    assert goexplore("backtest", "model", *data, "--json").json["statistics"]["trades"] == len(deals) / 2 > 20
    moment = goexplore("explain", "model", *data, "--at", deals["time"][2], "--json").json["at"]
    assert "because change(GBPUSD.close, 6) > 0.001 held" in moment["text"]


@pytest.mark.parametrize("command", ["train", "validate"])
def test_a_mistake_is_found_before_any_bars_are_read(goexplore, command):
    assert "Did you mean close?" in goexplore(command, "--data", "absent.csv", "--long", "clse > open").err
