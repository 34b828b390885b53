from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from offline.core.errors import UserError
from offline.judge import ledger
from offline.judge.trials import Trial, effective_count

DAYS = 400


def noise(seed, days=DAYS):
    return np.random.default_rng(seed).normal(0, 10, days)


def trial(profits, first_day=19_000, symbol="EURUSD"):
    days = tuple(range(first_day, first_day + len(profits)))
    return Trial(
        key=f"{first_day} {profits.tobytes().hex()}",
        symbol=symbol,
        first_tested=days[0] * 86_400,
        last_tested=days[-1] * 86_400,
        net_profit=profits.sum(),
        days=days,
        profits=tuple(profits),
    )


def count(*trials):
    return [effective_count(ledger.enter(None, [each])) for each in trials][-1]


@pytest.mark.parametrize(
    ("other", "trials"),
    [
        pytest.param(trial(noise(0)), 1, id="the same run"),
        pytest.param(trial((noise(0) / 10).round(2)), 1, id="another size"),
        pytest.param(trial(noise(1)), 2, id="other trading"),
        pytest.param(trial(-noise(0)), 2, id="the opposite trading"),
        pytest.param(trial(noise(1), symbol="XAUUSD"), 2, id="another symbol"),
        pytest.param(trial(noise(1), 19_300), 2, id="some dates in common"),
        pytest.param(trial(noise(1), 19_400), 1, id="later dates"),
        pytest.param(trial(0 * noise(1)), 1, id="no trade"),
    ],
)
def test_what_an_earlier_run_counts_as(other, trials):
    assert count(other, trial(noise(0))) == pytest.approx(trials, abs=0.1)


@given(st.integers(1, 30), st.integers(0, 1000))
def test_independent_runs_count_in_full_and_copies_add_nothing(runs, seed):
    trials = [trial(noise([seed, run], 2000)) for run in range(runs)]
    assert effective_count(trials) == pytest.approx(runs, rel=0.1)
    assert effective_count([*trials, *trials]) == pytest.approx(runs, rel=0.15)


def test_runs_that_are_partly_alike_count_as_the_luck_that_they_allow():
    """The best of 20 draws that correlate 0.5 averages 1.32, as does the best of between 6 and 7 independent ones."""
    assert 6 < effective_count([trial(noise(0, 4000) + noise(run, 4000)) for run in range(1, 21)]) < 7


def refresh(month, seed):
    """Nearly the same trading, on days that have moved on."""
    start = 21 * month
    return trial((noise(0, 1000) + 0.3 * noise(seed, 1000))[start : start + 250], 19_000 + start)


def test_a_year_of_monthly_refreshes_is_one_trial():
    assert count(*(refresh(month, month + 1) for month in range(12))) == 1


def test_a_refresh_does_not_wipe_out_a_search_among_many():
    search = [refresh(0, seed) for seed in range(1, 21)]
    assert count(*search, refresh(1, 21)) >= effective_count(search) > 1.5


def test_concurrent_runs_lose_no_entry():
    with ThreadPoolExecutor(8) as pool:
        counts = pool.map(lambda seed: len(ledger.enter(None, [trial(noise(seed))])), range(16))
    assert sorted(counts) == list(range(1, 17))


def test_the_ledger_is_in_the_users_data_folder_unless_moved(monkeypatch, own_ledger):
    assert ledger.users_folder() == own_ledger
    monkeypatch.delenv(ledger.FOLDER_VARIABLE)
    assert ledger.users_folder().is_absolute() and ledger.users_folder().name == "goexplore"


@pytest.mark.parametrize("name", [ledger.LEDGER_FILE, "trials.jsonl"])
def test_a_damaged_ledger_is_refused_and_left_as_it_is(tmp_path, name):
    (tmp_path / name).write_bytes(b"{broken")
    with pytest.raises(UserError, match="damaged"):
        ledger.enter(tmp_path, [trial(noise(0))])
    assert (tmp_path / name).read_bytes() == b"{broken"
