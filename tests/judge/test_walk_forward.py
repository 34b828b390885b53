import pandas as pd
import pytest

import offline
from offline import Settings, UserError
from offline.workflows.jobs import DECISIONS_FILE
from tests.judge.follower import FIRST_FADING_SEED
from tests.markets import momentum, random_market

pytestmark = pytest.mark.usefixtures("any_sharpe_ratio")

MARKET = random_market(3000, 21, momentum)


def validate(market=MARKET, settings=None, **options):
    return offline.validate(market, settings, **{"folds": 3, "seeds": 2, "workers": 1} | options)


def test_folds_tile_the_tested_bars_and_train_a_lifetime_short_of_them(fits):
    result = validate(settings=Settings(lifetime_bars=30))
    assert sorted({call.market.stop for call in fits}) == [1170, 1770, 2370, 3000]
    assert [fold.first_tested for fold in result.judgement.folds] == [
        MARKET.time(bar) for bar in (1200, 1800, 2400)
    ]
    assert (result.backtest.equity["time"] == MARKET.times[1200:]).all()
    assert sum(fold.net_profit for fold in result.judgement.folds) == pytest.approx(
        result.statistics["net_profit"]
    )


def test_a_folds_deals_are_those_of_its_model(fits):
    result = validate(folds=1)
    pd.testing.assert_frame_equal(
        result.backtest.deals, offline.backtest(result.model, result.held_out).deals
    )


def test_the_refit_has_all_bars_and_the_walk_forward_verdict(fits):
    manifest = validate().model.manifest
    assert (manifest.last_trained, manifest.verdict) == (MARKET.time(-1), "edge")
    assert manifest.first_tested is manifest.last_tested is None


def test_more_seeds_add_no_evidence(fits, tmp_path):
    one, three = (validate(settings=Settings(seed=4), seeds=seeds, ledger=tmp_path) for seeds in (1, 3))
    assert list(three.judgement.seed_profits) == [4, 5, 6]
    assert three.model.manifest.settings.seed == 4
    assert (three.judgement.timing_z, three.judgement.days) == (one.judgement.timing_z, one.judgement.days)


def test_the_folds_share_one_account_and_its_drawdown_limit(fits):
    """Each fold alone loses less than the limit."""
    losing = Settings(seed=FIRST_FADING_SEED, max_daily_loss_percent=0, max_drawdown_percent=3)
    result = validate(settings=losing, seeds=1)
    assert result.statistics["equity_drawdown_relative_percent"] == pytest.approx(3, abs=0.2)
    assert [fold.trades > 0 for fold in result.judgement.folds] == [True, True, False]
    assert sum("drawdown limit" in note for note in result.backtest.notes) == 1
    free = validate(settings=losing.replace(max_drawdown_percent=0), seeds=1)
    assert result.judgement.without_limits.net_profit == pytest.approx(free.statistics["net_profit"])


def test_the_median_seed_is_judged_not_the_first(fits):
    result = validate(settings=Settings(seed=FIRST_FADING_SEED - 1), seeds=3)
    lucky, *others = result.judgement.seed_profits.values()
    assert lucky > 0 > others[0] == result.statistics["net_profit"]


def test_a_fold_chooses_on_earlier_bars_only(fits):
    """Following pays until the first fold begins and fading after it, so the first choice must be wrong."""
    market = random_market(
        3000, 22, lambda moves, time: momentum(moves, time) * (0.6 if len(moves) < 1200 else -2)
    )
    result = validate(market, vary={"phases": ["archive", "all"]}, seeds=1)
    folds = result.judgement.folds
    assert [fold.choice["phases"] for fold in folds] == ["all", "archive", "archive"]
    assert folds[0].net_profit < 0
    assert result.model.manifest.settings.phases == "archive"
    assert result.judgement.overfitting_probability == 0


def test_an_interrupted_run_resumes_with_the_same_result(fits, tmp_path):
    def interrupt(stage, done, total):
        if done == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        validate(cache=tmp_path, progress=interrupt)
    resumed = validate(cache=tmp_path)
    assert len(fits) == 7
    pd.testing.assert_frame_equal(resumed.backtest.deals, validate().backtest.deals)


def test_a_damaged_job_is_run_again(fits, tmp_path):
    first = validate(cache=tmp_path, folds=1, seeds=1)
    next(tmp_path.rglob(DECISIONS_FILE)).write_bytes(b"")
    assert validate(cache=tmp_path, folds=1, seeds=1).statistics == first.statistics
    assert len(fits) == 3


@pytest.mark.parametrize("change", ["warm-up bar", "specification", "settings", "version"])
def test_kept_jobs_are_not_used_after_a_change(fits, tmp_path, monkeypatch, change):
    validate(MARKET.slice(100), cache=tmp_path, folds=1, seeds=1)
    market = random_market(3000, 21, momentum, **({"swap_long": -8.0} if change == "specification" else {}))
    if change == "warm-up bar":
        market.history.bars.loc[50, "tick_volume"] += 1
    if change == "version":
        monkeypatch.setattr("offline.workflows.jobs.code_version", lambda: "next")
    settings = Settings(take_profit_percent=9) if change == "settings" else None
    validate(market.slice(100), settings, cache=tmp_path, folds=1, seeds=1)
    assert len(fits) == 4


def test_a_job_gets_the_init_model_as_a_copy_and_its_bars_are_not_held_out(fits, tmp_path):
    offline.train(MARKET, test_from=MARKET.time(1300)).model.write(tmp_path)
    result = validate(settings=Settings(init=tmp_path), test_from=MARKET.time(1200))
    assert all(call.settings.init not in (None, tmp_path) for call in fits[1:])
    assert result.model.manifest.settings.init == tmp_path
    assert (result.verdict, result.judgement.seen_bars) == ("too little data", 100)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"folds": 0}, "--folds"),
        ({"seeds": 1000}, "--seeds"),
        ({"workers": 0}, "--workers"),
        ({"market": MARKET.slice(0, 60)}, "Too few bars"),
        ({"vary": {"lot": [0.01, 0.015]}}, "--lot"),
    ],
)
def test_a_bad_plan_is_refused_before_any_fit(fits, options, words):
    with pytest.raises(UserError, match=words):
        validate(**options)
    assert not fits
