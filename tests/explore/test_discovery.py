from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from offline.core.progress import silent
from offline.explore.setups import discovery
from offline.explore.setups.archive import Archive
from offline.explore.setups.candidates import overlap
from offline.explore.setups.precedence import SmoothEffect
from offline.explore.setups.scoring import Scorer
from tests.setups import POOL, expected_moves, levels_of, market_with, outcomes_of, pullback, searched

MARKET = market_with(None, 8000)
NOISE = outcomes_of(MARKET)


def pattern(edge):
    return expected_moves(MARKET, edge)[-len(NOISE.moves) :]


def breakout(moves, time):
    """A sharp rise on a Monday or Tuesday. It only buys."""
    return moves[-2:].sum() > 140 and time.day_of_week < 2


PULLBACK, BREAKOUT = pattern(pullback), pattern(breakout)


def discovered(outcomes, smooth=lambda explained: []):
    return discovery.discover([searched(MARKET)], outcomes, smooth, silent)


def held(candidate, setup=None):
    setup = setup or candidate.setup
    return Scorer(NOISE).sides(levels_of(MARKET, setup.measures, 128).entries(setup), setup.exit)


@pytest.fixture(scope="module")
def levels():
    return levels_of(MARKET)


def test_the_archive_is_the_same_on_any_number_of_cores(levels):
    archives = [Archive(levels, Scorer(NOISE), ThreadPoolExecutor(cores)) for cores in (1, 3)]
    for archive in archives:
        archive.search(3)
    assert archives[0].cells == archives[1].cells
    assert {len(cell.setup.conditions) for cell in archives[0].cells.values()} == {1, 2, 3, 4}


def test_returning_to_cells_finds_what_no_single_condition_shows(levels):
    archive = Archive(levels, Scorer(NOISE.less(-0.8 * PULLBACK)), POOL)
    archive.search(0)
    alone = archive.best_evidence
    archive.search(6)
    assert alone < 0 < 20 < archive.best_evidence
    assert overlap(held(archive.best(1)[0]), PULLBACK) > 0.7


def test_a_sure_search_ends_once_it_stops_improving(levels):
    archive = Archive(levels, Scorer(NOISE.less(-2.0 * BREAKOUT)), POOL)
    archive.search(40)
    assert len(archive.best_by_round) < 25


def test_two_setups_are_both_found_and_their_variants_beat_the_archives_best():
    found = discovered(NOISE.less(-1.0 * PULLBACK - 0.8 * BREAKOUT))
    first, second = found.kept
    assert overlap(held(first), PULLBACK) > max(0.85, overlap(held(found.archive.best(1)[0]), PULLBACK))
    assert overlap(held(second), BREAKOUT) > 0.75
    assert (first.setup.sides, second.setup.sides) == ((1, -1), (1,))
    assert sum(first.variants.values()) == pytest.approx(1.0, abs=0.25)


def test_noise_leaves_only_candidates_that_lack_the_evidence():
    found = discovered(NOISE)
    assert [each.obstacle for each in found.candidates] == ["evidence"] * 3
    assert max(each.evidence for each in found.candidates) < found.needed_evidence


def test_the_same_search_on_noise_sets_the_bar(monkeypatch):
    monkeypatch.setattr(discovery, "LEAST_EVIDENCE", -100)
    found = discovered(NOISE)
    assert {each.obstacle for each in found.candidates} == {"evidence"}
    assert found.needed_evidence == found.noise.best_evidence + discovery.NOISE_MARGIN


def test_a_setup_that_cannot_pay_its_cost_is_not_kept():
    found = discovered(outcomes_of(MARKET, cost_points=400).less(-1.0 * PULLBACK))
    assert not found.kept
    assert found.candidates[0].obstacle == "costs"
    assert overlap(held(found.candidates[0]), PULLBACK) > 0.8


def test_many_small_wins_that_a_few_large_losses_undo_are_not_kept():
    losses = np.where(np.random.default_rng(0).random(len(PULLBACK)) < 1 / 6, -5.0, 1.0)
    found = discovered(
        NOISE._replace(moves=np.where(PULLBACK, losses * PULLBACK + NOISE.moves / 2, NOISE.moves))
    )
    assert not found.kept
    assert found.candidates[0].obstacle == "costs"


def test_what_a_smooth_effect_explains_is_no_setup():
    smooth = pattern(lambda moves, time: 0.4 * np.tanh(moves[-10:].sum() / 300))
    assert discovered(NOISE.less(-smooth)).kept
    assert not discovered(NOISE.less(-smooth), lambda explained: [SmoothEffect(smooth, 15)]).kept


def test_effects_that_are_only_a_setups_shadow_do_not_take_its_evidence():
    thirds = np.arange(len(PULLBACK)) % 3
    shadows = [SmoothEffect(PULLBACK * (thirds == each), charge=18) for each in range(3)]
    found = discovered(NOISE.less(-0.8 * PULLBACK), lambda explained: [] if explained.any() else shadows)
    (setup,) = found.kept
    assert overlap(held(setup), PULLBACK) > 0.7
    assert sum(setup.variants.values()) == pytest.approx(0.8, abs=0.3)


def test_the_middle_of_skewed_moves_is_no_gain_for_a_later_setup_against_it():
    skewed = np.where(np.random.default_rng(0).random(len(PULLBACK)) < 1 / 6, -5.0, 1.0)
    is_even = pattern(lambda moves, time: time.day_of_week == 0 and 8 <= time.hour < 13)
    assert not discovered(NOISE._replace(moves=np.where(is_even, 0, skewed) + NOISE.moves / 2)).kept
