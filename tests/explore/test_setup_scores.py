import numpy as np
import pytest
import torch

from offline.explore.setups import families, prior
from offline.explore.setups.families import FAMILIES
from offline.explore.setups.outcomes import Outcomes, noise_scales
from offline.explore.setups.scoring import Scorer
from offline.explore.setups.setup import DISTANCES, HOLDS, SIDES, Exit, Measure, Setup
from offline.features.compiled import Features
from offline.features.expression import parse
from offline.learn.goexplore import signals
from offline.market.graph_input import graph_bars
from tests.markets import market_of, random_bars, with_opens_that_move
from tests.setups import levels_of, outcomes_of, random_setup

BARS = with_opens_that_move(random_bars(2500, seed=3))
MARKET = market_of(BARS)
OUTCOMES = outcomes_of(MARKET)


@pytest.fixture(scope="module")
def levels():
    return levels_of(MARKET)


@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.name)
def test_no_measure_reads_beyond_the_window(family):
    for span in (family.spans[0], family.spans[-1]):
        assert max(parse(Measure(family, span).text(side)).window for side in SIDES) <= families.WINDOW


def test_a_short_sees_what_a_long_sees_on_the_chart_turned_over(levels):
    turned = BARS.assign(
        open=2.2 - BARS["open"], high=2.2 - BARS["low"], low=2.2 - BARS["high"], close=2.2 - BARS["close"]
    )
    longs = levels_of(market_of(turned)).by_measure[:, : levels.bars]
    differs = (longs != levels.by_measure[:, levels.bars :]).mean(1) > 0.002
    assert [levels.measures[column].family for column in np.flatnonzero(differs)] == [families.SIDE]


@pytest.mark.parametrize("seed", range(25))
def test_one_histogram_gives_each_child_the_fit_that_it_has_alone(levels, seed):
    generator, scorer = np.random.default_rng(seed), Scorer(OUTCOMES)
    parent = random_setup(levels, generator, seed % 3)
    entries = levels.entries(parent)
    fits = scorer.children(levels, entries, parent.exit)
    for column, way, cut in generator.permutation(np.argwhere(np.isfinite(fits)))[:40]:
        child = parent.adding(levels.condition(column, bool(way), cut))
        assert fits[column, way, cut] == pytest.approx(
            scorer.fit(levels.entries(child), child.exit), abs=1e-4
        )


def test_a_bar_that_two_signals_cover_counts_once():
    scorer = Scorer(OUTCOMES)
    every_bar, every_third = (
        np.arange(0, stop, step, dtype=np.uint32) for stop, step in ((298, 1), (300, 3))
    )
    assert (
        scorer.fit(every_bar, Exit(3)) == scorer.fit(every_third, Exit(3)) != scorer.fit(every_third, Exit())
    )


@pytest.mark.parametrize(
    ("exit", "long_bars", "short_bars"),
    [(Exit(4), 4, 4), (Exit(4, stop=1), 1, 3), (Exit(4, target=1), 3, 1), (Exit(4, target=2), 4, 4)],
)
def test_a_signal_ends_after_its_hold_or_at_the_first_close_beyond_a_level(exit, long_bars, short_bars):
    closes = np.array([0.0, -100, 50, 150, 0, 0])
    scorer = Scorer(Outcomes(np.resize([0.1, -0.1], 6), np.ones(6), closes, np.full(6, 100.0), np.ones(6)))
    held = [scorer.sides(np.array([entry], np.uint32), exit).sum() for entry in (0, 6)]
    assert held == [long_bars, -short_bars]


@pytest.mark.parametrize("seed", range(12))
def test_the_graph_holds_a_setup_on_the_bars_that_the_search_scored(levels, seed):
    generator, scorer = np.random.default_rng(seed), Scorer(OUTCOMES)
    setups = [
        {random_setup(levels, generator, count): size for count, size in ((1, 0.5), (2, 0.25))} for _ in "ab"
    ]
    graph, bars = signals.Signals(MARKET, setups), torch.from_numpy(graph_bars(MARKET, signals.WINDOW))
    given = graph(bars).by_setup.numpy()
    for column, variants in enumerate(setups):
        scored = sum(size * scorer.sides(levels.entries(each), each.exit) for each, size in variants.items())
        assert np.array_equal(given[:, column], scored[-len(given) :])
    for row in range(0, len(given), 400):
        assert np.array_equal(graph(bars[row : row + signals.WINDOW]).by_setup[0], given[row])


def test_the_priors_of_all_conditions_and_of_all_exits_add_up_to_one(levels):
    assert np.exp(prior.log_priors_of_measures(levels.measures)).sum() == pytest.approx(1, abs=0.05)
    exits = [Exit(hold, stop, target) for hold in HOLDS for stop in DISTANCES for target in DISTANCES]
    assert sum(np.exp(prior.log_prior_of_exit(each)) for each in exits) == pytest.approx(1)
    assert prior.log_prior(Setup((levels.condition(0, True, 0),))) < prior.log_prior(Setup()) - 5


def test_weighing_bars_by_their_own_noise_shows_a_drift_far_more_clearly_than_a_sum():
    generator, count = np.random.default_rng(0), 20_000
    sizes, bars = generator.lognormal(0, 0.7, count), random_bars(count)
    market = market_of(bars.assign(tick_volume=(1000 * sizes).astype(int)))
    moves = sizes * generator.normal(size=count) + 0.1
    scales = noise_scales(market, np.full(count, 80.0), moves, np.ones(count, bool))
    outcomes = Outcomes(moves, scales, *np.ones((3, count)))
    plain_fit = count * moves.mean() ** 2 / moves.var() / 2
    assert outcomes.fit(np.ones(count)) > 3 * plain_fit
    assert outcomes.multiples(np.ones(count))[0] == pytest.approx(0.1, abs=0.015)


def test_no_threshold_is_rounded_onto_a_value_that_many_bars_have():
    """The search would count those bars as below it, and the graph as neither above nor below."""
    market = market_of(BARS.assign(tick_volume=np.where(np.arange(len(BARS)) % 600, 100, 110)))
    measure = Measure(next(each for each in FAMILIES if each.name == "volume"), 5)
    levels = levels_of(market, [measure], 128)
    values = Features(market, [measure.text(1)])(torch.from_numpy(graph_bars(market, families.WINDOW)))
    assert (values == 1).float().mean() > 0.5
    assert not np.isin(values, levels.thresholds.astype(np.float32)).any()
