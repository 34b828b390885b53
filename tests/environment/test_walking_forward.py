"""An agent of one's own, trained again before each fold."""

import numpy as np
import pytest

import offline
from tests.agents import LastMoves, network_for
from tests.episodes import make
from tests.markets import EURUSD, market_of, random_bars, random_market

MARKET = random_market(900)


def untrained(bars, seed):
    env = make(bars, view=LastMoves())
    return network_for(env, seed + len(bars)), env


def test_each_fold_is_traded_by_the_median_seeds_agent_of_the_bars_before_it(tmp_path):
    calls = []

    def learn(bars, seed):
        calls.append((len(bars), seed))
        return untrained(bars, seed)

    result = offline.validate_agent(learn, MARKET, folds=2, seeds=3).save(tmp_path / "walked")
    assert calls == [(count, seed) for count in (360, 630) for seed in range(3)] + [(900, 0)]
    assert offline.runs(tmp_path / "walked")[0].command == "validate_agent"
    profits = result.judgement.seed_profits
    median = sorted(profits, key=profits.get)[1]
    for fold, first in zip(result.judgement.folds, (360, 630), strict=True):
        alone = offline.judge_agent(
            *untrained(MARKET.slice(0, first), median), MARKET.slice(first, first + 270)
        )
        assert fold.net_profit == alone.statistics["net_profit"] != 0
        assert fold.last_trained < fold.first_tested == MARKET.time(first)
    assert result.statistics["net_profit"] == pytest.approx(profits[median])
    assert offline.Model.load(tmp_path / "walked").manifest.last_trained == MARKET.time(-1)


def test_an_agent_of_several_symbols_is_walked_over_the_dates_that_all_have():
    pound = market_of(
        random_bars(300, seed=1), EURUSD.replace(currency_base="GBP", currency_margin="GBP"), "GBPUSD"
    )
    result = offline.validate_agent(untrained, [MARKET, pound], folds=2, seeds=1)
    assert result.judgement.last_tested == pound.time(-1)
    assert np.all([share.trades for share in result.judgement.symbols])
    assert len(result.model.members) == 2


@pytest.mark.parametrize(
    ("learn", "message"),
    [
        (lambda bars, seed: untrained(MARKET, seed), "into those that it is tested on"),
        (lambda bars, seed: untrained(market_of(bars.bars, symbol="GBPUSD"), seed), "has GBPUSD"),
        (lambda bars, seed: untrained(bars, seed)[0], "returned Sequential"),
        (lambda bars: untrained(bars, 0), "does not take"),
    ],
)
def test_a_function_that_does_not_train_on_the_given_bars_is_refused(learn, message):
    with pytest.raises(offline.UserError, match=message):
        offline.validate_agent(learn, MARKET)
