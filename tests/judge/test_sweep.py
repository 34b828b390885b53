"""A rule's numbers are chosen in each fold, from earlier bars only, without a fit for each."""

import re

import numpy as np
import pytest

from offline import Basket, Settings, UserError, backtest, validate
from offline.core.progress import silent
from offline.core.settings import NO_LIMITS
from offline.learn.rule.sweep import daily_profits
from offline.learn.shared import fit as fitting
from offline.workflows.sweep import sweep
from offline.workflows.validate import variants_of
from tests.markets import EURUSD, market_of, random_bars

RULE = Settings(long="way * change(close, n) > 0", short="way * change(close, n) < 0")
VARY = {"way": [-1, 1], "n": [2, 6, 40]}
TURN = 2000


def turning(moves, time):
    """The last six bars' move goes on at first, and later comes back more strongly."""
    return (40 if len(moves) < TURN else -90) * np.tanh(moves[-6:].sum() / 250)


BARS = random_bars(6000, edge=turning)
MARKET = market_of(BARS)


def pound(bars):
    return market_of(bars, EURUSD.replace(currency_base="GBP", currency_margin="GBP"), "GBPUSD")


def test_each_fold_takes_what_was_best_before_it_and_only_the_chosen_are_exported(monkeypatch):
    exported, export = [], fitting.export
    monkeypatch.setattr(fitting, "export", lambda *given: exported.append(given) or export(*given))
    result = validate(MARKET, RULE, str(BARS["time"][TURN]), vary=VARY, folds=2)
    first, second = result.judgement.folds
    assert first.choice == {"way": 1, "n": 6}
    assert first.net_profit < 0
    assert result.model.manifest.settings.parameters["way"] == -1
    assert second.choice.keys() == VARY.keys()
    assert len(exported) == 3
    assert result.judgement.seed_profits == {}


def test_no_choice_depends_on_the_folds_own_bars():
    def choices(bars):
        return sweep(market_of(bars), variants_of(RULE, VARY), [TURN + 5], silent).choices

    changed = BARS.copy()
    changed.loc[TURN + 5 :, ["open", "high", "low", "close"]] += 5  # whoever is long there gains most
    held_long = Settings(long="close > open * k", parameters={"k": 1})
    for bars in (BARS, changed):
        assert choices(bars)[0].parameters == {"way": 1, "n": 6}
    before, after = (
        sweep(market_of(bars), variants_of(held_long, {"k": [9, 0]}), [TURN + 5], silent).choices
        for bars in (BARS, changed)
    )
    assert before[0] == after[0]
    assert (before[0].parameters, after[1].parameters) == ({"k": 9}, {"k": 0})


@pytest.mark.parametrize(
    "more",
    [
        {},
        {"hold_bars": 3, "lifetime_bars": 4, "close_before_weekend": True},
        {"stop_loss_percent": 0.1, "take_profit_percent": 0.15, "reopen": False, "slippage_points": 2},
    ],
)
def test_the_sweep_earns_what_the_exported_graph_does_to_the_cent(more):
    settings = RULE.replace(parameters={"way": 1, "n": 6}, max_position=0.05, **NO_LIMITS, **more)
    tested = backtest(fitting.fit(MARKET.slice(0, 1000), settings), MARKET.slice(1000))
    marks = np.arange(0, len(tested.equity), 100)
    flat = marks[(tested.equity[["long_lots", "short_lots"]].diff().iloc[marks] == 0).all(axis=1)]
    flat = flat[~np.isin(MARKET.times[1000 + flat], tested.deals["time"])]  # equity is noted after orders
    swept = daily_profits(MARKET, [settings.for_learner()], 1000, 1000 + np.append(0, flat), silent)[:, 0]
    assert len(flat) > 10
    np.testing.assert_allclose(swept.cumsum(), tested.equity["equity"][flat] - 10_000, atol=0.001)


def test_sized_by_risk_each_symbol_weighs_the_same_and_one_may_start_late():
    wild = BARS.copy()
    wild[["open", "high", "low", "close"]] *= 10
    settings, marks = RULE.replace(parameters={"way": 1, "n": 40}).for_learner(), np.arange(0, 6000, 24)
    alone = [daily_profits(each, [settings], 1000, marks, silent) for each in (MARKET, pound(wild))]
    assert alone[0].std() == pytest.approx(alone[1].std(), rel=0.05)
    both = daily_profits(Basket.of([MARKET, pound(wild[3000:])]), [settings], 1000, marks, silent)
    np.testing.assert_array_equal(both[:125], alone[0][:125])
    assert np.corrcoef((both - alone[0])[140:, 0], alone[1][140:, 0])[0, 1] > 0.99


def test_the_command_line_takes_steps_and_whole_expressions(goexplore, tmp_path):
    BARS[:TURN].to_csv(tmp_path / "EURUSD_H1.csv", index=False)
    varied = "--vary", "n=2:10:4", "--vary", "long=change(close, n) < 0,change(close, n) > 0"
    outcome = goexplore("validate", "--data", "EURUSD_H1.csv", "--folds", 1, *varied)
    assert re.search(r"on all bars, n=(2|6|10), long=change\(close, n\) > 0", outcome.out), outcome.err


def test_a_rule_varied_against_a_learner_leaves_it_its_lifetime():
    variants = variants_of(Settings(long="close > open"), {"learner": ["rule", "qtable"]})
    assert [(each.lifetime_bars, each.long) for each in variants] == [(0, "close > open"), (48, None)]


@pytest.mark.parametrize(
    ("vary", "words"),
    [
        (VARY | {"m": [1, 2]}, "`m` is no setting"),
        (VARY | {"n": [2, "x"]}, "n must be a number"),
        (VARY | {"n": [2, 0]}, "not 0"),
        ({"way": range(100), "n": range(1, 100)}, "the limit is 5,000"),
        (VARY | {"n": range(1, 100), "lot": [0.01, 0.02]}, "the limit is 100"),
    ],
)
def test_a_bad_sweep_is_refused_by_name(vary, words):
    with pytest.raises(UserError, match=words):
        variants_of(RULE, vary)
