from concurrent.futures import ThreadPoolExecutor

import pytest

from offline.errors import UserError
from offline.judge import ledger
from offline.judge.ledger import Trial
from tests.markets import market_of, momentum, random_bars, random_market

BARS = random_bars(1200, 7)
MARKET = market_of(BARS)
PRICES = ("open", "high", "low", "close")


def count(folder, key, market):
    return len(ledger.enter(folder, [Trial.of(key, market, 0.0)]))


def test_an_identical_rerun_is_not_a_new_trial(tmp_path):
    assert [count(tmp_path, key, MARKET) for key in "aaba"] == [1, 1, 2, 2]


@pytest.mark.parametrize(
    ("other", "trials"),
    [
        pytest.param(MARKET.slice(500, 900), 2, id="overlapping bars"),
        pytest.param(
            market_of(BARS.assign(**{name: BARS[name] + 0.00012 for name in PRICES}), symbol="EURUSD.m"),
            2,
            id="another broker's feed",
        ),
        pytest.param(MARKET.slice(600), 1, id="later bars"),
        pytest.param(random_market(1200, 8), 1, id="other prices on the same dates"),
        pytest.param(random_market(1200, 7, momentum), 1, id="the same noise with another pattern"),
    ],
)
def test_only_runs_on_the_same_bars_count(tmp_path, other, trials):
    count(tmp_path, "first", MARKET.slice(0, 600))
    assert count(tmp_path, "second", other) == trials


def test_concurrent_runs_lose_no_entry(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        counts = pool.map(lambda key: count(tmp_path, str(key), MARKET), range(16))
    assert sorted(counts) == list(range(1, 17))


def test_without_a_folder_the_runs_of_this_process_count():
    market = random_market(100, 987_654)
    assert [count(None, f"in memory {key}", market) for key in range(3)] == [1, 2, 3]


def test_a_damaged_ledger_is_refused_and_left_as_it_is(tmp_path):
    path = tmp_path / ledger.LEDGER_FILE
    path.write_bytes(b"{broken")
    with pytest.raises(UserError, match="damaged"):
        count(tmp_path, "a", MARKET)
    assert path.read_bytes() == b"{broken"
