"""Which settings a learner takes, by every way of giving them."""

import json
from pathlib import Path

import pytest

import offline
from offline import Model, Settings, UserError
from offline.learn.shared.settings import usable
from offline.workflows.validate import variants_of
from tests.judge.follower import fits as fits
from tests.markets import random_bars, random_market
from tests.policies import busy_model

MARKET = random_market(1500)
SEARCHING = {"goexplore", "fqf"}
BASELINES = {"ppo", "a2c", "dqn"}
LEARNERS = {"qtable", "meta"} | SEARCHING | BASELINES
USERS = [
    ({"rollouts": 3}, {"fqf"}),
    ({"rollout_bars": 3}, {"fqf"}),
    ({"phases": "rewards"}, SEARCHING),
    ({"steps": 3}, {"fqf"} | BASELINES),
    ({"fqf_discount": 0.5}, {"fqf"}),
    ({"fqf_design": "article"}, {"fqf"}),
    ({"device": "cuda"}, SEARCHING | BASELINES),
    ({"init": "model", "freeze_layers": 1}, {"goexplore"}),
    ({"qtable_update": "sarsa"}, {"qtable"}),
    ({"qtable_levels": 3}, {"qtable"}),
    ({"qtable_passes": 3}, {"qtable"}),
    ({"qtable_online": True}, {"qtable"}),
    ({"meta_horizon_bars": 3}, {"meta"}),
    ({"meta_threshold": 3}, {"meta"}),
    ({"long_only": True}, {"goexplore", "meta"}),
    ({"context": ["GBPUSD"]}, {"goexplore", "meta"}),
    ({"deposit": 3, "seed": 3}, LEARNERS),
]


@pytest.mark.parametrize(("given", "users"), USERS)
def test_a_setting_reaches_the_learners_that_use_it_and_is_refused_by_the_rest(given, users):
    for learner in LEARNERS:
        settings = Settings(learner=learner, **given)
        if learner in users:
            own = settings.for_learner()
            assert all(getattr(own, name) == getattr(settings, name) for name in given)
        else:
            with pytest.raises(UserError, match=f"--{next(iter(given)).replace('_', '-')} .* not {learner}"):
                settings.for_learner()


@pytest.mark.parametrize("run", [offline.train, offline.validate])
def test_python_is_refused_before_any_fit(fits, run):
    with pytest.raises(UserError, match="--qtable-levels works with --learner qtable only, not goexplore"):
        run(MARKET, Settings(qtable_levels=3))
    assert not fits


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("train --qtable-levels 3", "--qtable-levels works with --learner qtable only, not goexplore"),
        ("train --qtable-levels 5", "--qtable-levels works with"),
        ("train --config mine.toml", "--meta-threshold works with"),
        ("train --preset article --long-only", "not fqf"),
        ("validate --config mine.toml", "--meta-threshold works with"),
        ("validate --vary qtable-levels=3,5", "--qtable-levels works with"),
        ("validate --vary learner=fqf,qtable --meta-threshold 2", "not fqf or qtable"),
        ("validate --vary learner=meta,qtable --long-only", "not qtable"),
        ("validate --vary learner=goexplore,qtable --init model", "not qtable"),
        ("explore --steps 5", "explore trains no learner, so it does not use --steps"),
        ("explore --learner qtable", "does not use --learner"),
        ("explore --config mine.toml", "does not use --meta-threshold"),
    ],
)
def test_a_command_is_refused_before_it_looks_for_bars(goexplore, line, words):
    Path("mine.toml").write_text("meta_threshold = 2", encoding="utf-8")
    outcome = goexplore(*line.split())
    assert outcome.code == 2
    assert words in outcome.err


@pytest.mark.parametrize(
    "line",
    [
        "train --config mine.toml",
        "explore --preset article --rollouts 3",
        "validate --vary learner=meta,qtable --qtable-levels 3",
    ],
)
def test_what_changes_nothing_or_is_used_is_let_through(goexplore, line):
    Path("mine.toml").write_text("meta_threshold = 1", encoding="utf-8")
    assert "no history of EURUSD" in goexplore(*line.split()).err


def test_explore_says_that_it_has_no_loss_limits_to_whoever_gives_one(goexplore):
    random_bars(300).to_csv("EURUSD_H1.csv", index=False)
    Path("mine.toml").write_text("max_daily_loss_percent = 5", encoding="utf-8")
    command = ["explore", "--data", "EURUSD_H1.csv"]
    assert "NOT applied" in goexplore(*command, "--max-drawdown-percent", 1).out
    assert "NOT applied" in goexplore(*command, "--config", "mine.toml", "--json").json["notes"][0]
    assert goexplore(*command, "--json").json["notes"] == []


def test_varied_learners_each_train_with_their_own_settings_once():
    found = variants_of(Settings(rollouts=3), {"learner": ["fqf", "qtable"], "qtable_levels": [2, 3]})
    assert [(each.learner, each.rollouts, each.qtable_levels) for each in found] == [
        ("fqf", 3, 5),
        ("qtable", None, 2),
        ("qtable", None, 3),
    ]


def test_a_folds_choice_leaves_out_what_its_learner_does_not_use(goexplore, fits):
    random_bars(1500).to_csv("EURUSD_H1.csv", index=False)
    plan = "--vary learner=goexplore,qtable --vary qtable_levels=2,3 --folds 1 --seeds 1 --workers 1"
    said = goexplore("validate", "--data", "EURUSD_H1.csv", *plan.split()).out
    assert (said.count("learner=goexplore"), "qtable_levels" in said) == (2, False)


def stored(folder, settings, **edits):
    busy_model(MARKET.slice(0, 100), settings).write(folder)
    manifest = json.loads((folder / "manifest.json").read_bytes())
    manifest["settings"] |= edits
    (folder / "manifest.json").write_text(json.dumps(manifest), encoding="utf-8")
    return Model.load(folder).manifest.settings


def test_a_models_settings_can_be_read_and_trained_with_again(fits, tmp_path):
    settings = Settings(learner="qtable", qtable_levels=3, deposit=5000)
    kept = stored(tmp_path, settings)
    assert (kept, kept.qtable_levels, kept.rollout_bars, kept.context) == (settings, 3, 4, ())
    assert offline.train(MARKET, kept).model.manifest.settings == settings
    assert usable(kept.replace(qtable_passes=2)) == settings.replace(qtable_passes=2)


def test_what_a_model_stored_but_never_used_is_dropped_unless_it_is_given_anew(tmp_path):
    kept = stored(tmp_path, Settings(learner="qtable"), steps=50, of_a_removed_learner=1)
    assert usable(kept.replace(seed=1)) == Settings(learner="qtable", seed=1)
    with pytest.raises(UserError, match="--steps works with"):
        usable(kept.replace(steps=60).replace(seed=1))
    with pytest.raises(UserError, match="qtable_level: no such name"):
        usable(kept.replace(qtable_level=3))


def test_another_learner_takes_over_a_models_account_but_cannot_drop_a_promise(tmp_path):
    kept = stored(tmp_path, Settings(learner="meta", meta_threshold=2, long_only=True, deposit=500))
    assert usable(kept.replace(learner="qtable", long_only=False)) == Settings(learner="qtable", deposit=500)
    with pytest.raises(UserError, match="--long-only works with"):
        usable(kept.replace(learner="qtable"))
