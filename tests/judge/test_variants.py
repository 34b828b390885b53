import numpy as np
import pytest

from offline import Settings
from offline.core.errors import UserError
from offline.judge import variants
from offline.workflows.validate import variants_of


def test_variants_are_every_distinct_combination():
    found = variants_of(
        Settings(learner="fqf", seed=5), {"lifetime_bars": ["24", "48", 48], "rollout_bars": [2, 4]}
    )
    assert [(each.lifetime_bars, each.rollout_bars, each.seed) for each in found] == [
        (24, 2, 5),
        (24, 4, 5),
        (48, 2, 5),
        (48, 4, 5),
    ]


@pytest.mark.parametrize(
    ("vary", "words"),
    [
        ({"seed": [1, 2]}, "--seeds"),
        ({"lifetime": [1, 2]}, "no such name"),
        ({"lifetime_bars": [0, 2]}, "lifetime_bars"),
        ({"lifetime_bars": "24"}, "two values"),
        ({"lifetime_bars": range(1, 1000), "rollouts": range(1, 1000)}, "limit"),
    ],
)
def test_a_bad_sweep_is_refused_by_name(vary, words):
    with pytest.raises(UserError, match=words):
        variants_of(Settings(), vary)


def test_staying_out_beats_losing_and_steady_beats_large():
    noise = np.random.default_rng(0).normal(size=500)
    assert variants.best(np.column_stack([noise - 1, 0 * noise])) == 1
    assert variants.best(np.column_stack([10 * noise + 3, noise + 1, 0 * noise])) == 1


def test_overfitting_is_even_odds_among_noise_and_unlikely_with_a_real_winner():
    noises = np.random.default_rng(0).normal(size=(20, 480, 10))
    assert np.mean([variants.overfitting_probability(noise) for noise in noises]) == pytest.approx(
        0.5, abs=0.12
    )
    assert variants.overfitting_probability(noises[0] + 0.5 * np.eye(10)[3]) < 0.01


def test_equal_variants_have_no_overfitting_probability():
    assert variants.overfitting_probability(np.zeros((100, 3))) is None
