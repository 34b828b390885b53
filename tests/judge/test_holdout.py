import pytest

import offline
from offline import Model, Settings, UserError
from tests.judge.follower import FIRST_FADING_SEED
from tests.markets import momentum, random_market

pytestmark = pytest.mark.usefixtures("any_sharpe_ratio")

MARKET = random_market(4000, 11, momentum)
HALF = MARKET.time(2000)


def test_the_last_fifth_is_held_out(fits):
    result = offline.train(MARKET)
    manifest = result.model.manifest
    assert [len(call.market) for call in fits] == [3200]
    assert (manifest.last_trained, manifest.first_tested) == (MARKET.time(3199), MARKET.time(3200))
    assert (result.backtest.equity["time"] == MARKET.times[3200:]).all()


@pytest.mark.parametrize(("date", "words"), [("2001-01-01", "to train on"), ("2040-01-01", "to test on")])
def test_a_split_outside_the_bars_is_refused(date, words):
    with pytest.raises(UserError, match=words):
        offline.train(MARKET, test_from=date)


def test_a_trial_is_what_was_traded_whatever_the_settings(fits):
    tried = ({}, {}, {"seed": 1}, {"lot": 0.03}, {"seed": FIRST_FADING_SEED}, {})
    runs = [offline.train(MARKET, Settings(**settings), HALF) for settings in tried]
    assert [run.judgement.trials for run in runs] == [1, 1, 1, 1, 2, 2]


def test_the_same_settings_with_other_code_are_another_trial(fits, monkeypatch):
    offline.train(MARKET, test_from=HALF)
    monkeypatch.setattr("tests.judge.follower.FIRST_FADING_SEED", 0)
    assert offline.train(MARKET, test_from=HALF).judgement.trials == 2


def test_a_named_ledger_keeps_a_run_out_of_the_users(fits, tmp_path, own_ledger):
    offline.train(MARKET, Settings(seed=FIRST_FADING_SEED), HALF, ledger=tmp_path).save(tmp_path / "model")
    assert not own_ledger.exists()
    assert offline.train(MARKET, test_from=HALF, ledger=tmp_path).judgement.trials == 2


def test_saving_counts_the_runs_made_since(fits, tmp_path):
    result = offline.train(MARKET, Settings(), HALF)
    offline.train(MARKET, Settings(seed=FIRST_FADING_SEED), HALF)
    saved = result.save(tmp_path / "models" / "one")
    manifest = Model.load(tmp_path / "models" / "one").manifest
    assert (result.judgement.trials, saved.judgement.trials) == (1, 2)
    assert (manifest.verdict, manifest.reasons) == ("edge", saved.judgement.reasons)
    assert "2 independent runs" in " ".join(manifest.reasons)


def test_a_failed_save_leaves_no_folder(fits, tmp_path, monkeypatch):
    monkeypatch.setattr("offline.report.page.write_report", lambda *arguments, **options: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        offline.train(MARKET).save(tmp_path / "model")
    assert not [path for path in tmp_path.iterdir() if path.is_dir()]


def started_from(bars, tmp_path):
    ancestor = offline.train(MARKET, test_from=MARKET.time(bars), ledger=tmp_path / "ancestors").model
    ancestor.write(tmp_path)
    return Settings(init=tmp_path)


def test_transfer_is_reported_beside_training_from_scratch(fits, tmp_path):
    result = offline.train(MARKET.slice(1000), started_from(900, tmp_path), HALF, ledger=tmp_path)
    assert [bool(call.settings.init) for call in fits[1:]] == [True, False]
    assert result.verdict == "edge"
    assert result.judgement.scratch_profit == result.statistics["net_profit"]
    assert result.judgement.trials == 1, "both traded the same"
    assert result.model.manifest.first_trained == MARKET.time(0)


def test_bars_that_the_init_model_trained_on_are_never_an_edge(fits, tmp_path):
    result = offline.train(MARKET, started_from(2100, tmp_path), HALF)
    assert (result.verdict, result.judgement.seen_bars) == ("too little data", 100)
    assert result.model.manifest.last_trained == MARKET.time(2099)


def test_the_default_split_moves_past_the_init_models_bars(fits, tmp_path):
    result = offline.train(MARKET, started_from(3500, tmp_path))
    assert (result.judgement.first_tested, result.judgement.seen_bars) == (MARKET.time(3500), 0)
