"""Where no order is possible, the cause is named."""

import pytest

import offline
from offline import Settings, UserError
from tests.judge.positions import judge
from tests.markets import market_of, random_market

MARKET = random_market(2000, 1)


@pytest.mark.parametrize("run", [offline.train, offline.validate])
@pytest.mark.parametrize(
    ("terms", "settings", "words"),
    [
        ({}, {"deposit": 50}, "too small for EURUSD"),
        (
            {},
            {"deposit": 50, "lot": 0.01},
            r"0.1 lots of EURUSD need more margin than the deposit, 1\d\d USD against 50",
        ),
        (
            {"contract_size": 1, "assumed": ("contract_size",)},
            {"lot": 0.01},
            "assumed contract of 1 a lot.* too little",
        ),
        ({"sessions": ("saturday 10:00-12:00",)}, {}, "within the specification's sessions"),
    ],
)
def test_it_is_refused_before_training(fits, run, terms, settings, words):
    with pytest.raises(UserError, match=words):
        run(MARKET.with_terms(**terms), Settings(**settings))
    assert not fits


def test_the_articles_learner_needs_the_margin_of_one_unit_only(fits):
    assert offline.train(MARKET, Settings(deposit=50, preset="article")).statistics["trades"]


def test_orders_that_all_lack_margin_are_not_staying_out():
    judgement = judge(MARKET, 1, deposit=5)
    assert judgement.verdict == "too little data"
    assert "lacked the margin" in judgement.reasons[0]


@pytest.mark.parametrize("hours", ["25:00-26:00", "10:61-12:00", "22:00-06:00", "09:00-09:00", "00:00-24:01"])
def test_an_impossible_session_is_refused(hours):
    with pytest.raises(UserError, match=f"monday {hours}' is impossible"):
        random_market(100, sessions=(f"monday {hours}",))


def test_a_price_that_never_moves_is_refused():
    bars = MARKET.bars.assign(open=1.1, high=1.1, low=1.1, close=1.1)
    with pytest.raises(UserError, match="never moves"):
        offline.train(market_of(bars))
