"""The default learner, starting from a trader's rule."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import offline
from offline import Settings, UserError
from offline.core.progress import silent
from offline.explore.setups import seeded
from offline.explore.setups.candidates import overlap
from offline.explore.setups.exits import RuleExits
from offline.explore.setups.setup import LONG, SHORT
from offline.explore.setups.tuning import Tuner, joined, parts_of
from offline.features.expression import parse
from offline.learn.goexplore.improving import _with_rule
from offline.learn.goexplore.records import sides_of
from offline.learn.shared.fit import fit
from offline.learn.shared.settings import usable
from offline.market.basket import as_markets
from tests.learn.correlated import basket_with, trend
from tests.setups import expected_moves, market_with, outcomes_of, pullback, searched

HALF_KNOWN = {"long": "12 <= hour < 20 and move(30) > 3.7", "short": "12 <= hour < 20 and move(30) < -3.7"}
QUIET = market_with(None, 4000)


def improving(**settings):
    return Settings(learner="goexplore", max_position=0.01, **settings)


def held(rule, market):
    return sides_of(rule | {"stop_moves": None, "target_moves": None}, market)


def improvement(typed, moves):
    """On `QUIET`, with these expected moves added to its own."""
    noise = outcomes_of(QUIET)
    tuner = Tuner([QUIET.slice(-len(noise.moves))], (), 300)
    with ThreadPoolExecutor(2) as pool:
        search = seeded.SeededSearch([searched(QUIET)], typed, tuner, RuleExits(1, 24), silent, pool)
        return search.run(noise.less(-moves[-len(noise.moves) :]))


def where(text):
    return held({"long": text, "short": None, "hold_bars": 1}, QUIET)


@pytest.fixture(scope="module")
def half_known():
    market = market_with(lambda moves, time: 80 * pullback(moves, time), 6000)
    return market, offline.train(market, improving(**HALF_KNOWN))


def test_the_search_adds_the_condition_that_the_rule_lacks(half_known):
    market, result = half_known
    (rule,) = offline.explain(result.model)["rules"]
    truth = expected_moves(market, pullback)
    assert (
        overlap(held(rule, market), truth) > 0.8 > overlap(held(HALF_KNOWN | {"hold_bars": 1}, market), truth)
    )
    assert "12 <= hour < 20" in rule["long"]


def test_the_improved_rule_typed_back_makes_the_same_deals(half_known):
    market, result = half_known
    (rule,) = offline.explain(result.model)["rules"]
    typed_back = Settings(max_position=0.01, **{name: rule[name] for name in ("long", "short", "hold_bars")})
    assert offline.train(market, typed_back).backtest.deals.equals(result.backtest.deals)


def test_the_rule_as_typed_is_shown_and_counted(half_known, tmp_path):
    from bridge.cli.summary import result_json, result_lines

    market, result = half_known
    alone = offline.train(market, Settings(max_position=0.01, **HALF_KNOWN)).statistics
    typed = result_json(result, tmp_path)["judgement"]["as_typed"]
    assert (typed["net_profit"], typed["trades"]) == (alone["net_profit"], alone["trades"])
    assert result.judgement.trials > 1
    said = "\n".join(result_lines(result.save(tmp_path / "model"), tmp_path))
    assert all(each in said for each in ("Your rule as typed", "improved your rule", "Long: added `"))
    assert "Your rule as typed" in (tmp_path / "model" / "report.html").read_text("utf-8")


def test_a_walk_forward_on_noise_says_that_nothing_improves_the_rule():
    rule = {"long": "close > sma(close, 300) and close > open"}
    market = market_with(None, 2500).with_terms(slippage_points=40)
    result = offline.validate(market, improving(**rule), folds=2, workers=1)
    alone = offline.validate(market, Settings(max_position=0.01, **rule), folds=2)
    assert result.judgement.as_typed.net_profit == alone.statistics["net_profit"] < 0
    assert not result.statistics["trades"]
    assert offline.explain(result.model)["summary"].startswith("Nothing improves your rule")


def test_a_rule_that_is_right_is_left_as_it_is():
    found = improvement({LONG: ("move(5) > 1",)}, 0.6 * where("move(5) > 1"))
    assert (found.improves.any(), found.typed_pays.all()) == (False, True)


def test_a_wrong_span_is_tuned_and_an_idle_condition_dropped():
    found = improvement({LONG: ("move(10) > 1", "hour < 8")}, 0.9 * where("move(5) > 1"))
    (version,) = found.change.versions
    assert (version.sides, version.setup.conditions) == ({LONG: ("move(5) > 1",)}, ())
    assert found.improves.all()


def test_sides_that_do_not_mirror_each_other_are_improved_apart():
    moves = 1.5 * where("weekday < 2 and move(3) < -1") - 0.5 * where("weekday == 4")
    found = improvement({LONG: ("weekday < 2",), SHORT: ("weekday == 4",)}, moves)
    long, short = found.change.versions
    assert long.setup.conditions
    assert (short.sides, short.setup.conditions) == ({SHORT: ("weekday == 4",)}, ())


def test_the_same_search_from_the_rule_on_noise_sets_the_bar(monkeypatch):
    monkeypatch.setattr(seeded, "LEAST_EVIDENCE", -100)
    found = improvement({LONG: ("move(5) > 1",)}, np.zeros(len(QUIET)))
    assert -100 < found.change.evidence < found.needed_evidence


def test_a_portfolio_gets_one_improved_rule():
    markets, _ = basket_with(lambda moves, time: 60.0 * (time.hour >= 12) * (trend(moves, 4) > 0.5), 2500)
    model = fit(as_markets(markets[:2]), improving(long="hour >= 12"))
    first, second = (each.manifest.findings for each in model.members)
    assert first["search"]["trades"] == "improved"
    assert json.dumps(first["search"]["edits"]) == json.dumps(second["search"]["edits"])


def test_a_threshold_is_moved_the_same_way_on_both_sides():
    tuner = Tuner([QUIET], (), 300)
    typed = {LONG: ("rsi(close, 14) < 35",), SHORT: ("65 < rsi(close, 14)",)}
    moved = [each for each in tuner.edits(typed) if "14" in each[LONG][0]]
    lows, highs = zip(
        *((float(each[LONG][0].split()[-1]), float(each[SHORT][0].split()[0])) for each in moved), strict=True
    )
    assert min(lows) < 35 < max(lows)
    assert np.add(lows, highs) == pytest.approx(100, abs=4)


@pytest.mark.parametrize(
    "text",
    ["8 <= hour < 17 and (close > open or gap > 0)", "close > open and open - 1 > low and (not hour == 3)"],
)
def test_parts_join_up_to_the_condition_that_they_came_from(text):
    assert parse(joined(parts_of(parse(text)))) == parse(text)


def test_a_side_with_a_longer_hold_has_it_in_its_expression():
    sides = {LONG: ("hour == 4",), SHORT: ("hour == 12",)}
    rule = dict(_with_rule(improving(long="hour == 1").for_learner(), sides, {LONG: 2, SHORT: 5}))
    hours = QUIET.bars["time"].dt.hour.to_numpy()
    expected = np.isin(hours, [4, 5]).astype(int) - np.isin(hours, range(12, 17))
    assert np.array_equal(held(rule, QUIET)[300:], expected[300:])


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"phases": "rewards"}, "leave out --phases rewards"),
        ({"init": "model"}, "leave out --init"),
        ({"long_only": True}, "--long-only forbids"),
    ],
)
def test_what_cannot_go_with_a_rule_is_refused(settings, words):
    with pytest.raises(UserError, match=words):
        usable(improving(**HALF_KNOWN, **settings))
